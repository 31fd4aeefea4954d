//! A function definition: its header, and its body cut into blocks and instructions.

use std::fmt;

use super::instruction::{Instruction, Operand, operand};
use super::lexer::{self, Kind, Token, covered, fields, group_length, inside, text_at, unescape};
use super::vocabulary::{split_attributes, type_length};

#[derive(Debug, Clone)]
pub struct Function {
    symbol: String,
    /// From `define` to the end of the line with the opening brace.
    pub(super) header: String,
    pub(super) blocks: Vec<Block>,
    /// What follows the last instruction, with the closing brace.
    footer: String,
}

#[derive(Debug, Clone)]
pub struct Block {
    /// As instructions refer to it, with the `%`.
    pub label: String,
    /// The label's line and those above it; empty for an entry block without a label.
    heading: String,
    pub instructions: Vec<Instruction>,
}

/// The line of a `define` or a `declare`, cut around its parameters.
pub(super) struct Header<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    name: usize,
}

impl<'a> Header<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let tokens: Vec<Token> = lexer::tokens(text).collect();
        let name = tokens.iter().position(|token| token.kind == Kind::Global)?;
        (text_at(&tokens, name + 1) == "(").then_some(Self { text, tokens, name })
    }

    /// Linkage, attributes of the result, and its type.
    pub fn before_name(&self) -> &[Token<'a>] {
        self.tokens.get(1..self.name).unwrap_or_default()
    }

    pub fn name_and_parameters(&self) -> &'a str {
        covered(
            self.text,
            &self.tokens[self.name..self.tokens.len() - self.after_parameters().len()],
        )
    }

    pub fn after_parameters(&self) -> &[Token<'a>] {
        let list = &self.tokens[self.name + 1..];
        &list[group_length(list)..]
    }

    fn parameter_fields(&self) -> impl Iterator<Item = &[Token<'a>]> {
        fields(inside(&self.tokens[self.name + 1..])).filter(|field| field[0].text != "...")
    }

    pub fn parameters(&self) -> Vec<Operand<'a>> {
        self.parameter_fields()
            .map(|field| operand(self.text, field))
            .collect()
    }

    pub fn return_type(&self) -> &'a str {
        covered(self.text, split_attributes(self.before_name()).1)
    }

    /// The attributes of each parameter.
    pub fn parameter_attributes(&self) -> Vec<Vec<&'a str>> {
        self.parameter_fields()
            .map(|field| self.attributes_in(&field[type_length(field)..]))
            .collect()
    }

    /// Linkage and the attributes of the result and the function, with groups still as `#0`.
    pub fn attributes(&self) -> Vec<&'a str> {
        [self.before_name(), self.after_parameters()]
            .map(|part| self.attributes_in(part))
            .concat()
    }

    fn attributes_in(&self, tokens: &[Token]) -> Vec<&'a str> {
        split_attributes(tokens)
            .0
            .iter()
            .map(|attribute| covered(self.text, attribute))
            .collect()
    }
}

impl Function {
    /// Reads the definition with which `text` starts, and says how many bytes it takes up.
    pub(super) fn read(text: &str) -> Option<(Self, usize)> {
        let mut lines = text.split_inclusive('\n');
        let header = read_header(&mut lines)?;
        let parsed = Header::read(&header)?;
        let symbol = unescape(parsed.tokens[parsed.name].name());
        let is_unnamed = |p: &&Operand| p.value.bytes().skip(1).all(|byte| byte.is_ascii_digit());
        let entry_label = format!("%{}", parsed.parameters().iter().filter(is_unnamed).count());

        let mut body = BodyReader {
            entry_label,
            ..BodyReader::default()
        };
        let mut length = header.len();
        for line in lines {
            length += line.len();
            let start = line.trim_start();
            if start.starts_with('}') && body.open_brackets <= 0 {
                let footer = body.pending + line;
                return Some((
                    Self {
                        symbol,
                        header,
                        blocks: body.blocks,
                        footer,
                    },
                    length,
                ));
            } else if start.starts_with("define ") {
                break;
            }
            body.read_line(line);
        }
        None
    }

    /// Its name in the IR, without `@`, quotes and escapes.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The instructions that compute something, in the order written.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let all = self.blocks.iter().flat_map(|block| &block.instructions);
        all.filter(|instruction| !instruction.is_annotation())
    }

    pub(super) fn parsed_header(&self) -> Header<'_> {
        Header::read(&self.header).expect("the header was read when the function was")
    }
}

/// The lines up to the opening brace, which hand-written IR may put on a line of its own.
fn read_header<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Option<String> {
    const MOST_LINES: usize = 64;
    let mut header = String::new();
    for line in lines.take(MOST_LINES) {
        header.push_str(line);
        match lexer::tokens(line).last().map(|token| token.text) {
            Some("{") => return Some(header),
            Some("}") => break,
            _ => {}
        }
    }
    None
}

#[derive(Default)]
struct BodyReader {
    entry_label: String,
    blocks: Vec<Block>,
    /// Lines that belong to whatever comes next.
    pending: String,
    open_brackets: isize,
}

impl BodyReader {
    fn read_line(&mut self, line: &str) {
        let mut tokens = lexer::tokens(line);
        let (first, second) = (tokens.next(), tokens.next());
        let Some(first) = first.filter(|token| token.kind != Kind::Group) else {
            return self.pending.push_str(line);
        };
        let text = std::mem::take(&mut self.pending);
        if second.is_some_and(|token| token.text == ":") {
            self.open_brackets = 0;
            return self.start_block(format!("%{}", first.text), text + line);
        }
        if self.blocks.is_empty() {
            self.start_block(self.entry_label.clone(), String::new());
        }
        let continues = self.open_brackets > 0
            || matches!(first.text, "to" | "unwind" | "cleanup" | "catch" | "filter");
        let Some(block) = self.blocks.last_mut() else {
            return;
        };
        match block.instructions.last_mut() {
            Some(last) if continues => last.text.extend([&text, line]),
            _ => block
                .instructions
                .push(Instruction::new(text, line.to_owned())),
        }
        let nesting: isize = lexer::tokens(line).map(|token| token.nesting()).sum();
        self.open_brackets = (self.open_brackets + nesting).max(0);
    }

    fn start_block(&mut self, label: String, heading: String) {
        self.blocks.push(Block {
            label,
            heading,
            instructions: Vec::new(),
        });
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.header)?;
        for block in &self.blocks {
            f.write_str(&block.heading)?;
            block
                .instructions
                .iter()
                .try_for_each(|instruction| instruction.fmt(f))?;
        }
        f.write_str(&self.footer)
    }
}
