//! A grid of plain cells, written as CSV or as a Markdown table.

use super::escape::csv_cell;

/// Rows as CSV that a spreadsheet opens without running any of it.
pub fn csv<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [headings.map(str::to_owned)].into_iter().chain(rows) {
        // Rows of one length cannot fail to go into memory.
        let _ = writer.write_record(row.map(|cell| csv_cell(&cell)));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// Cells that are already Markdown, as a table. A heading that starts with `>` aligns right.
pub fn markdown<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let names = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rules = headings.map(|heading| {
        if heading.starts_with('>') {
            "--:"
        } else {
            "---"
        }
        .to_owned()
    });
    [names, rules]
        .into_iter()
        .chain(rows)
        .map(|row| format!("| {} |\n", row.join(" | ")))
        .collect()
}

/// A cell for a figure that may be missing.
pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
