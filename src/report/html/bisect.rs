//! The page of `bisect`.

use askama::Template;

use super::chart::{Chart, Stop};
use super::compare::Builds;
use super::render;
use crate::Result;
use crate::report::bisect::{BisectReport, BisectVerdict, CurvePoint, FunctionBisection, PassRun};

#[derive(Template)]
#[template(path = "bisect.html")]
struct Page<'a> {
    report: &'a BisectReport,
}

pub fn bisect(report: &BisectReport) -> Result<String> {
    render(&Page { report })
}

fn class_of(verdict: &BisectVerdict) -> &'static str {
    match verdict {
        BisectVerdict::Culprit => "bad",
        BisectVerdict::NoRegression => "good",
        BisectVerdict::Inconclusive => "notice",
    }
}

/// The costs that the search measured, between the good and the bad build's.
fn chart(function: &FunctionBisection) -> Option<Chart> {
    let is_culprit = |at: &PassRun| {
        function
            .culprits
            .iter()
            .any(|culprit| culprit.pass.as_ref() == Some(&at.pass) && culprit.run == Some(at.run))
    };
    let stop = |point: &CurvePoint| Stop {
        label: point.at.to_string(),
        cycles: vec![Some(point.cycles)],
        mark: is_culprit(&point.at).then_some("culprit"),
    };
    let end = |label: &str, cycles: f64| Stop {
        label: label.to_owned(),
        cycles: vec![Some(cycles)],
        mark: None,
    };
    let mut stops = vec![end("good build", function.good_cycles)];
    if function
        .culprits
        .iter()
        .any(|culprit| culprit.pass.is_none())
    {
        stops.push(Stop {
            label: "front end".into(),
            cycles: Vec::new(),
            mark: Some("culprit"),
        });
    }
    stops.extend(function.curve.iter().map(stop));
    stops.push(end("bad build", function.bad_cycles));
    (stops.len() > 2).then(|| Chart::new(stops, &["only"]))
}
