//! `cyclesect blocks`: predicts the cycles of each row of a CSV file.

use std::path::PathBuf;
use std::process::ExitCode;

use rayon::prelude::*;

use super::options::ModelArgs;
use super::output;
use crate::input::blocks::{BlockRow, BlockRows};
use crate::isa::Arch;
use crate::model::Model;
use crate::report::blocks::{Outcome, Rows};
use crate::{Error, Result, input, timing};

/// Rows that are timed together, on all cores, before they are written.
const BATCH: usize = 4096;
/// Rows with a problem that get a warning of their own.
const WARNINGS: usize = 20;

const DETAILS: &str = "\
Code that ends in a branch to its first byte is a loop, with its head on a 64-byte line. Other code is
repeated back to back. The rows come out with the columns predicted (cycles an iteration), bottleneck and
problem.

Example:
  printf 'hex\\n480fafc3 48ffc9 75f7\\n' | cyclesect blocks - --cpu skylake";

/// Predict the cycles of machine code given as hex in a CSV file
#[derive(Debug, clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// A CSV file with a column `hex`, or - for standard input
    file: PathBuf,

    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let chosen = args.model.options().chosen_model()?;
    let model = chosen.map_or_else(|| Model::default_for(Arch::X86_64), Ok)?;
    let (text, name) = (
        input::read_text(&args.file)?,
        input::display_name(&args.file),
    );
    let mut rows = BlockRows::new(&text, &name)?;
    let mut out = Rows::start(output::stdout(), &rows.headings, false)?;
    let mut tally = Tally::default();
    loop {
        let batch: Vec<BlockRow> = rows.by_ref().take(BATCH).collect::<Result<_>>()?;
        if batch.is_empty() {
            break;
        }
        for (row, prediction) in batch.iter().zip(predict(&batch, &model)) {
            let outcome = Outcome {
                prediction,
                measured: None,
            };
            tally.add(&name, row, &outcome);
            out.write(&row.cells, &outcome)?;
        }
    }
    out.finish()?;
    tally.conclude(&name)
}

fn predict(batch: &[BlockRow], model: &Model) -> Vec<Result<timing::Prediction>> {
    let predict = |row: &BlockRow| Ok(timing::predict_block(model, &row.decode(model.arch)?));
    match batch {
        // Starting the threads would take longer.
        [row] => vec![predict(row)],
        _ => batch.par_iter().map(predict).collect(),
    }
}

#[derive(Default)]
struct Tally {
    rows: usize,
    predicted: usize,
    problems: usize,
}

impl Tally {
    fn add(&mut self, name: &str, row: &BlockRow, outcome: &Outcome) {
        self.rows += 1;
        self.predicted += usize::from(outcome.prediction.is_ok());
        if let Some(note) = outcome.note() {
            self.problems += 1;
            if self.problems <= WARNINGS {
                output::warn(&format!("{name}, row {}: {note}", row.line));
            }
        }
    }

    /// Bad rows fail the run only if there are no others.
    fn conclude(&self, name: &str) -> Result<ExitCode> {
        if self.problems > WARNINGS {
            let more = self.problems - WARNINGS;
            output::warn(&format!(
                "{name}: {more} more rows have a problem, given in their last column"
            ));
        }
        if self.rows > 0 && self.predicted == 0 {
            return Err(Error::input(format!("no row of {name} could be predicted")));
        }
        Ok(ExitCode::SUCCESS)
    }
}
