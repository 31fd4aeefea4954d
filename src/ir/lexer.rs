//! Splits IR text into tokens. Any text can be split: what is not understood is punctuation.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `%x`: a value, a block or a named type.
    Local,
    /// `@x`
    Global,
    /// `$x`
    Comdat,
    /// `!7`, `!dbg` or `!DILocation`
    Metadata,
    /// `#7`
    Group,
    Word,
    Number,
    Quoted,
    Punctuation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// The text without its sigil and quotes.
    pub fn name(&self) -> &'a str {
        self.text
            .trim_start_matches(['%', '@', '!', '#'])
            .trim_matches('"')
    }

    /// The number of `!7` or `#7`.
    pub fn id(&self) -> Option<u32> {
        self.text.strip_prefix(['!', '#'])?.parse().ok()
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> isize {
        match self.text {
            "(" | "[" | "{" | "<" => 1,
            ")" | "]" | "}" | ">" => -1,
            _ => 0,
        }
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-') || !byte.is_ascii()
}

fn name_length(text: &str) -> usize {
    text.bytes().take_while(|&byte| is_name_byte(byte)).count()
}

/// IR strings have no escaped quote: they write `\22`.
fn quoted_length(text: &str) -> usize {
    text[1..].find('"').map_or(text.len(), |end| end + 2)
}

fn number_length(text: &str) -> usize {
    text.bytes()
        .take_while(|&byte| is_name_byte(byte) || byte == b'+')
        .count()
}

/// The kind and length of the token with which `text` starts.
fn first_token(first: u8, text: &str) -> (Kind, usize) {
    let after_sigil = |kind| match &text[1..] {
        rest if rest.starts_with('"') && kind != Kind::Metadata => (kind, 1 + quoted_length(rest)),
        rest => match name_length(rest) {
            0 => (Kind::Punctuation, 1),
            length => (kind, 1 + length),
        },
    };
    match first {
        b'%' => after_sigil(Kind::Local),
        b'@' => after_sigil(Kind::Global),
        b'$' => after_sigil(Kind::Comdat),
        b'!' => after_sigil(Kind::Metadata),
        b'#' => after_sigil(Kind::Group),
        b'"' => (Kind::Quoted, quoted_length(text)),
        b'0'..=b'9' | b'-' => (Kind::Number, number_length(text)),
        _ if is_name_byte(first) => (Kind::Word, name_length(text)),
        _ => (Kind::Punctuation, 1),
    }
}

/// The tokens of `text`, without its comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[start..];
            match *rest.as_bytes().first()? {
                b';' => start += rest.find('\n').unwrap_or(rest.len()),
                byte if byte.is_ascii_whitespace() => start += 1,
                byte => {
                    let (kind, length) = first_token(byte, rest);
                    let token = Token {
                        kind,
                        text: &rest[..length],
                        start,
                    };
                    start += length;
                    return Some(token);
                }
            }
        }
    })
}

/// `text` with each token replaced for which `replacement` gives something.
pub fn replace_tokens<'a>(
    text: &'a str,
    mut replacement: impl FnMut(&Token<'a>) -> Option<String>,
) -> String {
    splice(
        text,
        tokens(text).filter_map(|token| Some((token.span(), replacement(&token)?))),
    )
}

/// `text` with some ranges, given in order, replaced. One that overlaps an earlier one is ignored.
pub fn splice<S: AsRef<str>>(
    text: &str,
    replacements: impl IntoIterator<Item = (Range<usize>, S)>,
) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, replacement) in replacements {
        if let Some(kept) = text.get(copied..range.start) {
            result.push_str(kept);
            result.push_str(replacement.as_ref());
            copied = range.end;
        }
    }
    result + text.get(copied..).unwrap_or_default()
}

/// How many tokens the first one takes up: a whole bracketed group, or itself.
pub fn group_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let closed = tokens.iter().position(|token| {
        depth += token.nesting();
        depth <= 0
    });
    closed.map_or(tokens.len(), |last| last + 1)
}

/// What the bracketed group at the start of `tokens` holds.
pub fn inside<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    tokens
        .get(1..group_length(tokens).saturating_sub(1))
        .unwrap_or_default()
}

/// Splits at the commas that are outside all brackets.
pub fn fields<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut depth = 0;
    let is_separator = move |token: &Token| {
        depth += token.nesting();
        depth == 0 && token.text == ","
    };
    tokens.split(is_separator).filter(|field| !field.is_empty())
}

/// The part of `text` that these tokens of it cover.
pub fn covered<'a>(text: &'a str, tokens: &[Token]) -> &'a str {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => text.get(first.start..last.end()).unwrap_or_default(),
        _ => "",
    }
}

/// The text of the token at `index`, or nothing.
pub fn text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

/// Undoes the `\XX` escapes of a name or a string.
pub fn unescape(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let Some((&first, after)) = rest.split_first() {
        let escaped = after
            .get(..2)
            .filter(|_| first == b'\\')
            .and_then(|hex| hex::decode(hex).ok());
        rest = match escaped {
            Some(byte) => {
                bytes.extend(byte);
                &after[2..]
            }
            None => {
                bytes.push(first);
                after
                    .strip_prefix(b"\\")
                    .filter(|_| first == b'\\')
                    .unwrap_or(after)
            }
        };
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_in_a_string_starts_no_comment() {
        let texts: Vec<_> = tokens("@\"a;b\"(-1.5e+00, !7) #0 ; %x")
            .map(|t| t.text)
            .collect();
        assert_eq!(texts, ["@\"a;b\"", "(", "-1.5e+00", ",", "!7", ")", "#0"]);
    }

    #[test]
    fn escapes_are_undone() {
        assert_eq!(unescape(r"caf\C3\A9 \22a\\b\22"), "café \"a\\b\"");
    }
}
