//! How busy a loop keeps the pipes, if its uops are spread as evenly as they can be.

use smallvec::SmallVec;

use crate::model::{MAX_PIPES, PipeSet, Uop};

/// Real models have a few dozen unions of pipe sets; this only bounds the time on a freak one.
const MAX_UNIONS: usize = 512;
const BALANCING_ROUNDS: usize = 200;
/// Once a round moves less than this, all the rest would not show in a report.
const BALANCED: f64 = 1e-9;

/// The cycles of work that are confined to each set of pipes.
#[derive(Debug, Default)]
pub(super) struct Demand(SmallVec<[(PipeSet, f64); 16]>);

impl Demand {
    pub fn of<'a>(uops: impl IntoIterator<Item = &'a Uop>) -> Self {
        let mut demand = Self::default();
        uops.into_iter().for_each(|uop| demand.add(uop, 1.0));
        demand
    }

    /// Adds a uop that runs `times` an iteration.
    pub fn add(&mut self, uop: &Uop, times: f64) {
        let cycles = f64::from(uop.cycles) * times;
        match self.0.iter_mut().find(|(pipes, _)| *pipes == uop.pipes) {
            Some((_, total)) => *total += cycles,
            None if times > 0.0 => self.0.push((uop.pipes, cycles)),
            None => {}
        }
    }

    /// The cycles for which the work that cannot leave `pipes` keeps each of them busy.
    pub fn on(&self, pipes: PipeSet) -> f64 {
        let confined = self.0.iter().filter(|(set, _)| set.is_within(pipes));
        confined.map(|(_, cycles)| cycles).sum::<f64>() / f64::from(pipes.len())
    }

    /// The busiest set of pipes, the smallest among equals, that shares none with `apart_from`.
    pub fn tightest(&self, apart_from: PipeSet) -> Option<(PipeSet, f64)> {
        let sets = || {
            self.0
                .iter()
                .map(|(set, _)| *set)
                .filter(|set| !set.overlaps(apart_from))
        };
        let mut unions: SmallVec<[PipeSet; 32]> = sets().collect();
        let mut next = 0;
        while next < unions.len().min(MAX_UNIONS) {
            let set = unions[next];
            // Sets without a pipe in common are never busier together than apart.
            for union in sets().filter(|it| it.overlaps(set)).map(|it| it.union(set)) {
                if !unions.contains(&union) {
                    unions.push(union);
                }
            }
            next += 1;
        }
        let loads = unions.into_iter().map(|set| (set, self.on(set)));
        loads.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.len().cmp(&a.0.len())))
    }

    /// For each set, the share of its work that each pipe takes.
    pub fn balance(&self) -> Shares {
        let mut shares: Vec<[f64; MAX_PIPES]> = vec![[0.0; MAX_PIPES]; self.0.len()];
        for ((pipes, _), share) in self.0.iter().zip(&mut shares) {
            pipes
                .iter()
                .for_each(|pipe| share[pipe] = 1.0 / f64::from(pipes.len()));
        }
        // Each round moves work from busier pipes to idler ones, in proportion.
        for _ in 0..BALANCING_ROUNDS {
            let mut load = [f64::MIN_POSITIVE; MAX_PIPES];
            for ((pipes, cycles), share) in self.0.iter().zip(&shares) {
                pipes
                    .iter()
                    .for_each(|pipe| load[pipe] += cycles * share[pipe]);
            }
            let mut change = 0.0;
            for ((pipes, _), share) in self.0.iter().zip(&mut shares) {
                let total: f64 = pipes.iter().map(|pipe| share[pipe] / load[pipe]).sum();
                for pipe in pipes.iter() {
                    let next = share[pipe] / (load[pipe] * total);
                    change += (next - std::mem::replace(&mut share[pipe], next)).abs();
                }
            }
            if change < BALANCED {
                break;
            }
        }
        Shares(self.0.iter().map(|(pipes, _)| *pipes).zip(shares).collect())
    }
}

pub(super) struct Shares(Vec<(PipeSet, [f64; MAX_PIPES])>);

impl Shares {
    /// The cycles that a part of the balanced demand spends on each of the first `pipes` pipes.
    pub fn pressure(&self, part: &Demand, pipes: usize) -> Vec<f64> {
        let mut pressure = vec![0.0; pipes];
        for (set, cycles) in &part.0 {
            for (_, share) in self.0.iter().filter(|(other, _)| other == set) {
                set.iter()
                    .for_each(|pipe| pressure[pipe] += cycles * share[pipe]);
            }
        }
        pressure
    }
}
