//! Numbers as reports show them.

/// A whole number with its thousands marked: `18,034`.
pub fn count(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    if digits.len() > 15 {
        return format!("{value:.2e}");
    }
    let mut text = String::from(if value.round() < 0.0 { "-" } else { "" });
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Cycles, with no more digits than mean something: `0.031`, `1.25`, `18`, `32.5`, `18,034`.
pub fn cycles(value: f64) -> String {
    let decimals = match value.abs() {
        100.0.. => return count(value),
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    let text = format!("{value:.decimals$}");
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A fraction as a share: `0.25` is `25%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.0}%", fraction * 100.0)
}

/// A quotient: `1.78x`.
pub fn ratio(value: f64) -> String {
    format!("{value:.2}x")
}

/// A quotient as a change: `1.776` is `+77.6%`.
pub fn change(ratio: f64) -> String {
    match format!("{:+.1}%", (ratio - 1.0) * 100.0) {
        text if text[1..] == *"0.0%" => "0.0%".to_owned(),
        text => text,
    }
}

/// A number with its noun: `1 cycle`, `2.5 cycles`.
pub fn quantity(value: f64, noun: &str) -> String {
    let number = cycles(value);
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        let shown = [
            0.0, 0.03125, 1.25, 10.0, 32.54, 99.99, 18_034.4, -1234.0, 3e20,
        ]
        .map(cycles);
        assert_eq!(
            shown,
            [
                "0", "0.031", "1.25", "10", "32.5", "100", "18,034", "-1,234", "3.00e20"
            ]
        );
        assert_eq!(
            [1.776, 0.5, 0.99999].map(change),
            ["+77.6%", "-50.0%", "0.0%"]
        );
        assert_eq!(
            [1.0, 2.5].map(|value| quantity(value, "cycle")),
            ["1 cycle", "2.5 cycles"]
        );
    }
}
