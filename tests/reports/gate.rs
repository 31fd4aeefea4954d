//! `compare` as a gate: limits, baselines, folders, shards and `git bisect run`.

use crate::folder::{Folder, assert_has};
use crate::samples::*;
use crate::support::{lacks, path};

/// Two folders of kernels, between which `sum` gets twice as slow.
fn two_corpora() -> Folder {
    let folder = Folder::with(&[
        ("old/fp/sum.c", SUM),
        ("new/fp/sum.c", SLOW_SUM),
        ("new/notes.txt", "no code"),
    ]);
    for side in ["old", "new"] {
        folder.write(&format!("{side}/hash.c"), HASH);
        folder.write(&format!("{side}/twice.c"), TWICE);
    }
    folder
}

#[test]
fn the_limit_decides_the_exit_status() {
    if lacks_clang() {
        return;
    }
    let folder = two_corpora();
    let compare = |sides: &str, limit: &str| {
        format!("cyclesect compare {sides} {ON_SKYLAKE} --fail-over {limit}")
    };
    assert_has(
        &folder.ends_with(1, &compare("old new", "5%")).stdout,
        &["Over the limit of 5%: fp/sum.c: sum (+"],
    );
    assert_has(
        &folder.text(&compare("old new", "150%")),
        &["Within the limit"],
    );
    folder.text(&compare("new old", "0%"));
    assert_has(
        &folder.ends_with(2, &compare("old new", "0.05")).stderr,
        &["such as 5%"],
    );
    folder.ends_with(
        1,
        &format!("set -o pipefail; {} | true", compare("old new", "5%")),
    );
}

#[test]
fn a_baseline_stands_for_its_build_and_keeps_its_settings() {
    if lacks_clang() {
        return;
    }
    let folder = two_corpora();
    folder.text(&format!(
        "cyclesect analyze old {ON_SKYLAKE} --arg n=300 --json > base.json"
    ));
    let against = |side: &str| {
        format!("cyclesect compare base.json {side} --with 'clang-22 -O2 -fno-unroll-loops'")
    };
    folder.text(&format!("{} --fail-over 0%", against("old")));
    let figures = |line: &str| folder.text(&format!("{line} --format csv"));
    assert_eq!(
        figures(&against("new")),
        figures(&format!(
            "cyclesect compare old new {ON_SKYLAKE} --arg n=300"
        ))
    );

    for (line, cause) in [
        (format!("{} --arg n=5", against("new")), "another --arg"),
        (
            format!("{} --cpu znver4", against("new")),
            "cycles for skylake",
        ),
        ("cyclesect compare base.json new".to_owned(), "--with"),
        (against("new/hash.c"), "like with like"),
    ] {
        assert_has(&folder.ends_with(2, &line).stderr, &[cause]);
    }
}

#[test]
fn a_baseline_from_the_first_release_still_opens() {
    if lacks_clang() {
        return;
    }
    // The file is never regenerated: it stands for those that users keep.
    let baseline = path("tests/reports/release-0.1.0/baseline.json");
    let folder = Folder::with(&[("sum.c", SLOW_SUM)]);
    let function = &folder.json(&format!(
        "cyclesect compare '{}' sum.c {ON_SKYLAKE}",
        baseline.display()
    ))["functions"][0];
    assert_near(&function["good_cycles"], 4100.0);
    assert_near(&function["ratio"], 2.0);
    assert_eq!(function["workloads"].as_array().unwrap().len(), 3);
}

