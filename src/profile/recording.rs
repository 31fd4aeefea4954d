//! One finished run, function by function.

use std::collections::BTreeSet;
use std::ops::AddAssign;
use std::sync::Arc;

use super::modules::Module;
use super::timed::Totals;
use super::work::Work;
use crate::flow::Code;
use crate::input::Executable;
use crate::program::Program;
use crate::timing::Stalls;
use crate::timing::run::{Call, Estimate, InstructionCost};
use crate::toolchain::emulator::{Census, FileChanges, Recorded, RunFolder};
use crate::trace::calls::{Place, ROOT};

#[derive(Debug, Clone, Copy, Default)]
pub struct Cost {
    pub instructions: u64,
    pub mispredicts: u64,
    pub cycles: Stalls,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.mispredicts += other.mispredicts;
        self.cycles += other.cycles;
    }
}

impl From<&InstructionCost> for Cost {
    fn from(instruction: &InstructionCost) -> Self {
        Self {
            instructions: instruction.executions,
            mispredicts: instruction.mispredicts,
            cycles: instruction.cycles,
        }
    }
}

/// Where functions were chosen, its figures are for its part in their calls.
#[derive(Debug, Clone, Default)]
pub struct RunFunction {
    pub name: String,
    pub symbol: String,
    /// False where the name only tells where the code is.
    pub has_name: bool,
    /// The shared library that holds it.
    pub library: Option<String>,
    pub(super) module: Option<usize>,
    /// Its entry, unless it stands for code that is in no known function.
    pub address: Option<u64>,
    pub is_chosen: bool,
    /// Without those that it is already running in.
    pub calls: u64,
    pub own: Cost,
    pub with_callees: Cost,
}

/// Where a block of the run lies.
#[derive(Debug, Clone, Copy)]
pub(super) struct Site {
    pub module: Option<usize>,
    pub address: u64,
    pub function: u32,
}

/// The run's code. The first module is the executable.
#[derive(Debug, Default)]
pub(super) struct CodeMap {
    pub modules: Vec<Arc<Module>>,
    pub functions: Vec<RunFunction>,
    pub sites: Vec<Site>,
}

impl CodeMap {
    pub fn program<'a>(
        &'a self,
        module: Option<usize>,
        executable: &'a Executable,
    ) -> Option<&'a Program> {
        self.modules[module?].program(executable)
    }

    /// A stripped C library has no symbol for the `memcpy` that it picks, but its callers do.
    fn name_by_callers(&mut self, calls: &[Call], executable: &Executable) {
        for call in calls {
            let callee = &self.functions[call.callee as usize];
            let site = self.sites[call.block];
            let is_from_outside = site.function == Place::STUB || site.module != callee.module;
            if callee.has_name || callee.library.is_none() || !is_from_outside {
                continue;
            }
            let name = self
                .program(site.module, executable)
                .and_then(|program| imported_name(program, site, call.offset));
            if let Some(name) = name {
                let callee = &mut self.functions[call.callee as usize];
                (callee.name, callee.has_name) = (name, true);
            }
        }
    }
}

fn imported_name(program: &Program, site: Site, offset: u64) -> Option<String> {
    let target = if site.function == Place::STUB {
        site.address
    } else {
        let code = Code::new(program, program.function_at(site.address)?).ok()?;
        code.root().transfers[code.root().index_of(site.address + offset)?].callee()?
    };
    let symbol = program.symbol_at(target).filter(|symbol| symbol.external)?;
    Some(symbol.name.clone())
}

/// A function as reached through one chain of callers.
#[derive(Debug, Clone, Copy)]
pub struct CallPath {
    pub parent: Option<usize>,
    pub function: usize,
    /// False where the function is already among its callers.
    is_outermost: bool,
    pub calls: u64,
    pub own: Cost,
    pub with_callees: Cost,
}

#[derive(Debug)]
pub struct Recording {
    pub whole: Cost,
    /// That of the chosen functions with their callees, or else of the whole program.
    pub cost: Cost,
    /// The call tree under the chosen functions. A parent comes before its children.
    pub paths: Vec<CallPath>,
    /// Whether it had too many to keep, so that some callees are not under their true callers.
    pub has_simplified_paths: bool,
    pub work: Work,
    pub census: Census,
    /// The memory that was first used in the part that `cost` covers.
    pub new_bytes: u64,
    /// Instruction forms whose price is a guess.
    pub unmodelled: BTreeSet<String>,
    /// The last lines of its standard error.
    pub complaint: String,
    /// Of a harness, with what it did not time.
    pub(super) totals: Totals,
    pub(super) map: CodeMap,
    pub(super) instructions: Vec<InstructionCost>,
    /// The most executed first.
    pub(super) calls: Vec<Call>,
    /// The copies with which they are undone are in the folder.
    pub(super) changes: FileChanges,
    _folder: RunFolder,
}

impl Recording {
    pub(super) fn new(
        mut map: CodeMap,
        mut estimate: Estimate,
        recorded: Recorded,
        work: Work,
        has_choice: bool,
        executable: &Executable,
    ) -> Self {
        estimate
            .calls
            .sort_by_key(|call| std::cmp::Reverse(call.executions));
        map.name_by_callers(&estimate.calls, executable);
        let (mut whole, mut cost) = (Cost::default(), Cost::default());
        let mut paths: Vec<CallPath> = Vec::new();
        let mut places = vec![None; estimate.contexts.len()];
        for (number, found) in estimate.contexts.iter().enumerate().skip(ROOT + 1) {
            let (context, own) = (
                found.context,
                Cost {
                    instructions: found.context.instructions,
                    mispredicts: found.mispredicts,
                    cycles: found.cycles,
                },
            );
            whole += own;
            if has_choice && !context.is_inside {
                continue;
            }
            cost += own;
            let function = &mut map.functions[context.function as usize];
            function.calls += context.calls * u64::from(context.is_outermost);
            function.own += own;
            places[number] = Some(paths.len());
            paths.push(CallPath {
                parent: places[context.parent],
                function: context.function as usize,
                is_outermost: context.is_outermost,
                calls: context.calls + context.recursive_calls,
                own,
                with_callees: own,
            });
        }
        for number in (0..paths.len()).rev() {
            let path = paths[number];
            if path.is_outermost {
                map.functions[path.function].with_callees += path.with_callees;
            }
            if let Some(parent) = path.parent {
                paths[parent].with_callees += path.with_callees;
            }
        }
        estimate
            .instructions
            .retain(|instruction| instruction.is_inside == has_choice);
        Self {
            whole,
            cost,
            paths,
            has_simplified_paths: estimate.has_simplified_calls,
            work,
            complaint: recorded.folder.last_error_lines(),
            census: recorded.census,
            new_bytes: estimate.new_bytes[usize::from(has_choice)],
            unmodelled: estimate.unmodelled,
            totals: Totals::default(),
            map,
            instructions: estimate.instructions,
            calls: estimate.calls,
            changes: recorded.changes,
            _folder: recorded.folder,
        }
    }

    /// In the order in which they first ran. [`CallPath::function`] is a place here.
    pub fn functions(&self) -> &[RunFunction] {
        &self.map.functions
    }

    pub fn cycles(&self) -> f64 {
        self.cost.cycles.total()
    }
}
