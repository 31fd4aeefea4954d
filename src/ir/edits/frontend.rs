//! The differences between two front ends' IR that are known to cost cycles, in words.

use super::change::{
    Change, DiffLine, Sign, body_lines, delta_of, header_lines, own_attributes, show,
};
use super::delta::{Delta, Side};
use super::naming::listed;
use super::split::{Group, split};
use crate::ir::dialect::with_opaque_pointers;
use crate::ir::module::Module;
use crate::ir::vocabulary::is_fast_math_flag;

/// What the bad side's unoptimised IR has or lacks, the likeliest cause of a regression first.
pub fn frontend_differences(good: &Module, bad: &Module, symbol: &str) -> Vec<Change> {
    let [good, bad] = [good, bad].map(with_opaque_pointers);
    let Some(delta) = delta_of(&good, &bad, symbol) else {
        return Vec::new();
    };
    let groups = split(&delta);
    let mentions_fusion = |unit: &usize| delta.any_node(*unit).shape.contains("@llvm.fmuladd");
    let (fusions, others): (Vec<&Group>, Vec<&Group>) = groups
        .iter()
        .filter(|group| group.reshapes(&delta))
        .partition(|group| group.units.iter().any(mentions_fusion));
    let is_wrap_flag = |word: &str| matches!(word, "nsw" | "nuw" | "inbounds" | "exact");
    let other_code = (!others.is_empty()).then(|| show(&delta, &others));
    [
        flags(&delta, Side::Before, is_wrap_flag),
        fusion(&delta, &fusions),
        flags(&delta, Side::Before, is_fast_math_flag),
        flags(&delta, Side::After, is_fast_math_flag),
        data_layout(&good, &bad),
        other_code.map(|change| Change {
            summary: format!("the front end emits other code: {}", change.summary),
            ..change
        }),
        attributes(&delta),
        flags(&delta, Side::After, is_wrap_flag),
        type_based_aliasing(&delta),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn verb(only_on: Side) -> &'static str {
    if only_on == Side::Before {
        "no longer puts"
    } else {
        "now puts"
    }
}

/// The instructions that have flags of one kind only on one side.
fn flags(delta: &Delta, only_on: Side, is_of_kind: fn(&str) -> bool) -> Option<Change> {
    let (mut units, mut words, mut opcodes) = (Vec::new(), Vec::new(), Vec::new());
    for unit in (0..delta.units.len()).filter(|&unit| delta.units[unit].requalified) {
        let (was, is) = delta
            .node(Side::Before, unit)
            .zip(delta.node(Side::After, unit))?;
        let (has, lacks) = if only_on == Side::Before {
            (was, is)
        } else {
            (is, was)
        };
        for word in has
            .qualifiers
            .iter()
            .filter(|word| is_of_kind(word) && !lacks.qualifiers.contains(word))
        {
            units.push(unit);
            words.extend((!words.contains(&word)).then_some(word));
            opcodes.extend((!opcodes.contains(&has.opcode())).then_some(has.opcode()));
        }
    }
    units.first()?;
    let summary = format!(
        "the front end {} {} on {}",
        verb(only_on),
        listed(&words),
        listed(&opcodes)
    );
    Some(Change::new(summary, body_lines(delta, &units, &[]), false))
}

fn fusion(delta: &Delta, groups: &[&Group]) -> Option<Change> {
    let fused = |side| {
        delta
            .graph(side)
            .nodes
            .iter()
            .filter(|node| node.shape.contains("@llvm.fmuladd"))
            .count()
    };
    let how = if fused(Side::Before) < fused(Side::After) {
        "now fuses"
    } else {
        "no longer fuses"
    };
    let summary = format!("the front end {how} multiplications and additions into llvm.fmuladd");
    (fused(Side::Before) != fused(Side::After)).then(|| Change {
        summary,
        ..show(delta, groups)
    })
}

fn data_layout(good: &Module, bad: &Module) -> Option<Change> {
    let (old, new) = good
        .data_layout()
        .zip(bad.data_layout())
        .filter(|(old, new)| old != new)?;
    let own = |layout: &str, other: &str| {
        let parts: Vec<&str> = layout
            .split('-')
            .filter(|part| !other.split('-').any(|known| known == *part))
            .collect();
        if parts.is_empty() {
            "nothing".to_owned()
        } else {
            listed(&parts)
        }
    };
    let summary = format!(
        "the data layout has {} where it had {}",
        own(new, old),
        own(old, new)
    );
    let line = |sign, layout| DiffLine::new(sign, format!("target datalayout = \"{layout}\""));
    Some(Change::new(
        summary,
        vec![line(Sign::Removed, old), line(Sign::Added, new)],
        false,
    ))
}

fn attributes(delta: &Delta) -> Option<Change> {
    let describe = |side| {
        let own = own_attributes(delta, side);
        let short: Vec<&str> = own
            .iter()
            .map(|text| {
                if text.len() > 40 {
                    text.split('=').next().unwrap_or(text)
                } else {
                    text
                }
            })
            .collect();
        (!own.is_empty()).then(|| format!("{} {}", verb(side), listed(&short)))
    };
    let parts: Vec<String> = [Side::Before, Side::After]
        .into_iter()
        .filter_map(describe)
        .collect();
    parts.first()?;
    Some(Change::new(
        format!(
            "among the function's attributes, the front end {}",
            parts.join(", and ")
        ),
        header_lines(delta),
        false,
    ))
}

/// Metadata is otherwise ignored, but without `!tbaa` any store may change any load.
fn type_based_aliasing(delta: &Delta) -> Option<Change> {
    let tagged = |side| {
        delta
            .graph(side)
            .nodes
            .iter()
            .find(|node| node.instruction.attachment_text().contains("!tbaa"))
    };
    let access = tagged(Side::Before).filter(|_| tagged(Side::After).is_none())?;
    let line = |sign, tag| DiffLine {
        sign,
        text: format!("{}{tag}", access.instruction.code()),
        source: access.source.clone(),
    };
    let summary = "the front end no longer says which types cannot alias (!tbaa)".to_owned();
    Some(Change::new(
        summary,
        vec![line(Sign::Removed, ", !tbaa"), line(Sign::Added, "")],
        false,
    ))
}
