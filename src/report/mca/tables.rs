//! The views that are on by default: the summary, instruction info and resource pressure.

use super::Region;

/// Cells of seven columns, as in all of llvm-mca's tables.
pub(super) fn cells(cells: impl IntoIterator<Item = String>) -> String {
    cells
        .into_iter()
        .map(|cell| format!("{cell:<6} "))
        .collect()
}

fn numbered(numbers: std::ops::Range<usize>) -> String {
    cells(numbers.map(|number| format!("[{number}]")))
}

pub(super) fn summary(region: &Region) -> String {
    let lines = [
        ("Iterations:", region.iterations.to_string()),
        ("Instructions:", region.instructions().to_string()),
        ("Total Cycles:", region.cycles.to_string()),
        ("Total uOps:", format!("{}\n", region.uops())),
        ("Dispatch Width:", region.core.dispatch_width.to_string()),
        (
            "uOps Per Cycle:",
            format!("{:.2}", region.per_cycle(region.uops())),
        ),
        (
            "IPC:",
            format!("{:.2}", region.per_cycle(region.instructions())),
        ),
        (
            "Block RThroughput:",
            format!(
                "{:.1}",
                (region.steady.reciprocal_throughput * 10.0).round() / 10.0
            ),
        ),
    ];
    lines
        .iter()
        .map(|(name, value)| format!("{name:<19}{value}\n"))
        .collect()
}

pub(super) fn instruction_info(region: &Region) -> String {
    let columns = [
        "#uOps",
        "Latency",
        "RThroughput",
        "MayLoad",
        "MayStore",
        "HasSideEffects (U)",
    ];
    let mut text = String::from("Instruction Info:\n");
    text.extend(
        (1..)
            .zip(columns)
            .map(|(number, column)| format!("[{number}]: {column}\n")),
    );
    text += &format!("\n{}Instructions:\n", numbered(1..columns.len() + 1));
    for row in &region.rows {
        let mark = |is_set, mark: &str| {
            if is_set {
                mark.to_owned()
            } else {
                String::new()
            }
        };
        text += &cells([
            format!(" {}", row.timing.uops),
            format!(" {:.0}", row.timing.latency),
            format!("{:.2}", row.timing.reciprocal_throughput),
            mark(row.loads, " *"),
            mark(row.stores, " *"),
            mark(row.has_side_effects, " U"),
        ]);
        text += &format!("{}\n", row.text);
    }
    text
}

pub(super) fn resource_pressure(region: &Region, pipes: &[String]) -> String {
    let figures = |pressure: &[f64]| {
        cells(pressure.iter().map(|&busy| {
            if busy < 0.005 {
                " -".to_owned()
            } else {
                format!("{busy:.2}")
            }
        }))
    };
    let heading = numbered(0..pipes.len());
    let mut text = String::from("Resources:\n");
    text.extend(
        pipes
            .iter()
            .enumerate()
            .map(|(number, pipe)| format!("{:<5} - {pipe}\n", format!("[{number}]"))),
    );
    text += &format!(
        "\n\nResource pressure per iteration:\n{heading}\n{}\n",
        figures(&region.pressure())
    );
    text += &format!("\nResource pressure by instruction:\n{heading}Instructions:\n");
    text.extend(
        region
            .rows
            .iter()
            .map(|row| format!("{}{}\n", figures(&row.timing.pressure), row.text)),
    );
    text
}
