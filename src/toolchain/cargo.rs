//! Asks Cargo for the rustc command of a package's release build.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::compile_commands::split_words;
use super::{CompileCommand, Invocation, Runner, scratch};
use crate::error::Context;
use crate::{Error, Result};

/// Cargo may have to build every dependency first.
const BUILD_TIME: Duration = Duration::from_secs(3600);
/// Makes rustc stop at once, so that Cargo shows the command and never finds it up to date.
const STOP_FLAG: &str = "--version";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    manifest_path: PathBuf,
    targets: Vec<ListedTarget>,
}

#[derive(Deserialize)]
struct ListedTarget {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
}

/// A library or a program of a package.
#[derive(Debug, Clone)]
pub struct Target {
    pub name: String,
    pub is_library: bool,
    pub root_file: PathBuf,
    manifest: PathBuf,
    workspace: PathBuf,
}

/// The targets of the package, or those of all members of a bare workspace. Libraries come first.
pub fn targets(manifest: &Path, runner: &Runner) -> Result<Vec<Target>> {
    let manifest =
        fs::canonicalize(manifest).context(format_args!("cannot read {}", manifest.display()))?;
    let question = Invocation::new("cargo").args([
        "metadata",
        "--no-deps",
        "--format-version=1",
        "--manifest-path",
    ]);
    let output = runner.attempt(
        &question
            .arg(&manifest)
            .folder(manifest.with_file_name(""))
            .uncached(),
    )?;
    if !output.succeeded() {
        return Err(Error::input(output.failure("cargo metadata")));
    }
    let metadata: Metadata = serde_json::from_slice(&output.stdout)
        .context("cannot read the answer of cargo metadata")?;
    let is_given = |package: &Package| package.manifest_path == manifest;
    let is_bare = !metadata.packages.iter().any(is_given);
    let mut targets = Vec::new();
    for package in metadata
        .packages
        .iter()
        .filter(|package| is_bare || is_given(package))
    {
        for target in &package.targets {
            let is_library = target.kind.iter().any(|kind| kind.ends_with("lib"));
            if is_library || target.kind == ["bin"] {
                targets.push(Target {
                    name: target.name.clone(),
                    is_library,
                    root_file: target.src_path.clone(),
                    manifest: package.manifest_path.clone(),
                    workspace: metadata.workspace_root.clone(),
                });
            }
        }
    }
    targets.sort_by_key(|target| !target.is_library);
    Ok(targets)
}

/// What a user's COMMAND changes about a Cargo build.
#[derive(Debug, Default, PartialEq, Eq)]
struct Changes {
    env: Vec<(String, String)>,
    cargo_flags: Vec<String>,
    rustc_flags: Vec<String>,
}

impl Changes {
    /// Reads `FLAGS`, `rustc [+TOOLCHAIN] FLAGS` or `cargo [+TOOLCHAIN] CARGO_FLAGS [-- FLAGS]`.
    fn parse(typed: &str) -> Result<Self> {
        let mut changes = Self::default();
        let mut words = split_words(typed)?.into_iter().peekable();
        while let Some(assignment) =
            words.next_if(|word| !word.starts_with('-') && word.contains('='))
        {
            changes.env.extend(
                assignment
                    .split_once('=')
                    .map(|(name, value)| (name.to_owned(), value.to_owned())),
            );
        }
        let program = words.next_if(|word| !word.starts_with(['-', '+']));
        if let Some(toolchain) = words.next_if(|word| word.starts_with('+')) {
            changes
                .env
                .push(("RUSTUP_TOOLCHAIN".into(), toolchain[1..].to_owned()));
        }
        match program.as_deref() {
            None | Some("rustc") => {}
            Some("cargo") => {
                words.next_if(|word| word == "build" || word == "rustc");
                let own = words.by_ref().take_while(|word| word != "--");
                changes.cargo_flags = own
                    .filter(|word| word != "--release" && word != "-r")
                    .collect();
            }
            // The dependencies must come from the same compiler, so Cargo has to know of it.
            Some(rustc) => changes
                .env
                .push(("RUSTC".into(), super::locate(rustc)?.display().to_string())),
        }
        while let Some(flag) = words.next() {
            let is_target = flag == "--target" || flag.starts_with("--target=");
            let value = (flag == "--target").then(|| words.next()).flatten();
            let flags = if is_target {
                &mut changes.cargo_flags
            } else {
                &mut changes.rustc_flags
            };
            flags.extend([flag].into_iter().chain(value));
        }
        Ok(changes)
    }
}

