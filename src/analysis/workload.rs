//! The calls on which a function is priced.

use super::signature::Signature;
use super::{Argument, Decoded, Subject, argument};
use crate::Result;
use crate::flow::{self, Callees, Effort, Plan, Role, Walk};
use crate::program::ParameterKind;
use crate::timing::{Alignment, Branches};

/// A power of two leaves no remainder, 1000 leaves one, and 100 is a short call.
const SIZES: [u64; 3] = [1024, 1000, 100];

/// What the user said about the work to price.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub arguments: Vec<Argument>,
    pub branches: Option<Branches>,
    pub alignment: Alignment,
    /// Whether this is one of very many functions, each of which gets little time.
    pub brief: bool,
    pub precedent: Option<Precedent>,
    /// Whether a survey leaves out what only drawings show: the whole code, and the timelines.
    pub omits_detail: bool,
    pub callees: Callees,
}

/// The call on which an earlier build was priced, and which this one must get too.
#[derive(Debug, Clone)]
pub struct Precedent {
    pub choices: Vec<Choice>,
    /// Whether it gave that build no loop to run.
    pub is_idle: bool,
    /// Whether it was priced at the other sizes as well.
    pub scales: bool,
}

/// A value that the walk gave to an input, because the default does not suit the function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice {
    pub label: String,
    /// Without one, it is twice the size.
    pub value: Option<u64>,
}

/// One call to price: the settings, with everything that they left open decided.
#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// The value of sizes that the user did not set.
    pub size: u64,
    pub branches: Branches,
    pub(super) alignment: Alignment,
    pub(super) signature: Signature,
    plan: Plan,
    /// The labels of the inputs that set the amount of work.
    shown: Vec<String>,
    /// Whether the size is the length of a string or a list.
    pub terminated: bool,
    pub choices: Vec<Choice>,
}

/// What one input of a call was set to.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub name: String,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Integer(i64),
    Single(f32),
    Double(f64),
    /// A pointer so many elements after another.
    End {
        begin: String,
        elements: u64,
    },
    /// A pointer so many bytes after another.
    Alias {
        of: String,
        offset: i64,
    },
    /// A container with so many elements.
    Holds(u64),
    /// Bytes that the user gave, with a hash that tells them from others.
    Contents {
        bytes: usize,
        digest: String,
    },
}

impl Workload {
    pub fn is_brief(&self) -> bool {
        self.plan.effort == Effort::BRIEF
    }

    /// A hash of the bytes that the user gave, if any.
    pub fn data_digest(&self) -> Option<String> {
        let mut hasher = blake3::Hasher::new();
        for contents in self.plan.contents.values() {
            hasher.update(blake3::hash(contents).as_bytes());
        }
        (!self.plan.contents.is_empty()).then(|| hasher.finalize().to_hex()[..16].to_owned())
    }

    pub fn with_other_branches(&self) -> Self {
        Self {
            branches: self.branches.other(),
            ..self.clone()
        }
    }

    pub(super) fn plan(&self) -> Plan {
        Plan {
            size: self.size,
            ..self.plan.clone()
        }
    }

    /// The inputs that set the amount of work.
    pub fn main_settings(&self) -> Vec<Setting> {
        let labels = self.shown.iter();
        let mut settings: Vec<_> = labels
            .filter_map(|label| self.main_setting(label))
            .collect();
        settings.dedup();
        settings
    }

    /// A field is spoken of through the argument that holds it.
    fn main_setting(&self, label: &str) -> Option<Setting> {
        let role = self.plan.roles.get(label);
        let holder = label.split_once('[').filter(|_| label.starts_with('#'));
        match (holder, role) {
            (Some((holder, _)), Some(Role::Size | Role::End { .. })) => Some(Setting {
                name: self.signature.name(holder),
                value: Value::Holds(self.size),
            }),
            _ => self.setting(label, role),
        }
    }

    /// What an input was set to, unless it is a pointer like any other.
    pub(super) fn setting(&self, label: &str, role: Option<&Role>) -> Option<Setting> {
        let name = |label| self.signature.name(label);
        let kind = self
            .signature
            .parameters
            .iter()
            .find(|(_, own)| own == label)
            .map(|(parameter, _)| &parameter.kind);
        let size = self.size.cast_signed();
        let value = match (role, kind) {
            _ if let Some(contents) = self.plan.contents.get(label) => Value::Contents {
                bytes: contents.len(),
                digest: blake3::hash(contents).to_hex()[..8].to_owned(),
            },
            (None, _) if label.ends_with(']') => return None,
            (Some(Role::Pointer | Role::Lengths | Role::Data), _) => return None,
            (None | Some(Role::Size), _) => Value::Integer(size),
            (Some(Role::DoubleSize), _) => Value::Integer(2 * size),
            (Some(Role::Given(bits)), Some(ParameterKind::Float { bytes: 4 })) => {
                Value::Single(f32::from_bits(*bits as u32))
            }
            (Some(Role::Given(bits)), Some(ParameterKind::Float { .. })) => {
                Value::Double(f64::from_bits(*bits))
            }
            (Some(Role::Chosen(bits) | Role::Given(bits) | Role::Initial(bits)), _) => {
                Value::Integer(bits.cast_signed())
            }
            (Some(Role::End { begin, .. }), _) => Value::End {
                begin: name(begin),
                elements: self.size,
            },
            (Some(Role::Alias { of, offset }), _) => Value::Alias {
                of: name(of),
                offset: *offset,
            },
        };
        Some(Setting {
            name: name(label),
            value,
        })
    }
}