#[test]
fn a_mild_regression_does_not_hide_a_bad_one_at_another_size() {
    let saved = |at_1024: u32, at_1000: u32| {
        let other = format!(r#"{{"description": "n = 1000", "size": 1000, "cycles": {at_1000}}}"#);
        let function = format!(
            r#"{{"name": "f", "cycles_per_call": {at_1024}, "other_workloads": [{other}]}}"#
        );
        format!(r#"{{"schema": 1, "cpu": "skylake", "functions": [{function}]}}"#)
    };
    let folder = Folder::with(&[
        ("old.json", &saved(100, 100)),
        ("new.json", &saved(104, 400)),
    ]);
    let ran = folder.ends_with(1, "cyclesect compare old.json new.json --fail-over 5%");
    assert_has(&ran.stdout, &["f (+300.0% with n = 1000)"]);
}

#[test]
fn a_damaged_or_foreign_baseline_is_refused() {
    let folder = Folder::with(&[
        ("cut.json", r#"{"schema": 1, "functions": [{"na"#),
        ("later.json", r#"{"schema": 2, "functions": []}"#),
        ("other.json", "[1, 2]"),
        (
            "wrong.json",
            r#"{"schema": 1, "functions": [{"cycles_per_call": "many"}]}"#,
        ),
    ]);
    for (file, cause) in [
        ("cut", "not a whole report"),
        ("later", "later cyclesect"),
        ("other", "not saved by"),
        ("wrong", "damaged"),
    ] {
        assert_has(
            &folder
                .ends_with(2, &format!("cyclesect compare {file}.json {file}.json"))
                .stderr,
            &[file, cause],
        );
    }
}

#[test]
fn merged_shards_equal_one_run_and_none_may_be_missing() {
    if lacks_clang() {
        return;
    }
    let folder = two_corpora();
    folder.write("all.c", &[SUM, HASH, TWICE].concat());
    for job in ["analyze all.c", "analyze new", "compare old new"] {
        let job = format!("cyclesect {job} {ON_SKYLAKE}");
        folder.text(&format!(
            "for i in 1 2 3 4; do {job} --shard $i/4 --json > part$i.json || exit; done"
        ));
        assert_eq!(
            folder.json("cyclesect merge part*.json"),
            folder.json(&job),
            "{job}"
        );
    }
    folder.ends_with(1, "cyclesect merge part*.json --fail-over 5%");
    assert_has(
        &folder.ends_with(2, "cyclesect merge part[134].json").stderr,
        &["2/4 is missing"],
    );
    assert_has(
        &folder
            .ends_with(2, "cyclesect merge part*.json part1.json")
            .stderr,
        &["1/4 is given twice"],
    );
    assert_has(
        &folder
            .ends_with(2, "cyclesect analyze new --shard 0/4")
            .stderr,
        &["from 1 to N"],
    );
}

#[test]
fn a_kernel_that_does_not_compile_fails_the_run_but_not_the_others() {
    if lacks_clang() {
        return;
    }
    let folder = two_corpora();
    folder.write("new/hash.c", "not C");
    let ran = folder.ends_with(
        125,
        &format!("cyclesect compare old new {ON_SKYLAKE} --fail-over 200%"),
    );
    assert_has(
        &ran.stdout,
        &[
            "1 slower, 1 the same",
            "hash.c",
            "error:",
            "1 could not be checked",
        ],
    );
}

#[test]
fn tables_carry_the_geometric_mean() {
    if lacks_clang() {
        return;
    }
    let folder = two_corpora();
    let compare = format!("cyclesect compare old new {ON_SKYLAKE} --arg n=100000 --format");
    assert_has(
        &folder.text(&format!("{compare} markdown")),
        &["geometric mean +26.0%", "| `fp/sum.c: sum` |", "+100.0%"],
    );
    let csv = folder.text(&format!("{compare} csv"));
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(
        (rows.len(), &rows[3][1], &rows[3][6][..4]),
        (4, "geometric mean", "1.25")
    );
}

#[test]
fn git_bisect_finds_the_commit_and_skips_one_that_does_not_compile() {
    if lacks(&["clang-22", "git"]) {
        return;
    }
    let folder = Folder::with(&[]);
    let git =
        "GIT_CONFIG_GLOBAL=/dev/null git -c user.name=test -c user.email=test@example.invalid";
    folder.text(&format!("{git} init -q"));
    let history = [SUM, SUM, SUM, "not C", SUM, SLOW_SUM, SLOW_SUM];
    for (number, source) in history.iter().enumerate() {
        folder.write("sum.c", &format!("{source}// revision {number}\n"));
        folder.text(&format!(
            "{git} add sum.c && {git} commit -qm 'revision {number}'"
        ));
        if number == 0 {
            folder.text(&format!(
                "cyclesect analyze sum.c {ON_SKYLAKE} --json > base.json"
            ));
        }
    }
    let gate = format!("cyclesect compare base.json sum.c {ON_SKYLAKE} --fail-over 5%");
    folder.text(&format!(
        "{git} bisect start HEAD HEAD~6 && {git} bisect run {gate}"
    ));
    let log = folder.text("git bisect log");
    let entry = |kind: &str| {
        log.lines()
            .find(|line| line.starts_with(kind))
            .unwrap_or_default()
    };
    assert!(entry("# first bad commit").ends_with("revision 5"), "{log}");
    assert!(entry("# skip").ends_with("revision 3"), "{log}");
}

#[test]
fn a_new_name_does_not_hide_a_slower_function() {
    if lacks_clang() {
        return;
    }
    let renamed = |source: &str| source.replace("sum(", "add_up(") + TWICE;
    let folder = Folder::with(&[
        ("old.c", &(SUM.to_owned() + TWICE)),
        ("slow.c", &(SLOW_SUM.to_owned() + TWICE)),
        ("slow_renamed.c", &renamed(SLOW_SUM)),
        ("fast_renamed.c", &renamed(SUM)),
        ("unrelated.c", &(HASH.to_owned() + TWICE)),
    ]);
    folder.text(&format!(
        "cyclesect analyze old.c {ON_SKYLAKE} --json > old.json"
    ));
    let gate = |sides: &str| format!("cyclesect compare {sides} {ON_SKYLAKE} --fail-over 5%");
    for old in ["old.c", "old.json"] {
        assert_has(
            &folder
                .ends_with(1, &gate(&format!("{old} slow_renamed.c")))
                .stdout,
            &["it may be sum, renamed and changed", "--waive"],
        );
    }
    for sides in [
        "old.c slow_renamed.c --waive add_up",
        "slow.c fast_renamed.c",
        "old.c unrelated.c",
    ] {
        folder.text(&gate(sides));
    }
}
