//! A compiler command as people type it, split into words and never given to a shell.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use super::invocation::{Invocation, shell_line, shell_word};
use super::prefix::Prefix;
use super::process::{execute, locate};
use super::tool::{Driver, Tool};
use super::words::{
    file_name, output_named, output_words, passes_on_next, split_pipeline, take_link_flags,
};
use super::{precompiled, prefix, response_files};
use crate::{Error, Result};

const LTO_NOTE: &str =
    "the command asks for link-time optimisation; this file's code is analysed without it";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CompileCommand {
    pub driver: Driver,
    pub tool: Tool,
    /// The code generator after opt.
    pub llc: Option<Tool>,
    /// Where the command runs, if not in the current folder.
    pub folder: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    /// The words before `tool`, such as Cargo's `rustc-wrapper`.
    pub(super) wrappers: Vec<String>,
    /// What the user should hear about flags that were dropped.
    pub notes: Vec<String>,
    /// The flags and libraries that only the linker takes, in their order.
    pub(super) link_flags: Vec<String>,
    /// The flags for link-time optimisation, which a lone file is compiled without.
    pub(super) lto_flags: Vec<String>,
    /// Whether both kinds are among the tool's own flags, and stay there.
    pub(super) is_for_whole_program: bool,
    /// Whether this rustc leaves small functions to their callers unless told not to.
    pub(super) omits_small_functions: bool,
    pub(super) adds_debug_information: bool,
    /// The file that the command would write, by whose name gcc finds a profile.
    pub(super) output: Option<String>,
    /// The source as a project's command spells it. A profile knows its functions by that.
    pub(super) spelled_source: Option<String>,
}

impl CompileCommand {
    pub fn parse(text: &str) -> Result<Self> {
        let mut stages = split_pipeline(text).into_iter().map(|stage| {
            shlex::split(stage).ok_or_else(|| {
                Error::input(format!(
                    "the command `{text}` has a quote that is not closed"
                ))
            })
        });
        let first = stages.next().unwrap_or(Ok(Vec::new()))?;
        let mut command = Self::from_words(first, None)?;
        let Some(second) = stages.next() else {
            return Ok(command);
        };
        let llc = Self::from_words(second?, None)
            .ok()
            .filter(|next| next.driver == Driver::Llc);
        match llc {
            Some(llc) if !command.wrappers.is_empty() || !llc.wrappers.is_empty() => {
                Err(Error::input(format!(
                    "the command `{text}` has a wrapper, which a pipe cannot have; leave it out"
                )))
            }
            Some(llc) if command.driver == Driver::Opt && stages.next().is_none() => {
                command.llc = Some(llc.tool);
                command.env.extend(llc.env);
                Ok(command)
            }
            _ => Err(Error::input(format!(
                "the command `{text}` is not given to a shell: the only pipe allowed is `opt | llc`"
            ))),
        }
    }

    /// A command that is already split, as a build system records it.
    pub fn from_words(words: Vec<String>, folder: Option<PathBuf>) -> Result<Self> {
        let is_shell_syntax =
            |word: &&String| matches!(word.as_str(), "&&" | ";" | ">" | ">>" | "<" | "2>&1");
        if let Some(word) = words.iter().find(is_shell_syntax) {
            return Err(Error::input(format!(
                "a compiler command is not given to a shell, so it cannot use `{word}`; \
                 give only the compiler and its flags, such as 'clang -O2'"
            )));
        }
        let (prefix, tool) = prefix::split(words, folder.as_deref())?;
        let mut command = Self {
            driver: Driver::Gcc,
            tool,
            llc: None,
            folder,
            env: prefix.env,
            wrappers: prefix.wrappers,
            notes: Vec::new(),
            link_flags: Vec::new(),
            lto_flags: Vec::new(),
            is_for_whole_program: false,
            omits_small_functions: false,
            adds_debug_information: true,
            output: None,
            spelled_source: None,
        };
        command.driver = command.recognise();
        let flags = std::mem::take(&mut command.tool.flags);
        command.tool.flags = response_files::expand(
            flags,
            command.folder.as_deref(),
            command.driver == Driver::Rustc,
        )?;
        command.drop_unwanted_flags();
        match command.driver {
            Driver::Opt => command.llc = Some(llc_beside(&command.tool.program)),
            Driver::Rustc => command.probe_rustc(),
            _ => {}
        }
        Ok(command)
    }

