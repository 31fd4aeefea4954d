//! The edits since a revision that a comparison of machine code cannot see.
//!
//! A generic, a template or an inline function has code only where something calls it. If nothing in
//! the build does, an edit of it, or of what only it uses, still changes the code of its users.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use similar::TextDiff;

use super::listings::read;
use super::loaded::Loaded;
use crate::input::definitions::{self, Definition, Token};
use crate::report::common::SourceLocation;
use crate::report::compare::{CompareReport, EditedLine, Unchecked, UnpricedEdit};
use crate::report::text::shorten;
use crate::toolchain::Language;
use crate::toolchain::mirror::Mirror;

/// The folders at the top of a project whose code is not the product's. Tests may lie anywhere.
const ASIDE: [&str; 6] = [
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "example",
    "examples",
];

/// A new definition that shares so much of its text with one that is gone is taken to be that one.
const SHARED_TOKENS: f32 = 0.6;

/// The source that the working tree's build has machine code of.
#[derive(Default)]
pub(super) struct Coverage(Mutex<Covered>);

#[derive(Default)]
struct Covered {
    /// By file, with the lines of the calls that were inlined.
    lines: BTreeMap<PathBuf, BTreeSet<u32>>,
    /// The sources of the libraries, if the project is Cargo's.
    library_files: Option<BTreeSet<PathBuf>>,
}

struct File {
    path: PathBuf,
    language: Language,
    text: String,
}

/// A definition in the working tree.
struct Placed<'a> {
    file: &'a File,
    definition: Definition<'a>,
    has_code: bool,
    /// Whether the project's users can call it.
    is_exported: bool,
}

impl Coverage {
    pub fn add(&self, loaded: &Loaded) {
        let mut covered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for part in &loaded.parts {
            let program = &part.program;
            let mut files = BTreeMap::<String, Vec<u32>>::new();
            let functions = part.subjects(&program.functions);
            let code = functions.flat_map(|subject| program.instructions(subject.function));
            for line in code.flat_map(|instruction| program.lines_at(instruction.address)) {
                files.entry(line.file).or_default().push(line.line);
            }
            for (file, lines) in files {
                if let Ok(path) = Path::new(&file).canonicalize() {
                    covered.lines.entry(path).or_default().extend(lines);
                }
            }
            if part.input.is_package() {
                let sources = (!part.input.is_cargo_program()).then(|| part.input.rust_files());
                let libraries = covered.library_files.get_or_insert_default();
                libraries.extend(sources.into_iter().flatten());
            }
        }
    }

    /// Adds the edits without code to the report. The project lies in `folder` of each mirror.
    pub fn report_edits(
        &self,
        [old, new]: [&Mirror; 2],
        folder: &Path,
        report: &mut CompareReport,
    ) {
        let covered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let old_files = files(old, old.differing(new), folder);
        let mut earlier = HashMap::<_, Vec<Definition>>::new();
        for definition in old_files.iter().flat_map(File::definitions) {
            let key = (definition.owner, definition.name);
            earlier.entry(key).or_default().push(definition);
        }
        let new_files = files(new, new.hashes.keys(), folder);
        let all: Vec<Placed> = new_files.iter().flat_map(|it| covered.place(it)).collect();
        let compiled = names_used(&all, |it| it.has_code, |it| !it.definition.is_function);
        let is_unseen = |it: &Placed| {
            !it.has_code && (it.definition.is_function || !compiled.contains(it.definition.name))
        };
        let needed = names_used(&all, |it| it.is_exported && is_unseen(it), is_unseen);

        let path = |it: &Placed| it.definition.path();
        let known: HashSet<String> = all.iter().map(path).collect();
        let mut listed: HashSet<String> = all.iter().filter(|it| !it.has_code).map(path).collect();
        let gone = earlier.values().flatten();
        let gone: Vec<&Definition> = gone.filter(|it| !known.contains(&it.path())).collect();
        let mut unbuilt = Vec::new();
        let edited: HashSet<PathBuf> = new.differing(old).map(|it| new.root.join(it)).collect();
        for placed in (all.iter()).filter(|it| edited.contains(&it.file.path) && is_unseen(it)) {
            let Definition { owner, name, .. } = placed.definition;
            let versions = match earlier.get(&(owner, name)) {
                Some(namesakes) => namesakes.iter().collect(),
                None => alike(&placed.definition, &gone),
            };
            let Some(line) = first_edit(&placed.definition, &versions) else {
                continue;
            };
            if placed.is_exported || needed.contains(name) {
                listed.remove(&placed.definition.path());
                report.unpriced_edits.push(UnpricedEdit {
                    name: placed.definition.path(),
                    line: placed.file.quote(line),
                });
            } else if placed.definition.is_function {
                unbuilt.push(Unchecked::unbuilt_edit(placed.definition.path()));
            }
        }
        // A library's generic has no code in its own build, but a program may have an instance.
        report.left_out.retain(|function| {
            let path = function.name.split_once("::").unwrap_or_default().1;
            listed.contains(path) || !known.contains(path)
        });
        report.left_out.extend(unbuilt);
    }
}

