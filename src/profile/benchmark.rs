//! Runs the benchmarks of a harness one by one, and with as many iterations in two builds.

use std::sync::Arc;

use super::attempt::{Attempt, HarnessRun};
use super::harness::{Harness, Kind};
use super::recorder::Recorder;
use super::recording::Recording;
use crate::input::Executable;
use crate::toolchain::emulator::Clock;
use crate::{Error, Result};

/// Divan is asked for iterations that take about this many instructions. Criterion and Google
/// Benchmark come to a like number, on a clock that runs fast.
const INSTRUCTIONS: u64 = 5_000_000;
/// A build that takes this many times the other's instructions sets the iterations itself.
const MUCH_SLOWER: u64 = 10;

/// An executable with its harness.
#[derive(Debug, Clone)]
pub struct Suite<'a> {
    pub executable: &'a Executable,
    pub harness: Arc<Harness>,
}

/// The timed part of one benchmark's run.
#[derive(Debug)]
pub struct Benchmark {
    pub recording: Recording,
    pub iterations: u64,
}

/// What makes a run repeat the iterations of an earlier one.
#[derive(Debug, Clone)]
pub struct Pace {
    pub iterations: u64,
    /// The times that it read.
    pub readings: Arc<[u64]>,
    /// Of the whole run, if known.
    pub instructions: Option<u64>,
}

impl Benchmark {
    fn pace(&self) -> Pace {
        Pace {
            iterations: self.iterations,
            readings: self.recording.work.readings.clone().unwrap_or_default(),
            instructions: Some(self.recording.totals.instructions),
        }
    }
}

impl Recorder<'_> {
    /// The names of the benchmarks that the user's arguments pick.
    pub fn benchmarks(&self, suite: &Suite) -> Result<Vec<String>> {
        let arguments = suite.harness.listing(&self.settings.arguments);
        let recording = self.run_harness(suite, arguments, None)?;
        let names = suite.harness.names(&recording.work.results);
        if names.is_empty() {
            return Err(Error::input(format!(
                "{} lists no benchmark; --run '' picks them all",
                suite.executable.name
            )));
        }
        Ok(names)
    }

    /// Runs one at the `pace` of another build, or else at its own.
    pub fn benchmark(&self, suite: &Suite, name: &str, pace: Option<&Pace>) -> Result<Benchmark> {
        self.runner.step(format!("running {name}"));
        let asked = match pace {
            Some(pace) => pace.iterations,
            None if suite.harness.kind == Kind::Divan => {
                let once = self.iterate(suite, name, 1, None)?;
                (INSTRUCTIONS / once.recording.cost.instructions.max(1)).max(1)
            }
            None => 1,
        };
        self.iterate(suite, name, asked, pace)
    }

    pub fn benchmark_pair(&self, [good, bad]: [&Suite; 2], name: &str) -> Result<[Benchmark; 2]> {
        let first = self.benchmark(good, name, None)?;
        if let Ok(second) = self.benchmark(bad, name, Some(&first.pace())) {
            return Ok([first, second]);
        }
        // It was much slower. If it failed instead, it now does so again.
        let second = self.benchmark(bad, name, None)?;
        Ok([self.benchmark(good, name, Some(&second.pace()))?, second])
    }

    fn iterate(
        &self,
        suite: &Suite,
        name: &str,
        asked: u64,
        pace: Option<&Pace>,
    ) -> Result<Benchmark> {
        let harness = &suite.harness;
        let arguments = harness.running(name, asked, &self.settings.arguments);
        let mut recording = self.run_harness(suite, arguments, pace)?;
        let results = &recording.work.results;
        if let Some(complaint) = harness.complaint(results) {
            return Err(Error::input(format!("it gave up, saying {complaint}")));
        }
        let iterations = harness.iterations(recording.totals.rounds, asked, results);
        let iterations = iterations.filter(|&count| count <= recording.cost.instructions);
        let iterations = iterations.ok_or_else(|| {
            Error::input(
                "its iterations were not seen, as happens where the compiler has removed their work; \
                 --function prices the calls of one function instead",
            )
        })?;
        // The harness reads the clock. Other calls that are rarer than iterations are its setup's.
        let readings = recording
            .work
            .readings
            .as_ref()
            .map_or(0, |it| it.len() as u64);
        let calls = recording.census.system_calls.saturating_sub(readings);
        recording.census.system_calls = if calls < iterations { 0 } else { calls };
        // Its setup is not followed, and may have used any page before.
        recording.new_bytes = 0;
        Ok(Benchmark {
            recording,
            iterations,
        })
    }

    fn run_harness(
        &self,
        suite: &Suite,
        arguments: Vec<String>,
        pace: Option<&Pace>,
    ) -> Result<Recording> {
        let instructions = pace.and_then(|pace| pace.instructions);
        let attempt = Attempt {
            clock: Clock {
                replayed: pace.map(|pace| pace.readings.clone()).unwrap_or_default(),
                is_skewed: true,
            },
            most_instructions: instructions.map(|count| count.saturating_mul(MUCH_SLOWER)),
            harness: Some(HarnessRun {
                harness: Arc::clone(&suite.harness),
                arguments,
            }),
            ..Attempt::default()
        };
        let mut recording = self.attempt(suite.executable, &attempt)??;
        let status = recording.work.results.status;
        if status != 0 {
            return Err(Error::input(format!(
                "{} ended with status {status}, saying: {}",
                suite.executable.name, recording.complaint
            )));
        }
        // Criterion looks for gnuplot as it starts.
        let census = &mut recording.census;
        census.started.retain(|path| !path.ends_with("gnuplot"));
        if suite.harness.kind == Kind::Criterion && census.started.is_empty() {
            census.children = census.children.saturating_sub(1);
        }
        Ok(recording)
    }
}