    /// This command with more flags for its first tool.
    #[must_use]
    pub fn with_flags<S: Into<String>>(&self, flags: impl IntoIterator<Item = S>) -> Self {
        let mut command = self.clone();
        command.tool.flags.extend(flags.into_iter().map(Into::into));
        if !self.is_for_whole_program {
            command.drop_unwanted_flags();
        }
        command
    }

    /// This command as the one that compiles and links a [`WholeProgram`](super::WholeProgram). Its
    /// flags for LTO and for the linker are then like any other.
    #[must_use]
    pub fn for_whole_program(&self) -> Self {
        let mut command = self.for_linking();
        command.lto_flags.clear();
        command.tool.flags.append(&mut command.link_flags);
        command.is_for_whole_program = true;
        command
    }

    /// This command for a part of a linked program, with its link-time optimisation put back.
    /// Adding flags takes that off again.
    #[must_use]
    pub fn for_linking(&self) -> Self {
        let mut command = self.clone();
        command.tool.flags.extend_from_slice(&self.lto_flags);
        command.notes.retain(|note| note != LTO_NOTE);
        command
    }

    /// Whether a program that it links is optimised across its files or crates.
    pub fn optimises_at_link_time(&self) -> bool {
        let is_on = |value: &str| !["=off", "=no", "=n", "=false"].contains(&value);
        let flags = self
            .tool
            .flags
            .iter()
            .filter(|_| self.driver == Driver::Rustc);
        let mut options =
            flags.filter_map(|flag| flag.trim_start_matches("-C").strip_prefix("lto"));
        let mut choices = self.tool.flags.iter().filter(|flag| {
            matches!(flag.as_str(), "-flto" | "-fno-lto") || flag.starts_with("-flto=")
        });
        let is_asked = choices.next_back().is_some_and(|flag| flag != "-fno-lto");
        is_asked || !self.lto_flags.is_empty() || options.next_back().is_some_and(is_on)
    }

    /// Whether it optimises at link time, and does the link too.
    pub(super) fn links_with_lto(&self) -> bool {
        self.is_for_whole_program && self.optimises_at_link_time()
    }

    /// A run of `tool` with its flags, in this command's folder and environment, and through its wrappers.
    pub fn invocation(&self, tool: &Tool) -> Invocation {
        let invocation = match self.wrappers.split_first() {
            // The cache cannot tell what a wrapper reads.
            Some((wrapper, words)) if tool.program == self.tool.program => {
                let wrapped = Invocation::new(wrapper).args(words).arg(&tool.program);
                wrapped.uncached()
            }
            _ => Invocation::new(&tool.program),
        };
        let mut invocation = invocation.args(&tool.flags);
        invocation.folder.clone_from(&self.folder);
        invocation.env.clone_from(&self.env);
        invocation
    }

    /// What stands before one of its programs, in words that hold in any folder.
    pub fn prefix_for(&self, program: &str) -> Prefix {
        // Cargo's variables are for rustc alone, which no script runs.
        if self.driver == Driver::Rustc {
            return Prefix::default();
        }
        let wrappers = self.wrappers.iter().enumerate();
        let wrappers = wrappers.filter(|_| program == self.tool.program);
        // A wrapper may be given a file, as in `python3 wrap.py`.
        let whole = |(index, word): (usize, &String)| match index {
            0 => self.program_anywhere(word),
            _ => self.whole_path(word).unwrap_or_else(|| word.clone()),
        };
        Prefix {
            env: self.env.clone(),
            wrappers: wrappers.map(whole).collect(),
        }
    }

    /// The word that starts `program` from any folder.
    pub fn program_anywhere(&self, program: &str) -> String {
        let whole = program.contains('/').then(|| self.whole_path(program));
        whole.flatten().unwrap_or_else(|| program.to_owned())
    }

    fn whole_path(&self, file: &str) -> Option<String> {
        let path = self.folder.as_deref().unwrap_or(Path::new("")).join(file);
        let whole = std::path::absolute(path).ok()?;
        whole.is_file().then(|| whole.display().to_string())
    }

    /// Its first tool with these flags, as a script in another folder runs it.
    pub fn script_line(&self, flags: &[String]) -> String {
        let program = &self.tool.program;
        let start = [
            self.prefix_for(program).words(),
            vec![self.program_anywhere(program)],
        ];
        shell_line(start.concat().iter().chain(flags))
    }

