//! Puts the reports of a corpus's shards together again.

use std::path::PathBuf;

use serde::de::DeserializeOwned;

use super::baseline::Saved;
use crate::report::analyze::AnalyzeReport;
use crate::report::common::{Provenance, Shard, add_new};
use crate::report::compare::CompareReport;
use crate::{Error, Result};

pub enum Merged {
    Analysis(AnalyzeReport),
    Comparison(CompareReport),
}

/// The report that one run over all the shards would have given.
pub fn merge(paths: &[PathBuf]) -> Result<Merged> {
    let files: Vec<Saved> = paths
        .iter()
        .map(|path| Saved::open(path))
        .collect::<Result<_>>()?;
    let names: Vec<String> = files.iter().map(|file| file.name.clone()).collect();
    match files.iter().filter(|file| file.is_comparison()).count() {
        0 => {
            let parts: Vec<AnalyzeReport> = read_all(files)?;
            let provenance = joint_provenance(
                &names,
                parts.iter().map(|part| {
                    (
                        &part.provenance,
                        format!("{:?} {:?}", part.input, part.command),
                    )
                }),
            )?;
            let whole = parts.into_iter().reduce(|mut whole, part| {
                whole.functions.extend(part.functions);
                whole.skipped.extend(part.skipped);
                whole
            });
            let mut whole = AnalyzeReport {
                provenance,
                ..whole.unwrap_or_default()
            };
            whole.rank();
            Ok(Merged::Analysis(whole))
        }
        count if count == files.len() => {
            let parts: Vec<CompareReport> = read_all(files)?;
            let provenance = joint_provenance(
                &names,
                parts.iter().map(|part| {
                    (
                        &part.provenance,
                        format!("{:?} {:?} {:?}", part.input, part.good, part.bad),
                    )
                }),
            )?;
            let whole = parts.into_iter().reduce(|mut whole, part| {
                whole.absorb(part);
                whole
            });
            let mut whole = CompareReport {
                provenance,
                ..whole.unwrap_or_default()
            };
            whole.rank();
            Ok(Merged::Comparison(whole))
        }
        _ => Err(Error::input(
            "some of the files are from analyze and some from compare; merge each kind apart",
        )),
    }
}

fn read_all<T: DeserializeOwned>(files: Vec<Saved>) -> Result<Vec<T>> {
    files.into_iter().map(Saved::read).collect()
}

/// The provenance of the whole, given each part's, with a description of what that part was run on.
fn joint_provenance<'a>(
    names: &[String],
    parts: impl Iterator<Item = (&'a Provenance, String)>,
) -> Result<Provenance> {
    let parts: Vec<_> = parts.collect();
    let shared = |part: &Provenance| Provenance {
        cpus: Vec::new(),
        shard: None,
        notes: Vec::new(),
        ..part.clone()
    };
    let Some((first, first_subject)) = parts.first() else {
        return Ok(Provenance::default());
    };
    let mut whole = shared(first);
    for (name, (part, subject)) in names.iter().zip(&parts) {
        if shared(part) != shared(first) || subject != first_subject {
            return Err(Error::input(format!(
                "{} and {name} are not shards of one run: their inputs, commands, options or releases differ",
                names[0]
            )));
        }
        add_new(&mut whole.cpus, &part.cpus);
        add_new(&mut whole.notes, &part.notes);
    }
    check_complete(
        parts
            .iter()
            .map(|(part, _)| part.shard.unwrap_or(Shard { index: 1, count: 1 }))
            .collect(),
    )?;
    Ok(whole)
}

/// A gate must not pass because the shard with the regression was lost.
fn check_complete(mut shards: Vec<Shard>) -> Result<()> {
    shards.sort_by_key(|shard| shard.index);
    let count = shards.first().map_or(0, |shard| shard.count);
    let missing = (1..=count)
        .map(|index| Shard { index, count })
        .find(|shard| !shards.contains(shard));
    let fault = if shards.iter().any(|shard| shard.count != count) {
        "the files were split into different numbers of shards".to_owned()
    } else if let Some(twins) = shards.windows(2).find(|pair| pair[0] == pair[1]) {
        format!("shard {} is given twice", twins[0])
    } else if let Some(shard) = missing {
        format!("shard {shard} is missing")
    } else {
        return Ok(());
    };
    Err(Error::input(format!(
        "{fault}; give the JSON of each shard of one run once"
    )))
}
