//! The views of dispatch, schedulers, retirement and registers, counted over the simulated cycles.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Region;
use super::region::Row;
use crate::timing::Stamps;

/// For each amount, the cycles in which something had it.
struct Histogram(BTreeMap<u64, u64>);

impl Histogram {
    /// `held` gives, for one execution, how much it adds and in which cycles.
    fn of(region: &Region, held: impl Fn(&Row, &Stamps) -> (u64, Range<u64>)) -> Self {
        let end = region.stamps.last().map_or(0, |last| last.retired + 1);
        let mut changes = vec![(end, 0)];
        for (amount, cycles) in region
            .executions()
            .map(|(row, stamps)| held(row, stamps))
            .filter(|(_, cycles)| !cycles.is_empty())
        {
            changes.extend([
                (cycles.start, amount.cast_signed()),
                (cycles.end, -amount.cast_signed()),
            ]);
        }
        changes.sort_unstable();
        let mut histogram = BTreeMap::new();
        let (mut since, mut amount) = (0, 0_i64);
        for (cycle, change) in changes {
            if cycle > since {
                *histogram.entry(amount.cast_unsigned()).or_default() += cycle - since;
            }
            (since, amount) = (cycle, amount + change);
        }
        Self(histogram)
    }

    fn cycles(&self) -> u64 {
        self.0.values().sum()
    }

    fn most(&self) -> u64 {
        self.0.keys().next_back().copied().unwrap_or(0)
    }

    fn mean(&self) -> u64 {
        self.0
            .iter()
            .map(|(amount, cycles)| amount * cycles)
            .sum::<u64>()
            / self.cycles().max(1)
    }

    fn cycles_at_least(&self, amount: u64) -> u64 {
        self.0.range(amount..).map(|(_, cycles)| cycles).sum()
    }

    fn text(&self, unit: &str, things: &str, verb: &str) -> String {
        let mut text = format!(
            "{unit} - number of cycles where we saw N {things} {verb}:\n[# {verb}], [# cycles]\n"
        );
        for (amount, &cycles) in &self.0 {
            text += &format!(
                " {:<2$}{}\n",
                format!("{amount},"),
                with_share(cycles, self.cycles()),
                verb.len() + 6
            );
        }
        text
    }
}

fn with_share(part: u64, whole: u64) -> String {
    if part == 0 {
        "0".to_owned()
    } else {
        format!("{part}  ({:.1}%)", 100.0 * part as f64 / whole as f64)
    }
}

fn uops(row: &Row) -> u64 {
    row.timing.uops.into()
}

fn in_reorder_buffer(region: &Region) -> Histogram {
    Histogram::of(region, |row, stamps| {
        (uops(row), stamps.dispatched..stamps.retired)
    })
}

fn in_schedulers(region: &Region) -> Histogram {
    Histogram::of(region, |row, stamps| {
        (uops(row), stamps.dispatched..stamps.issued)
    })
}

/// Each cause's code, its description, and the cycles in which it was full. What the models do
/// not limit has none.
pub(super) fn stalls(region: &Region) -> [(&'static str, &'static str, u64); 7] {
    let full = |used: Histogram, size: Option<u64>| {
        size.filter(|&size| size > 0)
            .map_or(0, |size| used.cycles_at_least(size))
    };
    let queued = |is_access: fn(&Row) -> bool| {
        Histogram::of(region, |row, stamps| {
            (is_access(row).into(), stamps.dispatched..stamps.retired)
        })
    };
    let core = &region.core;
    [
        ("RAT", "Register unavailable", 0),
        (
            "RCU",
            "Retire tokens unavailable",
            full(
                in_reorder_buffer(region),
                core.reorder_buffer.map(u64::from),
            ),
        ),
        (
            "SCHEDQ",
            "Scheduler full",
            full(in_schedulers(region), Some(region.scheduler_size)),
        ),
        (
            "LQ",
            "Load queue full",
            full(queued(|row| row.loads), core.load_queue.map(u64::from)),
        ),
        (
            "SQ",
            "Store queue full",
            full(queued(|row| row.stores), core.store_queue.map(u64::from)),
        ),
        ("GROUP", "Static restrictions on the dispatch group", 0),
        ("USH", "Uncategorised Structural Hazard", 0),
    ]
}

pub(super) fn dispatch(region: &Region) -> String {
    let dispatched = Histogram::of(region, |row, stamps| {
        (uops(row), stamps.dispatched..stamps.dispatched + 1)
    });
    let mut text = String::from("Dynamic Dispatch Stall Cycles:\n");
    for (code, cause, cycles) in stalls(region) {
        text += &format!(
            "{code:<7} - {:<43}{}\n",
            format!("{cause}:"),
            with_share(cycles, dispatched.cycles())
        );
    }
    text + "\n\n" + &dispatched.text("Dispatch Logic", "micro opcodes", "dispatched")
}

pub(super) fn scheduler(region: &Region) -> String {
    let issued = Histogram::of(region, |row, stamps| {
        (uops(row), stamps.issued..stamps.issued + 1)
    });
    let text =
        issued.text("Schedulers", "micro opcodes", "issued") + "\nScheduler's queue usage:\n";
    if region.scheduler_size == 0 {
        return text + "No scheduler resources used.\n";
    }
    let used = in_schedulers(region);
    format!(
        "{text}[1] Resource name.\n[2] Average number of used buffer entries.\n\
         [3] Maximum number of used buffer entries.\n[4] Total number of buffer entries.\n\n \
         [1]            [2]        [3]        [4]\nSchedulers       {:<11}{:<11}{}\n",
        used.mean(),
        used.most(),
        region.scheduler_size
    )
}

pub(super) fn retirement(region: &Region) -> String {
    let retired = Histogram::of(region, |_, stamps| (1, stamps.retired..stamps.retired + 1));
    let text = retired.text("Retire Control Unit", "instructions", "retired");
    let Some(size) = region.core.reorder_buffer else {
        return text;
    };
    let used = in_reorder_buffer(region);
    let entries = |entries: u64| {
        format!(
            "{entries}  ( {:.1}% )",
            100.0 * entries as f64 / f64::from(size)
        )
    };
    format!(
        "{text}\nTotal ROB Entries:                {size}\nMax Used ROB Entries:             {}\n\
         Average Used ROB Entries per cy:  {}\n",
        entries(used.most()),
        entries(used.mean())
    )
}

pub(super) fn registers(region: &Region) -> String {
    let used = Histogram::of(region, |row, stamps| {
        (
            row.registers_written as u64,
            stamps.dispatched..stamps.retired,
        )
    });
    let created = region
        .rows
        .iter()
        .map(|row| row.registers_written as u64)
        .sum::<u64>()
        * region.iterations;
    format!(
        "Register File statistics:\nTotal number of mappings created:    {created}\nMax number of mappings used:         {}\n",
        used.most()
    )
}