impl Target {
    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }

    /// Builds the dependencies, and gives the target's own command with the changes in `typed`.
    pub fn command(&self, typed: &str, runner: &Runner) -> Result<CompileCommand> {
        let changes = Changes::parse(typed)?;
        let has_profile = changes
            .cargo_flags
            .iter()
            .any(|flag| flag.starts_with("--profile"));
        let which = if self.is_library {
            "--lib".to_owned()
        } else {
            format!("--bin={}", self.name)
        };
        let cargo = Invocation::new("cargo").args(["rustc", "-vv", "--color=never", &which]);
        let cargo = cargo
            .args((!has_profile).then_some("--release"))
            .args(&changes.cargo_flags);
        let cargo = cargo
            .args(["--", STOP_FLAG])
            .folder(self.manifest.with_file_name(""));
        let cargo = changes
            .env
            .iter()
            .fold(cargo, |cargo, (name, value)| cargo.env(name, value));
        let output = runner.attempt(&cargo.timeout(BUILD_TIME).uncached())?;
        let log = output.stderr_text();
        let Some(words) = stopped_command(&log) else {
            let errors = log
                .find("\nerror")
                .map_or(log.as_str(), |start| &log[start..]);
            let errors: Vec<&str> = errors
                .lines()
                .filter(|line| !line.is_empty() && line.len() < 500)
                .take(30)
                .collect();
            return Err(Error::compiler(format!(
                "cargo cannot build {}:\n  {}",
                self.name,
                errors.join("\n  ")
            )));
        };
        let mut command = CompileCommand::from_words(
            self.without_cargos_own(words),
            Some(self.workspace.clone()),
        )?;
        command.env.extend(changes.env);
        Ok(command.with_flags(changes.rustc_flags))
    }

    /// Takes out the input, and what only serves Cargo.
    fn without_cargos_own(&self, words: Vec<String>) -> Vec<String> {
        let mut kept: Vec<String> = Vec::new();
        let mut has_crate_type = false;
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let is_input = word.ends_with(".rs") && self.workspace.join(&word) == self.root_file;
            let is_messaging = word == STOP_FLAG
                || word.starts_with("--error-format")
                || word.starts_with("--json");
            let is_side_output = |option: &String| {
                option.starts_with("incremental=") || option.starts_with("strip=")
            };
            let second_type =
                word == "--crate-type" && std::mem::replace(&mut has_crate_type, true);
            if second_type || word == "-C" && words.peek().is_some_and(is_side_output) {
                words.next();
            } else if !is_input && !is_messaging {
                kept.push(word);
            }
        }
        kept
    }

    /// The library or program that `command` builds, in as many units as it really uses.
    pub fn build(
        &self,
        command: &CompileCommand,
        with_debug_information: bool,
        runner: &Runner,
    ) -> Result<Vec<u8>> {
        const PRODUCT: &str = "product";
        command.notes.iter().for_each(|note| runner.note(note));
        let input = self
            .root_file
            .strip_prefix(&self.workspace)
            .unwrap_or(&self.root_file);
        let run = command.invocation(&command.tool).arg(input);
        let run = run.args(
            with_debug_information
                .then_some(["-Cdebuginfo=2", "-Csplit-debuginfo=off"])
                .into_iter()
                .flatten(),
        );
        let run = run.args([
            format!("--emit=link={}", scratch(PRODUCT)),
            format!("--out-dir={}", scratch("")),
        ]);
        let run = run
            .output_file(PRODUCT)
            .timeout(BUILD_TIME.max(runner.timeout()))
            .uncached();
        Ok(runner
            .run_as(&run, format_args!("rustc on {}", self.name))?
            .file(PRODUCT)?
            .to_vec())
    }
}

/// The words of the command with [`STOP_FLAG`] in Cargo's log. It may span lines.
fn stopped_command(log: &str) -> Option<Vec<String>> {
    let commands = log
        .split("Running `")
        .skip(1)
        .filter_map(|rest| shlex::split(rest.split_once("`\n")?.0));
    commands
        .filter(|words| words.iter().any(|word| word == STOP_FLAG))
        .last()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shared_out_between_cargo_and_rustc() {
        let changes =
            Changes::parse("cargo +beta build --release --features simd -- -C opt-level=2")
                .unwrap();
        assert_eq!(
            changes.env,
            [("RUSTUP_TOOLCHAIN".to_owned(), "beta".to_owned())]
        );
        assert_eq!(changes.cargo_flags, ["--features", "simd"]);
        assert_eq!(changes.rustc_flags, ["-C", "opt-level=2"]);
        let changes = Changes::parse("--target riscv64gc-unknown-linux-gnu -Copt-level=s").unwrap();
        assert_eq!(
            changes.cargo_flags,
            ["--target", "riscv64gc-unknown-linux-gnu"]
        );
        assert_eq!(changes.rustc_flags, ["-Copt-level=s"]);
    }
}
