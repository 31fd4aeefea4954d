//! Users' text made to stay text in Markdown and in spreadsheets.

use super::text::plain;

/// Text for a line or a table cell of Markdown.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in plain(text).chars() {
        match c {
            '\n' => escaped.push(' '),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '#' | '$' | '@' => {
                escaped.extend(['\\', c]);
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Backticks that no run of them in `text` can close.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Text as inline code. In a table, pass the result through [`markdown_cell`].
pub fn markdown_code(text: &str) -> String {
    let text = plain(text).replace('\n', " ");
    let fence = fence(&text, 1);
    let pad = if fence.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Inline code that is to stand in a table, where a bar ends the cell even inside code.
pub fn markdown_cell(code: &str) -> String {
    code.replace('|', "\\|")
}

/// Text as a fenced block, with a final line break.
pub fn markdown_block(language: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!(
        "{fence}{language}\n{}\n{fence}\n",
        text.trim_end_matches('\n')
    )
}

/// Text that a spreadsheet will not take for a formula. The CSV writer does the quoting.
pub fn csv_cell(text: &str) -> String {
    let is_formula =
        text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_formulas_stay_text() {
        assert_eq!(markdown("a|<b>*c*\n# d"), r"a\|\<b\>\*c\* \# d");
        assert_eq!(markdown_cell(&markdown_code("a`|b")), r"`` a`\|b ``");
        assert_eq!(markdown_block("c", "```\n"), "````c\n```\n````\n");
        assert_eq!(["=1+1", "-1.5", "f"].map(csv_cell), ["'=1+1", "-1.5", "f"]);
    }
}
