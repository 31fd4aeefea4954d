//! The bytes of parameter and global memory that a call wrote: the evidence that two builds did
//! the same work.

use std::collections::BTreeMap;
use std::ops::Range;

/// Stores as the walk meets them.
#[derive(Debug, Default)]
pub struct Writes {
    ranges: Vec<Range<u64>>,
    /// Whether what is written depends on data, or on code that the walk does not see.
    pub vague: bool,
    /// Whether iterations were skipped, so that only the first and the last byte are certain.
    pub has_gaps: bool,
}

impl Writes {
    pub fn add(&mut self, range: Range<u64>) {
        // A loop writes a few streams, so one of the latest ranges usually grows.
        let mut latest = self.ranges.iter_mut().rev().take(4);
        match latest.find(|old| old.start <= range.end && range.start <= old.end) {
            Some(old) => *old = old.start.min(range.start)..old.end.max(range.end),
            None => self.ranges.push(range),
        }
    }

    /// `place` gives the pointer or variable that an address lies behind, and the offset.
    pub fn footprint<'a>(&self, place: impl Fn(u64) -> Option<(&'a str, i64)>) -> Footprint {
        let mut ranges = self.ranges.clone();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut written: BTreeMap<&str, Vec<Range<i64>>> = BTreeMap::new();
        for range in ranges {
            let Some((name, start)) = place(range.start) else {
                continue;
            };
            let end = start.saturating_add_unsigned(range.end - range.start);
            let list = written.entry(name).or_default();
            match list.last_mut().filter(|last| last.end >= start) {
                Some(last) => last.end = last.end.max(end),
                None => list.push(start..end),
            }
        }
        let written = written
            .into_iter()
            .map(|(name, list)| (name.to_string(), list))
            .collect();
        Footprint {
            written,
            vague: self.vague,
            has_gaps: self.has_gaps,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Footprint {
    /// Offsets behind each pointer's label or variable's name.
    written: BTreeMap<String, Vec<Range<i64>>>,
    vague: bool,
    has_gaps: bool,
}

impl Footprint {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    /// Leaves out a place whose bytes may differ freely.
    pub fn ignore(&mut self, label: &str) {
        self.written.remove(label);
    }

    /// A place that the two calls evidently wrote differently, with what each wrote there.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<(&'a str, [String; 2])> {
        let wrote_nothing = |side: &Self| side.is_empty() && !side.vague;
        if (self.vague || other.vague) && !wrote_nothing(self) && !wrote_nothing(other) {
            return None;
        }
        let only_ends = self.has_gaps || other.has_gaps;
        let bytes = |side: &Self, name: &str| -> Vec<Range<i64>> {
            let list = side.written.get(name).map_or(&[][..], Vec::as_slice);
            if only_ends {
                ends(list).into_iter().collect()
            } else {
                list.to_vec()
            }
        };
        let name = if self.globals_match_up(other) {
            self.names(other)
                .find(|name| bytes(self, name) != bytes(other, name))
        } else {
            self.names(other)
                .filter(|name| name.starts_with('#'))
                .find(|name| bytes(self, name) != bytes(other, name))
        }?;
        Some((name, [self, other].map(|side| describe(&bytes(side, name)))))
    }

    fn names<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.written
            .keys()
            .chain(other.written.keys())
            .map(String::as_str)
    }

    /// Compilers merge, split and rename variables, and one store may cover two of them. Globals
    /// are held against each other only where both sides wrote the same ones, or one wrote none.
    fn globals_match_up(&self, other: &Self) -> bool {
        let globals = |side: &Self| -> Vec<String> {
            side.written
                .keys()
                .filter(|name| !name.starts_with('#'))
                .cloned()
                .collect()
        };
        let (ours, theirs) = (globals(self), globals(other));
        let named = ours.iter().chain(&theirs).all(|name| !name.contains('.'));
        named && (ours == theirs || ours.is_empty() || theirs.is_empty())
    }
}

fn ends(list: &[Range<i64>]) -> Option<Range<i64>> {
    Some(list.first()?.start..list.last()?.end)
}

fn describe(list: &[Range<i64>]) -> String {
    let count: i64 = list.iter().map(|range| range.end - range.start).sum();
    match ends(list) {
        None => "nothing".to_string(),
        Some(all) if list.len() == 1 => format!("bytes {} to {}", all.start, all.end - 1),
        Some(all) => format!("{count} of bytes {} to {}", all.start, all.end - 1),
    }
}
