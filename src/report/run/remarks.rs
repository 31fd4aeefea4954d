//! What a run's figures leave out or rest on.

use super::RunReport;
use crate::model::Model;
use crate::profile::Recording;
use crate::report::number::{count, quantity};

/// With fewer cycles than this for each system call, the kernel's time matters.
const CYCLES_PER_SYSTEM_CALL: f64 = 20_000.0;
/// Any program makes about this many as it starts.
const USUAL_SYSTEM_CALLS: u64 = 100;
/// A page fault takes some thousand cycles, so with fewer than this for each new byte they matter.
const CYCLES_PER_NEW_BYTE: f64 = 10.0;
/// Any program uses about this much as it starts.
const USUAL_NEW_BYTES: u64 = 2_000_000;
const NAMED: usize = 5;

fn some_of(mut names: Vec<String>) -> String {
    if names.len() > NAMED {
        let more = names.split_off(NAMED).len();
        names.push(format!("{more} more"));
    }
    names.join(", ")
}

pub fn of(recording: &Recording, model: &Model) -> Vec<String> {
    let census = &recording.census;
    let name = |path: &std::path::PathBuf| {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let is_busy_with_kernel = census.system_calls > USUAL_SYSTEM_CALLS
        && census.system_calls as f64 * CYCLES_PER_SYSTEM_CALL > recording.whole.cycles.total();
    let has_many_faults = recording.new_bytes > USUAL_NEW_BYTES
        && recording.new_bytes as f64 * CYCLES_PER_NEW_BYTE > recording.cycles();
    let remarks = [
        (!census.started.is_empty(), format!(
            "The programs that it started are left out: {}.",
            some_of(census.started.iter().map(name).collect())
        )),
        (census.left_children, "Processes that it left running were stopped when it ended.".to_owned()),
        (census.unfollowed_threads > 0, format!(
            "Too many threads ran at once, so the figures leave out {}.",
            quantity(census.unfollowed_threads.into(), "thread")
        )),
        (census.threads > 1 || census.children > 0, format!(
            "It ran {} and forked {}. Each had a core of its own, and their cycles are added up. \
             The figure can move a little with the order in which they ran.",
            quantity(census.threads.into(), "thread"),
            quantity(census.children.into(), "time")
        )),
        (is_busy_with_kernel, format!(
            "The kernel's time for its {} is left out.",
            quantity(census.system_calls as f64, "system call")
        )),
        (has_many_faults, format!(
            "It uses {} MB of memory for the first time. The page faults and cold caches that this \
             brings are left out, so a real run takes longer.",
            count((recording.new_bytes as f64 / 1e6).round())
        )),
        (census.is_from_log, "This qemu loads no plug-ins, so no address was seen: all data counts as \
             being in the first-level cache, and no load waits for a store. The package qemu-user has \
             one that is faster and sees them."
            .to_owned()),
        (recording.has_simplified_paths, "It has too many chains of callers to keep apart, so a figure with \
             callees can be too low. That of a function chosen with --function is right.".to_owned()),
        (model.borrows.is_some(), crate::report::model::borrowing(model).unwrap_or_default() + "."),
        (model.has_assumed_parts, format!(
            "The caches and the branch predictor of {} are assumed to be those of a typical core.",
            model.name
        )),
        (!recording.unmodelled.is_empty(), format!(
            "The model lacks these instructions, which count as one cycle each: {}.",
            some_of(recording.unmodelled.iter().cloned().collect())
        )),
    ];
    remarks
        .into_iter()
        .filter_map(|(holds, remark)| holds.then_some(remark))
        .collect()
}

pub(super) fn on_lines(report: &RunReport) -> Option<String> {
    (report.lines.is_empty())
        .then(|| "Build with -g, and do not strip, to see source lines.".to_owned())
}
