//! One run of a stock tool: its words, which tool that is, and running it by itself.

use std::path::Path;

use super::mir::split_mir;
use crate::toolchain::{
    CompileCommand, Driver, Invocation, Output, Prefix, Runner, Tool, scratch, shell_line,
};

const OBJECT: &str = "out.o";

/// One run of a tool, from standard input to standard output.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Job {
    pub words: Vec<String>,
    /// Whether the output is a MIR file of which only the IR is wanted.
    pub unwraps_ir: bool,
    /// What the user's command puts before the tool, if the job is a part of that command.
    pub prefix: Option<Prefix>,
}

impl Job {
    pub fn new<S: Into<String>>(words: impl IntoIterator<Item = S>) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            unwraps_ir: false,
            prefix: None,
        }
    }

    /// The job with the variables and the wrappers that `command` has for its tool.
    #[must_use]
    pub fn part_of(mut self, command: &CompileCommand) -> Self {
        // Cargo's variables are for rustc alone, which no job runs.
        if command.driver != Driver::Rustc {
            self.prefix = Some(command.prefix_for(&self.words[0]));
            self.words[0] = command.program_anywhere(&self.words[0]);
        }
        self
    }

    /// The job as a stage of a shell pipeline.
    pub fn shell(&self) -> String {
        let prefix = self.prefix.iter().flat_map(Prefix::words);
        let command = shell_line(prefix.chain(self.words.iter().cloned()));
        if self.unwraps_ir {
            format!(r"{command} | sed -n '/^--- |/,/^\.\.\./s/^  //p'")
        } else {
            command
        }
    }

    /// What follows `tool` in the program's name, such as `-22`.
    fn suffix_after(&self, tool: &str) -> Option<&str> {
        let name = Path::new(self.words.first()?).file_name()?.to_str()?;
        let suffix = name.strip_prefix(tool)?.trim_start_matches('+');
        (suffix.is_empty() || suffix.starts_with('-')).then_some(suffix)
    }

    pub fn is_run_of(&self, tool: &str) -> bool {
        self.suffix_after(tool).is_some()
    }

    /// Another tool of the same LLVM: `llc-22` for `opt-22`, and `bin/llc` for `bin/opt`.
    pub fn sibling(&self, tool: &str) -> Option<String> {
        let suffix = ["opt", "llc", "clang"]
            .iter()
            .find_map(|own| self.suffix_after(own))?;
        let path = Path::new(&self.words[0]).with_file_name(format!("{tool}{suffix}"));
        Some(path.to_string_lossy().into_owned())
    }

    /// What it prints, if it succeeds. It runs in the folder of `command`.
    pub fn text(&self, runner: &Runner, command: &CompileCommand, input: String) -> Option<String> {
        let text = succeeding(runner, &self.invocation(&self.words, command, input))?.stdout_text();
        Some(if self.unwraps_ir {
            split_mir(&text).0
        } else {
            text
        })
    }

    /// The object in place of the assembly that it prints.
    pub fn object(
        &self,
        runner: &Runner,
        command: &CompileCommand,
        input: String,
    ) -> Option<Vec<u8>> {
        let mut words = self.words.clone();
        if words.ends_with(&["-o".into(), "-".into()]) {
            words.truncate(words.len() - 2);
        }
        match words.iter().rposition(|word| word == "-S") {
            Some(at) => words[at] = "-c".into(),
            None => words.push("-filetype=obj".into()),
        }
        let run = self
            .invocation(&words, command, input)
            .args(["-o", &scratch(OBJECT)]);
        let output = succeeding(runner, &run.output_file(OBJECT))?;
        Some(output.file(OBJECT).ok()?.to_vec())
    }

    /// Runs what [`Self::shell`] shows. Not cached, since a reducer's inputs never come again.
    fn invocation(&self, words: &[String], command: &CompileCommand, input: String) -> Invocation {
        let wrappers = self.prefix.as_ref().map_or(&[][..], |it| &it.wrappers);
        let words = [wrappers, words].concat();
        let mut run = Invocation::new(&words[0]).args(&words[1..]);
        run.folder.clone_from(&command.folder);
        (run.env).clone_from(self.prefix.as_ref().map_or(&command.env, |it| &it.env));
        run.env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(input)
            .uncached()
    }
}

pub(super) fn tool(words: &[String]) -> Tool {
    Tool {
        program: words.first().cloned().unwrap_or_default(),
        flags: words.iter().skip(1).cloned().collect(),
    }
}

fn succeeding(runner: &Runner, invocation: &Invocation) -> Option<Output> {
    runner.attempt(invocation).ok().filter(Output::succeeded)
}
