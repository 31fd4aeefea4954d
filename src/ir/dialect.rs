//! Rewrites IR from one LLVM version or target so that another takes it.
//!
//! Older IR always loads in newer tools. The other way, only promises and debug information can be
//! dropped: an instruction or an intrinsic that the older tool lacks stays an error.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::lexer::{self, Kind, Token, covered, fields, group_length, inside, splice, text_at};
use super::module::{Entity, Item, Module};
use super::vocabulary::{attribute_length, type_length};

type Replacement = (Range<usize>, String);

/// The attributes that choose the CPU and what to optimise for.
fn is_about_target(attribute: &str) -> bool {
    let name = attribute
        .split('=')
        .next()
        .unwrap_or(attribute)
        .trim_matches('"');
    matches!(
        name,
        "target-cpu"
            | "target-features"
            | "tune-cpu"
            | "prefer-vector-width"
            | "optsize"
            | "minsize"
    )
}

impl Module {
    /// The module as if it had been made for the CPU and the size options of `other`.
    pub fn with_target_of(&self, other: &Self) -> Self {
        let target_of = |function| {
            other
                .attributes_of(function)
                .into_iter()
                .filter(|a| is_about_target(a))
                .collect::<Vec<_>>()
        };
        let usual = other.functions().next().map(target_of).unwrap_or_default();
        let mut targets = rustc_hash::FxHashMap::default();
        for function in self.functions() {
            let group = function
                .parsed_header()
                .after_parameters()
                .iter()
                .find(|token| token.kind == Kind::Group)
                .and_then(Token::id);
            targets.extend(group.map(|id| {
                (
                    id,
                    other
                        .function(function.symbol())
                        .map_or_else(|| usual.clone(), target_of),
                )
            }));
        }
        let retarget = |item: &Item| match item.defines() {
            Some(Entity::Attributes(id)) if targets.contains_key(&id) => {
                let group = format!("#{id}");
                let kept = self
                    .spell_out([&*group])
                    .into_iter()
                    .filter(|attribute| !is_about_target(attribute));
                let all: Vec<&str> = kept.chain(targets[&id].iter().copied()).collect();
                Item::line(&attribute_group(&group, &all))
            }
            _ => item.clone(),
        };
        Self::from_items(self.items.iter().map(retarget).collect())
    }
}

/// LLVM refuses an empty group.
fn attribute_group(group: &str, attributes: &[&str]) -> String {
    let attributes = if attributes.is_empty() {
        "\"empty\"".to_owned()
    } else {
        attributes.join(" ")
    };
    format!("attributes {group} = {{ {attributes} }}\n")
}

/// The module with `ptr` for each typed pointer, so that it can be compared with newer IR.
pub(super) fn with_opaque_pointers(module: &Module) -> Module {
    let rewrite = |line: &str| {
        let tokens: Vec<Token> = lexer::tokens(line).collect();
        let pointers = (0..tokens.len()).filter_map(|at| {
            let written = &tokens[at..at + type_length(&tokens[at..])];
            written
                .last()
                .filter(|last| last.text == "*")
                .map(|last| (tokens[at].start..last.end(), "ptr"))
        });
        splice(line, pointers)
    };
    let text = module.to_string();
    Module::parse(
        &text
            .split_inclusive('\n')
            .map(|line| {
                if line.contains('*') {
                    rewrite(line)
                } else {
                    line.to_owned()
                }
            })
            .collect::<String>(),
    )
}

/// The text without what LLVM has added since version 14, and without debug information. Version
/// 14 itself also needs `-opaque-pointers`.
pub fn downgrade(module: &Module) -> String {
    let text = module.to_string();
    text.split_inclusive('\n').map(downgrade_line).collect()
}

