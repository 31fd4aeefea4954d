//! A function as a graph of values, in which names and numbering no longer matter.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::control::{Control, Loop};
use super::function::Function;
use super::instruction::{Incoming, Instruction};
use super::lexer::{self, Kind, Token, splice, text_at};
use super::module::Module;
use super::vocabulary::is_literal;
use crate::program::SourceLine;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Parameter(usize),
    Node(usize),
    Block(usize),
    Constant(String),
}

#[derive(Debug)]
pub struct Node {
    pub instruction: Instruction,
    pub block: usize,
    /// The code without inputs and qualifiers. Nodes of one shape have one type.
    pub shape: String,
    /// What fills the shape. A phi's are each value followed by its block.
    pub inputs: Vec<Value>,
    /// Flags, alignments and attributes, sorted.
    pub qualifiers: Vec<String>,
    pub hints: Vec<String>,
    pub source: Option<SourceLine>,
    pub users: Vec<usize>,
    pub has_effect: bool,
    /// Where the code names parameters, nodes and blocks.
    references: Vec<(Range<usize>, Value)>,
}

#[derive(Debug)]
pub struct Block {
    pub label: String,
    pub nodes: Range<usize>,
    /// How many loops it is in.
    pub depth: usize,
    innermost_loop: Option<usize>,
}

#[derive(Debug)]
pub struct Graph {
    pub header: String,
    /// The types of the result and the parameters.
    pub signature: Vec<String>,
    /// Of the function, its result and its parameters; the last as `noalias on parameter 1`.
    pub attributes: Vec<String>,
    pub parameters: Vec<String>,
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub control: Control,
    pub loops: Vec<Loop>,
    names: FxHashMap<String, Value>,
}

impl Value {
    pub fn node(&self) -> Option<usize> {
        if let Self::Node(node) = self {
            Some(*node)
        } else {
            None
        }
    }

    pub fn block(&self) -> Option<usize> {
        if let Self::Block(block) = self {
            Some(*block)
        } else {
            None
        }
    }
}

impl Node {
    fn new(
        module: &Module,
        instruction: &Instruction,
        block: usize,
        names: &FxHashMap<String, Value>,
    ) -> Self {
        let resolve = |token: &Token| Some((token.span(), names.get(token.text)?.clone()));
        let references: Vec<_> = instruction
            .local_references()
            .iter()
            .filter_map(resolve)
            .collect();
        let spans = instruction.qualifiers();
        let written = spans.iter().map(|span| &instruction.code()[span.clone()]);
        let mut qualifiers: Vec<String> = module
            .spell_out(written)
            .into_iter()
            .map(str::to_owned)
            .collect();
        qualifiers.sort();
        let (shape, inputs) = if instruction.is_phi() {
            let incoming = instruction.incoming();
            let inputs = incoming.iter().flat_map(|pair| [pair.value, pair.block]);
            (
                format!("phi {}", instruction.value_type()),
                inputs.map(|text| value_of(names, text)).collect(),
            )
        } else {
            shape_and_inputs(instruction, &references, &spans)
        };
        Self {
            block,
            shape,
            inputs,
            qualifiers,
            hints: module.hints(instruction),
            source: module.source_line(instruction),
            users: Vec::new(),
            has_effect: instruction.has_effect(),
            references,
            instruction: instruction.clone(),
        }
    }

    pub fn opcode(&self) -> &str {
        self.instruction.opcode()
    }

    /// Whether it is a phi that takes the same value from every block.
    pub fn is_copy(&self) -> bool {
        let mut values = self.inputs.iter().step_by(2);
        self.instruction.is_phi()
            && values
                .next()
                .is_some_and(|first| values.all(|value| value == first))
    }

    pub fn input_nodes(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().filter_map(Value::node)
    }

    /// Its name, unless that is only a number.
    pub fn own_name(&self) -> Option<&str> {
        self.instruction.result().filter(|name| !is_numbered(name))
    }

    /// Its code, with other names for what it refers to.
    pub fn code_with(&self, name: impl Fn(&Value) -> String) -> String {
        let replacements = self
            .references
            .iter()
            .map(|(span, value)| (span.clone(), name(value)));
        splice(self.instruction.code(), replacements)
    }
}

/// Whether a name such as `%12` was given by LLVM's printer.
pub fn is_numbered(name: &str) -> bool {
    name.bytes().skip(1).all(|byte| byte.is_ascii_digit())
}

