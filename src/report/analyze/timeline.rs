//! The pipeline timeline: when each instruction of a loop's first iterations passed each stage.

use std::ops::Range;

use super::{InstructionReport, LoopReport};
use crate::report::style;
use crate::report::text::{WIDTH, shorten, wrap};
use crate::timing::Stamps;

const LABEL: usize = 28;
const CYCLES_ACROSS: usize = WIDTH - LABEL - 7;
/// Whole iterations are shown until there are this many rows.
const ROWS: usize = 36;

/// One execution of an instruction.
pub struct Row<'a> {
    pub iteration: usize,
    pub instruction: &'a InstructionReport,
    pub stamps: Stamps,
}

impl Row<'_> {
    /// The cycles spent waiting to issue, executing, and waiting to retire.
    pub fn phases(&self) -> [Range<u64>; 3] {
        let Stamps {
            dispatched,
            issued,
            completed,
            retired,
            ..
        } = self.stamps;
        [dispatched..issued, issued..completed, completed..retired]
    }

    /// The letter for a stretch of cycles: the most telling thing that happened in it.
    fn letter(&self, cycles: Range<u64>) -> char {
        let [waiting, executing, done] = self
            .phases()
            .map(|phase| phase.start.max(cycles.start) < phase.end.min(cycles.end));
        match () {
            () if cycles.contains(&self.stamps.retired) => 'R',
            () if executing => 'e',
            () if cycles.contains(&self.stamps.dispatched) => 'D',
            () if waiting => '=',
            () if done => '-',
            () => ' ',
        }
    }
}

/// The first iterations of a loop: at least two, where the simulation kept that many.
pub fn rows(body: &LoopReport) -> Vec<Row<'_>> {
    let length = body.instructions.len().max(1);
    let executions = body
        .instructions
        .iter()
        .cycle()
        .zip(&body.timeline)
        .enumerate();
    let shown = executions.take((ROWS / length).clamp(2, 6) * length);
    shown
        .map(|(index, (instruction, &stamps))| Row {
            iteration: index / length + 1,
            instruction,
            stamps,
        })
        .collect()
}

/// The cycles from the start to the last retirement.
pub fn span(rows: &[Row]) -> u64 {
    rows.iter()
        .map(|row| row.stamps.retired + 1)
        .max()
        .unwrap_or(1)
}

pub fn text(body: &LoopReport) -> String {
    let rows = rows(body);
    let end = span(&rows);
    let scale = end.div_ceil(CYCLES_ACROSS as u64);
    let columns = end.div_ceil(scale);

    let ruler: String = (0..columns)
        .step_by(10)
        .map(|column| format!("{:<10}", column * scale))
        .collect();
    let mut text = style::faint(format!("  {:>LABEL$}    {}", "cycle", ruler.trim_end())) + "\n";
    for row in &rows {
        let track: String = (0..columns)
            .map(|column| row.letter(column * scale..(column + 1) * scale))
            .collect();
        let track = if row.instruction.critical {
            style::notice(track.trim_end())
        } else {
            track.trim_end().to_owned()
        };
        text += &format!(
            "  {:<2} {:LABEL$} {track}\n",
            row.iteration,
            shorten(&row.instruction.text, LABEL)
        );
    }
    let scale = if scale > 1 {
        format!("; a column is {scale} cycles")
    } else {
        String::new()
    };
    text + &wrap(
        "  ",
        &style::faint(format!(
            "D dispatched, = waiting, e executing, - done, R retired{scale}"
        )),
    )
}
