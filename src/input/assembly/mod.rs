//! Assembly as compilers and people write it, to a program.
//!
//! The text is split into statements, put right where assemblers would refuse or misread it, and
//! assembled. Each statement keeps its line, so errors and reports point at the user's own text.

pub(super) mod dialect;
mod limits;
mod markers;
mod names;
mod outline;
mod render;
mod spelling;
pub(super) mod statement;

use std::path::{Path, PathBuf};

pub use dialect::Syntax;
use rustc_hash::FxHashMap;

use super::{compiled, listing, pattern, regions};
use crate::error::Context;
use crate::isa::Arch;
use crate::program::{Abi, Program, Region, SourceLine, unsupported};
use crate::toolchain::assembler::{self, Complaint, Platform, Request};
use crate::toolchain::{CompileCommand, Runner};
use crate::{Error, Result};
use names::Names;
use statement::{Kind, Semicolon, Statement};

const COMPLAINTS_SHOWN: usize = 5;

/// What the code is read for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its functions are called, and what is no function becomes a region.
    Program,
    /// Its instructions run in the order written, without padding, as in llvm-mca.
    Block,
}

/// Assembly or a listing, ready for the assembler.
#[derive(Debug)]
pub struct Assembly {
    pub syntax: Syntax,
    /// Where `.include` looks.
    pub folder: Option<PathBuf>,
    name: String,
    lines: Vec<String>,
    statements: Vec<Statement>,
    names: Names,
    platform: Platform,
    is_for_windows: bool,
    is_fragment: bool,
    purpose: Purpose,
    /// The address that a listing gives its first instruction.
    listed_at: Option<u64>,
    notes: Vec<String>,
}

/// Whether the text uses C's preprocessor.
pub(super) fn needs_preprocessor(path: &Path, text: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "S" || extension == "sx")
        && pattern!(r"(?m)^\s*#\s*(include\s*[<\x22]|define\s|ifn?def\s|if\s.*defined|endif)")
            .is_match(text)
}

impl Assembly {
    /// `hint` is the architecture to assume where the text shows none.
    pub fn read(name: &str, text: &str, hint: Option<Arch>, purpose: Purpose) -> Result<Self> {
        // Disassemblers colour their output.
        let plain = anstream::adapter::strip_str(text).to_string();
        let text = &*pattern!(r"\r\n?").replace_all(&plain, "\n");
        let lines: Vec<&str> = text.lines().collect();
        if listing::is_listing(text) {
            let listing = listing::read(name, &lines, hint)?;
            let assembly =
                Self::prepare(name, &lines, listing.statements, listing.syntax, purpose)?;
            return Ok(Self {
                listed_at: listing.first_address,
                notes: listing.notes,
                ..assembly
            });
        }
        if text.contains("Percent") && text.contains(['↑', '↓']) {
            return Err(Error::input(format!(
                "{name} is perf's interactive view, which leaves the addresses out; use `perf annotate --stdio`"
            )));
        }
        let numbered: Vec<(usize, &str)> = (1..).zip(lines.iter().copied()).collect();
        Self::from_numbered(name, &lines, &numbered, hint, purpose)
    }

    /// The file at `path`, whose content is `text`, after C's preprocessor.
    pub(super) fn preprocessed(
        path: &Path,
        text: &str,
        command: Option<&CompileCommand>,
        runner: &Runner,
    ) -> Result<Self> {
        let command = command
            .cloned()
            .map_or_else(|| CompileCommand::parse("cc"), Ok)?;
        let whole_path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let run = command
            .invocation(&command.tool)
            .args(["-E", "-C", "-x", "assembler-with-cpp"])
            .arg(&whole_path);
        let expanded = runner.run(&run.uncached())?.stdout_text();
        let (mut line, mut is_own) = (1, true);
        let mut numbered = Vec::new();
        for text in expanded.lines() {
            if let Some(position) = pattern!(r#"^# (\d+) "(.*)""#).captures(text) {
                is_own = Path::new(&position[2]) == whole_path;
                line = position[1].parse().ok().filter(|_| is_own).unwrap_or(line);
            } else {
                numbered.push((line, text));
                line += usize::from(is_own);
            }
        }
        Self::from_numbered(
            &path.display().to_string(),
            &text.lines().collect::<Vec<_>>(),
            &numbered,
            None,
            Purpose::Program,
        )
    }

