//! The two searches that everything else is made of: for a small subset, and for a first index.

/// A subset of `items` for which `holds` is true and from which no single item can go.
/// `holds` is taken to be true of all of `items`, and false of none of them.
pub(super) fn smallest_subset(
    items: &[usize],
    holds: &(dyn Fn(&[usize]) -> bool + Sync),
) -> Vec<usize> {
    let mut needed = needed_with(&[], items, holds);
    // Halving counts on more items never undoing the effect; this pass does not.
    for item in needed.clone() {
        let fewer: Vec<usize> = needed
            .iter()
            .copied()
            .filter(|other| *other != item)
            .collect();
        if !fewer.is_empty() && holds(&fewer) {
            needed = fewer;
        }
    }
    needed
}

/// Those of `items` that have to be added to `given`.
fn needed_with(
    given: &[usize],
    items: &[usize],
    holds: &(dyn Fn(&[usize]) -> bool + Sync),
) -> Vec<usize> {
    if items.len() <= 1 {
        return items.to_vec();
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (with_left, with_right) = (union(given, left), union(given, right));
    match rayon::join(|| holds(&with_left), || holds(&with_right)) {
        (true, _) => needed_with(given, left, holds),
        (_, true) => needed_with(given, right, holds),
        _ => {
            let from_left = needed_with(&with_right, left, holds);
            let from_right = needed_with(&union(given, &from_left), right, holds);
            union(&from_left, &from_right)
        }
    }
}

fn union(left: &[usize], right: &[usize]) -> Vec<usize> {
    let mut both = [left, right].concat();
    both.sort_unstable();
    both
}

/// An index in `low + 1..=high` at which `holds` turns true, given that it is false at `low` and
/// true at `high`. Nothing where a trial on the way gives no answer.
pub(super) fn first_true(
    mut low: u64,
    mut high: u64,
    holds: impl Fn(u64) -> Option<bool>,
) -> Option<u64> {
    while high - low > 1 {
        let middle = low.midpoint(high);
        if holds(middle)? {
            high = middle;
        } else {
            low = middle;
        }
    }
    Some(high)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_planted_subset_is_found(planted in prop::collection::btree_set(0..40usize, 1..5)) {
            let all: Vec<usize> = (0..40).collect();
            let found = smallest_subset(&all, &|subset| planted.iter().all(|item| subset.contains(item)));
            prop_assert_eq!(found, Vec::from_iter(planted));
        }

        #[test]
        fn the_turning_point_is_found(point in 1..500u64) {
            prop_assert_eq!(first_true(0, 500, |index| Some(index >= point)), Some(point));
        }
    }
}
