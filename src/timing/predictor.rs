//! The branch predictor: tagged tables for histories of several lengths, after Seznec and
//! Michaud's TAGE (2006), the same for indirect targets, and a return stack.
//!
//! A history is the path of the last taken branches. Branches go by numbers, not by addresses, so
//! that the place of the code changes no prediction.

use super::passage::Guess;
use crate::model;

const TABLES: usize = 6;
/// Indirect branches use all histories but the shortest.
const INDIRECT_TABLES: usize = TABLES - 1;
/// The table whose history the quick part has.
const QUICK_TABLE: usize = 2;
/// Which cases share an entry of the quick part is luck, and can move an interpreter by a fifth.
/// They are dealt out anew after so many lookups, so that a run has the average luck.
const QUICK_LAYOUT: u32 = 2048;
const SHORTEST_HISTORY: f64 = 2.0;
const RING: usize = model::Predictor::LONGEST_HISTORY as usize + 2;
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
const SCRAMBLE: u64 = 0xd6e8_feb8_6659_fd93;
/// The ends of a counter's range; it predicts a taken branch from 0 up.
const SURE: (i8, i8) = (-4, 3);
const MOST_USEFUL: u8 = 3;
/// Branches between two rounds in which all entries lose some of their usefulness.
const AGEING: u32 = 1 << 18;

/// What is known of a branch whatever came before it.
#[derive(Debug, Clone, Copy, Default)]
struct Branch {
    /// A bit for each direction that it has taken.
    directions: u8,
    counter: i8,
    last_target: u32,
    /// How many more times that target is predicted late.
    late_repeats: u16,
}

#[derive(Debug, Clone, Copy, Default)]
struct Direction {
    tag: u16,
    counter: i8,
    useful: u8,
}

#[derive(Debug, Clone, Copy, Default)]
struct Target {
    tag: u16,
    is_confirmed: bool,
    target: u32,
}

pub(super) struct Predictor {
    /// Hashes of the whole path up to each of the last taken branches. That of any last few is the
    /// difference of two.
    paths: Box<[u64; RING]>,
    newest: usize,
    /// Each table's length of history, and [`STEP`] to that power.
    histories: [(usize, u64); TABLES],
    branches: Vec<Branch>,
    directions: Vec<Direction>,
    targets: Vec<Target>,
    /// The tags of recent cases in which the history overruled an indirect branch's last target.
    quick: Vec<u16>,
    quick_lookups: u32,
    late_repeats: u16,
    /// Whether an entry that was just made is, on the whole, to be believed.
    trust_in_new: i8,
    lookups: u32,
    returns: Vec<u64>,
    top: usize,
    chance: fastrand::Rng,
}

fn count(counter: &mut i8, up: bool, (least, most): (i8, i8)) {
    *counter = (*counter + if up { 1 } else { -1 }).clamp(least, most);
}

impl Predictor {
    pub fn new(settings: model::Predictor) -> Self {
        let longest = f64::from(settings.history);
        let shortest = SHORTEST_HISTORY.min(longest);
        let history = |table: usize| {
            let length = shortest * (longest / shortest).powf(table as f64 / (TABLES - 1) as f64);
            (
                length.round() as usize,
                STEP.wrapping_pow(length.round() as u32),
            )
        };
        Self {
            paths: Box::new([0; RING]),
            newest: 0,
            histories: std::array::from_fn(history),
            branches: Vec::new(),
            directions: vec![Direction::default(); settings.entries as usize],
            targets: vec![Target::default(); settings.indirect_entries as usize],
            quick: vec![0; settings.quick_entries.into()],
            quick_lookups: 0,
            late_repeats: settings.late_repeats,
            trust_in_new: 0,
            lookups: 0,
            returns: vec![0; settings.return_stack.into()],
            top: 0,
            chance: fastrand::Rng::with_seed(0),
        }
    }

    /// Makes room for branches with numbers below this.
    pub fn expect(&mut self, branches: usize) {
        self.branches.resize(branches, Branch::default());
    }

    /// Adds a taken branch to the history.
    #[inline]
    pub fn take(&mut self, mark: u32) {
        self.take_if(true, mark);
    }

