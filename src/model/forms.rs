//! The timing of each instruction form: the generated table, with the corrections applied.
//!
//! A run needs few of the table's thousands of rows, so each is parsed when first asked for.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxBuildHasher;

use super::formula::{Formula, VectorPipes};
use super::limits::figure;
use super::patterns::Patterns;
use super::pipes::{PipeNames, PipeSet, Uops};
use super::settings;
use super::table::{Table, first_word, rows};
use crate::error::Context;
use crate::isa::VectorWork;
use crate::{Error, Result};

/// The timing of a form's operation, apart from its load and store.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Timing {
    pub latency: u16,
    /// The latency from its late source, where that is shorter.
    pub late_source_latency: Option<u16>,
    /// The shorter latency to another operation that has one of these, as from adder to adder.
    pub bypass_latency: Option<u16>,
    /// Whether it does not wait for its late source at all.
    pub ignores_late_source: bool,
    /// Cycles after issue at which an in-order core needs the operands; negative if before it.
    pub late_read: i16,
    /// Dispatch slots.
    pub uops: u16,
    pub pipes: Uops,
    /// Its result comes back through one of these, and keeps that from issuing for a cycle.
    pub result_pipes: PipeSet,
    /// Whether it waits for the old value of its destination.
    pub false_dependence: bool,
    /// Whether its load always takes a dispatch slot of its own.
    pub separate_load: bool,
    /// For a vector instruction, these take the place of `latency` and `pipes`.
    pub vector_latency: Option<Arc<Formula>>,
    pub vector_pipes: Option<Arc<VectorPipes>>,
}

impl Timing {
    /// With its formulas worked out.
    pub fn for_work(&self, work: &VectorWork) -> Self {
        let pipes =
            (self.vector_pipes.as_ref()).map_or_else(|| self.pipes.clone(), |it| it.uops(work));
        let busy = pipes.iter().map(|uop| uop.cycles).max().unwrap_or(0);
        Self {
            latency: (self.vector_latency.as_ref())
                .map_or(self.latency, |it| it.cycles(work, busy)),
            pipes,
            ..self.clone()
        }
    }
}

#[derive(Debug)]
pub(super) struct Forms {
    table: Table<Vec<Listed>>,
    corrections: Vec<Correction>,
    /// Those of all corrections, each owned by its correction's position.
    patterns: Patterns,
    /// Forms that only the corrections list.
    added: OnceLock<Vec<(String, Timing)>>,
}

/// One form in the table, by the places of its parts in the text of its mnemonic's rows.
#[derive(Debug)]
struct Listed {
    operands: Range<usize>,
    /// Of the operands. It spares most comparisons of text.
    hash: u64,
    row: Range<usize>,
    timing: OnceLock<Option<Box<Timing>>>,
}

#[derive(Debug)]
struct Correction {
    written: settings::Correction,
    pipes: Option<Uops>,
    closed_pipes: PipeSet,
    result_pipes: Option<PipeSet>,
    vector_latency: Option<Arc<Formula>>,
    vector_pipes: Option<Arc<VectorPipes>>,
}

impl Correction {
    fn new(written: settings::Correction, names: &PipeNames) -> Result<Self> {
        let place = format_args!("the correction of {:?}", written.forms);
        let pipes = written
            .pipes
            .as_deref()
            .map(|pipes| names.uops(pipes))
            .transpose()
            .context(place)?;
        let closed_pipes = names
            .set(written.closed_pipes.as_deref().unwrap_or_default())
            .context(place)?;
        let result_pipes = written.result_pipes.as_deref().map(|it| names.set(it));
        let vector_latency = written.vector_latency.as_deref().map(Formula::parse);
        let vector_pipes = (written.vector_pipes.as_ref()).map(|it| VectorPipes::parse(it, names));
        Ok(Self {
            vector_latency: vector_latency.transpose().context(place)?.map(Arc::new),
            vector_pipes: vector_pipes.transpose().context(place)?.map(Arc::new),
            result_pipes: result_pipes.transpose().context(place)?,
            written,
            pipes,
            closed_pipes,
        })
    }

    fn is_complete(&self) -> bool {
        self.written.latency.is_some() && self.written.uops.is_some() && self.pipes.is_some()
    }

    fn apply(&self, timing: &mut Timing) {
        let written = &self.written;
        timing.latency = written.latency.unwrap_or(timing.latency);
        timing.late_source_latency = written.late_source_latency.or(timing.late_source_latency);
        timing.bypass_latency = written.bypass_latency.or(timing.bypass_latency);
        timing.ignores_late_source = written
            .ignores_late_source
            .unwrap_or(timing.ignores_late_source);
        timing.late_read = written.late_read.unwrap_or(timing.late_read);
        timing.uops = written.uops.unwrap_or(timing.uops);
        timing.false_dependence = written.false_dependence.unwrap_or(timing.false_dependence);
        timing.separate_load = written.separate_load.unwrap_or(timing.separate_load);
        timing.result_pipes = self.result_pipes.unwrap_or(timing.result_pipes);
        if let Some(pipes) = &self.pipes {
            timing.pipes.clone_from(pipes);
        }
        if written.latency.is_some() || self.vector_latency.is_some() {
            timing.vector_latency.clone_from(&self.vector_latency);
        }
        if self.pipes.is_some() || self.vector_pipes.is_some() {
            timing.vector_pipes.clone_from(&self.vector_pipes);
        }
        timing
            .pipes
            .iter_mut()
            .for_each(|uop| uop.avoid(self.closed_pipes));
    }
}

