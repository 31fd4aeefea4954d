//! The words of the IR language, and the little grammar that types and attributes have.

use super::lexer::{Kind, Token, group_length, text_at};

pub fn is_fast_math_flag(word: &str) -> bool {
    matches!(
        word,
        "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc"
    )
}

/// A word after an opcode that allows more optimisation without changing the operation.
pub fn is_flag(word: &str) -> bool {
    is_fast_math_flag(word)
        || matches!(
            word,
            "nuw" | "nsw" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds" | "nusw"
        )
}

pub fn is_cast(opcode: &str) -> bool {
    matches!(
        opcode,
        "trunc"
            | "zext"
            | "sext"
            | "fptrunc"
            | "fpext"
            | "fptoui"
            | "fptosi"
            | "uitofp"
            | "sitofp"
            | "ptrtoint"
            | "ptrtoaddr"
            | "inttoptr"
            | "bitcast"
            | "addrspacecast"
    )
}

pub fn is_commutative(opcode: &str) -> bool {
    matches!(
        opcode,
        "add" | "mul" | "and" | "or" | "xor" | "fadd" | "fmul"
    )
}

pub fn is_binary(opcode: &str) -> bool {
    is_commutative(opcode)
        || matches!(
            opcode,
            "sub"
                | "fsub"
                | "udiv"
                | "sdiv"
                | "fdiv"
                | "urem"
                | "srem"
                | "frem"
                | "shl"
                | "lshr"
                | "ashr"
        )
}

pub fn is_float_type(word: &str) -> bool {
    matches!(
        word,
        "half" | "bfloat" | "float" | "double" | "x86_fp80" | "fp128" | "ppc_fp128"
    )
}

/// The width of `i32` and its like.
pub fn integer_bits(type_name: &str) -> Option<u32> {
    type_name.strip_prefix('i')?.parse().ok()
}

fn is_type_word(word: &str) -> bool {
    integer_bits(word).is_some()
        || is_float_type(word)
        || matches!(
            word,
            "ptr" | "void" | "label" | "token" | "metadata" | "x86_mmx" | "x86_amx" | "target"
        )
}

/// A constant that is written as one token.
pub fn is_literal(token: &Token) -> bool {
    token.kind == Kind::Number
        || matches!(
            token.text,
            "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer"
        )
}

fn starts_constant_expression(word: &str) -> bool {
    is_cast(word)
        || is_binary(word)
        || matches!(
            word,
            "getelementptr"
                | "icmp"
                | "fcmp"
                | "select"
                | "splat"
                | "blockaddress"
                | "asm"
                | "c"
                | "shufflevector"
                | "dso_local_equivalent"
                | "no_cfi"
        )
}

/// How many tokens the type at the start of `tokens` takes up; 0 if there is none.
pub fn type_length(tokens: &[Token]) -> usize {
    let mut length = match tokens.first() {
        Some(first) if first.kind == Kind::Local || is_type_word(first.text) => 1,
        Some(first) if matches!(first.text, "[" | "{" | "<") => group_length(tokens),
        _ => return 0,
    };
    loop {
        length += match text_at(tokens, length) {
            "*" | "addrspace" => 1,
            "(" => group_length(&tokens[length..]),
            _ => return length,
        };
    }
}

/// How many tokens the attribute at the start of `tokens` takes up; 0 if there is none. LLVM adds
/// attributes in every release, so any word that is neither a type nor a value counts as one.
pub fn attribute_length(tokens: &[Token]) -> usize {
    let Some(first) = tokens.first() else {
        return 0;
    };
    let is_other = is_type_word(first.text)
        || is_literal(first)
        || starts_constant_expression(first.text)
        || matches!(first.text, "to" | "unwind");
    match (first.kind, text_at(tokens, 1)) {
        (Kind::Quoted, "=") => tokens.len().min(3),
        (Kind::Quoted | Kind::Group, _) => 1,
        (Kind::Word, _) if is_other => 0,
        (Kind::Word, "(") => 1 + group_length(&tokens[1..]),
        (Kind::Word, "=") => tokens.len().min(3),
        (Kind::Word, _) if matches!(first.text, "align" | "cc") => tokens.len().min(2),
        (Kind::Word, _) => 1,
        _ => 0,
    }
}

/// The attributes with which `tokens` start, and what follows them.
pub fn split_attributes<'t, 'a>(
    mut tokens: &'t [Token<'a>],
) -> (Vec<&'t [Token<'a>]>, &'t [Token<'a>]) {
    let mut attributes = Vec::new();
    while let length @ 1.. = attribute_length(tokens) {
        let (attribute, rest) = tokens.split_at(length);
        attributes.push(attribute);
        tokens = rest;
    }
    (attributes, tokens)
}
