//! Pipes, sets of them, and the notation for the uops that run on them.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::limits::figure;
use crate::error::did_you_mean;
use crate::{Error, Result};

pub const MAX_PIPES: usize = 32;
/// The most work of one instruction. It bounds the simulator's memory.
const MAX_BUSY_CYCLES: u32 = 8000;

/// Pipes, by their positions in a model's list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PipeSet(pub u32);

impl PipeSet {
    pub fn only(pipe: usize) -> Self {
        Self(1 << pipe)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_within(self, other: Self) -> bool {
        self.without(other).is_empty()
    }

    /// The positions, lowest first.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let pipe = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(pipe % MAX_PIPES)
        })
    }
}

/// Work that keeps any one of `pipes` busy for `cycles`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Uop {
    pub pipes: PipeSet,
    pub cycles: u16,
}

impl Uop {
    /// One cycle on one of `pipes`, if there are any.
    pub fn on(pipes: PipeSet) -> Option<Self> {
        (!pipes.is_empty()).then_some(Self { pipes, cycles: 1 })
    }

    /// With those of its pipes that are among `open`, or with all if none is.
    #[inline(always)]
    #[must_use]
    pub fn confined(self, open: PipeSet) -> Self {
        let pipes = PipeSet(self.pipes.0 & open.0);
        Self {
            pipes: if pipes.is_empty() { self.pipes } else { pipes },
            ..self
        }
    }

    /// Keeps it off `pipes`, unless no others can run it.
    pub fn avoid(&mut self, pipes: PipeSet) {
        *self = self.confined(self.pipes.without(pipes));
    }
}

pub type Uops = SmallVec<[Uop; 2]>;

#[derive(Debug)]
pub struct PipeNames {
    pipes: Vec<String>,
    groups: Vec<(String, PipeSet)>,
    descriptions: Vec<(PipeSet, String)>,
}

impl PipeNames {
    pub fn new(
        pipes: Vec<String>,
        groups: &BTreeMap<String, String>,
        descriptions: &BTreeMap<String, String>,
    ) -> Result<Self> {
        if pipes.is_empty() || pipes.len() > MAX_PIPES {
            return Err(Error::input(format!(
                "`pipes` must name from 1 to {MAX_PIPES} pipes"
            )));
        }
        let mut names = Self {
            pipes,
            groups: Vec::new(),
            descriptions: Vec::new(),
        };
        names.groups = (groups.iter())
            .map(|(name, members)| Ok((name.clone(), names.set(members)?)))
            .collect::<Result<_>>()?;
        names.descriptions = (descriptions.iter())
            .map(|(pipes, words)| Ok((names.set(pipes)?, words.clone())))
            .collect::<Result<_>>()?;
        Ok(names)
    }

    pub fn pipes(&self) -> &[String] {
        &self.pipes
    }

    /// Parses names of pipes and groups, joined by `|`.
    pub fn set(&self, text: &str) -> Result<PipeSet> {
        let mut names = text
            .split('|')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        names.try_fold(PipeSet::default(), |set, name| {
            Ok(set.union(self.named(name)?))
        })
    }

    fn named(&self, name: &str) -> Result<PipeSet> {
        let pipe = self.pipes.iter().position(|pipe| pipe == name);
        let group = || self.groups.iter().find(|(group, _)| group == name);
        (pipe.map(PipeSet::only).or_else(|| Some(group()?.1))).ok_or_else(|| {
            let known = self
                .pipes
                .iter()
                .chain(self.groups.iter().map(|(name, _)| name));
            let near = did_you_mean(name, known.map(String::as_str));
            Error::input(format!("`{name}` is neither a pipe nor a group{near}"))
        })
    }

    /// Parses words of the shape `[COUNT*]PIPES[:CYCLES]`.
    pub fn uops(&self, text: &str) -> Result<Uops> {
        let mut uops = Uops::new();
        for word in text.split_whitespace() {
            let (count, rest) = word.split_once('*').unwrap_or(("1", word));
            let (pipes, cycles) = rest.split_once(':').unwrap_or((rest, "1"));
            let uop = Uop {
                pipes: self.set(pipes)?,
                cycles: figure(cycles)?,
            };
            if uop.pipes.is_empty() || uop.cycles == 0 {
                return Err(Error::input(format!(
                    "`{word}` must use a pipe for at least a cycle"
                )));
            }
            uops.extend(std::iter::repeat_n(uop, figure(count)?.into()));
            let total: u32 = uops.iter().map(|uop| u32::from(uop.cycles)).sum();
            if total > MAX_BUSY_CYCLES {
                return Err(Error::input(format!(
                    "`{text}` keeps pipes busy for more than {MAX_BUSY_CYCLES} cycles"
                )));
            }
        }
        Ok(uops)
    }

    /// The inverse of [`Self::uops`].
    pub fn spell(&self, uops: &[Uop]) -> String {
        let words = uops.chunk_by(|a, b| a == b).map(|run| {
            let mut word = self.spell_set(run[0].pipes);
            if run.len() > 1 {
                word = format!("{}*{word}", run.len());
            }
            if run[0].cycles > 1 {
                word = format!("{word}:{}", run[0].cycles);
            }
            word
        });
        words.collect::<Vec<_>>().join(" ")
    }

    pub fn groups_of(&self, pipes: PipeSet) -> impl Iterator<Item = &str> {
        let groups = self.groups.iter().filter(move |(_, set)| *set == pipes);
        groups.map(|(name, _)| name.as_str())
    }

    pub fn spell_set(&self, pipes: PipeSet) -> String {
        match self.groups_of(pipes).next() {
            Some(name) if pipes.len() > 1 => name.to_string(),
            _ => self.members(pipes).join("|"),
        }
    }

    fn members(&self, pipes: PipeSet) -> Vec<&str> {
        pipes.iter().map(|pipe| self.pipes[pipe].as_str()).collect()
    }

    pub fn describe(&self, pipes: PipeSet) -> String {
        if let Some((_, words)) = self.descriptions.iter().find(|(set, _)| *set == pipes) {
            return words.clone();
        }
        match self.members(pipes).as_slice() {
            [others @ .., last] if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            members => members.concat(),
        }
    }
}
