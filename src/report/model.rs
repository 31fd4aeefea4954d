//! What `model list`, `model show` and `model check` print.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::table::Table;
use super::text::{plain, wrap};
use super::{SCHEMA, number, style};
use crate::calibrate::{Coverage, Measured};
use crate::model::{self, Model, RestsOn};

/// The most names that a sentence lists.
const NAMED: usize = 12;

#[derive(Debug, Serialize)]
pub struct List {
    schema: u32,
    models: Vec<Summary>,
}

#[derive(Debug, Serialize)]
struct Summary {
    name: String,
    arch: &'static str,
    description: String,
    validation: String,
    aliases: Vec<&'static str>,
    rests_on: RestsOn,
    borrows: Option<String>,
    /// The core whose tables LLVM uses for it, unless they are its own and cyclesect uses them too.
    llvm_uses: Option<&'static str>,
}

impl Summary {
    fn new(model: &Model) -> Self {
        Self {
            name: model.name.clone(),
            arch: model.arch.name(),
            description: model.description.clone(),
            validation: borrowing(model).unwrap_or_else(|| model.validation.clone()),
            aliases: model::aliases(&model.name),
            rests_on: model.rests_on,
            borrows: model.borrows.clone(),
            llvm_uses: model::llvm_choices(&model.name)
                .next()
                .filter(|core| *core != model.name || model.borrows.is_some()),
        }
    }

    fn text(&self) -> String {
        let mut about = format!("{} ({})", self.description, self.arch);
        if !self.aliases.is_empty() {
            about += &format!("; also for {}", self.aliases.join(", "));
        }
        let source = match self.rests_on {
            RestsOn::Timings => "timings",
            RestsOn::PublishedFigures => "published figures",
            RestsOn::LlvmTables => "LLVM's tables alone",
        };
        let basis = match (&self.borrows, self.llvm_uses) {
            (Some(_), _) => String::new(),
            (None, Some(core)) => {
                format!("Rests on {source}; LLVM gives it the tables of {core}. ")
            }
            (None, None) => format!("Rests on {source}. "),
        };
        wrap(
            &style::strong(format_args!("{:<15} ", self.name)),
            &plain(&about),
        ) + &indented((basis + &self.validation).trim_end())
    }
}

fn indented(text: &str) -> String {
    wrap(&" ".repeat(16), &plain(text))
}

/// What a user must know of a CPU that is priced with another core's model.
pub fn borrowing(model: &Model) -> Option<String> {
    let (name, core) = (&model.name, model.borrows.as_ref()?);
    let choices: Vec<&str> = model::llvm_choices(name).collect();
    let reason = match choices.first() {
        _ if choices.contains(&core.as_str()) => ", as in LLVM".to_owned(),
        Some(other) => format!(", which is nearer to it than LLVM's model of {other}"),
        None => String::new(),
    };
    Some(super::common::borrowed(name, core) + &reason)
}

impl List {
    pub fn new(models: &[Model]) -> Self {
        Self {
            schema: SCHEMA,
            models: models.iter().map(Summary::new).collect(),
        }
    }

    /// By architecture. A CPU without a model of its own stands under the one that it borrows.
    pub fn text(&self) -> String {
        let mut own: Vec<&Summary> = (self.models.iter())
            .filter(|it| it.borrows.is_none())
            .collect();
        own.sort_by_key(|it| it.arch);
        let entry = |model: &&Summary| model.text() + &self.borrowers(&model.name);
        own.iter().map(entry).collect()
    }

    fn borrowers(&self, core: &str) -> String {
        let mut by_choice: BTreeMap<Option<&str>, Vec<&str>> = BTreeMap::new();
        for model in &self.models {
            if model.borrows.as_deref() == Some(core) {
                let names = by_choice.entry(model.llvm_uses.filter(|it| *it != core));
                let aliases = model.aliases.iter().copied();
                (names.or_default()).extend([model.name.as_str()].into_iter().chain(aliases));
            }
        }
        let sentence = |(choice, names): (Option<&str>, Vec<&str>)| {
            let reason = choice.map_or("as in LLVM".to_owned(), |other| {
                format!("where LLVM takes {other}")
            });
            indented(&format!("Also used, {reason}, for: {}", names.join(", ")))
        };
        by_choice.into_iter().map(sentence).collect()
    }
}

