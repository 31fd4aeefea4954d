//! `cyclesect compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::tabular::{FormatArgs, GateArgs, ScopeArgs};
use crate::jobs::{self, Build};
use crate::{Error, Result};

/// Compare two builds function by function, and say why the cost moved
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  cyclesect compare kernel.c --good 'clang-19 -O2' --bad 'clang-22 -O2'
  cyclesect compare old.so new.so
  cyclesect compare baseline.json kernels/ --with 'clang -O2' --fail-over 5% --format markdown")]
pub struct Args {
    /// What both commands compile; or the good file, folder or baseline (.json)
    input: PathBuf,

    /// The bad file, folder or baseline
    bad_input: Option<PathBuf>,

    /// The compiler and flags of the good side, such as 'clang-19 -O2'
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    good: Option<String>,

    /// The compiler and flags of the bad side
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    bad: Option<String>,

    /// The compiler and flags of a side that has none of its own
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    with: Option<String>,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = args.scope.options(&args.format);
    let build = |path: &PathBuf, command: &Option<String>| Build {
        path: path.clone(),
        command: command.clone().or(args.with.clone()),
    };
    let good = build(&args.input, &args.good);
    let bad = build(args.bad_input.as_ref().unwrap_or(&args.input), &args.bad);

    // A project has a command of its own for the side that is given none.
    let is_project = options.compile_commands.is_some() || good.is_cargo_package();
    let commands = usize::from(good.command.is_some()) + usize::from(bad.command.is_some());
    let has_two_sides =
        (args.good.is_some() || args.bad.is_some()) && (commands == 2 || is_project);
    if args.bad_input.is_none() && !has_two_sides {
        return Err(Error::input(
            "compare needs two sides: one input with --good and --bad, or two inputs",
        ));
    }
    args.format
        .show_comparison(jobs::compare(&good, &bad, &options)?, &args.gate)
}
