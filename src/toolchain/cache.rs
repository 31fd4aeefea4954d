//! The results of tool runs, kept on disk between runs of the program.
//!
//! An entry is one file, named by the hash of all that the run is known to depend on, and put in
//! place by a rename, so that programs sharing the folder never see half of one. It lists the
//! headers and modules that the tool read, and counts only while they are unchanged. The cache is
//! an optimisation: whatever cannot be read or written is a miss.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;
use std::{env, iter};

use serde::{Deserialize, Serialize};

use super::cleanup::uninterrupted;
use super::identity::{identity, stamp};
use super::invocation::Invocation;
use super::process::{Output, Status};

/// The folder of entries; its name carries the version of their format.
const ENTRIES: &str = "runs-1";
const DEFAULT_MEGABYTES: u64 = 512;

/// Variables that change what a compiler makes.
const COMPILER_VARIABLES: [&str; 10] = [
    "CCC_OVERRIDE_OPTIONS",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "GCC_EXEC_PREFIX",
    "LD_LIBRARY_PATH",
    "RUSTC_BOOTSTRAP",
    "RUSTUP_TOOLCHAIN",
    "SDKROOT",
];

/// An entry's first line. The streams and then the files follow it.
#[derive(Serialize, Deserialize)]
struct Header {
    dependencies: Vec<(PathBuf, String)>,
    file_names: Vec<String>,
    lengths: Vec<usize>,
}

type Identity = Arc<OnceLock<Option<String>>>;

#[derive(Debug)]
pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
    /// Bytes written since the size was last checked.
    unchecked: AtomicU64,
    identities: Mutex<HashMap<String, Identity>>,
}

/// The place of one run's result.
pub(super) struct Slot(PathBuf);

