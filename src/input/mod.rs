//! A user's input, in whatever form, to a program.
//!
//! There is one decode path: whatever is not machine code yet becomes an object first.

mod assembly;
pub mod blocks;
mod compiled;
mod default_command;
mod form;
mod listing;
mod package;
mod regions;
mod straight;
mod text;

use std::path::{Path, PathBuf};

pub use regions::{AddressRange, LineRange};
pub use straight::{Block, Blocks};
pub use text::{decode_text, display_name, read_bytes, read_text};

use crate::isa::Arch;
use crate::program::{Function, Program};
use crate::toolchain::{CompileCommand, Runner, Source, compile_commands};
use crate::{Error, Result};
use assembly::{Assembly, Purpose};
use form::Form;

/// A pattern that is compiled once.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
use pattern;

/// What the user said about an input, beside its path.
#[derive(Debug, Clone, Default)]
pub struct InputOptions {
    /// That of the chosen CPU, for inputs that do not show one.
    pub arch: Option<Arch>,
    /// The CPU for which source is compiled where no command is given.
    pub cpu: Option<String>,
    pub compile_commands: Option<PathBuf>,
    /// The functions asked for, which tell the targets of a Cargo package apart.
    pub functions: Vec<String>,
    pub lines: Vec<LineRange>,
    pub addresses: Vec<AddressRange>,
}

/// A file, a Cargo package or standard input, read and recognised.
#[derive(Debug)]
pub struct Input {
    /// How it is called in messages.
    pub name: String,
    path: PathBuf,
    form: Form,
    options: InputOptions,
    /// The file's command in `compile_commands.json`.
    project: Option<CompileCommand>,
}

impl Input {
    pub fn open(path: &Path, options: &InputOptions, runner: &Runner) -> Result<Self> {
        let form = Form::recognise(path, options, runner)?;
        let project = match (&options.compile_commands, &form) {
            (Some(database), Form::Source(_)) => Some(project_command(path, database)?),
            _ => None,
        };
        Ok(Self {
            name: display_name(path),
            path: path.to_owned(),
            form,
            options: options.clone(),
            project,
        })
    }

    /// Whether a file in a folder of kernels is one to analyse, by its name.
    pub fn is_input_file(path: &Path) -> bool {
        form::has_input_extension(path)
    }

    pub fn needs_compiler(&self) -> bool {
        matches!(self.form, Form::Source(_) | Form::Package(..))
    }

    /// The file that a compiler reads: for a Cargo package, the root of its crate.
    pub fn source(&self) -> Result<&Source> {
        match &self.form {
            Form::Source(source) | Form::Package(_, source) => Ok(source),
            Form::MachineCode(_) => Err(self.is_compiled("machine code")),
            Form::Assembly(_) => Err(self.is_compiled("assembly")),
        }
    }

    fn is_compiled(&self, form: &str) -> Error {
        Error::input(format!(
            "{} is {form}, which no compiler command changes; give the C, C++, Rust or LLVM IR that it came from",
            self.name
        ))
    }

    /// A user's COMMAND. In a project it adds to the file's own command, and may be flags alone.
    pub fn command(&self, typed: &str) -> Result<CompileCommand> {
        match (&self.form, &self.project) {
            (Form::Package(target, _), _) => target.command(typed, &Runner::default()),
            (_, Some(project)) => compile_commands::extended(project, typed),
            _ => CompileCommand::parse(typed),
        }
    }

    /// The project's command, or else a usual one, of which the user is told.
    pub fn default_command(&self, runner: &Runner) -> Result<CompileCommand> {
        match (&self.form, &self.project) {
            (Form::Package(target, _), _) => {
                runner.step(format!("building the dependencies of {}", target.name));
                target.command("", runner)
            }
            (_, Some(project)) => Ok(project.clone()),
            _ => default_command::choose(self.source()?, &self.options, runner),
        }
    }

    /// The input as a program, with its parameters, lines and regions.
    pub fn load(&self, command: Option<&CompileCommand>, runner: &Runner) -> Result<Program> {
        let or_default = || {
            command
                .cloned()
                .map_or_else(|| self.default_command(runner), Ok)
        };
        let mut program = match &self.form {
            Form::Source(source) => compiled::load(source, &or_default()?, &self.name, runner)?,
            Form::Package(target, source) => {
                package::load(target, source, &or_default()?, &self.options, runner)?
            }
            Form::Assembly(text) => self.assemble(text, command, runner)?,
            Form::MachineCode(_) if command.is_some() => {
                return Err(self.is_compiled("machine code"));
            }
            Form::MachineCode(bytes) => compiled::parse(bytes, &self.name)?,
        };
        regions::mark(&mut program, &self.options)?;
        Ok(program)
    }

    fn assemble(
        &self,
        text: &str,
        command: Option<&CompileCommand>,
        runner: &Runner,
    ) -> Result<Program> {
        let mut assembly = if assembly::needs_preprocessor(&self.path, text) {
            Assembly::preprocessed(&self.path, text, command, runner)?
        } else {
            if command.is_some() {
                runner.note(format!(
                    "{} is assembly, so the compiler command is not used",
                    self.name
                ));
            }
            Assembly::read(&self.name, text, self.options.arch, Purpose::Program)?
        };
        assembly.folder = self
            .path
            .parent()
            .filter(|folder| folder.is_dir())
            .map(Path::to_owned);
        let mut program = assembly.assemble(runner)?;
        program.target_cpu = command.and_then(CompileCommand::target_cpu);
        Ok(program)
    }

    /// The functions that `--function` picks, or why there are none.
    pub fn select<'a>(&self, program: &'a Program, pattern: &str) -> Result<Vec<&'a Function>> {
        program.select(pattern).map_err(|unknown| {
            let definition = || match &self.form {
                Form::Package(target, _) => package::defines(target, pattern),
                Form::Source(source) => compiled::defines(source, pattern),
                _ => false,
            };
            compiled::inlined_away(program, pattern, definition).unwrap_or(unknown)
        })
    }
}

fn project_command(source: &Path, database: &Path) -> Result<CompileCommand> {
    let database = if database.is_dir() {
        database.join("compile_commands.json")
    } else {
        database.to_owned()
    };
    compile_commands::command_for(source, &database, &read_text(&database)?)
}
