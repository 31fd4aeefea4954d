//! The page of `passes`.

use askama::Template;

use super::chart::{Chart, Stop};
use super::graph::Graph;
use super::linked::Linked;
use super::render;
use crate::Result;
use crate::report::number::{change, cycles};
use crate::report::passes::text::{partings, ratio_at};
use crate::report::passes::{DiffLine, Parting, PassReport, PassesReport, Pipeline};

#[derive(Template)]
#[template(path = "passes.html")]
struct Page<'a> {
    report: &'a PassesReport,
    /// Each place along the pipelines, with what each pipeline did there.
    rows: Vec<Vec<Option<Cell<'a>>>>,
    linked: Linked,
}

struct Cell<'a> {
    pass: &'a PassReport,
    ratio: Option<f64>,
    undoes: Vec<String>,
}

pub fn passes(report: &PassesReport) -> Result<String> {
    let places: Vec<Vec<Option<usize>>> = match (&report.alignment, report.pipelines.first()) {
        (Some(alignment), _) => alignment.rows.iter().map(|row| row.to_vec()).collect(),
        (None, only) => (0..only.map_or(0, |only| only.passes.len()))
            .map(|index| vec![Some(index)])
            .collect(),
    };
    let cells = |row: &Vec<Option<usize>>| {
        report
            .pipelines
            .iter()
            .zip(row)
            .map(|(pipeline, index)| Cell::of(pipeline, (*index)?))
            .collect()
    };
    let linked = match report.pipelines.as_slice() {
        [good, bad] => Linked::of_both(&good.build.detail, &bad.build.detail),
        others => others
            .first()
            .map(|only| Linked::of(&only.build.detail))
            .unwrap_or_default(),
    };
    render(&Page {
        report,
        rows: places.iter().map(cells).collect(),
        linked,
    })
}

impl<'a> Cell<'a> {
    fn of(pipeline: &'a Pipeline, index: usize) -> Option<Self> {
        let pass = pipeline.passes.get(index)?;
        let undone = pass
            .undoes
            .iter()
            .filter_map(|&earlier| pipeline.passes.get(earlier));
        Some(Self {
            pass,
            ratio: ratio_at(pipeline, index),
            undoes: undone.map(PassReport::label).collect(),
        })
    }
}

impl Page<'_> {
    fn sides(&self) -> &'static [&'static str] {
        if self.report.alignment.is_some() {
            &["good", "bad"]
        } else {
            &["only"]
        }
    }

    /// The cost at the start, or of the good build, and that at the end.
    fn figures(&self) -> String {
        let (first, last) = (self.report.pipelines.first(), self.report.pipelines.last());
        let from = first.and_then(|first| {
            if self.report.alignment.is_some() {
                Some(first.final_cycles)
            } else {
                first.start_cycles
            }
        });
        let [from, to] = [from, last.map(|last| last.final_cycles)]
            .map(|figure| figure.map_or("?".into(), cycles));
        format!("{from} -> {to}")
    }

    fn parting(&self) -> Option<String> {
        let [good, bad] = self.report.pipelines.as_slice() else {
            return None;
        };
        Some(partings([good, bad], self.report.alignment.as_ref()?))
    }

    /// The row to point out: where two pipelines' costs part, or where one loses most.
    fn marked(&self) -> Option<(usize, &'static str)> {
        if let Some(alignment) = &self.report.alignment {
            let row = |parting: Option<Parting>| parting?.row;
            return row(alignment.cost_parts)
                .map(|row| (row, "costs part"))
                .or(row(alignment.code_parts).map(|row| (row, "code parts")));
        }
        let ratios = self
            .rows
            .iter()
            .enumerate()
            .filter_map(|(index, row)| Some((index, row.first()?.as_ref()?.ratio?)));
        ratios
            .filter(|(_, ratio)| *ratio > 1.0)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(index, _)| (index, "largest loss"))
    }

    fn chart(&self) -> Chart {
        let pipelines = &self.report.pipelines;
        let marked = self.marked();
        let start = Stop {
            label: "front end".into(),
            cycles: pipelines.iter().map(|side| side.start_cycles).collect(),
            mark: None,
        };
        let stops = self.rows.iter().enumerate().map(|(index, row)| Stop {
            label: row
                .iter()
                .flatten()
                .last()
                .map(|cell| cell.pass.label())
                .unwrap_or_default(),
            cycles: row.iter().map(|cell| cell.as_ref()?.pass.cycles).collect(),
            mark: marked.filter(|(row, _)| *row == index).map(|(_, why)| why),
        });
        let end = Stop {
            label: "the build".into(),
            cycles: pipelines
                .iter()
                .map(|side| Some(side.final_cycles))
                .collect(),
            mark: None,
        };
        Chart::new(
            [start].into_iter().chain(stops).chain([end]).collect(),
            self.sides(),
        )
    }
}

fn class_of(line: &DiffLine) -> &'static str {
    match line.sign {
        '-' => "went",
        '+' => "came",
        _ => "cold",
    }
}
