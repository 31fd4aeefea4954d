//! Runs builds of one program, all in the same way.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use super::attempt::Attempt;
use super::fault::Ending;
use super::follower::Follower;
use super::modules::{Libraries, Module};
use super::recording::Recording;
use super::results::Results;
use super::work::Work;
use crate::input::Executable;
use crate::model::Model;
use crate::timing::Alignment;
use crate::timing::run::Run;
use crate::toolchain::Runner;
use crate::toolchain::emulator::{Emulator, Launch, Limits};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct RunSettings {
    pub arguments: Vec<String>,
    pub stdin: Option<PathBuf>,
    pub environment: Vec<(String, String)>,
    pub qemu: Option<PathBuf>,
    pub timeout: Option<Duration>,
    /// Patterns for the functions whose calls are priced; none for the whole program.
    pub functions: Vec<String>,
    pub alignment: Alignment,
    /// Whether two builds that print different things still count as doing the same work.
    pub ignores_output: bool,
}

pub struct Recorder<'a> {
    pub settings: RunSettings,
    pub(super) model: &'a Model,
    pub(super) runner: &'a Runner,
    libraries: Libraries,
    /// For programs without a dynamic loader, and with one.
    emulators: [OnceLock<Result<Emulator<'a>>>; 2],
    /// Held during each run, unless the last one kept to itself.
    turn: Mutex<()>,
    keeps_to_itself: AtomicBool,
}

impl<'a> Recorder<'a> {
    pub fn new(settings: RunSettings, model: &'a Model, runner: &'a Runner) -> Self {
        Self {
            settings,
            model,
            runner,
            libraries: Libraries::default(),
            emulators: Default::default(),
            turn: Mutex::default(),
            keeps_to_itself: AtomicBool::new(false),
        }
    }

    /// Runs it once. It is an error if it does not run to its end, or calls no chosen function.
    pub fn record(&self, executable: &Executable, attempt: &Attempt) -> Result<Recording> {
        let recording = self.attempt(executable, attempt)??;
        self.check_chosen(&recording, executable)?;
        let (name, census) = (&executable.name, &recording.census);
        if let (Some(other), 0) = (census.started.last(), census.children) {
            return Err(Error::input(format!(
                "{name} hands over to {}, which is not followed; give that program itself",
                other.display()
            )));
        }
        if census.read_standard_input && self.settings.stdin.is_none() {
            self.runner.note(format!(
                "{name} read its standard input, which was empty; --stdin gives it a file"
            ));
        }
        if recording.work.results.status != 0 && !recording.complaint.is_empty() {
            self.runner
                .note(format!("{name} failed, saying: {}", recording.complaint));
        }
        Ok(recording)
    }

