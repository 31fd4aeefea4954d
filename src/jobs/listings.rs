//! The source and the IR that reports show beside a function's machine code.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::job::{Job, Loaded};
use crate::input::decode_text;
use crate::report::analyze::{FunctionReport, Listing, ListingLine};
use crate::report::common::SourceLocation;
use crate::toolchain::{Language, Source};

/// Lines without code are shown where no more than this many lie between two that have some.
const LONGEST_GAP: u32 = 12;
const LARGEST_SOURCE: u64 = 16 << 20;

pub(super) struct Listings<'a> {
    loaded: &'a Loaded,
}

impl<'a> Listings<'a> {
    pub fn new(loaded: &'a Loaded, _job: &Job) -> Self {
        Self { loaded }
    }

    pub fn attach(&self, report: &mut FunctionReport) {
        attach_source(report, self.loaded.input.source().ok());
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
fn read(file: &str, input: Option<&Source>) -> Option<String> {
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
