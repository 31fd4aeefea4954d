//! Cuts preprocessed sources down to the declarations that the slowed functions need.

use std::time::Instant;

use super::declarations::Declarations;
use super::experiment::{Experiment, Reducer, Reduction};
use super::judge::{Cycles, Pair};
use crate::bisect::reproducer::{Builds, Pipeline};
use crate::bisect::{Compile, Culprit, TransformKind};
use crate::profile::source_symbol;
use crate::program::Program;
use crate::toolchain::llvm::Job;
use crate::toolchain::{CompileCommand, Language, ProgramScript, WholeProgram};

/// Else C would take a function whose declaration is gone as one that returns int.
const STRICT: [&str; 2] = [
    "-Werror=implicit-function-declaration",
    "-Werror=implicit-int",
];
/// No statement is removed, so neither build's cycles may move by more than this share.
const DRIFT: f64 = 0.05;
/// The preprocessor's flags that take a value, joined to them or as the next word.
const OF_PREPROCESSOR: [&str; 8] = [
    "-I",
    "-D",
    "-U",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
];

impl Reducer<'_> {
    pub fn reduce_source(
        &self,
        culprit: &Culprit,
        compile: &Compile,
    ) -> Option<(Reduction, Pair<Program>)> {
        let kind = match compile.source.language {
            Language::C => "cpp-output",
            Language::Cpp => "c++-cpp-output",
            Language::Ir | Language::Rust => return None,
        };
        let pairs = command_pairs(culprit, compile);
        if let Some(program) = compile.source.as_program() {
            return pairs.iter().find_map(|it| self.reduce_program(program, it));
        }
        let began = Instant::now();
        let experiments = pairs.iter().flat_map(|pair| {
            // One compiler may not read the other's headers.
            let preprocessed = |it| self.tools.runner.preprocessed(it, &compile.source).ok();
            let mut inputs: Vec<String> = pair.iter().filter_map(preprocessed).collect();
            inputs.dedup();
            inputs.into_iter().map(|input| Experiment {
                input,
                language: compile.source.language,
                with: pipeline(&pair[0], kind),
                without: pipeline(&pair[1], kind),
            })
        });
        let (mut experiment, cycles) = self.first_to_show(experiments)?;
        let mut strict = experiment.clone();
        if experiment.language == Language::C {
            let words = &mut strict.with.finish[0].words;
            words.splice(1..1, STRICT.map(String::from));
        }
        let build = |texts: &[String]| self.tools.builds(&strict, &texts[0]);
        let mut texts = self.fewest_declarations(&[&experiment.input], cycles, began, &build);
        let lines_before = experiment.input.lines().count();
        experiment.input = texts.pop()?;
        self.finish(experiment, lines_before, began.elapsed() < self.limit)
    }

    /// For sources that are compiled apart and then linked, by each of two commands.
    fn reduce_program(
        &self,
        program: &WholeProgram,
        commands: &[CompileCommand; 2],
    ) -> Option<(Reduction, Pair<Program>)> {
        let (began, runner) = (Instant::now(), self.tools.runner);
        let script = |command| ProgramScript::new(program, command, "reduced", runner).ok();
        let (with, without) = (script(&commands[0])?, script(&commands[1])?);
        let build = |texts: &[String], flags: &[&str]| {
            let link = |script: &ProgramScript| {
                Program::parse(&script.build(texts, flags, runner).ok()?).ok()
            };
            Some(Pair {
                with: link(&with)?,
                without: link(&without)?,
            })
        };
        let (names, whole): (Vec<String>, Vec<String>) = with.files.iter().cloned().unzip();
        let cycles = self.judge.loss_in(&build(&whole, &[])?)?;
        let whole: Vec<&str> = whole.iter().map(String::as_str).collect();
        let texts = self.fewest_declarations(&whole, cycles, began, &|it| build(it, &STRICT));
        let builds = build(&texts, &[])?;
        let reduction = Reduction {
            files: names.into_iter().zip(texts).collect(),
            commands: with.commands("with", &[]) + &without.commands("without", &[]),
            lines_before: whole.iter().map(|text| text.lines().count()).sum(),
            is_finished: began.elapsed() < self.limit,
            experiment: None,
        };
        Some((reduction, builds))
    }

    /// The `sources`, whose two builds cost `cycles`, less all declarations that they can do without.
    fn fewest_declarations(
        &self,
        sources: &[&str],
        cycles: Cycles,
        began: Instant,
        build: &dyn Fn(&[String]) -> Option<Pair<Program>>,
    ) -> Vec<String> {
        let all = Declarations::of(sources);
        let is_enough = |kept: &[usize]| {
            let is_near = |own: f64, other: f64| (own - other).abs() <= DRIFT * other;
            let found = build(&all.texts(kept)).and_then(|builds| self.judge.cycles(&builds));
            found.is_some_and(|found| {
                found.has_loss_of(cycles)
                    && is_near(found.with, cycles.with)
                    && is_near(found.without, cycles.without)
            })
        };
        // A static function's code depends on its callers. Nothing names an operator that it uses.
        let own = Vec::from_iter(self.judge.symbols().into_iter().map(source_symbol));
        let roots = [vec![], vec!["main"], all.exported()].map(|more| [&own[..], &more].concat());
        let guesses = (roots.iter())
            .flat_map(|roots| [false, true].map(|operators| all.needed_by(roots, operators)));
        let mut guesses = Vec::from_iter(guesses);
        guesses.dedup();
        let start = guesses.into_iter().find(|kept| is_enough(kept));
        let mut kept = start.unwrap_or_else(|| all.indices());

        // A declaration is needed only by later ones, so those go first.
        let mut chunk = kept.len().div_ceil(2);
        while chunk > 0 && began.elapsed() < self.limit {
            let mut end = kept.len();
            while end > 0 && began.elapsed() < self.limit {
                let start = end.saturating_sub(chunk);
                let fewer = [&kept[..start], &kept[end..]].concat();
                if is_enough(&fewer) {
                    kept = fewer;
                }
                end = start;
            }
            chunk /= 2;
        }
        if kept == all.indices() {
            return sources.iter().map(|text| (*text).to_owned()).collect();
        }
        all.texts(&kept)
    }
}

