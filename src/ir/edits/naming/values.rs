//! Names for edits of memory accesses, placement, flags and attributes.

use super::{Facts, Name, counted, listed, operation, operations};
use crate::ir::edits::change::{by_frequency, own_attributes};
use crate::ir::edits::delta::Side;
use crate::ir::graph::{Node, Value};

/// The vector type with the most lanes among those that some nodes work on.
pub(super) fn widest_vector<'a>(nodes: impl Iterator<Item = &'a Node>) -> Option<&'a str> {
    let lanes = |name: &'a str| {
        Some((
            name.strip_prefix('<')?
                .split_once(" x ")?
                .0
                .parse::<u32>()
                .ok()?,
            name,
        ))
    };
    let real = nodes.filter(|node| !matches!(node.opcode(), "shufflevector" | "insertelement"));
    let counts = by_frequency(real.filter_map(|node| lanes(node.instruction.value_type())));
    let widest = counts
        .into_iter()
        .min_by_key(|((lanes, _), _)| std::cmp::Reverse(*lanes));
    widest.map(|((_, name), _)| name)
}

pub(super) fn slots_promoted(facts: &Facts) -> Option<Name> {
    let slots = facts.count(Side::Before, "alloca");
    let accesses = [
        facts.count(Side::Before, "load"),
        facts.count(Side::Before, "store"),
    ];
    (slots > 0).then_some(())?;
    Some(match facts.count(Side::After, "alloca") {
        0 => Name::counting(
            "allocas removed",
            format!(
                "{} removed, with {} and {}",
                counted(slots, "alloca"),
                counted(accesses[0], "load"),
                counted(accesses[1], "store")
            ),
        ),
        parts => Name::counting(
            "allocas split",
            format!(
                "{} became {}",
                counted(slots, "alloca"),
                counted(parts, "alloca")
            ),
        ),
    })
}

pub(super) fn packed(facts: &Facts) -> Option<Name> {
    let [old, new] =
        [Side::Before, Side::After].map(|side| widest_vector(facts.own(side).iter().copied()));
    let scalars = |side| {
        operations(
            facts
                .own(side)
                .iter()
                .copied()
                .filter(|node| node.opcode() != "getelementptr"),
        )
    };
    let is_several = |side| facts.own(side).len() >= 2;
    match (old, new) {
        (None, Some(vector)) if is_several(Side::Before) => Some(Name::new(
            "scalars vectorised",
            format!("{} were vectorised as {vector}", scalars(Side::Before)),
        )),
        (Some(vector), None) if is_several(Side::After) => Some(Name::new(
            "vectors scalarised",
            format!("work on {vector} became {}", scalars(Side::After)),
        )),
        _ => None,
    }
}

pub(super) fn memory_promoted(facts: &Facts) -> Option<Name> {
    let depth = |side| {
        let moved = facts
            .moved
            .iter()
            .map(|&(was, is)| if side == Side::Before { was } else { is });
        let stores = facts
            .own(side)
            .iter()
            .copied()
            .chain(moved)
            .filter(|node| node.opcode() == "store");
        stores
            .map(|node| facts.delta.graph(side).depth_of(node))
            .max()
    };
    (depth(Side::After)? < depth(Side::Before)?).then(|| {
        Name::new(
            "store moved out of the loop",
            "a value in memory is kept in a register, and stored after the loop",
        )
    })
}

pub(super) fn became_library_call(facts: &Facts) -> Option<Name> {
    let is_library = |node: &&&Node| matches!(operation(node), "memset" | "memcpy" | "memmove");
    let call = operation(facts.added.iter().find(is_library)?);
    let stores: Vec<_> = facts
        .removed
        .iter()
        .filter(|node| node.opcode() == "store")
        .collect();
    let place = if facts.delta.before.depth_of(stores.first()?) > 0 {
        " in a loop"
    } else {
        ""
    };
    Some(Name::new(
        &format!("stores became {call}"),
        format!("{}{place} became {call}", counted(stores.len(), "store")),
    ))
}

pub(super) fn became_table(facts: &Facts) -> Option<Name> {
    let reads_table = |side| {
        let graph = facts.delta.graph(side);
        let is_global = |address| matches!(graph.object_of(address), Value::Constant(name) if name.starts_with('@'));
        facts.own(side).iter().any(|node| {
            node.opcode() == "load" && node.instruction.pointer().is_some_and(is_global)
        })
    };
    let computes = facts.removed.len() > 1 && facts.count(Side::Before, "load") == 0;
    (computes && reads_table(Side::After)).then(|| {
        Name::new(
            "table look-up added",
            format!(
                "{} became a table look-up",
                operations(facts.removed.iter().copied())
            ),
        )
    })
}

pub(super) fn load_carried(facts: &Facts) -> Option<Name> {
    let (before, after) = (&facts.delta.before, &facts.delta.after);
    let carries =
        |node: Option<usize>| node.is_some_and(|node| after.is_carried(&after.nodes[node]));
    let loads =
        |node: Option<usize>| node.is_some_and(|node| before.nodes[node].opcode() == "load");
    let is_carried = facts
        .replacements()
        .iter()
        .any(|found| loads(found.old.node()) && carries(found.new.node()));
    is_carried.then(|| {
        Name::new(
            "load carried over from the previous iteration",
            "a load was replaced by a value carried over from the previous iteration",
        )
    })
}

