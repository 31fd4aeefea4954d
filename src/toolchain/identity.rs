//! What a tool is made of, so that the cache notices a compiler that was rebuilt or upgraded.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::invocation::Invocation;
use super::process::execute;

/// A file's path, size and times: any rewrite changes it, and it costs no read.
pub(super) fn stamp(path: &Path) -> String {
    let times = fs::metadata(path).map(|file| {
        let (written, changed) = (
            (file.mtime(), file.mtime_nsec()),
            (file.ctime(), file.ctime_nsec()),
        );
        (file.len(), written, changed)
    });
    format!("{path:?} {:?}", times.ok())
}

/// The stamps of the program that `invocation` starts and of all that it loads. `None` for a
/// script or a launcher, where there is no telling which compiler runs in the end.
pub(super) fn identity(invocation: &Invocation) -> Option<String> {
    let named = invocation.locate().ok()?;
    let binary = fs::canonicalize(&named).ok()?;
    let ask = |flag: &str| {
        let toolchain = invocation
            .args
            .first()
            .filter(|word| word.to_string_lossy().starts_with('+'));
        let mut question = Invocation::new(&named).args(toolchain).arg(flag);
        question.folder.clone_from(&invocation.folder);
        question.env.clone_from(&invocation.env);
        Some(PathBuf::from(answer(&question)?.trim()))
    };

    let called = named.file_name()?.to_string_lossy();
    let real = binary.file_name()?.to_string_lossy();
    let mut parts = vec![binary.clone()];
    if real.contains("cache") || is_script(&binary) {
        return None;
    } else if called.contains("rustc") {
        // rustup's proxy picks one of several compilers.
        parts.push(ask("--print=sysroot")?.join("bin/rustc"));
    } else if real.contains("gcc") || real.contains("g++") {
        let stages =
            ["cc1", "cc1plus", "as"].map(|stage| ask(&format!("-print-prog-name={stage}")));
        parts.extend(
            stages
                .into_iter()
                .flatten()
                .filter_map(|stage| which::which(stage).ok()),
        );
    }
    let libraries = shared_libraries(parts.last()?);
    let stamps: Vec<String> = parts
        .iter()
        .chain(&libraries)
        .map(|part| stamp(part))
        .collect();
    Some(format!("{named:?}\n{}", stamps.join("\n")))
}

fn answer(question: &Invocation) -> Option<String> {
    let output = execute(question, Duration::from_secs(20)).ok()?;
    output.succeeded().then(|| output.stdout_text())
}

fn is_script(path: &Path) -> bool {
    let mut magic = [0; 2];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_err()
        || magic == *b"#!"
}

/// The libraries that the loader would pick, libLLVM among them.
fn shared_libraries(binary: &Path) -> Vec<PathBuf> {
    let listing = answer(&Invocation::new("ldd").arg(binary)).unwrap_or_default();
    let library = |line: &str| {
        Some(PathBuf::from(
            line.split_once(" => ")?.1.rsplit_once(" (")?.0,
        ))
    };
    listing.lines().filter_map(library).collect()
}