    /// The host would mispredict a test of `taken` as often as the model does.
    #[inline]
    pub fn take_if(&mut self, taken: bool, mark: u32) {
        let path = self.paths[self.newest % RING].wrapping_mul(STEP);
        self.paths[(self.newest + 1) % RING] = path.wrapping_add(u64::from(mark) + 1);
        self.newest = (self.newest + usize::from(taken)) % RING;
    }

    /// The entry and the tag of a branch in one table. All tables share one pool of entries.
    #[inline]
    fn slot(&self, branch: u32, table: usize, entries: usize) -> (usize, u16) {
        let (length, power) = self.histories[table];
        let before = self.paths[self.newest.wrapping_sub(length) % RING];
        let path = self.paths[self.newest % RING].wrapping_sub(before.wrapping_mul(power));
        let own = (u64::from(branch) << 3 | table as u64) << 32 | u64::from(branch);
        let hash = (path ^ path >> 32 ^ own).wrapping_mul(SCRAMBLE);
        (
            (((hash >> 32) * entries as u64) >> 32) as usize,
            (hash >> 20) as u16 | 1 << 15,
        )
    }

    /// Learns which way a branch went, and says how it was predicted.
    #[inline]
    pub fn conditional(&mut self, branch: u32, taken: bool) -> Guess {
        let known = &mut self.branches[branch as usize];
        let before = known.directions;
        known.directions |= 1 << u8::from(taken);
        if known.directions == 0b11 {
            return Guess::wrong_if(self.by_history(branch, taken));
        }
        // As in real cores, a branch that has always gone one way takes up no entries.
        known.counter = if taken { SURE.1 } else { SURE.0 };
        Guess::wrong_if(before == 0 && taken)
    }

    pub fn has_gone_both_ways(&self, branch: u32) -> bool {
        self.branches[branch as usize].directions == 0b11
    }

    fn by_history(&mut self, branch: u32, taken: bool) -> bool {
        let slots: [(usize, u16); TABLES] =
            std::array::from_fn(|table| self.slot(branch, table, self.directions.len()));
        let hit = |table: usize| u32::from(self.directions[slots[table].0].tag == slots[table].1);
        let hits = (0..TABLES).fold(0, |hits, table| hits | hit(table) << table);
        let base = &mut self.branches[branch as usize].counter;
        let Some(longest) = hits.checked_ilog2() else {
            let is_wrong = (*base >= 0) != taken;
            count(base, taken, SURE);
            if is_wrong {
                self.allocate(&slots, taken);
            }
            return is_wrong;
        };
        let shorter = (hits ^ 1 << longest).checked_ilog2();
        let second = shorter.map_or(*base, |table| {
            self.directions[slots[table as usize].0].counter
        });
        let entry = &mut self.directions[slots[longest as usize].0];
        let (own_right, second_right) = ((entry.counter >= 0) == taken, (second >= 0) == taken);
        let is_new = matches!(entry.counter, -1 | 0);
        count(&mut entry.counter, taken, SURE);
        if own_right & second_right & !is_new {
            return false;
        }
        let is_right = if is_new && self.trust_in_new < 0 {
            second_right
        } else {
            own_right
        };
        if own_right != second_right {
            entry.useful = if own_right {
                (entry.useful + 1).min(MOST_USEFUL)
            } else {
                entry.useful.saturating_sub(1)
            };
            if is_new {
                count(&mut self.trust_in_new, own_right, (-8, 7));
            }
        }
        if is_new {
            let second = shorter.map_or(base, |table| {
                &mut self.directions[slots[table as usize].0].counter
            });
            count(second, taken, SURE);
        }
        if !own_right && !is_right {
            self.allocate(&slots[longest as usize + 1..], taken);
        }
        !is_right
    }