/// The bad command against the good one, or against itself with the flags that avoid the culprit.
/// Last come the two that gcc's search priced.
fn command_pairs(
    culprit: &Culprit,
    Compile { good, bad, .. }: &Compile,
) -> Vec<[CompileCommand; 2]> {
    let avoiding =
        (culprit.avoid.as_ref()).and_then(|it| Some(bad.with_flags(shlex::split(&it.flags)?)));
    let is_harmful =
        (culprit.transform.as_ref()).is_some_and(|it| it.kind == TransformKind::Harmful);
    let mut others = [good.clone(), avoiding];
    others.rotate_left(usize::from(is_harmful));
    let mut pairs = Vec::from_iter(others.into_iter().flatten().map(|it| [bad.clone(), it]));
    if let Some(Builds::Commands(own)) = culprit.reproducer.as_ref().map(|it| &it.builds) {
        pairs.push((**own).clone());
    }
    pairs
}

/// A command on preprocessed text of the `kind` that `-x` names.
fn pipeline(command: &CompileCommand, kind: &str) -> Pipeline {
    let mut words = vec![command.tool.program.as_str()];
    let mut flags = command.tool.flags.iter().map(String::as_str);
    while let Some(flag) = flags.next() {
        match OF_PREPROCESSOR.iter().find(|name| flag.starts_with(**name)) {
            Some(name) if *name == flag => _ = flags.next(),
            Some(_) => {}
            None => words.push(flag),
        }
    }
    words.extend(["-S", "-x", kind, "-", "-o", "-"]);
    Pipeline::of(vec![Job::new(words).part_of(command)])
}