impl Cache {
    /// The cache in `$CYCLESECT_CACHE`, else in the user's cache folder.
    pub fn of_user() -> Option<Self> {
        let chosen = env::var_os("CYCLESECT_CACHE").filter(|folder| !folder.is_empty());
        let root = chosen
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("cyclesect")))?;
        let megabytes = env::var("CYCLESECT_CACHE_MB")
            .ok()
            .and_then(|text| text.parse().ok());
        Some(Self::new(
            &root,
            megabytes
                .unwrap_or(DEFAULT_MEGABYTES)
                .saturating_mul(1 << 20),
        ))
    }

    fn new(root: &Path, limit: u64) -> Self {
        // So that the first write checks the size.
        let unchecked = AtomicU64::new(limit / 8);
        Self {
            folder: root.join(ENTRIES),
            limit,
            unchecked,
            identities: Mutex::default(),
        }
    }

    /// Where the result of this run belongs, if it may be kept.
    pub fn slot(&self, invocation: &Invocation) -> Option<Slot> {
        if invocation.uncached {
            return None;
        }
        let Invocation {
            args,
            env: own_env,
            output_files,
            ..
        } = invocation;
        let inherited = COMPILER_VARIABLES.map(env::var_os);
        let folder = fs::canonicalize(invocation.resolve(".")).ok()?;
        let setting = format!("{args:?} {own_env:?} {inherited:?} {folder:?} {output_files:?}");

        let mut key = blake3::Hasher::new();
        let mut add = |bytes: &[u8]| {
            key.update(&bytes.len().to_le_bytes()).update(bytes);
        };
        add(self.identity(invocation)?.as_bytes());
        add(setting.as_bytes());
        add(&invocation.stdin);
        for (name, bytes) in &invocation.input_files {
            add(name.as_bytes());
            add(bytes);
        }
        for path in named_files(invocation) {
            add(fingerprint(&path).as_bytes());
        }
        Some(Slot(self.folder.join(key.finalize().to_string())))
    }

    fn identity(&self, invocation: &Invocation) -> Option<String> {
        let Invocation {
            program,
            folder,
            env,
            args,
            ..
        } = invocation;
        let toolchain = args
            .first()
            .filter(|word| word.to_string_lossy().starts_with('+'));
        let tool = format!("{program:?} {toolchain:?} {folder:?} {env:?}");
        let known = {
            let mut identities = self
                .identities
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            Arc::clone(identities.entry(tool).or_default())
        };
        known.get_or_init(|| identity(invocation)).clone()
    }

    pub fn load(slot: &Slot) -> Option<Output> {
        let entry = fs::read(&slot.0).ok()?;
        let (header, mut body) = entry.split_at(entry.iter().position(|&byte| byte == b'\n')? + 1);
        let header: Header = serde_json::from_slice(header).ok()?;
        if header
            .dependencies
            .iter()
            .any(|(path, seen)| fingerprint(path) != *seen)
        {
            return None;
        }
        let parts = header
            .lengths
            .iter()
            .map(|&length| Some(body.split_off(..length)?.to_vec()));
        let mut parts = parts.collect::<Option<Vec<_>>>()?.into_iter();
        // Entries are dropped in the order of their last use.
        let _ = File::open(&slot.0).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Output {
            status: Status::Success,
            stdout: parts.next()?,
            stderr: parts.next()?,
            files: header.file_names.into_iter().zip(parts).collect(),
        })
    }

    /// Keeps the result of a run that began at `started` and succeeded.
    pub fn store(
        &self,
        slot: &Slot,
        invocation: &Invocation,
        output: &Output,
        started: SystemTime,
    ) {
        let Some(entry) = encode(invocation, output, started) else {
            return;
        };
        let _ = uninterrupted(|| -> std::io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&entry)?;
            file.persist(&slot.0)?;
            Ok(())
        });
        let size = entry.len() as u64;
        if self.unchecked.fetch_add(size, Ordering::Relaxed) + size > self.limit / 8 {
            self.unchecked.store(0, Ordering::Relaxed);
            self.trim();
        }
    }

    /// Drops the entries used longest ago, leaving room for the writes before the next check.
    fn trim(&self) {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = files
            .filter_map(|file| {
                let facts = file.metadata().ok()?;
                Some((facts.modified().ok()?, facts.len(), file.path()))
            })
            .collect();
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > self.limit - self.limit / 8 {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn encode(invocation: &Invocation, output: &Output, started: SystemTime) -> Option<Vec<u8>> {
    let listed = match &invocation.dependency_list {
        Some(name) => prerequisites(&String::from_utf8_lossy(output.file(name).ok()?)),
        None => Vec::new(),
    };
    let read: Vec<PathBuf> = listed
        .into_iter()
        .filter_map(|path| std::path::absolute(invocation.resolve(path)).ok())
        // What is gone by now lay in the run's temporary folder, and is part of the key.
        .filter(|path| path.exists())
        .collect();
    let edited_meanwhile = |path: &PathBuf| {
        fs::metadata(path)
            .and_then(|file| file.modified())
            .is_ok_and(|time| time > started)
    };
    if read.iter().any(edited_meanwhile) {
        return None;
    }

    let files = output.files.iter().map(|(_, bytes)| bytes);
    let parts: Vec<&Vec<u8>> = [&output.stdout, &output.stderr]
        .into_iter()
        .chain(files)
        .collect();
    let header = Header {
        dependencies: read
            .into_iter()
            .map(|path| (path.clone(), fingerprint(&path)))
            .collect(),
        file_names: output.files.iter().map(|(name, _)| name.clone()).collect(),
        lengths: parts.iter().map(|part| part.len()).collect(),
    };
    let mut entry = serde_json::to_vec(&header).ok()?;
    entry.push(b'\n');
    entry.extend(parts.into_iter().flatten());
    Some(entry)
}

/// The hash of a file's contents; for a large one, such as a plug-in, its stamp.
fn fingerprint(path: &Path) -> String {
    let is_small = fs::metadata(path).is_ok_and(|file| file.len() < 4 << 20);
    match is_small.then(|| fs::read(path)) {
        Some(Ok(bytes)) => blake3::hash(&bytes).to_string(),
        _ => stamp(path),
    }
}

/// The files that a run's words name: `x`, `-flag=x` or `@x`.
fn named_files(invocation: &Invocation) -> impl Iterator<Item = PathBuf> {
    let spelled = invocation.args.iter().flat_map(|word| {
        let value = word
            .to_str()
            .and_then(|text| Some(text.rsplit_once(['=', '@'])?.1));
        iter::once(PathBuf::from(word)).chain(value.map(PathBuf::from))
    });
    spelled
        .map(|path| invocation.resolve(path))
        .filter(|path| path.is_file())
}

/// The prerequisites of the first rule in a dependency file.
fn prerequisites(makefile: &str) -> Vec<String> {
    let joined = makefile.replace("\\\n", " ").replace("\\ ", "\0");
    let rule = joined.lines().next().and_then(|line| line.split_once(": "));
    let unescape = |word: &str| {
        word.replace('\0', " ")
            .replace("\\#", "#")
            .replace("$$", "$")
    };
    rule.map_or(Vec::new(), |(_, words)| {
        words.split_whitespace().map(unescape).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(bytes: usize) -> Output {
        let files = vec![("out.o".to_owned(), b"\n\0object".to_vec())];
        Output {
            status: Status::Success,
            stdout: vec![7; bytes],
            stderr: Vec::new(),
            files,
        }
    }

    fn put(cache: &Cache, word: &str, output: &Output) -> Slot {
        let invocation = Invocation::new("true").arg(word);
        let slot = cache.slot(&invocation).unwrap();
        cache.store(&slot, &invocation, output, SystemTime::now());
        slot
    }

    #[test]
    fn an_entry_reads_back_unless_it_was_cut_off() {
        let root = tempfile::tempdir().unwrap();
        let slot = put(&Cache::new(root.path(), 1 << 20), "a", &result(100));
        assert_eq!(Cache::load(&slot), Some(result(100)));
        let entry = fs::read(&slot.0).unwrap();
        fs::write(&slot.0, &entry[..entry.len() - 1]).unwrap();
        assert_eq!(Cache::load(&slot), None);
    }

    #[test]
    fn the_size_stays_bounded() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path(), 50_000);
        for run in 0..100 {
            put(&cache, &run.to_string(), &result(2000));
            let entries = fs::read_dir(&cache.folder).unwrap();
            let size: u64 = entries
                .map(|file| file.unwrap().metadata().unwrap().len())
                .sum();
            assert!(
                (2000..=50_000).contains(&size),
                "{size} bytes after run {run}"
            );
        }
    }

    #[test]
    fn a_dependency_file_may_escape_and_continue() {
        let listed = prerequisites("out.o: my\\ file.c \\\n  a$$b.h\n\nmy\\ file.c:\n");
        assert_eq!(listed, ["my file.c", "a$b.h"]);
    }
}
