//! A program of several C or C++ files as preprocessed text, and the commands that build it anywhere.

use rayon::prelude::*;

use super::{
    CompileCommand, Language, LinkOutput, Product, Recipe, Runner, Step, WholeProgram, link_inputs,
    scratch, shell_line,
};
use crate::{Error, Result};

const OBJECT: &str = "out.o";

pub struct ProgramScript {
    /// Each preprocessed source, with its name.
    pub files: Vec<(String, String)>,
    recipe: Recipe,
    output: LinkOutput,
}

impl ProgramScript {
    /// The files' names start with `stem`.
    pub fn new(
        program: &WholeProgram,
        command: &CompileCommand,
        stem: &str,
        runner: &Runner,
    ) -> Result<Self> {
        let recipe = (program.recipe(command, runner)?)
            .ok_or_else(|| Error::input("Rust has no preprocessor"))?;
        let mut files = Vec::new();
        for step in &recipe.steps {
            if let Step::Compile {
                source, command, ..
            } = step
            {
                let is_c = source.language == Language::C;
                let name = format!("{stem}{}.{}", files.len(), if is_c { "i" } else { "ii" });
                files.push((name, runner.preprocessed(command, source)?));
            }
        }
        let products = recipe.products(false, runner)?;
        let (_, output) = recipe.link(&link_inputs(&products), program.must_run, &[], runner)?;
        Ok(Self {
            files,
            recipe,
            output,
        })
    }

    /// Each step, with the number of its file if it compiles one.
    fn steps(&self) -> Vec<(&Step, usize)> {
        let numbered = self.recipe.steps.iter().scan(0, |next, step| {
            let number = *next;
            *next += usize::from(matches!(step, Step::Compile { .. }));
            Some((step, number))
        });
        numbered.collect()
    }

    /// Lines of shell that build the program `name` from the files, and disassemble it to `name.s`.
    /// Each compile and the link get `flags` too.
    pub fn commands(&self, name: &str, flags: &[String]) -> String {
        let (mut text, mut inputs) = (String::new(), Vec::new());
        for (step, number) in self.steps() {
            inputs.push(match step {
                Step::Compile { command, .. } => {
                    let (file, object) = (&self.files[number].0, format!("{name}{number}.o"));
                    let words = ["-c", file, "-o", &object].map(String::from);
                    let words = shell_line(flags.iter().chain(&words));
                    text += &format!("{} {words}\n", command.script_line(&command.tool.flags));
                    object
                }
                Step::Assemble(path) | Step::Pass(path) => {
                    let whole = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                    whole.display().to_string()
                }
            });
        }
        let linker = &self.recipe.linker;
        let words = [&inputs[..], &linker.flags_for(self.output), flags].concat();
        format!(
            "{text}{} {} -o {name}\n\"$({} -print-prog-name=objdump)\" -d --no-addresses \
             --no-show-raw-insn {name} | tail -n +3 > {name}.s\n",
            linker.command.script_line(&linker.command.tool.flags),
            shell_line(words),
            linker.command.script_line(&[]),
        )
    }

    /// What those commands link, with other texts for the files. Each compile gets `flags` too.
    pub fn build(&self, texts: &[String], flags: &[&str], runner: &Runner) -> Result<Vec<u8>> {
        let product = |(step, number): (&Step, usize)| match step {
            Step::Compile { command, .. } => {
                let name = &self.files[number].0;
                let run = (command.invocation(&command.tool).args(flags))
                    .args(["-c", &scratch(name), "-o", &scratch(OBJECT)])
                    .input_file(name, texts[number].as_str())
                    .output_file(OBJECT);
                let output = runner.run(&run.uncached())?;
                Ok(Product::Object(output.file(OBJECT)?.to_vec()))
            }
            Step::Assemble(path) => {
                let object = runner.compile_assembly(&self.recipe.command, path)?;
                Ok(Product::Object(object))
            }
            Step::Pass(path) => Ok(Product::File(path.clone())),
        };
        let products: Vec<Product> =
            (self.steps().into_par_iter().map(product)).collect::<Result<_>>()?;
        let linker = &self.recipe.linker;
        (linker.link(&link_inputs(&products), self.output, &[], runner)?).bytes()
    }
}
