//! What a job is given to price: a file or a folder of them, and the command that compiles it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::Context;
use crate::input::{Input, display_name};
use crate::report::common::Shard;
use crate::{Error, Result};

/// Code to price, and how to compile it.
///
/// ```
/// use cyclesect::Build;
///
/// let binary = Build::new("libcodec.so");
/// let source = Build::new("kernel.c").with("clang -O2 -march=skylake");
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Build {
    pub(crate) path: PathBuf,
    pub(crate) command: Option<String>,
}

/// The files of a folder, by their names within it.
pub(super) type Corpus = BTreeMap<String, PathBuf>;

impl Build {
    /// Source, IR, assembly, a listing, machine code, a Cargo package, a folder of such files, or
    /// `-` for the standard input. For [`compare`](crate::compare), also a saved baseline.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            command: None,
        }
    }

    /// Compiles it with a command as people type it, without input and output: `gcc -O2`,
    /// `rustc -C opt-level=3` or `opt -O2 | llc`. The command is never given to a shell.
    #[must_use]
    pub fn with(self, command: impl Into<String>) -> Self {
        Self {
            command: Some(command.into()),
            ..self
        }
    }

    /// The command and the file, as a user would type them.
    pub(super) fn describe(&self) -> String {
        let name = display_name(&self.path);
        self.command
            .as_ref()
            .map_or(name.to_string(), |command| format!("{command} {name}"))
    }

    pub(crate) fn is_cargo_package(&self) -> bool {
        self.path.ends_with("Cargo.toml") || self.path.join("Cargo.toml").exists()
    }

    /// The files to price one by one, where this is a folder but not a Cargo package.
    pub(super) fn corpus(&self) -> Result<Option<Corpus>> {
        if !self.path.is_dir() || self.is_cargo_package() {
            return Ok(None);
        }
        let mut corpus = Corpus::new();
        gather(&self.path, "", &mut corpus)?;
        if corpus.is_empty() {
            let folder = self.path.display();
            return Err(Error::input(format!(
                "{folder} holds no source, assembly or object files"
            )));
        }
        Ok(Some(corpus))
    }
}

/// Adds the files below `folder`, without hidden ones and without following links to folders.
fn gather(folder: &Path, prefix: &str, corpus: &mut Corpus) -> Result<()> {
    let listing = fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    for entry in listing.context(format_args!("cannot read {}", folder.display()))? {
        let (path, name) = (
            entry.path(),
            entry.file_name().to_string_lossy().into_owned(),
        );
        if name.starts_with('.') {
            continue;
        }
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            gather(&path, &format!("{prefix}{name}/"), corpus)?;
        } else if path.is_file() && Input::is_input_file(&path) {
            corpus.insert(format!("{prefix}{name}"), path);
        }
    }
    Ok(())
}

/// Those of `items` that fall to `shard`. They are dealt out in turn, so shards are of one size.
pub(super) fn dealt_to<T>(shard: Option<Shard>, items: impl IntoIterator<Item = T>) -> Vec<T> {
    let (first, step) = shard.map_or((0, 1), |shard| (shard.index - 1, shard.count));
    items.into_iter().skip(first).step_by(step).collect()
}