    /// The CPU that the code is tuned for, else the one that it is made for.
    pub fn target_cpu(&self) -> Option<String> {
        let flags = || {
            self.tool
                .flags
                .iter()
                .chain(self.llc.iter().flat_map(|llc| &llc.flags))
        };
        let value_of = |name: &str| {
            let joined = flags().filter_map(|flag| {
                flag.trim_start_matches('-')
                    .strip_prefix(name)?
                    .strip_prefix('=')
            });
            let apart = flags()
                .zip(flags().skip(1))
                .filter(|(flag, _)| flag.trim_start_matches('-') == name);
            joined.chain(apart.map(|(_, value)| value.as_str())).last()
        };
        let names: &[&str] = match self.driver {
            Driver::Clang | Driver::Gcc => &["mtune", "mcpu", "march"],
            Driver::Rustc => &["target-cpu", "Ctarget-cpu", "codegen=target-cpu"],
            Driver::Opt | Driver::Llc => &["mcpu"],
        };
        let names_a_cpu = |value: &&str| {
            !["generic", "armv", "rv64", "x86-64"]
                .iter()
                .any(|level| value.starts_with(level))
        };
        names
            .iter()
            .filter_map(|name| value_of(name))
            .find(names_a_cpu)
            .and_then(|value| value.split('+').next())
            .map(str::to_owned)
    }

    /// What the first tool prints for a question, or nothing.
    fn ask(&self, question: &str, env: &[(&str, &str)]) -> String {
        let toolchain = self
            .tool
            .flags
            .iter()
            .take(1)
            .filter(|flag| flag.starts_with('+'));
        let tool = Tool {
            program: self.tool.program.clone(),
            flags: toolchain.cloned().collect(),
        };
        let invocation = env
            .iter()
            .fold(self.invocation(&tool), |run, (name, value)| {
                run.env(*name, *value)
            });
        let answer = execute(&invocation.arg(question), Duration::from_secs(10));
        answer
            .map(|output| output.stdout_text())
            .unwrap_or_default()
    }

    fn recognise(&self) -> Driver {
        Driver::named(file_name(&self.tool.program)).unwrap_or_else(|| {
            match self.ask("--version", &[]) {
                version if version.contains("clang") => Driver::Clang,
                version if version.starts_with("rustc") => Driver::Rustc,
                _ => Driver::Gcc,
            }
        })
    }

    fn probe_rustc(&mut self) {
        let unstable_flags = self.ask("-Zhelp", &[("RUSTC_BOOTSTRAP", "1")]);
        self.omits_small_functions = unstable_flags.contains("cross-crate-inline-threshold");
        if self.omits_small_functions {
            self.env.push(("RUSTC_BOOTSTRAP".into(), "1".into()));
        }
    }

    /// Removes the flags that choose the output or write side files, and sets aside those for LTO
    /// and for the linker.
    fn drop_unwanted_flags(&mut self) {
        if matches!(self.driver, Driver::Clang | Driver::Gcc) {
            self.link_flags
                .extend(take_link_flags(&mut self.tool.flags));
            let flags = std::mem::take(&mut self.tool.flags);
            self.tool.flags =
                precompiled::with_plain_headers(flags, self.driver, self.folder.as_deref());
        }
        let mut flags = std::mem::take(&mut self.tool.flags).into_iter().peekable();
        while let Some(flag) = flags.next() {
            if passes_on_next(&flag) {
                self.tool
                    .flags
                    .extend([flag].into_iter().chain(flags.next()));
                continue;
            }
            let codegen_option = match flag.as_str() {
                "-C" => flags.peek().map(String::as_str),
                _ => flag.strip_prefix("-C"),
            };
            let is_lto = match self.driver {
                Driver::Rustc => codegen_option.is_some_and(|option| option == "linker-plugin-lto"),
                _ => {
                    flag == "-flto"
                        || flag.starts_with("-flto=")
                        || flag == "-fwhole-program-vtables"
                }
            };
            if is_lto {
                self.notes = vec![LTO_NOTE.to_owned()];
                let joined = codegen_option.map(|option| format!("-C{option}"));
                self.lto_flags.push(joined.unwrap_or_else(|| flag.clone()));
            } else if flag == "-fno-lto" {
                self.notes.retain(|note| note != LTO_NOTE);
                self.lto_flags.clear();
            }
            let words = if is_lto {
                1 + usize::from(flag == "-C")
            } else {
                let next = flags.peek().map(String::as_str);
                let words = output_words(self.driver, &flag, next);
                if let Some(file) = output_named(&flag, next).filter(|_| words > 0) {
                    self.output = Some(file.to_owned());
                }
                words
            };
            match words {
                0 => self.tool.flags.push(flag),
                1 => {}
                _ => drop(flags.next()),
            }
        }
    }
}

