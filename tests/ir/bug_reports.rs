//! What `cyclesect bisect --bug-report` writes works without cyclesect, and the commits that it ranks.

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::support::{cyclesect, failure, lacks, path, stdout_of};

fn shell(folder: &Path, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(folder);
    command
}

fn json_in(folder: &Path, words: &[&str]) -> Value {
    let text = stdout_of(cyclesect().current_dir(folder).args(words).arg("--json"));
    serde_json::from_str(&text).unwrap()
}

/// Runs the reproducer, and prices what it wrote.
fn ratio_of_reproducer(bug: &Path, function: &str, cpu: &str) -> f64 {
    stdout_of(&mut shell(
        Path::new("/"),
        &format!("sh '{}/reproduce.sh'", bug.display()),
    ));
    let words = [
        "compare",
        "without.s",
        "with.s",
        "--function",
        function,
        "--cpu",
        cpu,
    ];
    json_in(bug, &words)["functions"][0]["ratio"]
        .as_f64()
        .unwrap()
}

#[test]
fn reduced_ir_shows_the_loss_and_its_test_fails_only_with_the_culprit() {
    if lacks(&["opt-22", "llc-22", "llvm-reduce-22", "FileCheck-14"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let input = path("corpora/regressions/rv_indvars_exit_test/kernel.ll");
    let bad = "opt-22 -passes='loop(indvars),loop-unroll<runtime>' -unroll-count=4 | llc-22 -mcpu=sifive-p550";
    let words = [
        "bisect",
        input.to_str().unwrap(),
        "--bad",
        bad,
        "--bug-report",
        "bug",
        "--reduce-time",
        "3",
    ];
    let reduced = &json_in(folder.path(), &words)["reduced"];
    let bug = folder.path().join("bug");
    let read = |name| fs::read_to_string(bug.join(name)).unwrap();
    assert_eq!(reduced["input"], read("reduced.ll"));
    assert!(read("report.md").contains(&read("reduced.ll")));
    assert!(ratio_of_reproducer(&bug, "add_bytes", "sifive-p550") > 1.15);

    let test = read("test.ll");
    let run = test
        .lines()
        .next()
        .unwrap()
        .strip_prefix("; RUN: opt ")
        .unwrap();
    let run = run
        .replace("%s", "test.ll")
        .replace("FileCheck", "FileCheck-14");
    let passes = |flag| {
        shell(&bug, &format!("opt-22 {flag} {run}"))
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(!passes("") && passes("-disable-lftr"), "{test}");

    let again = failure(
        [
            "bisect",
            "k.c",
            "--bad",
            "clang",
            "--bug-report",
            bug.to_str().unwrap(),
        ],
        2,
    );
    assert!(again.contains("not an empty folder"), "{again}");
}

#[test]
fn a_source_for_gcc_keeps_only_what_the_function_needs() {
    if lacks(&["gcc-11", "gcc-12"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let source = "#include <stdint.h>\n#include <stdio.h>\n\
        enum { STEP = 3 };\ntypedef struct { int (*unused)(int); long count; } Job;\n\
        void greet(void) { puts(\"};\"); }\n\
        void extend(uint32_t *a, long n) {\n  Job job = {0, n};\n\
        for (long k = 8; k < job.count; k += 4) {\n\
        a[k] = a[k - 7] + STEP; a[k + 1] = a[k - 6] + 13;\n\
        a[k + 2] = a[k - 5] + 17; a[k + 3] = a[k - 4] + 19;\n  }\n}\n";
    fs::write(folder.path().join("extend.c"), source).unwrap();
    let sides = ["--good", "gcc-11 -O2", "--bad", "gcc-12 -O2 -I."];
    let words = [
        "bisect",
        "extend.c",
        "--function",
        "extend",
        "--cpu",
        "znver4",
        "--bug-report",
        "bug",
    ];
    let report = json_in(folder.path(), &[&words[..], &sides].concat());
    let bug = folder.path().join("bug");
    let read = |name| fs::read_to_string(bug.join(name)).unwrap();
    let reduced = read("reduced.i");
    assert!(
        reduced.lines().count() < 16 && !reduced.contains("greet"),
        "{reduced}"
    );
    assert!(ratio_of_reproducer(&bug, "extend", "znver4") > 1.25);

    let test = read("test.c");
    assert!(test.contains(r#"/* { dg-options "-O2" } */"#), "{test}");
    let scan = Regex::new(r"dg-final \{ scan-assembler(-not)? \{(.*?)\} \}").unwrap();
    let scan = scan.captures(&test).unwrap();
    let passes =
        |name| Regex::new(&scan[2]).unwrap().is_match(&read(name)) == scan.get(1).is_none();
    assert!(!passes("with.s") && passes("without.s"), "{test}");
    let command = report["history"]["command"].as_str().unwrap();
    assert!(
        command.contains(" releases/gcc-11.") && command.contains("tree-vect"),
        "{command}"
    );
}

#[test]
fn the_sources_of_a_link_are_reduced_together() {
    if lacks(&["gcc-12"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for name in ["ladder.c", "step.c"] {
        let case = path("corpora/regressions/lto_gcc_callee_fold");
        let text = fs::read_to_string(case.join(name)).unwrap();
        fs::write(folder.path().join(name), text + "typedef int unused;\n").unwrap();
    }
    let line = "bisect ladder.c step.c --function ladder --cpu znver4 --bug-report bug \
        --good 'gcc-12 -O2' --bad 'gcc-12 -O2 -ffast-math'";
    let words = shlex::split(line).unwrap();
    json_in(
        folder.path(),
        &Vec::from_iter(words.iter().map(String::as_str)),
    );
    let bug = folder.path().join("bug");
    for name in ["reduced0.i", "reduced1.i"] {
        assert!(
            !fs::read_to_string(bug.join(name))
                .unwrap()
                .contains("unused")
        );
    }
    stdout_of(&mut shell(&bug, "sh reproduce.sh"));
    let words = [
        "compare", "without", "with", "-f", "ladder", "--cpu", "znver4",
    ];
    assert!(
        json_in(&bug, &words)["functions"][0]["ratio"]
            .as_f64()
            .unwrap()
            > 1.1
    );
}

/// A repository in which one commit between the installed clang 14 and 22 adds a fold of `uitofp`.
pub fn small_llvm_project(folder: &Path) {
    let commit = |file: &str, line: &str, subject: &str| {
        format!(
            "mkdir -p $(dirname {file}); echo '{line}' >> {file}; git add .; git commit -qm '{subject}'\n"
        )
    };
    let tag = |clang| format!("git tag llvmorg-$({clang} -dumpversion)\n");
    let casts = "llvm/lib/Transforms/InstCombine/InstCombineCasts.cpp";
    let fold = "if (isa<FPExtInst>(I) && match(Src, m_UIToFP(X)))";
    let script = [
        "set -e; git init -q; git config user.name n; git config user.email n@example.com\n"
            .to_owned(),
        commit(casts, fold, "Too early"),
        tag("clang-14"),
        commit(casts, fold, "Fold two casts into one"),
        commit(casts, "case Instruction::UIToFP:", "Rename a variable"),
        commit(casts, "return visitShl(I);", "Fold a shift"),
        commit("llvm/lib/Transforms/Scalar/GVN.cpp", fold, "Another pass"),
        tag("clang-22"),
        commit(casts, fold, "Too late"),
    ];
    stdout_of(&mut shell(folder, &script.concat()));
}

#[test]
fn a_folder_that_is_no_clone_is_refused_before_the_search() {
    if lacks(&["git"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let clone = folder.path().to_str().unwrap();
    let error = failure(
        [
            "bisect",
            "k.c",
            "--bad",
            "clang",
            "--compiler-source",
            clone,
        ],
        2,
    );
    assert!(error.contains("git repository"), "{error}");
}

#[test]
fn a_reproducer_keeps_the_commands_wrapper_and_variables() {
    if lacks(&["gcc-11", "gcc-12"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let source = "void extend(unsigned *a, long n) {\n  for (long k = 8; k < n; k += 4) {\n\
        a[k] = a[k - 7] + 3; a[k + 1] = a[k - 6] + 13;\n\
        a[k + 2] = a[k - 5] + 17; a[k + 3] = a[k - 4] + 19;\n  }\n}\n";
    fs::write(folder.path().join("extend.c"), source).unwrap();
    fs::write(folder.path().join("wrap"), "exec \"$@\" $LEVEL\n").unwrap();
    let line = "bisect extend.c --function extend --cpu znver4 --bug-report bug --reduce-time 1 \
        --good 'gcc-11 -O2' --bad 'LEVEL=-O2 sh wrap gcc-12'";
    let words = shlex::split(line).unwrap();
    json_in(
        folder.path(),
        &Vec::from_iter(words.iter().map(String::as_str)),
    );
    assert!(ratio_of_reproducer(&folder.path().join("bug"), "extend", "znver4") > 1.25);
}