/// The phis of one value that mark where values leave a loop.
pub(super) fn copies(facts: &Facts) -> Option<Name> {
    let are_copies = |nodes: &[&Node]| nodes.iter().all(|node| node.is_copy());
    match (&facts.removed[..], &facts.added[..]) {
        _ if !facts.moved.is_empty() => None,
        ([], [_, ..]) if are_copies(&facts.added) => Some(Name::plain("phi added at a loop exit")),
        ([_, ..], []) if are_copies(&facts.removed) => {
            Some(Name::plain("phi of one value removed"))
        }
        _ => None,
    }
}

pub(super) fn moved(facts: &Facts) -> Option<Name> {
    let delta = facts.delta;
    let &(was, is) = facts.moved.first()?;
    let is_real = |node: &&&Node| !node.instruction.is_phi();
    (facts
        .removed
        .iter()
        .chain(&facts.added)
        .filter(is_real)
        .count()
        < facts.moved.len())
    .then_some(())?;
    let (old_depth, new_depth) = (delta.before.depth_of(was), delta.after.depth_of(is));
    let home = delta.matching.blocks.forward[was.block];
    let control = &delta.after.control;
    let goes_up = home.is_some_and(|home| control.dominates(is.block, home));
    let passes_loop = home.is_some_and(|home| {
        delta.after.loops.iter().any(|found| {
            !found.contains(home)
                && control.dominates(home, found.header)
                && control.dominates(found.header, is.block)
        })
    });
    let how = match () {
        () if home == Some(is.block) => "reordered",
        () if new_depth < old_depth && goes_up => "hoisted out of the loop",
        () if new_depth < old_depth => "sunk out of the loop",
        () if new_depth > old_depth => "sunk into the loop",
        () if passes_loop => "sunk from before the loop to after it",
        () if goes_up => "hoisted to an earlier block",
        () => "sunk to a later block",
    };
    let what = operations(facts.moved.iter().map(|(was, _)| *was));
    Some(Name::counting(
        &format!("instructions {how}"),
        format!("{what} {how}"),
    ))
}

pub(super) fn only_removed(facts: &Facts) -> Option<Name> {
    (facts.added.is_empty() && !facts.removed.is_empty()).then_some(())?;
    let what = operations(facts.removed.iter().copied());
    let after = &facts.delta.after;
    let is_repeat = |found: &super::Replacement| {
        let nodes = found.old.node().zip(found.new.node());
        nodes
            .is_some_and(|(old, new)| facts.delta.before.nodes[old].shape == after.nodes[new].shape)
    };
    let replacements = facts.replacements();
    match () {
        () if facts.count(Side::Before, "store") > 0 => {
            Some(Name::counting("store removed", format!("{what} removed")))
        }
        () if facts.rewritten.is_empty() => Some(Name::counting(
            "dead code removed",
            format!("unused {what} removed"),
        )),
        () if facts.count(Side::Before, "load") > 0 => Some(Name::counting(
            "load removed",
            format!("{what} removed: the value was known"),
        )),
        () if !replacements.is_empty() && replacements.iter().all(is_repeat) => {
            Some(Name::counting(
                "repeated computation removed",
                format!("repeated {what} removed"),
            ))
        }
        () => None,
    }
}

/// Such as "nsw dropped from add", for the flags and attributes that differ in these pairs.
pub(super) fn qualifier_changes(pairs: &[(&Node, &Node)]) -> Option<String> {
    const MOST: usize = 3;
    let mut changes = Vec::new();
    for (was, is) in pairs {
        for (from, to, how) in [(was, is, "dropped from"), (is, was, "added to")] {
            let own: Vec<&String> = from
                .qualifiers
                .iter()
                .filter(|word| !to.qualifiers.contains(word))
                .collect();
            changes.extend(
                (!own.is_empty()).then(|| (format!("{} {how}", listed(&own)), operation(was))),
            );
        }
    }
    let phrase = |(what, _): (&String, usize)| {
        let places = changes
            .iter()
            .filter(|(change, _)| change == what)
            .map(|(_, place)| *place);
        format!("{what} {}", super::tally(places))
    };
    let parts: Vec<String> = by_frequency(changes.iter().map(|(what, _)| what))
        .into_iter()
        .take(MOST)
        .map(phrase)
        .collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

pub(super) fn requalified(facts: &Facts) -> Option<Name> {
    let (was, is) = facts.requalified.first()?;
    let kind = match was
        .instruction
        .flags()
        .len()
        .cmp(&is.instruction.flags().len())
    {
        std::cmp::Ordering::Less => "flags added",
        std::cmp::Ordering::Greater => "flags dropped",
        std::cmp::Ordering::Equal if was.instruction.callee().is_some() => {
            "attributes of a call changed"
        }
        std::cmp::Ordering::Equal => "flags or alignment changed",
    };
    Some(Name::counting(kind, qualifier_changes(&facts.requalified)?))
}

pub(super) fn attributes_changed(facts: &Facts) -> Option<Name> {
    facts.group.header.then_some(())?;
    let [old, new] = [Side::Before, Side::After].map(|side| own_attributes(facts.delta, side));
    let short = |attributes: &[&str]| {
        let names = by_frequency(
            attributes
                .iter()
                .map(|text| text.split(['=', ' ', '(']).next().unwrap_or(text)),
        );
        super::tally(names.into_iter().map(|(name, _)| name))
    };
    Some(match (old.is_empty(), new.is_empty()) {
        _ if facts.delta.before.signature != facts.delta.after.signature => {
            Name::plain("signature changed")
        }
        (true, _) => Name::new(
            "attributes added",
            format!("attributes added: {}", short(&new)),
        ),
        (_, true) => Name::new(
            "attributes dropped",
            format!("attributes dropped: {}", short(&old)),
        ),
        _ => Name::new(
            "attributes changed",
            format!("attributes changed: {}", short(&new)),
        ),
    })
}
