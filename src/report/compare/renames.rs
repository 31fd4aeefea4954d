//! Whether a function that only the bad side has may be one that only the good side has, changed.
//!
//! Machine code cannot tell a function that was renamed and edited from a new one that replaces
//! it. So such a pair is never ranked among the others, and the gate's objection can be waived.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{CompareReport, FunctionComparison};
use crate::program::bare_path;
use crate::report::common::label;
use crate::report::number::change;

/// A function that only one side has.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Unpaired {
    /// `good` or `bad`: the side that has it.
    pub side: String,
    /// Its file within the folder, where folders were compared.
    pub file: Option<String>,
    /// The demangled name.
    pub name: String,
    /// A hash of its machine code and that of its callees.
    pub fingerprint: Option<String>,
    /// The kind and the name of each parameter, if they are known.
    pub parameters: Option<Vec<(String, String)>>,
    /// Whether a function that both sides have reaches it, and so includes its cost.
    pub called: bool,
}

/// Two unpaired functions of one file, compared in case they are the same one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PossibleRename {
    /// Their file within the folder, where folders were compared.
    pub file: Option<String>,
    /// The name on the good side.
    pub good: String,
    /// The name on the bad side.
    pub bad: String,
    /// The CPU whose model priced them.
    pub cpu: String,
    /// Bad over good at the worst size, if the whole change has a price.
    pub ratio: Option<f64>,
}

impl PossibleRename {
    pub(crate) fn new(
        [good, bad]: [&Unpaired; 2],
        cpu: &str,
        comparison: Option<&FunctionComparison>,
    ) -> Self {
        let priced = comparison.filter(|it| it.ratio.is_some() && it.unchecked.is_none());
        Self {
            file: bad.file.clone(),
            good: good.name.clone(),
            bad: bad.name.clone(),
            cpu: cpu.to_owned(),
            ratio: priced.and_then(|it| it.worst_size()?.ratio),
        }
    }
}

impl Unpaired {
    pub(crate) fn label(&self) -> String {
        label(self.file.as_deref(), &self.name)
    }

    /// Those of the `removed` functions that it may be a later version of.
    pub(crate) fn predecessors<'a>(&self, removed: &[&'a Self]) -> Vec<&'a Self> {
        let those = |fits: &dyn Fn(&Self) -> bool| {
            Vec::from_iter(removed.iter().copied().filter(|old| fits(old)))
        };
        let namesakes = those(&|old| old.name == self.name);
        if namesakes.is_empty() {
            those(&|old| self.may_replace(old, removed.len() == 1))
        } else {
            namesakes
        }
    }

    fn may_replace(&self, old: &Self, is_only_one: bool) -> bool {
        let lists = self.parameters.as_ref().zip(old.parameters.as_ref());
        // Helpers and instances of generics come and go with any edit, so they need more likeness.
        if self.called || old.called {
            return lists.map_or(is_only_one, |(own, other)| !own.is_empty() && own == other)
                && bare_path(&self.name) != bare_path(&old.name);
        }
        let Some((own, other)) = lists else {
            return true;
        };
        let names = |list: &[(String, String)]| BTreeSet::from_iter(list.iter().cloned());
        let is_within = |few: &[_], many| !few.is_empty() && names(few).is_subset(&names(many));
        (own.iter().map(|(kind, _)| kind)).eq(other.iter().map(|(kind, _)| kind))
            || is_within(own, other)
            || is_within(other, own)
            || bare_path(&self.name) == bare_path(&old.name)
    }
}

impl CompareReport {
    /// The unpaired functions of one side, less those whose code the other side has in another file.
    fn without_twins(&self, side: &str) -> Vec<&Unpaired> {
        let (own, others): (Vec<_>, Vec<_>) = self.unpaired.iter().partition(|it| it.side == side);
        let paired = self.functions.iter().flat_map(|it| [&it.good, &it.bad]);
        let compared: HashSet<_> = paired.map(|it| (&it.name, &it.fingerprint)).collect();
        let code: HashSet<_> = others.iter().flat_map(|it| &it.fingerprint).collect();
        let has_twin = |it: &Unpaired| {
            let is_known =
                |own| code.contains(own) || compared.contains(&(&it.name, &it.fingerprint));
            it.fingerprint.as_ref().is_some_and(is_known)
        };
        own.into_iter().filter(|it| !has_twin(it)).collect()
    }

    /// The new functions that may be old ones with a ratio over `limit`, each with the reason.
    pub(super) fn suspected_renames(&self, limit: f64) -> Vec<(&Unpaired, String)> {
        let mut ratios = HashMap::<_, Option<f64>>::new();
        for pair in &self.possible_renames {
            let key = ([&pair.file; 2], [&pair.good, &pair.bad]);
            let worst = ratios.entry(key).or_insert(pair.ratio);
            *worst = worst.zip(pair.ratio).map(|(a, b)| a.max(b));
        }
        let objection = |new: &Unpaired, old: &Unpaired| {
            let ratio = ratios.get(&([&old.file, &new.file], [&old.name, &new.name]));
            let how = if old.name == new.name {
                "moved"
            } else {
                "renamed"
            };
            let outcome = match ratio.copied().flatten() {
                Some(ratio) if ratio > limit => format!("which would make it {}", change(ratio)),
                None if !new.called && !old.called => "and the two have no ratio".to_owned(),
                _ => return None,
            };
            Some(format!(
                "it may be {}, {how} and changed, {outcome}",
                old.label()
            ))
        };
        let removed = self.without_twins("good");
        let suspect = |new| {
            let mut candidates = Unpaired::predecessors(new, &removed).into_iter();
            Some((new, candidates.find_map(|old| objection(new, old))?))
        };
        let added = self.without_twins("bad").into_iter();
        added.filter_map(suspect).collect()
    }
}
