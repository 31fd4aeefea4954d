//! Turns a finding of the search into a culprit: its words, a flag that avoids it, its reproducer.

use rayon::prelude::*;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::commands::End;
use super::investigation::Session;
use super::oracle::Oracle;
use super::search::{Finding, Search, Side, Trial};
use super::stock::Stock;
use super::{Avoidance, Culprit, PassRun, Transform, TransformKind, reproducer};
use crate::ir::{Change, Module};
use crate::toolchain::llvm::Switch;
use crate::toolchain::shell_line;

/// Each side of a transform is cut off after this many lines; the reproducer shows them all.
const MOST_LINES: usize = 40;
/// A flag avoids a culprit when it wins back this share of the culprit's cost.
const AVOIDS: f64 = 0.7;

pub(super) struct Evidence<'a> {
    pub session: &'a Session<'a>,
    pub search: &'a Search<'a>,
    pub good: &'a Stock<'a>,
    pub bad: &'a Stock<'a>,
    pub oracle: &'a Oracle<'a>,
    pub bad_end: &'a End,
    pub symbol: &'a str,
}

impl Evidence<'_> {
    pub fn culprit(&self, finding: &Finding) -> Culprit {
        let pass = finding
            .step
            .map(|(side, step)| self.search.pass_run(side, step));
        let change = finding
            .change
            .clone()
            .or_else(|| text_change(finding, self.symbol));
        let transform = change
            .as_ref()
            .map(|change| transform(change, finding.kind, pass.as_ref()));
        let object = |trial: &Trial| {
            self.side(trial)
                .object(&trial.code, trial.finish.from, &trial.finish.tweak)
        };
        let objects = object(&finding.fast).zip(object(&finding.slow));
        let finishing = |trial: &Trial| {
            self.side(trial)
                .staged
                .finishing(&trial.code, trial.finish.from, &trial.finish.tweak)
                .ok()
        };
        let script = finishing(&finding.slow)
            .zip(finishing(&finding.fast))
            .map(|(slow, fast)| {
                let summary = transform
                    .as_ref()
                    .map_or("", |transform| &transform.summary);
                let about = format!(
                    "{summary}\nFunction: {}\nBad command: {}",
                    self.symbol, self.bad_end.command
                );
                reproducer::script(&about, finding, &slow, &fast)
            });
        Culprit {
            stage: self.search.stage(finding),
            avoid: pass
                .as_ref()
                .and_then(|pass| self.avoidance(finding, &pass.name)),
            pass,
            transform,
            cycles_without: finding.fast.cost,
            confirmed_by: finding.confirmed_by.clone(),
            enablers: finding.enablers.clone(),
            cost_appears_at: finding.cost_appears_at.clone(),
            joint: finding.joint,
            reproduce: script.unwrap_or_default(),
            effect: objects.and_then(|(fast, slow)| self.oracle.compare(&fast, &slow)),
        }
    }

    /// Each compiler imposes its own data layout, so a change of it shows as a change of a pass.
    pub fn layouts(&self) -> Option<String> {
        let (good, bad) = (
            self.good.staged.data_layout()?,
            self.bad.staged.data_layout()?,
        );
        let only_in = |own: &str, other: &str| {
            let parts: Vec<&str> = own
                .split('-')
                .filter(|part| other.split('-').all(|known| known != *part))
                .collect();
            if parts.is_empty() {
                "nothing".to_owned()
            } else {
                parts.join("-")
            }
        };
        (good != bad).then(|| {
            format!(
                "The pass also sees another data layout: {} in the good build, {} in the bad one.",
                only_in(good, bad),
                only_in(bad, good)
            )
        })
    }

    fn side(&self, trial: &Trial) -> &Stock<'_> {
        if trial.finish.side == Side::Good {
            self.good
        } else {
            self.bad
        }
    }

    /// The narrowest flag that cures the user's own command: the transform's, the pass's, the gate.
    fn avoidance(&self, finding: &Finding, pass: &str) -> Option<Avoidance> {
        let mut switches = self.bad.staged.switches(pass);
        switches.sort_by_key(|switch| (Some(switch) != finding.switch.as_ref(), switch.whole));
        switches.push(Switch::gate(pass));
        switches.par_iter().find_map_first(|switch| {
            let (command, words) = self.bad.staged.command_with(switch)?;
            let cycles = self.oracle.cost(
                &self
                    .session
                    .runner
                    .compile(&command, self.session.source)
                    .ok()?,
            )?;
            (self.bad_end.cost - cycles >= AVOIDS * finding.gain()).then(|| Avoidance {
                flags: shell_line(words),
                cycles,
            })
        })
    }
}

fn transform(change: &Change, kind: TransformKind, pass: Option<&PassRun>) -> Transform {
    let summary = match (kind, pass) {
        (TransformKind::Lost, _) => format!("no longer happens: {}", change.summary),
        (TransformKind::Changed, Some(_)) => {
            format!("against the good build's result: {}", change.summary)
        }
        _ => change.summary.clone(),
    };
    Transform {
        kind,
        summary,
        before: excerpt(&change.before),
        after: excerpt(&change.after),
        source: change.source.first().cloned(),
    }
}

/// The lines that differ where the instructions are the same.
fn text_change(finding: &Finding, symbol: &str) -> Option<Change> {
    let lines = |trial: &Trial| -> Option<Vec<String>> {
        let text = Module::parse(trial.code.text())
            .function(symbol)?
            .to_string();
        let bare = |line: &str| {
            line.split(", !dbg")
                .next()
                .unwrap_or(line)
                .trim()
                .to_owned()
        };
        Some(
            text.lines()
                .map(bare)
                .filter(|line| !line.is_empty())
                .collect(),
        )
    };
    let (fast, slow) = (lines(&finding.fast)?, lines(&finding.slow)?);
    let summary = "the same instructions, with another order of blocks or uses, or other metadata";
    let mut change = Change {
        summary: summary.to_owned(),
        ..Change::default()
    };
    for operation in capture_diff_slices(Algorithm::Myers, &fast, &slow) {
        let (tag, old, new) = operation.as_tag_tuple();
        if tag != DiffTag::Equal {
            change.before.extend_from_slice(&fast[old]);
            change.after.extend_from_slice(&slow[new]);
        }
    }
    (fast != slow).then_some(change)
}

fn excerpt(lines: &[String]) -> String {
    let shown = lines[..lines.len().min(MOST_LINES)].join("\n");
    match lines.len().saturating_sub(MOST_LINES) {
        0 => shown,
        more => format!("{shown}\n; and {more} more lines"),
    }
}
