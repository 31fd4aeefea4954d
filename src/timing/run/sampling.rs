//! Chooses the parts of a run that go through the pipeline: all of a short run, and of a long one
//! windows that lie further and further apart.

/// The instructions of a window that count.
pub(super) const MEASURED: i64 = 1600;
/// Those before them, which fill the core's buffers.
pub(super) const WARM_UP: i64 = 600;
/// A block that has run so many instructions between the windows gets one of its own. Otherwise a
/// short part of a long run would be priced as the average of the rest.
pub(super) const OVERDUE: u64 = 10_000;
/// Such a window needs its warm-up, and counts for little beside a scheduled one.
pub(super) const OVERDUE_WEIGHT: f64 = 2.0;
/// So many windows follow one another without a gap. Each as many more stand for `e` times as much.
const UNBROKEN: f64 = 250.0;
/// A window stands for at most this many times its length.
const MOST_WEIGHT: f64 = 400.0;

#[derive(Debug)]
pub(super) struct Schedule {
    windows: u32,
    /// Instructions until the next window.
    pub gap: i64,
    /// Keeps the windows out of step with the program's loops.
    jitter: fastrand::Rng,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            windows: 0,
            gap: 0,
            jitter: fastrand::Rng::with_seed(0),
        }
    }
}

impl Schedule {
    /// Starts a window, and returns how many times its length it stands for. Each of its
    /// instructions already stands for `in_phase`.
    pub fn open(&mut self, in_phase: u8) -> f64 {
        self.windows = self.windows.saturating_add(1);
        let weight = (f64::from(self.windows) / UNBROKEN - 1.0)
            .exp()
            .min(MOST_WEIGHT);
        let gap = (weight * MEASURED as f64) as i64 - (MEASURED + WARM_UP) * i64::from(in_phase);
        if gap <= 0 {
            self.gap = 0;
            return in_phase.into();
        }
        self.gap = self.jitter.i64(gap / 2..=gap + gap / 2);
        weight
    }
}
