//! A function's cost and its explanation, and the comparison of two.

mod argument;
mod assumptions;
mod comparison;
mod cost;
mod elements;
mod function;
mod listing;
mod loops;
mod reasons;
mod signature;
mod verdict;
mod workload;

pub use argument::Argument;
pub use comparison::{Comparison, WorkloadCosts, compare, compare_on};
pub use cost::{Cost, price};
pub use function::{FunctionAnalysis, analyze, analyze_region};
pub use listing::{CodeBlock, CodeLine};
pub use loops::{LoopAnalysis, LoopRole};
pub use verdict::{Verdict, WorkloadFigures, judge};
pub use workload::{Branches, Settings, Workload, workloads};

use crate::flow::Code;
use crate::program::{Function, Program};
use crate::{Error, Result};

/// A function in its program.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
}

impl<'a> Subject<'a> {
    fn code(self) -> Result<Code<'a>> {
        Code::new(self.program, self.function)
            .map_err(|error| Error::input(format!("{}: {error}", self.function.name)))
    }
}

#[cfg(test)]
mod extrapolation_tests;