    /// The inner error is the program's own, such as a crash.
    pub(super) fn attempt(
        &self,
        executable: &Executable,
        attempt: &Attempt,
    ) -> Result<Result<Recording>> {
        let module = Module::of_executable(executable);
        let find = || {
            Emulator::find(
                self.settings.qemu.as_deref(),
                module.loader.as_deref(),
                self.model,
                self.runner,
            )
        };
        let emulator = self.emulators[usize::from(module.loader.is_some())].get_or_init(find);
        let emulator = emulator.as_ref().map_err(Error::clone)?;
        let mut launch = self.launch(executable);
        if let Some(run) = &attempt.harness {
            launch.arguments.clone_from(&run.arguments);
            launch.environment.extend(run.harness.environment());
        }
        let limits = Limits {
            time: self.settings.timeout,
            instructions: attempt.most_instructions,
        };

        let _turn = (!self.keeps_to_itself.load(Ordering::Relaxed))
            .then(|| self.turn.lock().unwrap_or_else(PoisonError::into_inner));
        let (recorded, totals, (map, estimate)) = std::thread::scope(|scope| -> Result<_> {
            let run = Run::new(scope, self.model, self.settings.alignment);
            let functions = &self.settings.functions;
            let mut follower = Follower::new(run, executable, module, functions, &self.libraries);
            if let Some(run) = &attempt.harness {
                follower.follow_timer_of(&run.harness);
            }
            let (clock, saves_files) = (&attempt.clock, !attempt.keeps_files);
            let recorded = emulator.record(&launch, clock, limits, saves_files, &mut follower)?;
            Ok((recorded, follower.totals(), follower.finish()))
        })?;
        let status = Ending {
            recorded: &recorded,
            map: &map,
            estimate: &estimate,
            executable,
        }
        .status();
        let results = status.map(|status| Results::read(status, &recorded, &executable.name));
        if !attempt.keeps_files {
            recorded.changes.undo()?;
            if let Some(path) = recorded.changes.unsaved() {
                self.runner.note(format!(
                    "{} changed {}, which could not be put back as it was for the next run",
                    executable.name,
                    path.display()
                ));
            }
        }
        let results = match results {
            Ok(results) => results?,
            Err(fault) => return Ok(Err(fault)),
        };
        let is_contained = recorded.changes.is_empty() && recorded.census.started.is_empty();
        self.keeps_to_itself
            .store(is_contained && results.status == 0, Ordering::Relaxed);
        let work = Work {
            results,
            readings: recorded.readings.as_deref().map(Into::into),
            instructions: estimate
                .contexts
                .iter()
                .map(|cost| cost.context.instructions)
                .sum(),
        };
        let has_choice = !self.settings.functions.is_empty();
        let mut recording = Recording::new(map, estimate, recorded, work, has_choice, executable);
        recording.totals = totals;
        Ok(Ok(recording))
    }

    pub(super) fn launch(&self, executable: &Executable) -> Launch {
        let settings = &self.settings;
        Launch {
            executable: executable.path.clone(),
            name: executable.name.clone(),
            arguments: [&executable.arguments[..], &settings.arguments].concat(),
            environment: [&executable.environment[..], &settings.environment].concat(),
            stdin: settings.stdin.clone(),
            folder: executable.folder.clone(),
        }
    }

    /// Each pattern must have chosen a function that ran.
    fn check_chosen(&self, recording: &Recording, executable: &Executable) -> Result<()> {
        let ran = |module: usize, entry: u64| {
            (recording.functions().iter())
                .any(|it| it.is_chosen && it.module == Some(module) && it.address == Some(entry))
        };
        for pattern in &self.settings.functions {
            let programs = (0..recording.map.modules.len()).filter_map(|module| {
                Some((module, recording.map.program(Some(module), executable)?))
            });
            let chosen = programs.flat_map(|(module, program)| {
                let functions = program.select(pattern).unwrap_or_default();
                functions
                    .into_iter()
                    .map(move |function| (module, function.address))
            });
            let chosen: Vec<(usize, u64)> = chosen.collect();
            if chosen.iter().any(|&(module, entry)| ran(module, entry)) {
                continue;
            }
            let inliners = executable.program.inliners_of(pattern);
            let names: Vec<&str> = inliners
                .iter()
                .take(3)
                .map(|function| function.name.as_str())
                .collect();
            if !names.is_empty() {
                return Err(Error::input(format!(
                    "{pattern} is never called in this run: it was inlined into {}; choose that, or leave out --function",
                    names.join(", ")
                )));
            }
            if chosen.is_empty()
                && recording
                    .functions()
                    .iter()
                    .any(|function| function.name == *pattern)
            {
                return Err(Error::input(format!(
                    "the C library picks its {pattern} as the program starts, and has no symbol for it; \
                     leave out --function to see its share"
                )));
            }
            if chosen.is_empty() {
                executable.program.select(pattern)?;
            }
            let status = recording.work.results.status;
            let failure = if status == 0 {
                String::new()
            } else {
                format!(", which ended with status {status}")
            };
            let quoted: String = recording
                .complaint
                .lines()
                .filter(|_| status != 0)
                .map(|line| format!("\n  {line}"))
                .collect();
            return Err(Error::input(format!(
                "{pattern} is never called in this run of {}{failure}; it may have been inlined. Leave out \
                 --function to see what ran{quoted}",
                executable.name
            )));
        }
        Ok(())
    }
}