    /// Takes the first of these entries that is of no use.
    fn allocate(&mut self, slots: &[(usize, u16)], taken: bool) {
        self.lookups += 1;
        if self.lookups.is_multiple_of(AGEING) {
            self.directions
                .iter_mut()
                .for_each(|entry| entry.useful /= 2);
        }
        match slots
            .iter()
            .find(|(at, _)| self.directions[*at].useful == 0)
        {
            Some(&(at, tag)) => {
                self.directions[at] = Direction {
                    tag,
                    counter: i8::from(taken) - 1,
                    useful: 0,
                };
            }
            None => {
                for &(at, _) in slots {
                    let useful = &mut self.directions[at].useful;
                    *useful = useful.saturating_sub(1);
                }
            }
        }
    }

    /// Learns where an indirect jump or call went, and says how it was predicted.
    pub fn indirect(&mut self, branch: u32, target: u32) -> Guess {
        let known = &mut self.branches[branch as usize];
        let last = std::mem::replace(&mut known.last_target, target + 1);
        known.directions |= u8::from(last != 0 && last != target + 1);
        if known.directions == 0 {
            return Guess::wrong_if(last == 0);
        }
        let is_settled = last == target + 1 && known.late_repeats == 0;
        known.late_repeats = match last == target + 1 {
            true => known.late_repeats.saturating_sub(1),
            false => self.late_repeats,
        };
        let slots: [(usize, u16); INDIRECT_TABLES] =
            std::array::from_fn(|table| self.slot(branch, table + 1, self.targets.len()));
        let longest = slots
            .iter()
            .rposition(|&(at, tag)| self.targets[at].tag == tag);
        let mut is_right = last == target + 1;
        if let Some(table) = longest {
            let entry = &mut self.targets[slots[table].0];
            is_right = entry.target == target;
            if !std::mem::replace(&mut entry.is_confirmed, is_right) {
                entry.target = target;
            }
        }
        if !is_right {
            // Two cases that always chose the same entry would push each other out for ever.
            let shortest = longest.map_or(0, |table| table + 1);
            let skips = shortest + 1 < INDIRECT_TABLES && self.chance.u8(..4) == 0;
            for &(at, tag) in &slots[shortest + usize::from(skips)..] {
                if !std::mem::take(&mut self.targets[at].is_confirmed) {
                    (self.targets[at].tag, self.targets[at].target) = (tag, target);
                    break;
                }
            }
        }
        if !is_right || is_settled {
            return Guess::wrong_if(!is_right);
        }
        self.quick_lookups = self.quick_lookups.wrapping_add(1);
        let layout = (self.quick_lookups / QUICK_LAYOUT).wrapping_mul(STEP as u32);
        let (at, tag) = self.slot(branch ^ layout, QUICK_TABLE, self.quick.len());
        match self.quick.get_mut(at).map(|it| std::mem::replace(it, tag)) {
            Some(known) if known == tag => Guess::Right,
            _ => Guess::Late,
        }
    }

    pub fn call(&mut self, return_address: u64) {
        self.top = if self.top + 1 == self.returns.len() {
            0
        } else {
            self.top + 1
        };
        self.returns[self.top] = return_address;
    }