impl Covered {
    fn place<'a>(&self, file: &'a File) -> impl Iterator<Item = Placed<'a>> {
        let is_imported = match &self.library_files {
            Some(sources) => sources.contains(&file.path),
            None => Language::is_header(&file.path),
        };
        let lines = self.lines.get(&file.path);
        file.definitions()
            .into_iter()
            .map(move |definition| Placed {
                file,
                has_code: lines.is_some_and(|it| it.range(definition.lines()).next().is_some()),
                is_exported: is_imported && definition.is_public,
                definition,
            })
    }
}

impl File {
    fn definitions(&self) -> Vec<Definition<'_>> {
        definitions::in_text(&self.text, self.language)
    }

    fn quote(&self, line: u32) -> EditedLine {
        let text = self.text.lines().nth(line as usize - 1).unwrap_or_default();
        let file = self.path.to_string_lossy().into_owned();
        EditedLine {
            source: SourceLocation { file, line },
            text: shorten(text.trim(), 200),
        }
    }
}

/// The product's sources among `names`.
fn files<'a>(
    mirror: &Mirror,
    names: impl Iterator<Item = &'a PathBuf>,
    folder: &Path,
) -> Vec<File> {
    let open = |name: &PathBuf| {
        let inside = name.strip_prefix(folder).ok()?.with_extension("");
        let is_aside = inside.iter().any(|part| part == "test" || part == "tests")
            || ASIDE.iter().any(|folder| inside.starts_with(folder));
        let path = mirror.root.join(name);
        Some(File {
            language: Language::of_path(&path).filter(|it| *it != Language::Ir && !is_aside)?,
            text: read(path.to_str()?, None)?,
            path,
        })
    };
    names.filter_map(open).collect()
}

/// The words in the definitions that `is_start` picks, and in turn in those of such a name that
/// `is_followed` picks.
fn names_used<'a>(
    all: &[Placed<'a>],
    is_start: impl Fn(&Placed) -> bool,
    is_followed: impl Fn(&Placed) -> bool,
) -> HashSet<&'a str> {
    let mut by_name = HashMap::<&str, Vec<&Placed>>::new();
    for placed in all.iter().filter(|it| is_followed(it)) {
        by_name
            .entry(placed.definition.name)
            .or_default()
            .push(placed);
    }
    let mut pending: Vec<&Placed> = all.iter().filter(|it| is_start(it)).collect();
    let mut names = HashSet::new();
    while let Some(placed) = pending.pop() {
        for token in &placed.definition.tokens {
            if names.insert(token.text) {
                pending.extend(by_name.get(token.text).into_iter().flatten());
            }
        }
    }
    names
}

/// Those of the definitions that are `gone` which a new one may be, under another name.
fn alike<'s, 'a>(new: &Definition, gone: &[&'s Definition<'a>]) -> Vec<&'s Definition<'a>> {
    fn words<'a>(definition: &Definition<'a>) -> Vec<&'a str> {
        definition.tokens.iter().map(|token| token.text).collect()
    }
    let own = words(new);
    let is_alike = |old: &&Definition| {
        old.is_function == new.is_function
            && TextDiff::from_slices(&words(old), &own).ratio() >= SHARED_TOKENS
    };
    gone.iter().copied().filter(is_alike).collect()
}

/// The line at which a definition leaves the nearest of its earlier versions, unless one is equal.
fn first_edit(definition: &Definition, versions: &[&Definition]) -> Option<u32> {
    // A formatter adds and removes commas.
    let counts = |token: &&Token| token.text != ",";
    let parting = |version: &&Definition| {
        let is_same = |old: &str, new: &str| {
            old == new
                || (old, new) == (version.name, definition.name)
                || (Some(old), Some(new)) == (version.owner, definition.owner)
        };
        let mut old = version.tokens.iter().filter(counts).map(|token| token.text);
        let mut new = definition.tokens.iter().filter(counts);
        let differing = new.find(|token| !old.next().is_some_and(|old| is_same(old, token.text)));
        (differing.map(|token| token.line)).or(old.next().map(|_| *definition.lines().end()))
    };
    let lines: Option<Vec<u32>> = versions.iter().map(parting).collect();
    lines?.into_iter().max()
}