#[derive(Debug, Serialize)]
pub struct Shown<'m> {
    schema: u32,
    #[serde(flatten)]
    summary: Summary,
    pipes: &'m [String],
    dispatch_width: u16,
    forms: Vec<Form<'m>>,
    #[serde(skip)]
    model: &'m Model,
}

#[derive(Debug, Serialize)]
struct Form<'m> {
    form: String,
    latency: u16,
    uops: u16,
    pipes: String,
    /// Formulas that take the place of `latency` and `pipes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    vector_latency: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vector_pipes: Option<String>,
    /// Those of the corrections that apply to it.
    sources: Vec<&'m str>,
}

impl<'m> Shown<'m> {
    pub fn new(model: &'m Model, forms: &[String]) -> Self {
        let shown = |form: &String| {
            let timing = model.timing(form)?;
            Some(Form {
                form: form.clone(),
                latency: timing.latency,
                uops: timing.uops,
                pipes: model.spell(&timing.pipes),
                vector_latency: timing.vector_latency.as_ref().map(|it| it.text.clone()),
                vector_pipes: timing.vector_pipes.as_ref().map(|pipes| {
                    let uops = pipes
                        .0
                        .iter()
                        .map(|(set, cycles)| format!("{}: {}", model.spell_set(*set), cycles.text));
                    uops.collect::<Vec<_>>().join("; ")
                }),
                sources: model.sources(form),
            })
        };
        Self {
            schema: SCHEMA,
            summary: Summary::new(model),
            pipes: &model.pipes,
            dispatch_width: model.core.dispatch_width,
            forms: forms.iter().filter_map(shown).collect(),
            model,
        }
    }

    pub fn text(&self) -> String {
        if self.forms.is_empty() {
            [self.summary.text(), core(self.model), accesses(self.model)].join("\n")
        } else {
            self.forms_text()
        }
    }

    fn forms_text(&self) -> String {
        let mut sources: Vec<&str> = Vec::new();
        let mut table = Table::new(["form", ">latency", ">uops", "pipes", "corrected"]);
        for form in &self.forms {
            let mut footnote = |source: &&'m str| {
                let position = sources.iter().position(|known| known == source);
                let position = position.unwrap_or_else(|| {
                    sources.push(source);
                    sources.len() - 1
                });
                format!("[{}]", position + 1)
            };
            let notes: BTreeSet<String> = form.sources.iter().map(&mut footnote).collect();
            let figures = [form.latency, form.uops].map(|figure| figure.to_string());
            let [latency, uops] = figures;
            table.row([
                plain(&form.form),
                form.vector_latency.as_deref().map_or(latency, plain),
                uops,
                plain(form.vector_pipes.as_ref().unwrap_or(&form.pipes)),
                notes.into_iter().collect(),
            ]);
        }
        let notes = (1..)
            .zip(sources)
            .map(|(n, source)| wrap(&format!("[{n}] "), &plain(source)));
        format!(
            "{table}\n{}{}",
            notes.collect::<String>(),
            wrap(
                "",
                "A memory operand adds its load or store, which `model show` lists without forms."
            )
        )
    }
}

