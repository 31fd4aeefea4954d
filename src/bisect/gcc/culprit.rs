//! Turns a finding in gcc into a culprit: its transform, a flag that avoids it, its reproducer.

use rayon::prelude::*;

use super::search::{Build, Finding, Search};
use crate::bisect::oracle::Object;
use crate::bisect::reproducer::{Builds, embedded};
use crate::bisect::{
    Avoidance, Culprit, PassRun, Reproducer, Side, Stage, Transform, TransformKind,
};
use crate::toolchain::gcc::{FOLD_FLAGS, Level};
use crate::toolchain::{Language, ProgramScript, shell_line};

impl Search<'_> {
    pub(super) fn culprit(&self, finding: Finding) -> Culprit {
        self.runner.step("confirming the culprit");
        let pass = finding.pass.as_ref().map(|(pass, _)| pass);
        let stage = match pass.map(|pass| pass.level) {
            None => Stage::Frontend,
            Some(Level::Tree | Level::Ipa) => Stage::MiddleEnd,
            Some(Level::Rtl) => Stage::Backend,
        };
        let objects = self.object(&finding.fast).zip(self.object(&finding.slow));
        let effect = objects.and_then(|(fast, slow)| self.oracle.effect(&fast, &slow));
        let slowed = effect
            .as_ref()
            .and_then(|effect| effect.loss()?.symbol.as_ref());
        let likeliest = slowed.into_iter().chain(&self.scope.symbols);
        let source_name = |symbol: &str| symbol.split('.').next().map(str::to_owned);
        let changed = |wanted: &String| {
            finding
                .changes
                .iter()
                .find(|(symbol, _)| source_name(symbol) == source_name(wanted))
        };
        let change = likeliest.filter_map(changed).chain(&finding.changes).next();
        let known_as = match &finding.fold {
            Some(pattern) => Some(format!("the fold at {pattern}")),
            None => pass.and_then(|pass| Some(pass.known()?.title.to_owned())),
        };
        Culprit {
            stage,
            pass: finding.pass.as_ref().map(|(pass, run)| PassRun {
                name: pass.name().to_owned(),
                run: *run,
                at_link_time: pass.at_link_time,
            }),
            transform: change.map(|(_, change)| Transform {
                kind: finding.kind,
                change: change.clone(),
                known_as,
            }),
            cycles_without: finding.fast.cost,
            avoid: self.avoidance(&finding),
            reproducer: self.reproducer(&finding, stage),
            confirmed_by: finding.removal.into(),
            enablers: finding.enablers,
            cost_appears_at: None,
            joint: false,
            remarks: Vec::new(),
            effect,
        }
    }

    fn object(&self, build: &Build) -> Option<Object> {
        let command = self.end(build.side).command.with_flags(&build.flags);
        Some(Object {
            bytes: self.runner.compile(&command, self.source).ok()?,
            front_end: build.side,
        })
    }

    /// A documented flag that fixes the bad command, or else those that found the culprit.
    fn avoidance(&self, finding: &Finding) -> Option<Avoidance> {
        let flags = match &finding.pass {
            Some((pass, _)) if finding.fold.is_none() => {
                pass.known().map_or(&[][..], |known| known.flags)
            }
            _ => &FOLD_FLAGS,
        };
        let fix = |flag: &&str| {
            self.build(Side::Bad, vec![(*flag).to_owned()])
                .filter(|build| self.is_fixed(build.cost))
        };
        let is_narrow = finding.kind == TransformKind::Harmful && finding.fold.is_none();
        let build = flags
            .par_iter()
            .find_map_first(fix)
            .or(is_narrow.then(|| finding.fast.clone()))?;
        Some(Avoidance {
            flags: shell_line(build.flags),
            cycles: build.cost,
        })
    }

    fn reproducer(&self, finding: &Finding, stage: Stage) -> Option<Reproducer> {
        let (dump, form) = match stage {
            Stage::Frontend => ("-fdump-tree-original", "generic"),
            Stage::MiddleEnd => ("-fdump-tree-optimized", "gimple"),
            Stage::Backend => ("-fdump-rtl-final-slim", "rtl"),
        };
        let extension = if self.source.language == Language::C {
            "i"
        } else {
            "ii"
        };
        let (mut commands, mut written) = (String::new(), None);
        let builds = [&finding.slow, &finding.fast]
            .map(|build| self.end(build.side).command.with_flags(&build.flags));
        for (name, command) in ["with", "without"].into_iter().zip(&builds) {
            if let Some(program) = self.source.as_program() {
                let script = ProgramScript::new(program, command, "input", self.runner).ok()?;
                let files = script.files.iter().map(|(file, text)| embedded(text, file));
                let files: String = files.collect();
                commands.extend((written.as_ref() != Some(&files)).then(|| files.clone()));
                written = Some(files);
                commands += &script.commands(name, &[format!("{dump}={name}.{form}")]);
                continue;
            }
            let text = self.runner.preprocessed(command, self.source).ok()?;
            if written.as_ref() != Some(&text) {
                commands += &embedded(&text, &format!("input.{extension}"));
            }
            commands += &format!(
                "{} {dump}={name}.{form} -S input.{extension} -o {name}.s\n",
                command.script_line(&command.tool.flags)
            );
            written = Some(text);
        }
        Some(Reproducer {
            symbol: self.scope.symbols.first()?.clone(),
            bad_command: self.bad.command.to_string(),
            cycles_with: finding.slow.cost,
            commands,
            ir_with: format!("with.{form}"),
            ir_without: format!("without.{form}"),
            builds: Builds::Commands(builds.into()),
        })
    }
}
