//! Finds the passes that take back what an earlier one did.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::Visit;
use crate::ir::{Change, Sign};

/// For each line in its block, how many more of it there are after a change.
type Balance = FxHashMap<(String, String), isize>;

/// A visit undoes an earlier one if it removes every line that one added, and brings back every
/// line that one removed.
pub fn mark(visits: &mut [Visit]) {
    let balances: Vec<Balance> = visits.iter().map(|visit| balance(&visit.change)).collect();
    let mut standing: Vec<usize> = Vec::new();
    for (index, visit) in visits.iter_mut().enumerate() {
        let latest = standing
            .iter()
            .rposition(|&earlier| takes_back(&balances[index], &balances[earlier]));
        visit
            .undoes
            .extend(latest.map(|position| standing.remove(position)));
        standing.push(index);
    }
}

fn takes_back(later: &Balance, earlier: &Balance) -> bool {
    let is_reversed = |(line, count): (_, &isize)| {
        later
            .get(line)
            .is_some_and(|other| other * count < 0 && other.abs() >= count.abs())
    };
    !earlier.is_empty() && earlier.iter().all(is_reversed)
}

fn balance(change: &Change) -> Balance {
    static NUMBERING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(%|^)(new)?\d+\b").expect("the pattern is valid"));
    let mut balance = Balance::default();
    let mut block = String::new();
    for line in &change.lines {
        let text = NUMBERING.replace_all(&line.text, "%").into_owned();
        if text.ends_with(':') {
            block.clone_from(&text);
        }
        // Sorted, since a phi that is built again may list its inputs in another order.
        let mut words: Vec<&str> = text.split([' ', ',']).collect();
        if text.contains(" = phi ") {
            words.sort_unstable();
        }
        *balance.entry((block.clone(), words.join(" "))).or_default() += match line.sign {
            Sign::Removed => -1,
            Sign::Added => 1,
            Sign::Context => 0,
        };
    }
    balance.retain(|_, count| *count != 0);
    balance
}
