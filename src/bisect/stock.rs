//! The installed LLVM and the IR reader behind the search's traits.

use std::ops::Range;
use std::sync::OnceLock;

use super::compiler::{Compiler, Differ, Edits};
use super::oracle::Oracle;
use crate::ir::{self, Change, Module, Replay};
use crate::toolchain::llvm::{Code, Staged, Step, Switch, Tweak};

pub(super) struct Stock<'a> {
    pub staged: &'a Staged<'a>,
    oracle: &'a Oracle<'a>,
    start: Code,
    /// Absent where every function counts.
    symbol: Option<&'a str>,
    changed: OnceLock<Vec<usize>>,
}

impl<'a> Stock<'a> {
    pub fn new(
        staged: &'a Staged<'a>,
        oracle: &'a Oracle<'a>,
        start: Code,
        symbol: Option<&'a str>,
    ) -> Self {
        Self {
            staged,
            oracle,
            start,
            symbol,
            changed: OnceLock::new(),
        }
    }

    pub fn object(&self, code: &Code, from: usize, tweak: &Tweak) -> Option<Vec<u8>> {
        let identity = || format!("{from} {tweak:?} {}", code.text());
        self.oracle
            .tally
            .attempt(identity, || self.staged.object(code, from, tweak))
    }
}

impl Compiler for Stock<'_> {
    fn steps(&self) -> &[Step] {
        self.staged.steps()
    }

    fn generation(&self) -> u32 {
        self.staged.llvm()
    }

    fn start(&self) -> Code {
        self.start.clone()
    }

    fn run(&self, code: &Code, steps: Range<usize>, tweak: &Tweak) -> Option<Code> {
        let identity = || format!("{steps:?} {tweak:?} {}", code.text());
        self.oracle
            .tally
            .attempt(identity, || self.staged.run(code, steps.clone(), tweak))
    }

    fn cost(&self, code: &Code, from: usize, tweak: &Tweak) -> Option<f64> {
        self.oracle.cost(&self.object(code, from, tweak)?)
    }

    fn changed_steps(&self) -> Vec<usize> {
        let traced = || self.staged.changed_steps(&self.start, self.symbol?).ok();
        self.changed
            .get_or_init(|| traced().unwrap_or_else(|| (0..self.steps().len()).collect()))
            .clone()
    }

    fn switches(&self, step: usize) -> Vec<Switch> {
        self.staged.switches(&self.steps()[step].name)
    }

    fn counter(&self, code: &Code, step: usize) -> Option<(String, u64)> {
        self.staged.counter(code, step)
    }
}

/// Reads differences in one function and in those that it calls, which may yet be inlined.
pub(super) struct FunctionDiffer<'a> {
    pub symbol: &'a str,
    /// Whether functions that it does not reach count too.
    pub whole_module: bool,
}

impl FunctionDiffer<'_> {
    /// The function itself, then the others that count.
    fn symbols(&self, module: &Module) -> Vec<String> {
        let reached = if self.whole_module {
            None
        } else {
            module.extract(self.symbol)
        };
        let others = reached
            .as_ref()
            .unwrap_or(module)
            .functions()
            .map(|function| function.symbol());
        [self.symbol]
            .into_iter()
            .chain(others.filter(|symbol| *symbol != self.symbol))
            .map(String::from)
            .collect()
    }
}

impl Differ for FunctionDiffer<'_> {
    fn change(&self, before: &Code, after: &Code) -> Option<Change> {
        if before.is_machine() || after.is_machine() {
            return ir::machine_change(before.text(), after.text(), self.symbol);
        }
        let (before, after) = (Module::parse(before.text()), Module::parse(after.text()));
        self.symbols(&after)
            .iter()
            .find_map(|symbol| ir::change(&before, &after, symbol))
    }

    fn frontend_changes(&self, good: &Code, bad: &Code) -> Vec<Change> {
        let (good, bad) = (Module::parse(good.text()), Module::parse(bad.text()));
        self.symbols(&bad)
            .iter()
            .flat_map(|symbol| ir::frontend_differences(&good, &bad, symbol))
            .collect()
    }

    fn edits(&self, before: &Code, after: &Code) -> Option<Box<dyn Edits>> {
        if before.is_machine() || after.is_machine() {
            return None;
        }
        let (old, new) = (Module::parse(before.text()), Module::parse(after.text()));
        let mut edits = ModuleEdits {
            dialect: before.clone(),
            functions: Vec::new(),
            count: 0,
        };
        for symbol in self.symbols(&new) {
            let replay = Replay::between(&old, &new, &symbol).ok();
            if let Some(replay) = replay.filter(|replay| !replay.edits().is_empty()) {
                let numbers = edits.count..edits.count + replay.edits().len();
                edits.count = numbers.end;
                edits.functions.push(FunctionEdits {
                    symbol,
                    replay,
                    numbers,
                });
            }
        }
        Some(Box::new(edits))
    }
}

struct FunctionEdits {
    symbol: String,
    replay: Replay,
    /// Its edits' numbers within the module.
    numbers: Range<usize>,
}

impl FunctionEdits {
    fn own(&self, edits: &[usize]) -> Vec<usize> {
        edits
            .iter()
            .filter(|edit| self.numbers.contains(edit))
            .map(|edit| edit - self.numbers.start)
            .collect()
    }
}

struct ModuleEdits {
    dialect: Code,
    functions: Vec<FunctionEdits>,
    count: usize,
}

impl Edits for ModuleEdits {
    fn count(&self) -> usize {
        self.count
    }

    fn apply(&self, edits: &[usize]) -> Option<Code> {
        let (first, others) = self.functions.split_first()?;
        let mut text = first.replay.apply(&first.own(edits))?;
        for function in others
            .iter()
            .filter(|function| !function.own(edits).is_empty())
        {
            let donor = Module::parse(&function.replay.apply(&function.own(edits))?);
            text = Module::parse(&text)
                .with_function_from(&donor, &function.symbol)
                .ok()?
                .to_string();
        }
        Some(self.dialect.edited(text))
    }

    fn without(&self, edits: &[usize]) -> Vec<usize> {
        let left = |function: &FunctionEdits| {
            let first = function.numbers.start;
            function
                .replay
                .without(&function.own(edits))
                .into_iter()
                .map(move |edit| first + edit)
        };
        self.functions.iter().flat_map(left).collect()
    }

    fn show(&self, edits: &[usize]) -> Change {
        let touched = self
            .functions
            .iter()
            .filter(|function| !function.own(edits).is_empty());
        let changes = touched.map(|function| function.replay.show(&function.own(edits)));
        let joined = changes.reduce(|mut all, change| {
            all.before.extend(change.before);
            all.after.extend(change.after);
            all.source.extend(change.source);
            all
        });
        joined.unwrap_or_default()
    }
}