    /// Whether a return to `address` is a surprise.
    pub fn return_to(&mut self, address: u64) -> bool {
        let expected = self.returns[self.top];
        self.top = self.top.checked_sub(1).unwrap_or(self.returns.len() - 1);
        expected != address
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn predictor() -> Predictor {
        let mut predictor = Predictor::new(model::Predictor::default());
        predictor.expect(2);
        predictor
    }

    /// The percentage of surprises in the second half of a loop that holds one branch.
    fn missed(mut goes: impl FnMut(usize) -> bool) -> usize {
        const TURNS: usize = 200_000;
        let mut predictor = predictor();
        let mut turn = |number: usize| {
            let taken = goes(number);
            let is_wrong = predictor.conditional(0, taken) == Guess::Wrong;
            if taken {
                predictor.take(0);
            }
            predictor.take(1);
            is_wrong && number >= TURNS / 2
        };
        (0..TURNS).filter(|&number| turn(number)).count() * 200 / TURNS
    }

    #[test]
    fn patterns_are_learned_until_they_outgrow_the_tables() {
        let mut random = fastrand::Rng::with_seed(5);
        let pattern: Vec<bool> = (0..1 << 16).map(|_| random.bool()).collect();
        assert_eq!(missed(|turn| turn % 30 != 0), 0);
        assert_eq!(missed(|turn| pattern[turn % 1000]), 0);
        assert!((40..=55).contains(&missed(|turn| pattern[turn % pattern.len()])));
        assert!((9..=13).contains(&missed(|_| random.u8(..10) == 0)));
    }

    #[test]
    fn an_interpreters_targets_are_learned() {
        let mut predictor = predictor();
        let mut round = || {
            let surprises = [3, 4, 3, 5, 3, 4, 6].map(|target| {
                let is_wrong = predictor.indirect(0, target) == Guess::Wrong;
                predictor.take(target);
                is_wrong
            });
            surprises.contains(&true)
        };
        assert!(round());
        assert_eq!((0..100).filter(|_| round()).find(|&turn| turn > 20), None);
    }

    #[test]
    fn targets_are_predicted_late_once_they_outgrow_the_quick_part() {
        let late_percent = |period: usize, branch: u32| {
            let mut predictor = Predictor::new(model::Predictor {
                quick_entries: 32,
                ..Default::default()
            });
            predictor.expect(20);
            let mut random = fastrand::Rng::with_seed(5);
            let pattern: Vec<u32> = (0..period).map(|_| random.u32(2..18)).collect();
            let guesses = pattern.iter().cycle().map(|&target| {
                let guess = predictor.indirect(branch, target);
                predictor.take(target);
                guess
            });
            let settled = guesses.skip(100_000).take(500_000);
            // Two cases that share an entry of the large table are wrong instead of late.
            settled.filter(|&it| it != Guess::Right).count() / 5000
        };
        assert!(late_percent(4, 0) < 15);
        assert!(late_percent(256, 0) > 70);
        // The number of the branch decides which cases collide, but not how many do.
        let shares: Vec<_> = (0..20).map(|branch| late_percent(16, branch)).collect();
        assert!(
            shares.iter().all(|it| it.abs_diff(shares[0]) < 8),
            "{shares:?}"
        );
    }

    /// Timed on a Zen 5: an interpreter goes through 500 bytecodes as fast as through 24.
    #[test]
    fn targets_that_share_an_entry_find_others() {
        let mut predictor = predictor();
        let mut random = fastrand::Rng::with_seed(5);
        let pattern: Vec<u32> = (0..500).map(|_| random.u32(2..14)).collect();
        let mut is_wrong = |target: &&u32| {
            let guess = predictor.indirect(0, **target);
            predictor.take(**target);
            guess == Guess::Wrong
        };
        let rounds = (0..200).map(|_| pattern.iter().filter(&mut is_wrong).count());
        assert!(rounds.fold(0, |_, wrong| wrong) < 5);
    }

    /// As timed on a Zen 5.
    #[test]
    fn a_target_can_follow_from_a_branch_80_jumps_earlier() {
        let (mut predictor, mut random) = (predictor(), fastrand::Rng::with_seed(5));
        let mut is_wrong = |_: &u32| {
            let way = random.u32(2..4);
            predictor.take(way);
            (10..90).for_each(|jump| predictor.take(jump));
            let guess = predictor.indirect(0, way);
            predictor.take(way);
            guess == Guess::Wrong
        };
        assert!((0..10_000).filter(&mut is_wrong).count() < 100);
    }

    #[test]
    fn a_branch_that_has_changed_its_target_stays_late_for_a_while() {
        let zen_5 = model::Model::named("znver5").unwrap();
        let mut predictor = Predictor::new(zen_5.predictor);
        predictor.expect(1);
        let mut late = |target| {
            let guesses = (0..5000).map(|_| predictor.indirect(0, target));
            guesses.filter(|&it| it == Guess::Late).count()
        };
        assert_eq!([late(1), late(2), late(2)], [0, 1000, 0]);
    }

    #[test]
    fn returns_are_right_as_deep_as_the_stack_is() {
        let mut predictor = predictor();
        (0..20).for_each(|address| predictor.call(address));
        let wrong = (0..20)
            .rev()
            .filter(|&address| predictor.return_to(address));
        assert_eq!(wrong.collect::<Vec<_>>(), [3, 2, 1, 0]);
    }
}
