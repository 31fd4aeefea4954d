//! What stands before the compiler in a command: variables, and programs that wrap it.

use std::path::Path;

use super::invocation::Invocation;
use super::tool::{Driver, Tool};
use super::words::file_name;
use crate::{Error, Result};

/// The wrappers that change nothing in a compiler's result.
const TRANSPARENT: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Prefix {
    pub env: Vec<(String, String)>,
    /// The words of all other wrappers. They may add flags, so they have to run.
    pub wrappers: Vec<String>,
}

impl Prefix {
    /// As the start of a command in a script.
    pub fn words(&self) -> Vec<String> {
        let env = (!self.env.is_empty()).then(|| "env".to_owned());
        let variables = self
            .env
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        (env.into_iter()
            .chain(variables)
            .chain(self.wrappers.iter().cloned()))
        .collect()
    }
}

/// Splits a command that runs in `folder` at its compiler.
pub(super) fn split(words: Vec<String>, folder: Option<&Path>) -> Result<(Prefix, Tool)> {
    let is_transparent = |word: &String| TRANSPARENT.contains(&file_name(word));
    let mut prefix = Prefix::default();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next_if(|it| is_transparent(it) || assignment(it).is_some()) {
        prefix.env.extend(assignment(&word));
    }
    let mut words: Vec<String> = words.collect();
    let leading = words.iter().take_while(|word| !word.starts_with('-'));
    let compiler = (leading.enumerate().skip(1)).filter(|(_, word)| is_compiler(word, folder));
    let start = compiler.last().map_or(0, |(place, _)| place);
    prefix.wrappers = (words.drain(..start).filter(|it| !is_transparent(it))).collect();

    let mut words = words.into_iter();
    match words.next() {
        None => Err(Error::input(
            "the command names no compiler; give one with its flags, such as 'clang -O2'",
        )),
        Some(flag) if flag.starts_with('-') => Err(Error::input(format!(
            "the command starts with the flag {flag}; put the compiler first, as in 'clang {flag}'"
        ))),
        Some(program) => {
            let flags = words.collect();
            Ok((prefix, Tool { program, flags }))
        }
    }
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    // Cargo names a variable after each binary, and such a name may have a hyphen.
    let is_in_name = |c: char| "_-".contains(c) || c.is_ascii_alphanumeric();
    (!name.starts_with('-') && name.chars().all(is_in_name))
        .then(|| (name.to_owned(), value.to_owned()))
}

/// Whether a word after the first is a compiler, and not an input such as `gcc.c`.
fn is_compiler(word: &str, folder: Option<&Path>) -> bool {
    let name = file_name(word).trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    let has_name = Driver::named(name).is_some() || ["cc", "c++"].contains(&name);
    let mut run = Invocation::new(word);
    run.folder = folder.map(Path::to_owned);
    has_name && !name.contains('.') && run.locate().is_ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_transparent_wrappers_are_dropped() {
        for (command, wrappers, tool) in [
            ("A=1 /bin/sccache rustc -O", "", "rustc -O"),
            (
                "env A=1 ./rustc-lint.sh rustc a.rs",
                "./rustc-lint.sh",
                "rustc a.rs",
            ),
            (
                "A=1 ./outer sccache ./inner rustc",
                "./outer ./inner",
                "rustc",
            ),
            (
                "A=1 rustup run stable rustc -O",
                "rustup run stable",
                "rustc -O",
            ),
            ("A=1 cc gcc.c -o rustc", "", "cc gcc.c -o rustc"),
        ] {
            let (prefix, found) = super::split(shlex::split(command).unwrap(), None).unwrap();
            assert_eq!(prefix.env, [("A".into(), "1".into())]);
            assert_eq!(prefix.wrappers.join(" "), wrappers);
            assert_eq!(found.to_string(), tool);
        }
    }
}