/// The llc of the same LLVM: `llc-22` for `opt-22`, else the one in the folder that opt links to.
fn llc_beside(opt: &str) -> Tool {
    let name = file_name(opt);
    let renamed = format!(
        "{}{}",
        &opt[..opt.len() - name.len()],
        name.replacen("opt", "llc", 1)
    );
    let real_folder = |program: &str| {
        Some(
            fs::canonicalize(locate(program).ok()?)
                .ok()?
                .parent()?
                .to_owned(),
        )
    };
    let beside = real_folder(opt).filter(|folder| Some(folder) != real_folder(&renamed).as_ref());
    let beside = beside
        .map(|folder| folder.join("llc"))
        .filter(|llc| Path::exists(llc));
    Tool {
        program: beside.map_or(renamed, |llc| llc.display().to_string()),
        flags: Vec::new(),
    }
}

impl fmt::Display for CompileCommand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_ours = |name: &str| self.omits_small_functions && name == "RUSTC_BOOTSTRAP";
        for (name, value) in self.env.iter().filter(|(name, _)| !is_ours(name)) {
            write!(out, "{name}={} ", shell_word(value))?;
        }
        for word in &self.wrappers {
            write!(out, "{} ", shell_word(word))?;
        }
        write!(out, "{}", self.tool)?;
        for flag in &self.link_flags {
            write!(out, " {}", shell_word(flag))?;
        }
        self.llc
            .as_ref()
            .map_or(Ok(()), |llc| write!(out, " | {llc}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> CompileCommand {
        CompileCommand::parse(text).unwrap()
    }

    #[test]
    fn wrappers_outputs_and_lto_are_taken_off() {
        let command =
            parse("A='b c' ccache /opt/clang-14 -O2 -c -o x.o -flto=thin -MD -MF x.d -DX='a|b'");
        assert_eq!(command.driver, Driver::Clang);
        assert_eq!(command.to_string(), "A='b c' /opt/clang-14 -O2 '-DX=a|b'");
        assert_eq!(command.notes, [LTO_NOTE]);
    }

    #[test]
    fn the_linkers_flags_are_set_aside_in_their_order() {
        let command = parse("clang -L lib -lm -O2 -mllvm -licm-x -Xlinker -O1 z.a -pthread -flto");
        assert_eq!(command.tool.flags, ["-O2", "-mllvm", "-licm-x", "-pthread"]);
        assert_eq!(
            command.link_flags,
            ["-L", "lib", "-lm", "-Xlinker", "-O1", "z.a"]
        );
        assert!(command.optimises_at_link_time());
        assert!(!command.with_flags(["-fno-lto"]).optimises_at_link_time());
    }

    #[test]
    fn opt_is_followed_by_the_llc_given_or_its_own() {
        let piped = parse("opt-0 -passes='loop(indvars)' -S|llc-1 -mcpu=sifive-p550");
        assert_eq!(
            piped.to_string(),
            "opt-0 '-passes=loop(indvars)' | llc-1 -mcpu=sifive-p550"
        );
        assert_eq!(
            parse("/opt/x/opt-0 -O2").llc.unwrap().program,
            "/opt/x/llc-0"
        );
    }

    #[test]
    fn shell_syntax_is_refused() {
        for text in [
            "",
            "clang | cat",
            "clang -O2 > x",
            "clang 'x",
            "-O2",
            "opt | llc | llc",
        ] {
            assert!(
                matches!(CompileCommand::parse(text), Err(Error::Input(_))),
                "{text}"
            );
        }
    }

    #[test]
    fn the_cpu_is_the_one_tuned_for() {
        for (text, cpu) in [
            ("gcc -march=haswell -march=skylake", Some("skylake")),
            ("clang -mtune=znver4 -march=skylake", Some("znver4")),
            ("clang -mtune=generic -march=skylake", Some("skylake")),
            ("clang -march=rv64gc_zba", None),
            ("gcc -march=armv9-a", None),
            ("gcc -mcpu=neoverse-v1+nosve", Some("neoverse-v1")),
            ("rustc-0 -C target-cpu=znver3", Some("znver3")),
            ("rustc-0 -Ctarget-cpu=znver3", Some("znver3")),
            ("opt | llc --mcpu sifive-u74", Some("sifive-u74")),
        ] {
            assert_eq!(parse(text).target_cpu().as_deref(), cpu, "{text}");
        }
    }
}
