//! Takes any module through a range of a staged compile's steps.

use std::ops::Range;

use super::fault::judge;
use super::link_step::{LinkStep, llvm_link, without_file_names};
use super::mir::split_mir;
use super::rest_of_program::remembered;
use super::{Attempt, Code, Fault, Job, Overrides, Product, Staged};
use crate::ir::{self, Module};

impl Staged<'_> {
    /// What the front end wrote, with a trap for the body of each function that none of `symbols`
    /// reaches. Unlike [`Self::start_of`], it still links.
    pub fn start_with_stubs(&self, symbols: &[String]) -> Option<Code> {
        let stubbed = self
            .start
            .edited(self.target.with_stubs(symbols)?.to_string());
        // opt drops the metadata of the bodies that went.
        let printed = self.run(&stubbed, 0..0, &Overrides::NONE).ok()?;
        Some(self.start.edited(printed.text()))
    }

    /// Takes `code`, which any build may have written, through `steps`.
    pub fn run(&self, code: &Code, steps: Range<usize>, overrides: &Overrides) -> Attempt<Code> {
        let (input, jobs, bytes) = self.carry_out(code, &steps, overrides, Product::Code)?;
        if jobs.is_empty() {
            return Ok(input);
        }
        let text = String::from_utf8_lossy(&bytes);
        Ok(Code::new(&*text)
            .written_by(self.start.writer)
            .made_from(input, self.standalone(jobs)))
    }

    /// Finishes the compile from step `from`.
    pub fn object(&self, code: &Code, from: usize, overrides: &Overrides) -> Attempt<Vec<u8>> {
        let steps = from..self.steps().len();
        let (input, _, object) = self.carry_out(code, &steps, overrides, Product::Object)?;
        match input.rest {
            Some(rest) => rest.linked_with(&object, self.runner),
            None => Ok(object),
        }
    }

    /// The module as these tools take it, and the jobs that finish it to assembly from step `from`.
    /// In a whole program they start no earlier than after the link.
    pub fn finishing(
        &self,
        code: &Code,
        from: usize,
        overrides: &Overrides,
    ) -> Attempt<(Code, Vec<Job>)> {
        let (code, steps) = self.past_link(code, from..self.steps().len(), overrides)?;
        let (input, ..) = self.carry_out(&code, &steps, overrides, Product::Object)?;
        let jobs = self.plan(&input, &steps, overrides, Product::Assembly);
        Ok((input, self.standalone(jobs)))
    }

    /// If `steps` go beyond the link: the code just after it, and the steps that are left.
    fn past_link(
        &self,
        code: &Code,
        steps: Range<usize>,
        overrides: &Overrides,
    ) -> Attempt<(Code, Range<usize>)> {
        let link = self.link.as_ref().zip(self.tools.pipeline.link());
        let Some((link, place)) = link.filter(|(_, place)| steps.end > *place) else {
            return Ok((code.clone(), steps));
        };
        let mut code = code.clone();
        if steps.start < place {
            code = self.run(&code, steps.start..place, overrides)?;
        }
        if code.rest.is_none() {
            code = self.linked(link, &code)?;
        }
        Ok((code, steps.start.max(place + 1)..steps.end))
    }

    fn carry_out(
        &self,
        code: &Code,
        steps: &Range<usize>,
        overrides: &Overrides,
        product: Product,
    ) -> Attempt<(Code, Vec<Job>, Vec<u8>)> {
        let (code, steps) = self.past_link(code, steps.clone(), overrides)?;
        self.with_adopted(&code, |input| {
            let jobs = self.plan(input, &steps, overrides, product);
            let mut bytes = input.text().as_bytes().to_vec();
            for (index, job) in jobs.iter().enumerate() {
                let output = match index {
                    0 => self.execute(job, &bytes),
                    _ => self.execute_on_output(job, &bytes),
                };
                bytes = output?.stdout.clone();
                if job.unwraps_ir {
                    bytes = split_mir(&String::from_utf8_lossy(&bytes)).0.into_bytes();
                }
            }
            Ok((input.clone(), jobs, bytes))
        })
    }

    /// Links `code`, which any build may have compiled, as this build does.
    fn linked(&self, step: &LinkStep, code: &Code) -> Attempt<Code> {
        let link = |input: &Code| {
            let units = if self.is_origin_of(code) {
                Module::parse(input.text())
            } else {
                let saved = step.saved.as_ref().map(Module::to_string);
                let own = self.start.text().to_owned() + &saved.unwrap_or_default();
                Module::parse(&ir::with_rust_symbols_of(&own, input.text()))
            };
            let text = match &step.saved {
                None => units.resolved().to_string(),
                Some(saved) => {
                    let modules = saved.overlaid_by(&units.resolved()).into();
                    let run = llvm_link(&step.llvm_link, &self.command, modules, true);
                    let output = judge(self.runner.attempt(&run).map_err(Fault::Fatal)?)?;
                    Module::parse(without_file_names(&output.stdout_text())).with_linkage_of(saved)
                }
            };
            Ok(self.start.edited(text).part_of(&step.rest))
        };
        remembered(&step.linked, code.text().as_bytes(), || {
            // llvm-link's messages are about the edited text, so opt is the one to adopt the code.
            let is_own = code.writer == self.start.writer;
            if is_own {
                link(code)
            } else {
                link(&self.run(code, 0..0, &Overrides::NONE)?)
            }
        })
    }
}
