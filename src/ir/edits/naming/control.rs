//! Names for edits of control flow other than those of loops.

use super::{Facts, Name, counted, operation, readable};
use crate::ir::edits::delta::Side;
use crate::ir::graph::Node;

pub(super) fn inlined(facts: &Facts) -> Option<Name> {
    fn called(node: &Node) -> Option<&str> {
        node.instruction
            .callee()
            .filter(|callee| callee.starts_with('@') && !callee.starts_with("@llvm."))
    }
    let is_gone = |node: &&&Node| {
        called(node).is_some_and(|callee| facts.added.iter().all(|new| called(new) != Some(callee)))
    };
    let call = facts.removed.iter().find(is_gone)?;
    let callee = readable(operation(call));
    match facts.added[..] {
        [] => None,
        [only] if only.instruction.callee().is_some() => Some(Name::new(
            "call replaced",
            format!("the call of {callee} became {}", readable(operation(only))),
        )),
        _ => Some(Name::new(
            "call inlined",
            format!("the call of {callee} was inlined"),
        )),
    }
}

impl Facts<'_> {
    /// The terminators that the edit takes from one side or gives to it.
    fn terminators(&self, side: Side) -> impl Iterator<Item = &Node> {
        let rewritten = self
            .rewritten
            .iter()
            .map(move |&(was, is)| if side == Side::Before { was } else { is });
        self.own(side)
            .iter()
            .copied()
            .chain(rewritten)
            .filter(|node| node.instruction.is_terminator())
    }

    /// How many of them choose a way, before and after.
    fn decisions(&self) -> [usize; 2] {
        [Side::Before, Side::After].map(|side| {
            self.terminators(side)
                .filter(|n| n.instruction.condition().is_some())
                .count()
        })
    }
}

pub(super) fn select_or_branch(facts: &Facts) -> Option<Name> {
    let [branches_before, branches_after] = facts.decisions();
    let [selects_before, selects_after] =
        [Side::Before, Side::After].map(|side| facts.count(side, "select"));
    let [switches_before, switches_after] = [Side::Before, Side::After].map(|side| {
        facts
            .terminators(side)
            .filter(|n| n.opcode() == "switch")
            .count()
    });
    let kind = match () {
        () if switches_before > switches_after && facts.count(Side::After, "load") > 0 => {
            "a switch became a table look-up"
        }
        () if switches_before < switches_after => "branches became a switch",
        () if branches_before > branches_after && selects_before < selects_after => {
            "a branch became a select"
        }
        () if branches_before < branches_after && selects_before > selects_after => {
            "a select became a branch"
        }
        () if switches_before > switches_after => "a switch was replaced",
        () => return None,
    };
    Some(Name::plain(kind))
}

pub(super) fn blocks_changed(facts: &Facts) -> Option<Name> {
    let mut blocks = facts.group.blocks.clone();
    blocks.sort_unstable();
    blocks.dedup();
    blocks.first()?;
    let count = |side| {
        blocks
            .iter()
            .filter(|&&block| facts.delta.blocks[block].only() == Some(side))
            .count()
    };
    let (gone, new) = (count(Side::Before), count(Side::After));
    let [before, after] = facts.decisions();
    Some(match () {
        () if before > after => Name::counting(
            "branch removed",
            format!("{} removed", counted(before - after, "condition")),
        ),
        () if before < after => Name::counting(
            "branch added",
            format!("{} added", counted(after - before, "condition")),
        ),
        () if gone > new => Name::counting(
            "blocks merged",
            format!("{} merged or removed", counted(gone - new, "block")),
        ),
        () if gone < new => Name::counting(
            "blocks added",
            format!("{} added", counted(new - gone, "block")),
        ),
        () => Name::plain("branches redirected"),
    })
}