fn downgrade_line(line: &str) -> String {
    let tokens: Vec<Token> = lexer::tokens(line).collect();
    let first = text_at(&tokens, 0);
    let is_dropped = first.starts_with("#dbg_")
        || first.starts_with("uselistorder")
        || first == "!llvm.dbg.cu"
        || line.contains("void @llvm.dbg.");
    if is_dropped {
        return String::new();
    }
    if first.starts_with('!') {
        return downgrade_metadata(line, &tokens);
    }
    let rewritten = splice(
        line,
        (0..tokens.len()).filter_map(|at| older_spelling(line, &tokens, at)),
    );
    if first == "attributes" && lexer::tokens(&rewritten).count() == 5 {
        return attribute_group(text_at(&tokens, 1), &[]);
    }
    rewritten
}

fn downgrade_metadata(line: &str, tokens: &[Token]) -> String {
    if tokens.iter().any(|token| token.text.starts_with("!DI")) {
        return format!("{} = !{{!\"removed\"}}\n", tokens[0].text);
    }
    // The module flag behaviour Min, number 8, came with version 15; Max is its nearest.
    match tokens {
        [_, _, _, _, kind, min, _, _, name, ..]
            if (kind.text, min.text, name.kind) == ("i32", "8", Kind::Quoted) =>
        {
            splice(line, [(min.span(), "7")])
        }
        _ => line.to_owned(),
    }
}

/// What older tools take in place of the construct that starts at a token, if they need another.
fn older_spelling(line: &str, tokens: &[Token], at: usize) -> Option<Replacement> {
    let rest = &tokens[at..];
    let (word, previous, next) = (
        rest[0].text,
        text_at(tokens, at.wrapping_sub(1)),
        text_at(rest, 1),
    );
    let replace = |count: usize, text: &str| {
        Some((
            rest[0].start..rest.get(count.checked_sub(1)?)?.end(),
            text.to_owned(),
        ))
    };
    let with_arguments = if next == "(" {
        1 + group_length(&rest[1..])
    } else {
        1
    };
    let arguments = || covered(line, inside(&rest[1..]));
    let follows = |opcodes: &[&str]| {
        let before_flags = tokens[..at]
            .iter()
            .rfind(|token| !super::vocabulary::is_flag(token.text));
        before_flags.is_some_and(|token| opcodes.contains(&token.text))
    };
    match word {
        _ if next == ":" => None,
        "," if matches!(next, "!dbg" | "!DIAssignID") => replace(3, ""),
        "!dbg" if previous != "," => replace(2, ""),
        "disjoint" | "nneg" | "samesign" | "nusw" => replace(1, ""),
        "nuw" | "nsw" if follows(&["trunc", "getelementptr"]) => replace(1, ""),
        _ if super::vocabulary::is_fast_math_flag(word)
            && follows(&["fpext", "fptrunc", "uitofp", "sitofp"]) =>
        {
            replace(1, "")
        }
        "captures" => replace(
            with_arguments,
            if arguments() == "none" {
                "nocapture"
            } else {
                ""
            },
        ),
        "memory" if next == "(" => {
            replace(with_arguments, &older_memory_attributes(inside(&rest[1..])))
        }
        "uwtable" if next == "(" => replace(with_arguments, word),
        "range"
        | "nofpclass"
        | "initializes"
        | "allockind"
        | "inrange"
        | "dead_on_return"
        | "dead_on_unwind"
        | "writable"
        | "allocptr"
        | "allocalign"
        | "nocreateundeforpoison"
        | "noext"
        | "nodivergencesource"
        | "denormal_fpenv" => replace(with_arguments, ""),
        "splat" if next == "(" => replace(
            with_arguments,
            &written_out_splat(&tokens[..at], arguments())?,
        ),
        "(" if is_lifetime_marker(previous) && next.starts_with("ptr") => replace(
            1,
            if text_at(tokens, 0) == "declare" {
                "(i64, "
            } else {
                "(i64 -1, "
            },
        ),
        _ => None,
    }
}

/// Version 22 took the size away from these.
fn is_lifetime_marker(callee: &str) -> bool {
    callee.starts_with("@llvm.lifetime.")
}

