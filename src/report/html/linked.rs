//! Source, IR and assembly side by side, with the lines that belong together in one colour.

use std::collections::BTreeMap;

use askama::Template;

use super::share;
use crate::report::analyze::{Detail, Listing};
use crate::report::common::SourceLocation;
use crate::report::number::cycles;

/// A pane is cut off here, so that a page stays quick to open.
const LONGEST_PANE: usize = 3000;

#[derive(Template, Default)]
#[template(path = "linked.html")]
pub struct Linked {
    panes: Vec<Pane>,
    /// The source lines that gave code, each with its number in the page.
    links: BTreeMap<SourceLocation, usize>,
}

struct Pane {
    title: String,
    lines: Vec<Line>,
    omitted: usize,
}

#[derive(Default)]
struct Line {
    gutter: String,
    text: String,
    source: Option<SourceLocation>,
    /// How often it runs, as a shade.
    heat: Option<String>,
    is_cold: bool,
}

impl Linked {
    /// The three panes of one build.
    pub fn of(detail: &Detail) -> Self {
        Self::default()
            .source(&detail.source)
            .ir("LLVM IR", &detail.ir)
            .assembly("Assembly", detail)
    }

    /// The source, and the two builds' IR and assembly.
    pub fn of_both(good: &Detail, bad: &Detail) -> Self {
        let source = if bad.source.is_empty() {
            &good.source
        } else {
            &bad.source
        };
        let with_code = Self::default()
            .source(source)
            .assembly("Good assembly", good)
            .assembly("Bad assembly", bad);
        with_code.ir("Good IR", &good.ir).ir("Bad IR", &bad.ir)
    }

    fn source(self, listing: &Listing) -> Self {
        let mut lines = Vec::new();
        let mut last: Option<&SourceLocation> = None;
        for (line, place) in listing
            .iter()
            .filter_map(|line| Some((line, line.source.as_ref()?)))
        {
            if last.is_none_or(|last| last.file != place.file || last.line + 1 != place.line) {
                lines.push(Line {
                    text: place.short(),
                    is_cold: true,
                    ..Line::default()
                });
            }
            lines.push(Line {
                gutter: place.line.to_string(),
                text: line.text.clone(),
                source: Some(place.clone()),
                ..Line::default()
            });
            last = Some(place);
        }
        self.pane("Source", lines)
    }

    fn ir(self, title: &str, listing: &Listing) -> Self {
        let lines = listing.iter().map(|line| Line {
            text: line.text.clone(),
            source: line.source.clone(),
            ..Line::default()
        });
        self.code_pane(title, lines.collect())
    }

    fn assembly(self, title: &str, detail: &Detail) -> Self {
        let hottest = detail
            .code
            .iter()
            .map(|line| line.executions)
            .fold(0.0, f64::max);
        let lines = detail.code.iter().map(|line| Line {
            gutter: format!("{:x}", line.address),
            text: line.text.clone(),
            source: line.source.as_ref().map(SourceLocation::new),
            heat: Some(share(line.executions, hottest)),
            is_cold: line.executions == 0.0,
        });
        self.code_pane(
            &format!("{title}, up to {} times a call", cycles(hottest)),
            lines.collect(),
        )
    }

    fn code_pane(mut self, title: &str, lines: Vec<Line>) -> Self {
        for place in lines
            .iter()
            .filter_map(|line| line.source.as_ref())
            .filter(|place| place.line > 0)
        {
            let next = self.links.len();
            self.links.entry(place.clone()).or_insert(next);
        }
        self.pane(title, lines)
    }

    fn pane(mut self, title: &str, mut lines: Vec<Line>) -> Self {
        if !lines.is_empty() {
            let omitted = lines.len().saturating_sub(LONGEST_PANE);
            lines.truncate(LONGEST_PANE);
            self.panes.push(Pane {
                title: title.to_owned(),
                lines,
                omitted,
            });
        }
        self
    }

    /// The number that all lines from this source line share.
    pub fn link(&self, source: &Option<SourceLocation>) -> Option<usize> {
        self.links.get(source.as_ref()?).copied()
    }
}
