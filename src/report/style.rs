//! The styles of text reports. Reports always carry them; the command line strips them wherever
//! colour is not wanted.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::text::plain;

fn paint(style: Style, text: impl Display) -> String {
    match plain(&text.to_string()) {
        text if text.is_empty() => text,
        text => format!("{style}{text}{style:#}"),
    }
}

/// A heading, or the answer itself.
pub fn strong(text: impl Display) -> String {
    paint(Style::new().bold(), text)
}

/// Detail that can be skipped.
pub fn faint(text: impl Display) -> String {
    paint(Style::new().dimmed(), text)
}

/// Slower, or removed in a diff.
pub fn bad(text: impl Display) -> String {
    paint(AnsiColor::Red.on_default(), text)
}

/// Faster, or added in a diff.
pub fn good(text: impl Display) -> String {
    paint(AnsiColor::Green.on_default(), text)
}

/// What deserves a second look.
pub fn notice(text: impl Display) -> String {
    paint(AnsiColor::Yellow.on_default(), text)
}

/// Styled text without its styles.
pub fn strip(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
