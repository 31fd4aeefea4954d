//! Says in words what an edit does. The first rule that recognises it names it.

mod control;
mod expression;
mod loops;
mod values;

use super::delta::{Delta, Side};
use super::split::Group;
use crate::ir::graph::{Node, Value};
use crate::program::demangle;

#[derive(Debug, Clone)]
pub struct Name {
    /// A few words that are the same for all edits of its kind.
    pub kind: String,
    pub sentence: String,
    /// Edits of more weight are mentioned first.
    pub weight: usize,
    /// Whether the sentence counts what it names, and so also serves for several such edits.
    pub adds_up: bool,
}

impl Name {
    fn new(kind: &str, sentence: impl Into<String>) -> Self {
        Self {
            kind: kind.to_owned(),
            sentence: sentence.into(),
            weight: 0,
            adds_up: false,
        }
    }

    fn counting(kind: &str, sentence: impl Into<String>) -> Self {
        Self {
            adds_up: true,
            ..Self::new(kind, sentence)
        }
    }

    fn plain(kind: &str) -> Self {
        Self::new(kind, kind)
    }
}

/// An edit's units, sorted by what happens to them.
struct Facts<'a> {
    delta: &'a Delta,
    group: &'a Group,
    removed: Vec<&'a Node>,
    added: Vec<&'a Node>,
    /// Each before and after.
    rewritten: Vec<(&'a Node, &'a Node)>,
    requalified: Vec<(&'a Node, &'a Node)>,
    moved: Vec<(&'a Node, &'a Node)>,
}

/// An input that gave way to another.
struct Replacement<'a> {
    /// The version before.
    user: &'a Node,
    old: &'a Value,
    new: &'a Value,
}

type Rule = fn(&Facts) -> Option<Name>;

/// From the most particular to the most general.
const RULES: &[Rule] = &[
    control::inlined,
    loops::vectorised,
    values::slots_promoted,
    loops::gone,
    loops::rotated,
    loops::copied,
    loops::exit_eliminated,
    control::select_or_branch,
    control::blocks_changed,
    loops::exit_value_rewritten,
    values::copies,
    values::packed,
    values::memory_promoted,
    values::became_library_call,
    values::became_table,
    values::load_carried,
    loops::counter_retyped,
    loops::exit_test_changed,
    loops::counters_changed,
    values::moved,
    values::only_removed,
    expression::folded,
    values::requalified,
    values::attributes_changed,
];

pub fn name(delta: &Delta, group: &Group) -> Name {
    let facts = Facts::of(delta, group);
    let found = RULES
        .iter()
        .enumerate()
        .find_map(|(rank, rule)| Some((rank, rule(&facts)?)));
    let (rank, name) = found.unwrap_or((RULES.len(), Name::plain("hints in metadata changed")));
    Name {
        weight: RULES.len() - rank,
        ..name
    }
}

impl<'a> Facts<'a> {
    fn of(delta: &'a Delta, group: &'a Group) -> Self {
        let mut facts = Self {
            delta,
            group,
            removed: vec![],
            added: vec![],
            rewritten: vec![],
            requalified: vec![],
            moved: vec![],
        };
        for &index in &group.units {
            let unit = delta.units[index];
            match (
                delta.node(Side::Before, index),
                delta.node(Side::After, index),
            ) {
                (Some(was), Some(is)) => {
                    facts.rewritten.extend(unit.rewritten.then_some((was, is)));
                    facts
                        .requalified
                        .extend(unit.requalified.then_some((was, is)));
                    facts.moved.extend(unit.moved.then_some((was, is)));
                }
                (was, is) => {
                    facts.removed.extend(was);
                    facts.added.extend(is);
                }
            }
        }
        facts
    }

    fn replacements(&self) -> Vec<Replacement<'a>> {
        let matching = &self.delta.matching;
        let of_user = |&(user, is): &(&'a Node, &'a Node)| {
            let pairs = matching.input_pairs(user, is).into_iter();
            let changed =
                pairs.filter(|(old, new)| old.block().is_none() && !matching.corresponds(old, new));
            changed.map(move |(old, new)| Replacement { user, old, new })
        };
        self.rewritten.iter().flat_map(of_user).collect()
    }

    /// The nodes that go or come on one side.
    fn own(&self, side: Side) -> &[&'a Node] {
        if side == Side::Before {
            &self.removed
        } else {
            &self.added
        }
    }

    /// How many of those have this opcode.
    fn count(&self, side: Side, opcode: &str) -> usize {
        self.own(side)
            .iter()
            .filter(|node| node.opcode() == opcode)
            .count()
    }

    /// Those that are phis which carry a value round a loop.
    fn carried(&self, side: Side) -> Vec<&'a Node> {
        self.own(side)
            .iter()
            .copied()
            .filter(|node| self.delta.graph(side).is_carried(node))
            .collect()
    }
}

/// The opcode, or for a call what is called: `sqrt` for `@llvm.sqrt.f64`.
fn operation(node: &Node) -> &str {
    let Some(callee) = node
        .instruction
        .callee()
        .and_then(|callee| callee.strip_prefix('@'))
    else {
        return node.opcode();
    };
    let Some(intrinsic) = callee.strip_prefix("llvm.") else {
        return callee.trim_matches('"');
    };
    let is_type = |part: &str| {
        part.starts_with(['i', 'f', 'v', 'p'])
            && part[1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let types = intrinsic
        .match_indices('.')
        .find(|(at, _)| is_type(&intrinsic[at + 1..]));
    &intrinsic[..types.map_or(intrinsic.len(), |(at, _)| at)]
}

/// A callee's name without its mangling, its generic arguments and most of its path.
fn readable(symbol: &str) -> String {
    const LONGEST: usize = 40;
    let name = demangle(symbol);
    if name.len() <= LONGEST {
        return name;
    }
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        depth += i32::from(matches!(letter, '<' | '(')) - i32::from(matches!(letter, '>' | ')'));
        depth == 0 && !matches!(letter, '>' | ')')
    };
    let path: String = name.chars().filter(is_outside).collect();
    let parts: Vec<&str> = path.split("::").filter(|part| !part.is_empty()).collect();
    parts[parts.len().saturating_sub(2)..].join("::")
}

/// Such as "2 load, sqrt and fdiv".
fn operations<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> String {
    tally(nodes.into_iter().map(operation))
}

/// The most frequent words with their counts.
pub(in crate::ir) fn tally<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 4;
    let counts = super::change::by_frequency(words);
    let counted = |&(word, count): &(&str, usize)| {
        if count == 1 {
            readable(word)
        } else {
            format!("{count} {}", readable(word))
        }
    };
    let mut parts: Vec<String> = counts.iter().take(MOST).map(counted).collect();
    parts.extend((counts.len() > MOST).then(|| "more".to_owned()));
    listed(&parts)
}

/// "a, b and c".
pub(super) fn listed<S: AsRef<str>>(parts: &[S]) -> String {
    let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
    match &parts[..] {
        [start @ .., last] if !start.is_empty() => format!("{} and {last}", start.join(", ")),
        _ => parts.concat(),
    }
}

/// "a load" or "3 loads".
fn counted(count: usize, one: &str) -> String {
    match count {
        1 if one.starts_with(['a', 'e', 'i', 'o', 'u']) => format!("an {one}"),
        1 => format!("a {one}"),
        _ => format!("{count} {one}s"),
    }
}