impl Forms {
    pub fn new(
        table: Cow<'static, str>,
        corrections: Vec<settings::Correction>,
        names: &PipeNames,
    ) -> Result<Self> {
        let mut patterns = Patterns::default();
        for (position, correction) in corrections.iter().enumerate() {
            (correction.forms.iter()).try_for_each(|form| patterns.add(form, position))?;
        }
        let corrections = corrections.into_iter();
        Ok(Self {
            table: Table::new(table),
            corrections: corrections
                .map(|it| Correction::new(it, names))
                .collect::<Result<_>>()?,
            patterns,
            added: OnceLock::new(),
        })
    }

    pub fn timing(&self, form: &str, names: &PipeNames) -> Option<&Timing> {
        self.listed(form, names).or_else(|| {
            let found = self.added().iter().find(|(added, _)| added == form);
            found.map(|(_, timing)| timing)
        })
    }

    fn listed(&self, form: &str, names: &PipeNames) -> Option<&Timing> {
        let mnemonic = first_word(form);
        let operands = form[mnemonic.len()..].trim_ascii_start().as_bytes();
        let (text, forms) = self.table.get(mnemonic, list)?;
        let hash = FxBuildHasher.hash_one(operands);
        let listed = (forms.iter())
            .find(|it| it.hash == hash && text.as_bytes()[it.operands.clone()] == *operands)?;
        let timing = listed.timing.get_or_init(|| {
            // Users' tables are checked as they load, and shipped ones by a test.
            let timing = parse_row(&text[listed.row.clone()], names).ok()?;
            Some(Box::new(self.corrected(form, timing)))
        });
        timing.as_deref()
    }

    /// Parses every row.
    pub fn check(&self, names: &PipeNames) -> Result<()> {
        self.table.check_order()?;
        let mut rows = self.table.rows();
        rows.try_for_each(|row| parse_row(row, names).map(drop))
    }

    pub fn names(&self) -> Vec<String> {
        let rows = self.table.rows();
        let added = self.added().iter().map(|(form, _)| form.clone());
        let mut forms: Vec<String> = rows.flat_map(forms_of_row).chain(added).collect();
        forms.sort();
        forms.dedup();
        forms
    }

    pub fn sources(&self, form: &str) -> Vec<&str> {
        let applied = self.patterns.owners(form).map(|it| &self.corrections[it]);
        applied.map(|it| it.written.source.as_str()).collect()
    }

    pub fn idle_patterns(&self) -> Vec<String> {
        let forms = self.names();
        let is_idle = |written: &&String| {
            let pattern = Patterns::of(written).unwrap_or_default();
            !forms.iter().any(|form| pattern.matches(form))
        };
        let written = self.corrections.iter().flat_map(|it| &it.written.forms);
        written.filter(is_idle).cloned().collect()
    }

    fn corrected(&self, form: &str, mut timing: Timing) -> Timing {
        for position in self.patterns.owners(form) {
            self.corrections[position].apply(&mut timing);
        }
        timing
    }

    fn added(&self) -> &[(String, Timing)] {
        self.added.get_or_init(|| {
            let complete = self.corrections.iter().filter(|it| it.is_complete());
            let exact = complete
                .flat_map(|it| &it.written.forms)
                .filter(|form| !form.contains(['*', '?', '{']));
            exact
                .map(|form| (form.clone(), self.corrected(form, Timing::default())))
                .collect()
        })
    }
}

/// Those of `forms` that match a pattern, or whose mnemonic does.
pub(super) fn matching(forms: &[String], pattern: &str) -> Result<Vec<String>> {
    let pattern = Patterns::of(pattern)?;
    let found = forms
        .iter()
        .filter(|form| pattern.matches(form) || pattern.matches(first_word(form)));
    Ok(found.cloned().collect())
}

/// The forms in some rows.
fn list(text: &str) -> Vec<Listed> {
    let place = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    let listed = |row| {
        operands_of_row(row).map(move |operands| Listed {
            operands: place(operands),
            hash: FxBuildHasher.hash_one(operands.as_bytes()),
            row: place(row),
            timing: OnceLock::new(),
        })
    };
    rows(text).flat_map(listed).collect()
}

/// A row is `MNEMONIC ; LATENCY[-LATE_READ][/LATE_SOURCE] ; UOPS ; PIPES ; OPERANDS / OPERANDS / ...`.
fn parse_row(row: &str, names: &PipeNames) -> Result<Timing> {
    let parse = || {
        let fields: Vec<&str> = row.split(';').map(str::trim).collect();
        let [_, latency, uops, pipes, _] = fields[..] else {
            return Err(Error::input(
                "it must be MNEMONIC ; LATENCY ; UOPS ; PIPES ; OPERANDS",
            ));
        };
        let (latency, late_source) = latency
            .split_once('/')
            .map_or((latency, None), |(all, late)| (all, Some(late)));
        let (latency, late_read) = latency.split_once('-').unwrap_or((latency, "0"));
        Ok(Timing {
            latency: figure(latency)?,
            late_read: figure(late_read)?.cast_signed(),
            late_source_latency: late_source.map(figure).transpose()?,
            uops: figure(uops)?,
            pipes: names.uops(pipes)?,
            ..Timing::default()
        })
    };
    parse().context(format_args!("the table's row `{}`", row.trim()))
}

fn operands_of_row(row: &str) -> impl Iterator<Item = &str> {
    let operands = row.rsplit(';').next().unwrap_or(row);
    operands.split('/').map(str::trim)
}

fn forms_of_row(row: &str) -> impl Iterator<Item = String> {
    let mnemonic = first_word(row);
    operands_of_row(row).map(move |operands| match operands {
        "" => mnemonic.to_string(),
        operands => [mnemonic, operands].join(" "),
    })
}