fn value_of(names: &FxHashMap<String, Value>, text: &str) -> Value {
    names
        .get(text)
        .cloned()
        .unwrap_or_else(|| Value::Constant(text.to_owned()))
}

fn shape_and_inputs(
    instruction: &Instruction,
    references: &[(Range<usize>, Value)],
    qualifiers: &[Range<usize>],
) -> (String, Vec<Value>) {
    let code = instruction.code();
    let is_qualifier = |token: &Token| qualifiers.iter().any(|span| span.contains(&token.start));
    let tokens: Vec<Token> = lexer::tokens(code)
        .filter(|token| !is_qualifier(token))
        .collect();
    // The indices of these decide the type of the result.
    let typed_by_numbers = matches!(instruction.opcode(), "extractvalue" | "insertvalue")
        || (instruction.opcode() == "getelementptr" && code.contains('*'));
    let mut references = references.iter().peekable();
    let (mut shape, mut inputs) = (String::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let next = text_at(&tokens, at + 1);
        let is_in_type = next == "x" || text_at(&tokens, at.wrapping_sub(2)) == "addrspace";
        let is_constant = (is_literal(token) && !is_in_type && !typed_by_numbers)
            || (token.kind == Kind::Global && next != "(");
        let input = match references.next_if(|(span, _)| span.start <= token.start) {
            Some((_, value)) => Some(value.clone()),
            None => is_constant.then(|| Value::Constant(token.text.to_owned())),
        };
        match (&input, token.text) {
            (Some(_), _) => shape.push_str("_ "),
            (None, ",") => {}
            (None, _) if token.id().is_some() => shape.push_str("! "),
            (None, text) => shape.extend([text, " "]),
        }
        inputs.extend(input);
    }
    (shape, inputs)
}

impl Graph {
    pub fn new(module: &Module, function: &Function) -> Self {
        let header = function.parsed_header();
        let parameters = header.parameters();
        let mut names = FxHashMap::default();
        names.extend(
            parameters
                .iter()
                .enumerate()
                .map(|(at, p)| (p.value.to_owned(), Value::Parameter(at))),
        );
        let mut blocks = Vec::new();
        let mut placed = Vec::new();
        for (index, block) in function.blocks.iter().enumerate() {
            names.insert(block.label.clone(), Value::Block(index));
            let first = placed.len();
            for instruction in block.instructions.iter().filter(|i| !i.is_annotation()) {
                names.extend(
                    instruction
                        .result()
                        .map(|name| (name.to_owned(), Value::Node(placed.len()))),
                );
                placed.push((instruction, index));
            }
            blocks.push(Block {
                label: block.label.clone(),
                nodes: first..placed.len(),
                depth: 0,
                innermost_loop: None,
            });
        }
        let mut nodes: Vec<Node> = placed
            .iter()
            .map(|&(i, block)| Node::new(module, i, block, &names))
            .collect();
        for user in 0..nodes.len() {
            for input in nodes[user].input_nodes().collect::<Vec<_>>() {
                nodes[input].users.push(user);
            }
        }
        let successors = |block: &Block| {
            let labels = nodes[block.nodes.clone()]
                .last()
                .map(|last| last.instruction.successors());
            labels
                .into_iter()
                .flatten()
                .filter_map(|label| names.get(label)?.block())
                .collect()
        };
        let control = Control::new(blocks.iter().map(successors).collect());
        let loops = nested_loops(&control, &mut blocks);
        let types = parameters.iter().map(|parameter| parameter.type_name);
        Self {
            header: function.header.clone(),
            signature: std::iter::once(header.return_type())
                .chain(types)
                .map(str::to_owned)
                .collect(),
            attributes: all_attributes(module, function),
            parameters: parameters
                .iter()
                .map(|parameter| parameter.value.to_owned())
                .collect(),
            nodes,
            blocks,
            control,
            loops,
            names,
        }
    }

    /// The node that an operand's text names.
    pub fn node_named(&self, text: &str) -> Option<&Node> {
        Some(&self.nodes[self.names.get(text)?.node()?])
    }

    pub fn value_named(&self, text: &str) -> Value {
        value_of(&self.names, text)
    }

