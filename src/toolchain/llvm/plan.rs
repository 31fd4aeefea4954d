//! The commands that run a range of a staged compile's steps.

use std::ops::Range;

use super::backend::Cut;
use super::{Code, Job, Overrides, Staged, Step};

/// What the last command writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Product {
    /// IR or MIR.
    Code,
    Assembly,
    Object,
}

impl Staged<'_> {
    /// The jobs that take `code` through `steps`. For assembly or an object, `steps` runs to the end.
    pub(super) fn plan(
        &self,
        code: &Code,
        steps: &Range<usize>,
        overrides: &Overrides,
        product: Product,
    ) -> Vec<Job> {
        let boundary = self.backend();
        let mut jobs = Vec::new();
        // clang does not verify the IR that it is given, so edited IR always passes through opt.
        let only_loads = steps.start == boundary
            && (code.recipe().is_none() || (steps.is_empty() && product == Product::Code));
        if steps.start < boundary || only_loads {
            jobs.push(self.opt_job(code, &(steps.start..steps.end.min(boundary)), overrides));
        }
        if steps.end > boundary {
            let backend = steps.start.max(boundary) - boundary..steps.end - boundary;
            jobs.extend(self.backend_jobs(code, &backend, overrides, product));
        }
        jobs
    }

    /// Planned jobs as they run outside this compile: in a script, or on a reduced input.
    pub(super) fn standalone(&self, jobs: Vec<Job>) -> Vec<Job> {
        let jobs = jobs.into_iter();
        jobs.map(|job| job.part_of(&self.command)).collect()
    }

    pub(super) fn opt_job(&self, code: &Code, steps: &Range<usize>, overrides: &Overrides) -> Job {
        let mut words = self.tools.opt_at(steps.start).to_vec();
        words.extend(self.llvm_flags(code, &self.steps()[steps.clone()], overrides));
        words.push(format!(
            "-passes={}",
            self.tools.pipeline.text(steps, overrides)
        ));
        // The order of a value's uses steers later passes, and plain text loses it.
        words.extend(["-S", "-preserve-ll-uselistorder"].map(String::from));
        Job::new(words)
    }

    /// One run of the code generator, or one more for each skipped pass: stopped before, started after.
    fn backend_jobs(
        &self,
        code: &Code,
        steps: &Range<usize>,
        overrides: &Overrides,
        product: Product,
    ) -> Vec<Job> {
        let backend = &self.codegen;
        let flags = self.llvm_flags(code, &backend.steps, overrides);
        let mut jobs = Vec::new();
        let mut start = (backend.cut(steps.start), steps.start);
        for step in steps
            .clone()
            .filter(|step| overrides.skip.contains(&(step + self.backend())))
        {
            jobs.extend(self.llc_between(&flags, &start, &(backend.before(step), step)));
            start = (backend.after(step), step + 1);
        }
        match (product, &self.tools.clang) {
            (Product::Code, _) => {
                jobs.extend(self.llc_between(&flags, &start, &(backend.cut(steps.end), steps.end)));
            }
            (_, Some(clang)) if start.0.is_none() => jobs.push(clang_job(clang, &flags, product)),
            _ => {
                let mut words = self.llc_from(&flags, &start);
                words.extend((product == Product::Object).then(|| "-filetype=obj".to_owned()));
                jobs.push(Job::new(words));
            }
        }
        jobs
    }

    fn llc_between(
        &self,
        flags: &[String],
        start: &(Cut, usize),
        stop: &(Cut, usize),
    ) -> Option<Job> {
        let place = stop.0.as_ref().filter(|_| start.0 != stop.0)?;
        let mut words = self.llc_from(flags, start);
        words.extend([format!("-stop-{place}"), "-simplify-mir".to_owned()]);
        Some(Job {
            unwraps_ir: self.codegen.is_ir_after(stop.1),
            ..Job::new(words)
        })
    }

    pub(super) fn llc_from(&self, flags: &[String], (start, done): &(Cut, usize)) -> Vec<String> {
        let mut words = [&self.tools.llc[..], flags].concat();
        words.extend(start.iter().map(|place| format!("-start-{place}")));
        words.extend((!self.codegen.is_ir_after(*done)).then(|| "-x=mir".to_owned()));
        words
    }

    /// LLVM's own options for a run of `steps` on `code`.
    pub(super) fn llvm_flags(
        &self,
        code: &Code,
        steps: &[Step],
        overrides: &Overrides,
    ) -> Vec<String> {
        let switches = overrides.switches.iter();
        let relevant =
            switches.filter(|switch| steps.iter().any(|step| switch.belongs_to(&step.name)));
        let mut flags: Vec<String> = relevant.filter_map(|switch| switch.flag.clone()).collect();
        flags.extend(
            overrides
                .counter
                .iter()
                .map(|counts| format!("-debug-counter={}={}", counts.counter, counts.allowed(0))),
        );
        flags.extend(
            self.wants_opaque_pointers(code, steps.iter().any(|step| step.level.is_backend()))
                .then(|| "-opaque-pointers".to_owned()),
        );
        flags
    }
}

fn clang_job(clang: &[String], llvm_flags: &[String], product: Product) -> Job {
    let output = if product == Product::Object {
        "-c"
    } else {
        "-S"
    };
    let mut words = clang.to_vec();
    words.extend(
        llvm_flags
            .iter()
            .flat_map(|flag| ["-mllvm".to_owned(), flag.clone()]),
    );
    words.extend(
        [
            "-Xclang",
            "-disable-llvm-passes",
            output,
            "-x",
            "ir",
            "-",
            "-o",
            "-",
        ]
        .map(String::from),
    );
    Job::new(words)
}
