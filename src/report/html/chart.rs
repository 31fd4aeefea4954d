//! Cycles along the passes, as a chart of steps.

use askama::Template;

use crate::report::number::cycles;
use crate::report::text::shorten;

const LEFT: f64 = 76.0;
const TOP: f64 = 24.0;
const PLOT_HEIGHT: f64 = 200.0;
const PLOT_WIDTH: f64 = 1100.0;
const NARROWEST_STEP: f64 = 15.0;
const WIDEST_STEP: f64 = 110.0;

/// One place along the pipeline, with a figure for each of the chart's lines.
pub struct Stop {
    pub label: String,
    pub cycles: Vec<Option<f64>>,
    /// Why the place is pointed out, if it is.
    pub mark: Option<&'static str>,
}

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    stops: Vec<Stop>,
    /// The class of each line.
    lines: &'static [&'static str],
    highest: f64,
    step: f64,
}

impl Chart {
    pub fn new(stops: Vec<Stop>, lines: &'static [&'static str]) -> Self {
        let figures = stops.iter().flat_map(|stop| stop.cycles.iter().flatten());
        let highest = figures.fold(f64::MIN_POSITIVE, |highest, &figure| figure.max(highest));
        let step = (PLOT_WIDTH / stops.len() as f64)
            .clamp(NARROWEST_STEP, WIDEST_STEP)
            .floor();
        Self {
            stops,
            lines,
            highest,
            step,
        }
    }

    /// The middle of a stop.
    fn x(&self, stop: usize) -> f64 {
        LEFT + (stop as f64 + 0.5) * self.step
    }

    fn y(&self, figure: f64) -> f64 {
        (TOP + PLOT_HEIGHT * (1.0 - figure / self.highest)).round()
    }

    fn right(&self) -> f64 {
        LEFT + self.stops.len() as f64 * self.step
    }

    /// The rules across the chart, at round figures.
    fn rules(&self) -> Vec<(f64, String)> {
        let magnitude = 10_f64.powf((self.highest / 5.0).log10().floor());
        let interval = [1.0, 2.0, 5.0]
            .map(|factor| factor * magnitude)
            .into_iter()
            .find(|interval| interval * 6.0 > self.highest);
        let figures = (0..6).map(|index| f64::from(index) * interval.unwrap_or(10.0 * magnitude));
        figures
            .filter(|&figure| figure <= self.highest)
            .map(|figure| (self.y(figure), cycles(figure)))
            .collect()
    }

    /// Where a line's points lie, each with what to say about it.
    fn points(&self, line: usize) -> Vec<(f64, f64, String)> {
        let point = |(index, stop): (usize, &Stop)| {
            let figure = (*stop.cycles.get(line)?)?;
            Some((
                self.x(index),
                self.y(figure),
                format!("{}: {}", stop.label, cycles(figure)),
            ))
        };
        self.stops.iter().enumerate().filter_map(point).collect()
    }

    /// A figure holds until the next pass changes it.
    fn path(&self, line: usize) -> String {
        let step = |(index, (x, y, _)): (usize, (f64, f64, String))| {
            if index == 0 {
                format!("M{x} {y}")
            } else {
                format!("H{x}V{y}")
            }
        };
        self.points(line)
            .into_iter()
            .enumerate()
            .map(step)
            .collect()
    }
}
