//! The gate: it passes a changed function only if its cost is known and within the limit.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{CompareReport, FunctionComparison, Verdict, WorkloadComparison};
use crate::program::is_named;
use crate::report::common::{label, round};
use crate::report::number::{change, count};
use crate::report::sheet::optional;
use crate::report::text::shorten_name;

const NAMED: usize = 5;

/// A limit on how much slower any function may get.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Gate {
    /// The limit, in percent.
    pub fail_over: f64,
    /// The names or patterns of the functions whose cost may stay unknown.
    pub waivers: Vec<String>,
    /// The functions that are over the limit, and then those in `unknown`.
    pub failed: Vec<String>,
    /// The functions that changed, and whose new cost is not known. They fail the gate.
    pub unknown: Vec<Unchecked>,
    /// What else was not held against the limit. It fails nothing.
    pub not_checked: Vec<Unchecked>,
}

/// Something that the gate could not hold against its limit.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Unchecked {
    /// The function or the file.
    pub name: String,
    /// Why not.
    pub reason: String,
}

impl Unchecked {
    pub(crate) fn without_code(name: String) -> Self {
        let reason = "it has no machine code, being generic or configured out".to_owned();
        Self { name, reason }
    }

    pub(crate) fn unbuilt_edit(name: String) -> Self {
        let reason = "it was edited, but this build has no code of it, and exports none".to_owned();
        Self { name, reason }
    }

    pub(crate) fn unbuilt_member(name: String) -> Self {
        let reason = "this member of the workspace does not build with the command".to_owned();
        Self { name, reason }
    }

    pub(crate) fn other_member(name: String) -> Self {
        let reason = "it is a fuzzer, or is not among the workspace's default-members".to_owned();
        Self { name, reason }
    }

    pub(crate) fn unbuilt_program(name: String) -> Self {
        let reason = format!("a program beside a library is built only for --bin {name}");
        Self { name, reason }
    }

    pub(crate) fn bitcode_archive(name: &str) -> Self {
        let reason = "it was built with -flto, so only the programs that link it have its code";
        Self {
            name: name.to_owned(),
            reason: reason.to_owned(),
        }
    }

    pub(crate) fn in_file(&self, file: Option<&str>) -> Self {
        Self {
            name: label(file, &self.name),
            reason: self.reason.clone(),
        }
    }
}

impl Gate {
    /// The call on which the function is furthest over the limit, if it is over it on any. The
    /// other kind of branches does not count, since the data may never be like that.
    pub(crate) fn breach<'a>(
        &self,
        function: &'a FunctionComparison,
    ) -> Option<&'a WorkloadComparison> {
        let limit = function.ratio.map(|_| self.highest_ratio())?;
        function
            .worst_size()
            .filter(|call| call.ratio.is_some_and(|ratio| ratio > limit))
    }

    fn highest_ratio(&self) -> f64 {
        round(1.0 + self.fail_over / 100.0)
    }

    /// Lists a changed function whose cost is unknown. `name` is the one without its file and CPU.
    fn add_unknown(&mut self, label: String, name: &str, reason: &str) {
        let mut waivers = self.waivers.iter();
        let (list, reason) = if waivers.any(|waiver| *waiver == label || is_named(name, waiver)) {
            (&mut self.not_checked, format!("waived; {reason}"))
        } else {
            (&mut self.unknown, reason.to_owned())
        };
        list.push(Unchecked {
            name: label,
            reason,
        });
    }

    fn add_not_checked(&mut self, name: String, reason: String) {
        self.not_checked.push(Unchecked { name, reason });
    }

    /// The two lists, each with its heading.
    pub(crate) fn lists(&self) -> [(&'static str, &[Unchecked]); 2] {
        [
            ("Changed, at an unknown cost", &self.unknown),
            ("Not checked", &self.not_checked),
        ]
    }
}

impl CompareReport {
    /// Holds each function against a limit in percent, at every size. Returns whether the gate is
    /// passed: no function is over the limit, and none has changed at an unknown cost.
    pub fn apply_gate(&mut self, fail_over: f64) -> bool {
        self.apply_gate_waiving(fail_over, &[])
    }

