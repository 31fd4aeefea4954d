//! A loop's instructions as a table, with the pressure that each puts on the pipes.

use super::{InstructionReport, LoopReport};
use crate::report::common::View;
use crate::report::number::cycles;
use crate::report::sheet::optional;
use crate::report::style;
use crate::report::table::Table;
use crate::report::text::{WIDTH, plain, width, wrap};

/// A longer body is cut short, unless all is asked for.
const LONGEST_BODY: usize = 48;
/// The width of all but the instructions and the pipes.
const FIXED_COLUMNS: usize = 21;

/// Pipes of one kind that every instruction uses alike, such as `Port2,3`.
#[derive(Clone, PartialEq)]
struct Column<'a> {
    heading: String,
    first_pipe: &'a str,
    load: f64,
}

/// Busy cycles, as short as can be: `.33`, `1`, or nothing.
pub fn pressure(value: f64) -> String {
    let rounded = (value * 100.0).round() / 100.0;
    cycles(rounded).trim_start_matches('0').to_owned()
}

fn columns(body: &LoopReport) -> Vec<Column<'_>> {
    let mut columns: Vec<Column> = Vec::new();
    for (pipe, load) in body.pipe_loads() {
        let kind = pipe.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_twin = |column: &&mut Column| {
            let alike = |line: &InstructionReport| {
                pressure(line.pressure_on(pipe)) == pressure(line.pressure_on(column.first_pipe))
            };
            column
                .first_pipe
                .trim_end_matches(|c: char| c.is_ascii_digit())
                == kind
                && body.instructions.iter().all(alike)
        };
        match columns.iter_mut().find(is_twin) {
            Some(twin) => twin.heading += &format!(",{}", &pipe[kind.len()..]),
            None => columns.push(Column {
                heading: pipe.to_owned(),
                first_pipe: pipe,
                load,
            }),
        }
    }
    columns
}

/// The busiest columns that fit in `room`, and the rest.
fn fit(columns: Vec<Column>, mut room: usize) -> (Vec<Column>, Vec<Column>) {
    let mut busiest = columns.clone();
    busiest.sort_by(|a, b| b.load.total_cmp(&a.load));
    let fits = |column: &&Column| {
        let needed = width(&column.heading)
            .max(pressure(column.load).len())
            .max(4)
            + 1;
        room.checked_sub(needed).map(|left| room = left).is_some()
    };
    busiest.truncate(busiest.iter().take_while(fits).count());
    columns
        .into_iter()
        .partition(|column| busiest.contains(column))
}

fn marks(instruction: &InstructionReport) -> String {
    let marks = [(instruction.critical, "*"), (instruction.guessed, "?")];
    style::notice(
        marks
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, mark)| *mark)
            .collect::<String>(),
    )
}

pub fn table(body: &LoopReport, view: View) -> String {
    let longest = body
        .instructions
        .iter()
        .map(|instruction| width(&instruction.text))
        .max();
    let (pipes, unlisted) = fit(
        columns(body),
        WIDTH - FIXED_COLUMNS - longest.unwrap_or(0).clamp(19, 48),
    );
    let has_lines = body
        .instructions
        .iter()
        .any(|instruction| instruction.source.is_some());

    let fixed = [
        if has_lines { ">line" } else { "" },
        "",
        "instruction",
        ">lat",
        ">rthru",
        "",
    ]
    .map(str::to_owned);
    let headings = fixed
        .into_iter()
        .chain(pipes.iter().map(|pipe| format!(">{}", pipe.heading)));
    let mut table = Table::new(headings).indented(2).tight();
    let shown = if view.all { usize::MAX } else { LONGEST_BODY };
    for instruction in body.instructions.iter().take(shown) {
        let cells = [
            style::faint(optional(
                instruction.source.as_ref().map(|place| place.line),
            )),
            marks(instruction),
            plain(&instruction.text),
            cycles(instruction.latency),
            cycles(instruction.reciprocal_throughput),
            style::faint("|"),
        ];
        let loads = pipes
            .iter()
            .map(|pipe| pressure(instruction.pressure_on(pipe.first_pipe)));
        table.row(cells.into_iter().chain(loads));
    }
    if let Some(more @ 1..) = body.instructions.len().checked_sub(shown) {
        table.across(style::faint(format!(
            "... and {more} more (--all lists them)"
        )));
    }
    let totals = ["", "", "cycles on each pipe", "", "", "|"].map(style::faint);
    table.row(
        totals
            .into_iter()
            .chain(pipes.iter().map(|pipe| style::strong(pressure(pipe.load)))),
    );
    format!("{table}{}", legend(body, &unlisted))
}

fn legend(body: &LoopReport, unlisted: &[Column]) -> String {
    let any = |has: fn(&InstructionReport) -> bool| body.instructions.iter().any(has);
    let loads: Vec<String> = unlisted
        .iter()
        .map(|pipe| format!("{} {}", pipe.heading, pressure(pipe.load)))
        .collect();
    let remarks = [
        (true, "lat latency, rthru reciprocal throughput".to_owned()),
        (
            any(|line| line.critical),
            "* on the longest loop-carried chain".to_owned(),
        ),
        (any(|line| line.guessed), "? not in the model".to_owned()),
        (
            !loads.is_empty(),
            format!("less busy pipes: {}", loads.join(", ")),
        ),
    ];
    let remarks: Vec<String> = remarks
        .into_iter()
        .filter_map(|(applies, remark)| applies.then_some(remark))
        .collect();
    wrap("  ", &style::faint(remarks.join("; ")))
}