fn older_memory_attributes(effects: &[Token]) -> String {
    let effects: Vec<_> = fields(effects)
        .filter(|effect| effect.last().is_some_and(|access| access.text != "none"))
        .collect();
    let all_are = |access: &str| {
        effects
            .iter()
            .all(|effect| effect.last().is_some_and(|last| last.text == access))
    };
    let all_in = |places: &[&str]| {
        effects
            .iter()
            .all(|effect| places.contains(&effect[0].text))
    };
    if effects.is_empty() {
        return "readnone".to_owned();
    }
    let access = [("read", "readonly"), ("write", "writeonly")]
        .into_iter()
        .find(|(access, _)| all_are(access));
    let places: [(&[&str], &str); 3] = [
        (&["argmem"], "argmemonly"),
        (&["inaccessiblemem"], "inaccessiblememonly"),
        (
            &["argmem", "inaccessiblemem"],
            "inaccessiblemem_or_argmemonly",
        ),
    ];
    let place = places.into_iter().find(|(places, _)| all_in(places));
    format!(
        "{} {}",
        access.map_or("", |(_, word)| word),
        place.map_or("", |(_, word)| word)
    )
}

/// `splat (i32 1)` as `<i32 1, i32 1>`, with as many lanes as the nearest vector type before it.
fn written_out_splat(before: &[Token], element: &str) -> Option<String> {
    const MOST_LANES: usize = 4096;
    let vector = before
        .windows(3)
        .rfind(|three| three[0].text == "<" && three[2].text == "x")?;
    let lanes = vector[1]
        .text
        .parse()
        .ok()
        .filter(|&lanes| lanes <= MOST_LANES)?;
    Some(format!("<{}>", vec![element; lanes].join(", ")))
}

/// The text without the attribute or flag at which a tool's parse error points, wherever it
/// stands. Nothing if the error is about something else.
pub fn without_rejected(text: &str, message: &str) -> Option<String> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r":(\d+):(\d+): (?:fatal )?error").expect("the pattern is valid")
    });
    let place = PLACE.captures(message)?;
    let (line, column): (usize, usize) = (place[1].parse().ok()?, place[2].parse().ok()?);
    let tokens: Vec<Token> = lexer::tokens(text.lines().nth(line.checked_sub(1)?)?).collect();
    let at = tokens.iter().position(|token| token.end() >= column)?;
    let is_opcode = at == 0 || tokens[at - 1].text == "=";
    let rejected = Some(tokens[at]).filter(|token| {
        token.kind == Kind::Word && !is_opcode && attribute_length(&tokens[at..]) > 0
    })?;
    let strip = |line: &str| {
        let tokens: Vec<Token> = lexer::tokens(line).collect();
        let uses = (1..tokens.len()).filter(|&at| tokens[at].text == rejected.text);
        splice(
            line,
            uses.map(|at| {
                (
                    tokens[at].start..tokens[at + attribute_length(&tokens[at..]) - 1].end(),
                    "",
                )
            }),
        )
    };
    Some(text.split_inclusive('\n').map(strip).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_word_at_an_error_goes_with_its_arguments() {
        let text = "declare void @f(ptr shiny(1, 2) %p)\ndeclare void @g(ptr shiny %shiny)\n";
        let stripped = without_rejected(text, "opt: in.ll:1:21: error: expected ')'").unwrap();
        assert_eq!(
            stripped,
            "declare void @f(ptr  %p)\ndeclare void @g(ptr  %shiny)\n"
        );
        assert_eq!(
            without_rejected(text, "opt: in.ll:1:17: error: expected type"),
            None
        );
    }

    #[test]
    fn only_definitions_get_the_other_target() {
        let module = |target: &str| {
            Module::parse(&format!(
                "define void @f() #0 {{\n ret void\n}}\nattributes #0 = {{ nounwind {target} }}\nattributes #1 = {{ cold }}\n"
            ))
        };
        let other = module("optsize \"target-cpu\"=\"znver4\"");
        let handed_over =
            module("\"target-cpu\"=\"skylake\" \"tune-cpu\"=\"generic\"").with_target_of(&other);
        assert_eq!(handed_over.to_string(), other.to_string());
        assert_eq!(handed_over.target_cpu("f"), Some("znver4"));
    }
}
