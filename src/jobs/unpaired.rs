//! The functions that only one version of a file has, and which of them are worth comparing.

use std::collections::{HashMap, HashSet};
use std::ptr;

use super::item::{Item, has_same_code};
use crate::analysis::{self, Subject};
use crate::program::{Parameter, ParameterKind, Program};
use crate::report::compare::Unpaired;

pub(super) const SIDES: [&str; 2] = ["good", "bad"];
/// A file with more candidates for a rename was rewritten, and no ratio between them would tell.
const MOST_RENAMES: usize = 64;

type Described<'a> = (Item<'a>, Unpaired);

/// `items` are those of one side that are in none of the `pairs`.
pub(super) fn describe<'a>(
    items: Vec<Item<'a>>,
    side: usize,
    file: Option<&str>,
    pairs: &[[Item; 2]],
) -> Vec<Described<'a>> {
    // Code that did not change calls nothing new.
    let changed = (pairs.iter()).filter(|pair| !items.is_empty() && !has_same_code(pair));
    let called = reached_from(changed.filter_map(|pair| pair[side].subject()));
    let describe = |item: Item<'a>| {
        let subject = item.subject();
        let parameters = subject.and_then(|it| it.function.parameters.as_ref());
        let unpaired = Unpaired {
            side: SIDES[side].to_owned(),
            file: file.map(str::to_owned),
            name: item.name().to_owned(),
            fingerprint: item.fingerprint().map(|code| code.to_string()),
            parameters: parameters.map(|list| list.iter().map(kind_and_name).collect()),
            called: subject.is_some_and(|it| {
                called.contains(&(ptr::from_ref(it.program), it.function.address))
            }),
        };
        (item, unpaired)
    };
    items.into_iter().map(describe).collect()
}

/// Each function of the bad side, after each of the good side that it may be a later version of.
pub(super) fn possible_renames<'s, 'a>(
    [good, bad]: &'s [Vec<Described<'a>>; 2],
) -> Vec<[&'s Described<'a>; 2]> {
    let removed: Vec<&Unpaired> = good.iter().map(|(_, function)| function).collect();
    let pairs = bad.iter().flat_map(|new| {
        let place = |old: &Unpaired| good.iter().find(|(_, own)| ptr::eq(own, old));
        let earlier = new.1.predecessors(&removed).into_iter().filter_map(place);
        earlier.map(move |old| [old, new])
    });
    let mut pairs: Vec<_> = pairs.take(MOST_RENAMES + 1).collect();
    if pairs.len() > MOST_RENAMES {
        pairs.clear();
    }
    pairs
}

fn reached_from<'a>(callers: impl Iterator<Item = Subject<'a>>) -> HashSet<(*const Program, u64)> {
    let mut by_program = HashMap::<_, (&Program, Vec<u64>)>::new();
    for Subject { program, function } in callers {
        let group = by_program.entry(ptr::from_ref(program));
        (group.or_insert((program, Vec::new())).1).push(function.address);
    }
    let mut reached = HashSet::new();
    for (key, (program, entries)) in by_program {
        reached.extend(analysis::reachable(program, &entries).map(|entry| (key, entry)));
    }
    reached
}

fn kind_and_name(parameter: &Parameter) -> (String, String) {
    let kind = match parameter.kind {
        ParameterKind::Integer { .. } | ParameterKind::Bool => "integer",
        ParameterKind::Float { .. } => "float",
        ParameterKind::Pointer { .. } => "pointer",
        _ => "other",
    };
    (kind.to_owned(), parameter.name.clone())
}
