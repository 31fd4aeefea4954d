//! The source and the IR that reports show beside a function's machine code.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::options::Options;
use crate::input::{Input, decode_text};
use crate::ir::Module;
use crate::program::SourceLine;
use crate::report::analyze::{FunctionReport, Listing, ListingLine};
use crate::report::common::SourceLocation;
use crate::toolchain::{CompileCommand, Language, Runner, Source};

/// Lines without code are shown where no more than this many lie between two that have some.
const LONGEST_GAP: u32 = 12;
const LARGEST_SOURCE: u64 = 16 << 20;

/// The listings of the functions of one build.
pub(super) struct Listings<'a> {
    source: Option<&'a Source>,
    module: Option<Module>,
}

impl<'a> Listings<'a> {
    /// The IR is that of `command`, or of the input's usual one, and is made only if it is wanted.
    pub fn new(
        input: &'a Input,
        command: Option<&CompileCommand>,
        options: &Options,
        runner: &Runner,
    ) -> Self {
        let source = input.source().ok();
        let module = source.filter(|_| options.with_ir).and_then(|source| {
            let command = command
                .cloned()
                .or_else(|| input.default_command(runner).ok())?;
            runner.optimised_ir(&command, source)
        });
        Self {
            source,
            module: module.map(|text| Module::parse(&text)),
        }
    }

    pub fn attach(&self, report: &mut FunctionReport) {
        attach_source(report, self.source);
        let lines = self
            .module
            .iter()
            .flat_map(|module| module.listing(&report.symbol));
        let line = |(text, source): (String, Option<SourceLine>)| ListingLine {
            text,
            source: source.as_ref().map(SourceLocation::new),
        };
        report.detail.ir = lines.map(line).collect();
    }
}

/// Gives the report the source lines that its code came from, as far as they can be read.
pub(super) fn attach_source(report: &mut FunctionReport, input: Option<&Source>) {
    let mut wanted: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    let code = report
        .detail
        .code
        .iter()
        .filter_map(|line| line.source.as_ref());
    let in_loops = report
        .loops
        .iter()
        .flat_map(|body| &body.instructions)
        .filter_map(|line| line.source.as_ref());
    let places = code
        .map(|place| (&place.file, place.line))
        .chain(in_loops.map(|place| (&place.file, place.line)));
    for (file, line) in places.filter(|(_, line)| *line > 0) {
        wanted.entry(file).or_default().push(line);
    }
    let excerpts = wanted
        .into_iter()
        .filter_map(|(file, lines)| Some(excerpt(file, &read(file, input)?, lines)));
    report.detail.source = excerpts.flatten().collect();
}

/// Only source files are read, since a binary's debug information can name any file at all.
pub(super) fn read(file: &str, input: Option<&Source>) -> Option<String> {
    let path = Path::new(file);
    let is_piped = ["<stdin>", "-", "<anon>"]
        .iter()
        .any(|name| path.ends_with(name));
    let bytes = match input.filter(|source| is_piped && source.path().is_none()) {
        Some(source) => source.bytes().ok()?,
        None => {
            Language::of_path(path)?;
            fs::metadata(path)
                .ok()
                .filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE)?;
            fs::read(path).ok()?
        }
    };
    Some(decode_text(&bytes).into_owned())
}

fn excerpt(file: &str, text: &str, mut lines: Vec<u32>) -> Listing {
    lines.sort_unstable();
    let is_shown = |number: u32| {
        let next = lines.partition_point(|&line| line < number);
        let (before, after) = (
            next.checked_sub(1).map(|index| lines[index]),
            lines.get(next).copied(),
        );
        let is_between = before
            .zip(after)
            .is_some_and(|(before, after)| after - before <= LONGEST_GAP);
        is_between || after == Some(number) || before == Some(number - 1)
    };
    let shown = text
        .lines()
        .zip(1..)
        .filter(|&(_, number)| is_shown(number));
    let line = |(text, line): (&str, u32)| ListingLine {
        text: text.to_owned(),
        source: Some(SourceLocation {
            file: file.to_owned(),
            line,
        }),
    };
    shown.map(line).collect()
}