    /// Where an address comes from, through address arithmetic, casts and the first value of a phi.
    pub fn object_of<'a>(&'a self, mut address: &'a str) -> Value {
        const LONGEST_CHAIN: usize = 16;
        for _ in 0..LONGEST_CHAIN {
            let Some(node) = self.node_named(address) else {
                break;
            };
            let instruction = &node.instruction;
            let is_entry = |incoming: &&Incoming| {
                self.value_named(incoming.block)
                    .block()
                    .is_some_and(|from| !self.control.dominates(node.block, from))
            };
            let source = match node.opcode() {
                "getelementptr" => instruction.pointer(),
                "bitcast" => instruction.operands().first().map(|operand| operand.value),
                _ => instruction
                    .incoming()
                    .iter()
                    .find(is_entry)
                    .map(|incoming| incoming.value),
            };
            let Some(source) = source else { break };
            address = source;
        }
        self.value_named(address)
    }

    pub fn terminator(&self, block: usize) -> Option<usize> {
        self.blocks[block]
            .nodes
            .clone()
            .last()
            .filter(|&last| self.nodes[last].instruction.is_terminator())
    }

    pub fn loop_of(&self, block: usize) -> Option<&Loop> {
        Some(&self.loops[self.blocks[block].innermost_loop?])
    }

    pub fn depth_of(&self, node: &Node) -> usize {
        self.blocks[node.block].depth
    }

    /// Whether a block can leave its innermost loop.
    pub fn exits_loop(&self, block: usize) -> bool {
        let successors = &self.control.successors[block];
        self.loop_of(block)
            .is_some_and(|inner| successors.iter().any(|&next| !inner.contains(next)))
    }

    /// Whether it is a phi that carries a value round a loop.
    pub fn is_carried(&self, node: &Node) -> bool {
        node.instruction.is_phi()
            && self
                .loop_of(node.block)
                .is_some_and(|inner| inner.header == node.block)
    }

    /// The value itself, or what it copies if it is a phi of one value, as loop passes add.
    pub fn behind_copy<'a>(&'a self, value: &'a Value) -> &'a Value {
        match value.node().map(|node| &self.nodes[node]) {
            Some(node) if node.is_copy() => &node.inputs[0],
            _ => value,
        }
    }

    /// Text that is equal for equal code.
    fn fingerprint(&self) -> String {
        let mut text = format!("{:?} {:?}\n", self.signature, self.attributes);
        for node in &self.nodes {
            let mut inputs: Vec<&[Value]> = node.inputs.chunks(2).collect();
            if node.instruction.is_phi() {
                inputs.sort();
            }
            let _ = writeln!(text, "{} {inputs:?} {:?}", node.shape, node.qualifiers);
        }
        text
    }
}

/// The loops, outer ones first; each block learns where it is among them.
fn nested_loops(control: &Control, blocks: &mut [Block]) -> Vec<Loop> {
    let mut loops = control.loops();
    loops.sort_by_key(|found| std::cmp::Reverse(found.blocks.len()));
    for (index, found) in loops.iter().enumerate() {
        for &member in &found.blocks {
            blocks[member].depth += 1;
            blocks[member].innermost_loop = Some(index);
        }
    }
    loops
}

fn all_attributes(module: &Module, function: &Function) -> Vec<String> {
    let mut all: Vec<String> = module
        .attributes_of(function)
        .into_iter()
        .map(str::to_owned)
        .collect();
    for (index, attributes) in function
        .parsed_header()
        .parameter_attributes()
        .iter()
        .enumerate()
    {
        all.extend(
            attributes
                .iter()
                .map(|attribute| format!("{attribute} on parameter {}", index + 1)),
        );
    }
    all
}

impl Module {
    /// The operations of a function in its blocks, without what LLVM versions write differently:
    /// flags, pointer types, address arithmetic and lifetime markers.
    pub fn outline(&self, symbol: &str) -> Option<Vec<String>> {
        let is_notation = |instruction: &&Instruction| {
            matches!(instruction.opcode(), "bitcast" | "getelementptr")
                || instruction.code().contains("@llvm.lifetime.")
        };
        let describe = |instruction: &Instruction| {
            let type_name = Some(instruction.value_type()).filter(|name| !name.ends_with('*'));
            format!("{} {}", instruction.opcode(), type_name.unwrap_or("ptr"))
        };
        Some(
            self.function(symbol)?
                .instructions()
                .filter(|instruction| !is_notation(instruction))
                .map(describe)
                .collect(),
        )
    }

    /// Text that is equal for two versions of a function exactly when they differ in nothing but
    /// names, numbering and metadata.
    pub fn fingerprint(&self, symbol: &str) -> Option<String> {
        Some(Graph::new(self, self.function(symbol)?).fingerprint())
    }
}
