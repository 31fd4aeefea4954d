//! The child process's side of timing: runs code, and turns its time into cycles without counters.
//!
//! A chain of multiplications before and after each sample gives the length of a cycle. A loop that
//! fills every dispatch slot shows whether another thread was using the core.

use std::time::{Duration, Instant};

use super::arena::{Arena, Function};
use super::host::Job;
use crate::Result;
use crate::isa::x86::harness;
use crate::model::Model;

/// The exit branch is mispredicted at some trip counts, so the slope is fitted over many.
const TRIP_COUNTS: u64 = 10;
/// Samples at each trip count that must have had the core to themselves.
const QUIET_SAMPLES: usize = 8;
const FEWEST_SAMPLES: usize = 3;
const SAMPLE_TIME: Duration = Duration::from_micros(15);
/// How long one job may wait for quiet samples.
const PATIENCE: Duration = Duration::from_millis(400);
/// How long the fastest pace of the full loop is looked for at the start.
const SETTLING: Duration = Duration::from_millis(30);
/// The probes of a quiet sample are within this factor of what they should be.
const QUIET: f64 = 1.04;
/// Alone on its core, the full loop takes at most this many times what the core's width allows. On a
/// Zen 3 it took 1.1 times that, and 1.6 to 2 times for seconds on end while the core was shared.
const ALONE: f64 = 1.3;
const PROBE_COPIES: usize = 62;
const CLOCK_TRIPS: u64 = 60;
const CROWDING_TRIPS: u64 = 250;

pub struct Stopwatch {
    clock: Job,
    crowding: Job,
    /// The cycles that the full loop took in each probe so far.
    paces: Vec<f64>,
    /// The dispatch width of this machine's CPU, if a shipped model stands for it.
    width: Option<u16>,
}

#[derive(Clone, Copy)]
struct Probe {
    seconds_per_cycle: f64,
    /// The cycles of the loop that fills every dispatch slot.
    pace: f64,
}

#[derive(Clone, Copy)]
struct Sample {
    cycles: f64,
    pace: f64,
}

struct Probes<'a> {
    clock: Function<'a>,
    crowding: Function<'a>,
}

impl Probes<'_> {
    fn take(&self) -> Probe {
        // The difference leaves out the cost of the call and of reading the time.
        let [short, long] = [1, 1 + CLOCK_TRIPS].map(|trips| seconds(self.clock, trips, 1));
        let cycles = harness::CLOCK_LATENCY * (PROBE_COPIES as u64 * CLOCK_TRIPS) as f64;
        let seconds_per_cycle = (long - short) / cycles;
        Probe {
            seconds_per_cycle,
            pace: seconds(self.crowding, CROWDING_TRIPS, 1) / seconds_per_cycle,
        }
    }
}

fn seconds(function: Function, trips: u64, calls: u32) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| function.call(trips));
    start.elapsed().as_secs_f64() / f64::from(calls)
}

impl Stopwatch {
    pub fn new() -> Result<Self> {
        let host = Model::named("native").ok();
        Ok(Self {
            clock: Job::for_body(&harness::CLOCK, PROBE_COPIES)?,
            crowding: Job::for_body(&harness::NOP, PROBE_COPIES)?,
            paces: Vec::new(),
            width: host.map(|model| model.core.dispatch_width),
        })
    }