/// The calls on which builds of this function are compared, the default first.
pub fn workloads(subject: Subject, settings: &Settings) -> Result<Vec<Workload>> {
    Ok(for_builds(
        &mut [&mut subject.decode(crate::isa::SHORTEST_VECTOR)?],
        settings,
    )?
    .0)
}

/// The same, with inputs that give work to each of several builds; and the last build's walk of
/// the default call.
pub(super) fn for_builds(
    builds: &mut [&mut Decoded],
    settings: &Settings,
) -> Result<(Vec<Workload>, Walk)> {
    let typed = builds
        .iter()
        .find(|build| build.function.parameters.is_some());
    let first = typed.unwrap_or(&builds[0]);
    let signature = Signature::of(first);
    let effort = if settings.brief {
        Effort::BRIEF
    } else {
        Effort::FULL
    };
    let mut plan = Plan {
        effort,
        ..signature.plan(SIZES[0])
    };
    let elements = argument::apply_all(&settings.arguments, first, &signature, &mut plan)?;
    plan.size = elements.unwrap_or(plan.size);
    // A global is shown only by the functions that it matters to.
    let is_given = |(label, role): &(&String, &Role)| {
        label.starts_with('#') && matches!(role, Role::Given(_) | Role::Alias { .. })
    };
    let given = plan.roles.iter().filter(is_given).map(|(label, _)| label);
    let mut shown: Vec<String> = given.chain(plan.contents.keys()).cloned().collect();
    let defaults = plan.roles.clone();
    let mut walks = settle_all(builds, &mut plan, settings.precedent.as_ref());
    let changed = plan
        .roles
        .iter()
        .filter(|(label, role)| defaults.get(*label) != Some(role));
    let choices = changed.filter_map(Choice::new).collect();
    let scales = settings
        .precedent
        .as_ref()
        .is_some_and(|precedent| precedent.scales)
        || walks.iter().any(|walk| {
            walk.depends_on_size()
                && walk.is_finished()
                && walk.steps.len() <= effort.steps_for_all_sizes
        });
    let terminated = walks.iter().any(|walk| walk.guesses.terminated);
    let counting = walks
        .iter()
        .flat_map(|walk| &walk.inputs)
        .filter(|input| match input.role {
            Some(Role::Initial(_)) => false,
            Some(Role::Given(_)) => input.counts || input.decides,
            _ => input.counts,
        });
    shown.extend(counting.map(|input| input.label.clone()));
    shown.sort_by_key(|label| (!label.starts_with('#'), label.clone()));
    shown.dedup();
    let branches = settings.branches.unwrap_or_default();
    let default = Workload {
        size: plan.size,
        branches,
        alignment: settings.alignment,
        signature,
        plan,
        shown,
        terminated,
        choices,
    };
    let sizes = if scales && elements.is_none() {
        &SIZES[..]
    } else {
        &[default.size]
    };
    let workloads = sizes.iter().map(|&size| Workload {
        size,
        ..default.clone()
    });
    Ok((workloads.collect(), walks.swap_remove(walks.len() - 1)))
}

/// The first build chooses the inputs. A later one may choose again only where they leave all the
/// builds idle: it must never get an easier call because it struggles with this one.
fn settle_all(
    builds: &mut [&mut Decoded],
    plan: &mut Plan,
    precedent: Option<&Precedent>,
) -> Vec<Walk> {
    for choice in precedent.iter().flat_map(|precedent| &precedent.choices) {
        let role = plan.roles.get(&choice.label);
        if matches!(role, None | Some(Role::Size | Role::Chosen(_))) {
            let role = choice.value.map_or(Role::DoubleSize, Role::Chosen);
            plan.roles.insert(choice.label.clone(), role);
        }
    }
    let mut walks: Vec<Walk> = Vec::new();
    for Decoded { code, .. } in builds.iter_mut().map(|build| &mut **build) {
        if walks.is_empty() && precedent.is_none() {
            walks.push(flow::settle(code, plan));
            continue;
        }
        let walk = if walks.is_empty() {
            flow::settle_globals(code, plan)
        } else {
            flow::walk(code, plan)
        };
        let may_choose = precedent.is_none_or(|precedent| precedent.is_idle)
            && !walks.iter().chain([&walk]).any(Walk::repeats_a_loop)
            && walk.is_finished();
        walks.push(if may_choose {
            flow::settle(code, plan)
        } else {
            walk
        });
    }
    walks
}

impl Choice {
    fn new((label, role): (&String, &Role)) -> Option<Self> {
        let value = match role {
            Role::Chosen(value) => Some(*value),
            Role::DoubleSize => None,
            _ => return None,
        };
        let label = label.clone();
        Some(Self { label, value })
    }
}