    fn from_numbered(
        name: &str,
        lines: &[&str],
        numbered: &[(usize, &str)],
        hint: Option<Arch>,
        purpose: Purpose,
    ) -> Result<Self> {
        // Text from a chat or an issue comes inside a Markdown fence.
        let code = || {
            numbered
                .iter()
                .copied()
                .filter(|(_, text)| !text.starts_with("```"))
        };
        let mut statements = statement::split(code(), Semicolon::Statement);
        let syntax =
            Syntax::of(statements.iter().filter_map(Statement::operation), hint).context(name)?;
        if syntax == Syntax::Intel {
            statements = statement::split(code(), Semicolon::Comment);
        }
        Self::prepare(name, lines, statements, syntax, purpose)
    }

    fn prepare(
        name: &str,
        lines: &[&str],
        mut statements: Vec<Statement>,
        syntax: Syntax,
        purpose: Purpose,
    ) -> Result<Self> {
        if statements
            .iter()
            .filter_map(Statement::directive)
            .any(|(name, operands)| name == ".attribute" && operands.contains("\"rv32"))
        {
            return Err(unsupported("32-bit RISC-V")).context(name);
        }
        limits::check(&statements)
            .map_err(|(line, why)| Error::input(format!("{name}:{line}: {why}")))?;
        let platform = dialect::platform(&statements);
        let is_masm = spelling::normalise(&mut statements, syntax);
        if !statements.iter().any(|statement| {
            outline::is_code(statement)
                || statement
                    .directive()
                    .is_some_and(|(name, _)| name == ".include")
        }) {
            return Err(Error::input(format!("{name} has no instructions")));
        }
        if platform == Platform::Elf {
            outline::add_sections(&mut statements, syntax);
        }
        let mut names = Names::replace_in(&mut statements, syntax);
        let is_fragment = purpose == Purpose::Block || outline::is_fragment(&statements, syntax);
        outline::define_missing_targets(&mut statements, syntax, is_fragment);
        let defined = outline::defined_names(&statements);
        names.replace_undefined(&mut statements, &defined);
        outline::declare_functions(&mut statements, syntax, is_fragment);
        Ok(Self {
            syntax,
            folder: None,
            name: name.to_owned(),
            lines: lines.iter().map(|&line| line.to_owned()).collect(),
            statements,
            names,
            platform,
            is_for_windows: is_masm || platform == Platform::Windows,
            purpose,
            is_fragment,
            listed_at: None,
            notes: Vec::new(),
        })
    }

    /// The program. Its regions are the marked ones, or else the loops of a fragment.
    pub fn assemble(&self, runner: &Runner) -> Result<Program> {
        let mut program = self.assemble_marked(runner)?;
        if self.purpose == Purpose::Block {
            return Ok(program);
        }
        for region in program
            .regions
            .iter_mut()
            .filter(|region| region.name.is_empty())
        {
            "marked code".clone_into(&mut region.name);
        }
        if self.is_fragment && program.regions.is_empty() {
            program.regions = self.regions_of_fragment(&program, runner);
        }
        Ok(program)
    }

    /// The program with only the marked regions, of which those without a name have an empty one.
    fn assemble_marked(&self, runner: &Runner) -> Result<Program> {
        self.notes.iter().for_each(|note| runner.note(note));
        let request = Request {
            text: &render::render(&self.statements, self.syntax, self.platform, self.purpose),
            arch: self.syntax.arch(),
            platform: self.platform,
            prefers_gnu: dialect::is_from_gcc(&self.statements),
            folder: self.folder.as_deref(),
        };
        let object = assembler::assemble(&request, runner)?
            .map_err(|complaints| self.refusal(&complaints))?;
        let mut program = compiled::parse(&object, &self.name)?;
        program.rename(|symbol| self.names.original(symbol));
        if self.is_for_windows {
            program.abi = Abi::Windows;
        }
        let addresses = render::addresses(&program, &self.statements);
        if let Some((first, listed)) = addresses.iter().flatten().next().zip(self.listed_at) {
            program.origin = first.wrapping_sub(listed);
        }
        if !spelling::has_line_table(&self.statements) {
            program.set_assembly_lines(self.own_lines(&addresses));
        }
        program.regions =
            markers::regions(&self.name, &self.statements, &addresses, &program, runner)?;
        if program.regions.is_empty() {
            program.regions = regions::between_iaca_markers(&program);
        }
        Ok(program)
    }

