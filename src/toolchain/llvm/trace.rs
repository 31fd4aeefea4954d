//! What the tools tell of a run: which steps changed the code, and how far a debug counter got.

use std::ops::Range;

use super::{Attempt, Code, Job, Level, Overrides, Product, Staged, switches};
use crate::ir::{self, Dump, Module};

impl Staged<'_> {
    /// The steps that may change `symbols`, or a function that they reach, in a compile of `code`.
    ///
    /// It errs towards too many. Only those functions are printed, never the module.
    pub fn changed_steps(&self, code: &Code, symbols: &[String]) -> Attempt<Vec<usize>> {
        let symbols = Module::parse(code.text()).with_callees(symbols);
        let filter: Vec<String> = symbols
            .iter()
            .map(|name| format!("-filter-print-funcs={name}"))
            .collect();

        let link = self.tools.pipeline.link();
        let mut changed =
            self.changed_in_middle_end(code, 0..link.unwrap_or(self.backend()), &filter)?;
        if let Some(link) = link {
            let linked = self.run(code, 0..link + 1, &Overrides::NONE)?;
            changed.extend(self.changed_in_middle_end(
                &linked,
                link + 1..self.backend(),
                &filter,
            )?);
        }
        let optimised = self.run(code, 0..self.backend(), &Overrides::NONE)?;
        changed.extend(self.changed_in_backend(&optimised, &filter)?);
        Ok(changed)
    }

    /// Runs each pass by itself with a marker behind it, since logs name classes and not places.
    fn changed_in_middle_end(
        &self,
        code: &Code,
        all: Range<usize>,
        filter: &[String],
    ) -> Attempt<Vec<usize>> {
        let pipeline = &self.tools.pipeline;
        let marked = all
            .clone()
            .map(|step| pipeline.text(&(step..step + 1), &Overrides::NONE));
        let passes: String = marked.map(|pass| format!(",{pass},no-op-module")).collect();
        let mut words = [
            self.tools.opt_at(all.start),
            &self.llvm_flags(code, &[], &Overrides::NONE),
            filter,
        ]
        .concat();
        words.push(format!("-passes=no-op-module{passes}"));
        words.extend(["-print-after=no-op-module", "-disable-output"].map(String::from));
        let dumps = self.dumps(words, code)?;
        if dumps.len() != all.len() + 1 {
            return Ok(all.collect());
        }
        let changed: Vec<bool> = dumps
            .windows(2)
            .map(|pair| pair[0].text != pair[1].text)
            .collect();

        // In a nest, a pass sees the outer loop only after its neighbours have had the inner one.
        let mut steps = Vec::new();
        let numbers: Vec<usize> = all.clone().collect();
        let in_loop = |step: &usize| pipeline.steps[*step].level == Level::Loop;
        for group in numbers.chunk_by(|a, b| in_loop(a) && in_loop(b)) {
            if group.iter().any(|step| changed[step - all.start]) {
                steps.extend(group);
            }
        }
        Ok(steps)
    }

    fn changed_in_backend(&self, code: &Code, filter: &[String]) -> Attempt<Vec<usize>> {
        let mut words = self.llc_from(
            &self.llvm_flags(code, &self.codegen.steps, &Overrides::NONE),
            &(None, 0),
        );
        words.extend_from_slice(filter);
        words.push("-print-after-all".to_owned());
        let dumps = self.dumps(words, code)?;
        let changing: Vec<&str> = dumps
            .windows(2)
            .filter(|pair| !code_lines(&pair[0]).eq(code_lines(&pair[1])))
            .filter_map(|pair| pair[1].argument.as_deref())
            .collect();
        let steps = self.steps().iter().enumerate().skip(self.backend());
        let changed = steps.filter(|(_, step)| {
            step.level == Level::Selection || changing.contains(&step.name.as_str())
        });
        Ok(changed.map(|(index, _)| index).collect())
    }

    fn dumps(&self, words: Vec<String>, code: &Code) -> Attempt<Vec<Dump>> {
        let output = self.execute(&Job::new(words), code.text().as_bytes())?;
        Ok(ir::dumps(&output.stderr_text()))
    }

    /// The debug counter of a step and how often it counts on `code`, where this build counts.
    pub fn counter(&self, code: &Code, step: usize) -> Option<(String, u64)> {
        let name = switches::counter_of(&self.steps().get(step)?.name)?;
        let log = self.with_adopted(code, |input| {
            let jobs = self.plan(input, &(step..step + 1), &Overrides::NONE, Product::Code);
            let Some(mut job) = jobs.into_iter().next_back() else {
                return Ok(String::new());
            };
            job.words.push("-print-debug-counter".to_owned());
            Ok(self
                .execute(&job, input.text().as_bytes())?
                .stderr_text()
                .to_string())
        });
        let count = log.ok()?.lines().find_map(|line| {
            let (counter, value) = line.split_once(": {")?;
            (counter.trim() == name).then(|| value.split(',').next()?.parse::<u64>().ok())?
        })?;
        (count > 0).then(|| (name.to_owned(), count))
    }
}

/// A dump's lines without the slot numbers and properties that analyses add to machine code.
fn code_lines(dump: &Dump) -> impl Iterator<Item = &str> {
    let lines = dump.text.lines().filter(|line| !line.starts_with('#'));
    let lines = lines.map(|line| line.rsplit('\t').next().unwrap_or(line).trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with("BISECT"))
}