    /// As [`Self::apply_gate`], but the cost of the functions with these names or patterns may be
    /// unknown. A waiver excuses no function that is over the limit.
    pub fn apply_gate_waiving(&mut self, fail_over: f64, waivers: &[String]) -> bool {
        let mut gate = Gate {
            fail_over,
            waivers: waivers.to_vec(),
            ..Gate::default()
        };
        for function in &self.functions {
            let label = self.label_of(function);
            match (&function.verdict, &function.unchecked) {
                _ if gate.breach(function).is_some() => gate.failed.push(label),
                (Verdict::Incomparable(reason), _) | (_, Some(reason)) => {
                    gate.add_unknown(label, &function.name, reason);
                }
                _ => {}
            }
        }
        for item in self.skipped.iter().filter(|item| !item.same_code) {
            match &item.name {
                Some(name) => gate.add_unknown(item.label(), name, &item.reason),
                // The exit status speaks of a whole file.
                None => gate.add_not_checked(item.label(), "the file gave no figures".to_owned()),
            }
        }
        for edit in self.unchecked_edits() {
            gate.add_unknown(edit.name.clone(), &edit.name, &edit.reason);
        }
        let mut suspects = BTreeSet::new();
        for (function, reason) in self.suspected_renames(gate.highest_ratio()) {
            gate.add_unknown(function.label(), &function.name, &reason);
            suspects.insert(function);
        }
        for function in self.unpaired.iter().filter(|it| !suspects.contains(it)) {
            let reason = format!("only the {} side has it", function.side);
            gate.add_not_checked(function.label(), reason);
        }
        gate.not_checked.extend_from_slice(&self.left_out);
        let unknown = gate.unknown.iter().map(|function| function.name.clone());
        gate.failed.extend(unknown);
        self.gate.insert(gate).failed.is_empty()
    }

    /// Whether the function is over the gate's limit.
    pub(crate) fn stops(&self, function: &FunctionComparison) -> bool {
        self.gate
            .as_ref()
            .is_some_and(|gate| gate.breach(function).is_some())
    }

    /// Whether the gate was passed, and if not, the way out.
    pub(crate) fn gate_line(&self) -> Option<String> {
        let gate = self.gate.as_ref()?;
        let limit = gate.fail_over;
        let breach = |function: &FunctionComparison| {
            let call = gate.breach(function)?;
            let with = Some(&call.workload.description)
                .filter(|text| !text.is_empty() && self.runs.is_empty())
                .map(|text| format!(" with {text}"));
            Some(format!(
                "{} ({}{})",
                shorten_name(&self.label_of(function), 60),
                change(call.ratio?),
                optional(with)
            ))
        };
        let breaches = first_few(self.changed().into_iter().filter_map(breach).collect());
        let unknown = gate.unknown.iter();
        let unknown = first_few(unknown.map(|each| shorten_name(&each.name, 60)).collect());
        let but = match gate.not_checked.len() {
            0 => String::new(),
            number => format!("; {} could not be checked", count(number as f64)),
        };
        let over = breaches.map(|names| format!("Over the limit of {limit}%: {names}"));
        let unknown = unknown
            .map(|names| format!("Not passed, since the cost of changed code is unknown: {names}"));
        let is_unpriced_edit = |it: &Unchecked| self.unchecked_edits().any(|edit| edit == *it);
        let is_unpaired = |it: &Unchecked| self.unpaired.iter().any(|own| own.label() == it.name);
        let way_out = unknown.as_ref().map(|_| match self.runs.is_empty() {
            _ if gate.unknown.iter().all(is_unpaired) => {
                " Rename or move a function in a commit of its own. If it is new, say so with \
                 --waive NAME."
            }
            true if gate.unknown.iter().all(is_unpriced_edit) => {
                " Call it from a function that is compiled, give a run that uses it with --run, or \
                 accept that with --waive NAME."
            }
            true => {
                " Give data with --arg, give a run with --run, or accept that with --waive NAME."
            }
            false => " Make both builds do the same work, or accept that with --waive NAME.",
        });
        let failures: Vec<String> = over.into_iter().chain(unknown).collect();
        Some(match failures.as_slice() {
            [] => format!("Within the limit: no function is more than {limit}% slower{but}."),
            _ => format!("{}{but}.{}", failures.join(". "), optional(way_out)),
        })
    }
}

fn first_few(names: Vec<String>) -> Option<String> {
    match names.len() {
        0 => None,
        1..=NAMED => Some(names.join(", ")),
        all => Some(format!(
            "{} and {} more",
            names[..NAMED].join(", "),
            all - NAMED
        )),
    }
}