    /// The instructions that name a label or a symbol, as written, by their address. In another
    /// syntax than the text's own, only branches, jumps and calls are written alike.
    pub fn symbolic_operands(
        &self,
        program: &Program,
        in_own_syntax: bool,
    ) -> FxHashMap<u64, String> {
        let written = |(statement, address): (&Statement, Option<u64>)| {
            let operation = statement.operation().filter(|_| self.listed_at.is_none())?;
            // On RISC-V a call is two instructions.
            let is_jump = operation.target(self.syntax).is_some()
                && !(self.syntax == Syntax::Riscv
                    && matches!(operation.mnemonic.as_str(), "call" | "tail"));
            let names_data = operation.operands.contains("rip")
                || self.syntax == Syntax::Riscv && operation.operands.contains('%');
            let text = || {
                format!(
                    "{}{} {}",
                    operation.prefixes,
                    operation.mnemonic,
                    self.names.restore(&operation.operands)
                )
            };
            Some((
                address?,
                (is_jump || names_data && in_own_syntax).then(text)?,
            ))
        };
        self.statements
            .iter()
            .zip(render::addresses(program, &self.statements))
            .filter_map(written)
            .collect()
    }

    fn own_lines(&self, addresses: &[Option<u64>]) -> Vec<(u64, SourceLine)> {
        let code = self
            .statements
            .iter()
            .zip(addresses)
            .filter(|(statement, _)| !matches!(statement.kind, Kind::Marker { .. }));
        let line = |statement: &Statement| SourceLine {
            file: self.name.clone(),
            line: statement.line.try_into().unwrap_or(u32::MAX),
        };
        code.filter_map(|(statement, address)| Some(((*address)?, line(statement))))
            .collect()
    }

    fn regions_of_fragment(&self, program: &Program, runner: &Runner) -> Vec<Region> {
        let mut regions = Vec::new();
        for function in &program.functions {
            let mut spans = regions::innermost_loops(&program.instructions(function));
            if spans.is_empty() {
                spans.push(function.addresses());
            } else if spans != [function.addresses()] {
                runner.note(format!(
                    "{} is no whole function, so only its innermost loops are timed",
                    self.name
                ));
            }
            regions.extend(spans.into_iter().map(|addresses| Region {
                name: function.name.clone(),
                addresses,
            }));
        }
        regions
    }

    /// The assembler's complaints, each with the user's line.
    fn refusal(&self, complaints: &[Complaint]) -> Error {
        let describe = |complaint: &Complaint| {
            let statement = complaint
                .line
                .and_then(|line| render::statement_on_line(&self.statements, line));
            match statement.and_then(|statement| {
                Some((
                    statement.line,
                    self.lines.get(statement.line.checked_sub(1)?)?,
                ))
            }) {
                Some((line, text)) => {
                    let text: String = text.trim().chars().take(200).collect();
                    format!("{}:{line}: {}\n    {text}", self.name, complaint.message)
                }
                None => format!("{}: {}", self.name, complaint.message),
            }
        };
        let mut described: Vec<String> = complaints
            .iter()
            .take(COMPLAINTS_SHOWN)
            .map(describe)
            .collect();
        if complaints.len() > COMPLAINTS_SHOWN {
            described.push(format!(
                "and {} more errors",
                complaints.len() - COMPLAINTS_SHOWN
            ));
        }
        let read_as = match self.syntax {
            Syntax::Att => "x86-64 assembly in AT&T syntax",
            Syntax::Intel => "x86-64 assembly in Intel syntax",
            Syntax::Riscv => "RISC-V assembly",
        };
        Error::input(format!(
            "{}\nThe input was read as {read_as}.",
            described.join("\n")
        ))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Pieces of each kind of text that is read here, and characters that have tripped parsers.
    const PIECES: &str = "\n|\n|\n| |\t|:|::|;|#|/*|*/|//|\"|'|\\|,|(|)|[|]|<|>|{|}|+|-|=|%|$|é|\u{a0}|0x|ffffffffffffffff|48 85 f6|00b05e63|\
        f:|.L1|.L1:|jne |jmp |call |ret|nop|auipc ra,0x0|jalr |beq a0,a1,|add %rax,%rax|mov rax, [rip+|0x0(%rip)|.rept 3|.endr|.byte 1|\
        .globl |# LLVM-MCA-BEGIN|\n0000000000000000 <f>:\n|\n  0: |\n  4: |\n ffffffffffffffff: |R_X86_64_PC32 |R_RISCV_BRANCH | <f+0x4>|f PROC";

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn any_text_is_read_or_refused(pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').collect::<Vec<_>>()), 0..40)) {
            if let Ok(assembly) = Assembly::read("fuzzed", &pieces.concat(), None, Purpose::Program) {
                // Errors are traced back through this correspondence.
                let rendered = render::render(&assembly.statements, assembly.syntax, assembly.platform, assembly.purpose);
                prop_assert_eq!(rendered.lines().count(), assembly.statements.len() + 1);
                prop_assert!(assembly.statements.iter().all(|statement| (1..=assembly.lines.len()).contains(&statement.line)));
            }
        }
    }
}