    /// The cycles of one copy of the job's code, or none if the core was never quiet for long enough.
    pub fn time(&mut self, job: &Job) -> Result<Option<f64>> {
        let arena =
            Arena::new([&self.clock.code, &self.crowding.code, &job.code].map(Vec::as_slice))?;
        let [clock, crowding, function] = arena.functions();
        let probes = Probes { clock, crowding };
        let start = Instant::now();
        while self.paces.is_empty() || start.elapsed() < SETTLING && self.paces.len() < 2000 {
            self.paces.push(probes.take().pace);
        }
        let step = (job.trips * 3 / 5 / TRIP_COUNTS).max(1);
        let counts: Vec<u64> = (0..TRIP_COUNTS)
            .map(|at| job.trips.saturating_sub(at * step).max(1))
            .collect();
        function.call(job.trips);
        let calls =
            (SAMPLE_TIME.as_secs_f64() / seconds(function, job.trips, 2)).clamp(1.0, 1000.0) as u32;
        let mut samples = vec![Vec::new(); counts.len()];
        let mut quiet = Vec::new();
        while start.elapsed() < PATIENCE || quiet.is_empty() {
            for _ in 0..QUIET_SAMPLES {
                for (&trips, samples) in counts.iter().zip(&mut samples) {
                    samples.extend(sample(&probes, function, trips, calls));
                }
            }
            self.paces
                .extend(samples.iter().filter_map(|it| it.last()).map(|it| it.pace));
            quiet = self.quiet(&samples);
            if quiet.iter().all(|cycles| cycles.len() >= QUIET_SAMPLES) {
                break;
            }
        }
        let points = counts
            .iter()
            .zip(quiet)
            .filter(|(_, cycles)| cycles.len() >= FEWEST_SAMPLES);
        let points: Vec<(f64, f64)> = points
            .filter_map(|(&trips, cycles)| Some((trips as f64, quantile(cycles, 0.25)?)))
            .collect();
        let slope =
            robust_slope(&points).filter(|slope| *slope > 0.0 && 2 * points.len() > counts.len());
        Ok(slope.map(|cycles| cycles / job.copies as f64))
    }

    /// For each trip count, the cycles of the samples beside which the full loop kept its pace.
    fn quiet(&self, samples: &[Vec<Sample>]) -> Vec<Vec<f64>> {
        let best = quiet_pace(&self.paces, self.width);
        let quiet = |samples: &Vec<Sample>| {
            samples
                .iter()
                .filter(|it| it.pace <= best * QUIET)
                .map(|it| it.cycles)
                .collect()
        };
        samples.iter().map(quiet).collect()
    }
}

/// The pace of the full loop on a quiet core. The best that was seen is not enough, since another
/// thread may have been busy all the while.
fn quiet_pace(paces: &[f64], width: Option<u16>) -> f64 {
    let seen = quantile(paces.to_vec(), 0.02).unwrap_or_default();
    // The counter and the branch take one more slot.
    let slots = (PROBE_COPIES + 1) as f64 * CROWDING_TRIPS as f64;
    width.map_or(seen, |width| seen.min(ALONE * slots / f64::from(width)))
}

/// None if the clock changed its speed, or the process was interrupted.
fn sample(probes: &Probes, function: Function, trips: u64, calls: u32) -> Option<Sample> {
    let before = probes.take();
    function.call(trips);
    let time = seconds(function, trips, calls);
    let after = probes.take();
    let drift = before.seconds_per_cycle / after.seconds_per_cycle;
    (after.seconds_per_cycle > 0.0 && (drift - 1.0).abs() < (QUIET - 1.0) / 2.0).then(|| Sample {
        cycles: time / before.seconds_per_cycle.midpoint(after.seconds_per_cycle),
        pace: before.pace.max(after.pace),
    })
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied()
}

/// The median of the slopes between all pairs of points (Theil and Sen).
fn robust_slope(points: &[(f64, f64)]) -> Option<f64> {
    let from = |(first, a): (usize, &(f64, f64))| {
        let (x, y) = *a;
        points[..first]
            .iter()
            .filter(move |b| b.0 != x)
            .map(move |b| (y - b.1) / (x - b.0))
    };
    quantile(points.iter().enumerate().flat_map(from).collect(), 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_core_that_is_shared_all_the_while_is_not_quiet() {
        let [alone, shared] = [11.3, 17.0].map(|cycles| cycles * CROWDING_TRIPS as f64);
        assert!(shared > QUIET * quiet_pace(&[shared; 100], Some(6)));
        assert_eq!(quiet_pace(&[alone; 100], Some(6)), alone);
        assert_eq!(quiet_pace(&[shared; 100], Some(4)), shared);
        assert_eq!(quiet_pace(&[shared; 100], None), shared);
    }

    #[test]
    fn a_mispredicted_exit_does_not_tilt_the_slope() {
        let line = |trips: u32| (f64::from(trips), f64::from(40 + 3 * trips));
        let mut points: Vec<(f64, f64)> = (120..300).step_by(18).map(line).collect();
        points[8].1 += 20.0;
        points[9].1 += 20.0;
        assert_eq!(robust_slope(&points), Some(3.0));
        assert_eq!(robust_slope(&points[..1]), None);
    }
}