fn core(model: &Model) -> String {
    let (core, front_end, rename) = (&model.core, &model.front_end, &model.rename);
    let order = if core.in_order {
        "in order"
    } else {
        "out of order"
    };
    let figure = |value: Option<u16>, unit: &str| value.map(|value| format!("{value}{unit}"));
    let scheduler = |it: &model::Scheduler| {
        let split = if it.is_split { " in small queues" } else { "" };
        format!("{}{split} for {}", it.size, model.spell_set(it.pipes))
    };
    let eliminated = [
        (rename.eliminates_zeroing, "zeroing"),
        (rename.eliminates_nops, "nops"),
        (rename.eliminates_moves, "integer moves"),
        (rename.eliminates_byte_moves, "byte extensions"),
        (rename.eliminates_vector_moves, "vector moves"),
    ];
    let eliminated = eliminated
        .into_iter()
        .filter(|(is, _)| *is)
        .map(|(_, name)| name.to_string());
    let joined = |items: Vec<String>| Some(items.join(", ")).filter(|text| !text.is_empty());
    let rows = [
        (
            "dispatch",
            Some(format!("{} a cycle, {order}", core.dispatch_width)),
        ),
        ("retirement", figure(core.retire_width, " a cycle")),
        ("fetch", figure(front_end.fetch_slots, " uops a cycle")),
        ("fetch", figure(front_end.fetch_bytes, " bytes a cycle")),
        ("reorder buffer", figure(core.reorder_buffer, "")),
        (
            "schedulers",
            joined(model.schedulers.iter().map(scheduler).collect()),
        ),
        ("load queue", figure(core.load_queue, "")),
        ("store queue", figure(core.store_queue, "")),
        ("vector queue", figure(core.vector_queue, "")),
        (
            "misprediction",
            figure(Some(core.mispredict_penalty), " cycles"),
        ),
        ("pipes", joined(model.pipes.clone())),
        (
            "fused branches",
            joined(vec![model.spell_set(model.fused_pipes)]),
        ),
        ("eliminated", joined(eliminated.collect())),
    ];
    let line = |(label, value): (&str, Option<String>)| {
        Some(wrap(&format!("{label:<16}"), &plain(&value?)))
    };
    rows.into_iter().filter_map(line).collect()
}

fn accesses(model: &Model) -> String {
    let mut table = Table::new(["data", ">load latency", ">forwarding", "load", "store"]);
    for (kind, access) in model.memory.accesses() {
        let store = [&access.store_address[..], &access.store[..]].concat();
        table.row([
            kind.to_string(),
            access.load_latency.to_string(),
            access.forwarding.to_string(),
            plain(&model.spell(&access.load)),
            plain(&model.spell(&store)),
        ]);
    }
    table.to_string()
}

/// The findings on a model that could be read.
pub fn checked(model: &Model, coverage: &Coverage) -> String {
    let timed = number::count((coverage.known - coverage.missing.len()) as f64);
    let known = number::count(coverage.known as f64);
    let mut text = format!(
        "{}: valid; it times {timed} of the {known} known forms\n",
        style::strong(&model.name)
    );
    let mnemonics = coverage
        .missing
        .iter()
        .filter_map(|form| form.split(' ').next());
    let mut lacking: Vec<String> = mnemonics.map(str::to_string).collect();
    lacking.dedup();
    let findings = [
        ("it lacks forms of", lacking),
        ("no instruction has the form", coverage.unknown.clone()),
        ("no form matches the correction of", model.idle_patterns()),
    ];
    for (finding, names) in findings.iter().filter(|(_, names)| !names.is_empty()) {
        let shown: Vec<String> = names
            .iter()
            .take(NAMED)
            .map(|name| format!("`{name}`"))
            .collect();
        let rest = match names.len() - shown.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        text += &wrap(
            "  ",
            &plain(&format!("{finding} {}{rest}", shown.join(", "))),
        );
    }
    text
}

/// What `model measure` found.
pub fn measured(measured: &Measured) -> String {
    let Measured { start, forms, .. } = measured;
    let mut text = format!(
        "forms timed: {}; corrected against {start}: {}; not supported here, or without a steady \
         figure: {}",
        forms.timed, forms.corrected, forms.untimed
    );
    text.extend(measured.check.as_ref().map(|check| {
        format!(
            "\non {} compiled loops that it was not fitted to, the model is {:.1}% off on average; \
             {start} is {:.1}% off",
            check.loops,
            check.after * 100.0,
            check.before * 100.0
        )
    }));
    text
}
