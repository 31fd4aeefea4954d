//! What `compare` reports.

use crate::folder::{Folder, assert_has};
use crate::samples::*;

#[test]
fn a_regression_is_shown_with_its_cause() {
    if lacks_clang() {
        return;
    }
    let folder = Folder::with(&[("old.c", SUM), ("new.c", SLOW_SUM)]);
    let compare = format!("cyclesect compare old.c new.c {ON_SKYLAKE}");
    let function = &folder.json(&compare)["functions"][0];
    assert_eq!(function["verdict"], "regression");
    assert_near(&function["ratio"], 2.0);
    assert_near(&function["good_cycles"], 4100.0);
    assert_eq!(function["workloads"].as_array().unwrap().len(), 3);
    let text = folder.text(&compare);
    assert!(
        text.starts_with("sum: ") && text.lines().all(|line| line.len() <= 100),
        "{text}"
    );
    assert_has(&text, &["x slower", "+* mulsd", "Loop-carried latency"]);
}

#[test]
fn two_commands_read_one_standard_input() {
    if lacks_clang() {
        return;
    }
    let folder = Folder::with(&[("sum.c", SUM)]);
    let report = folder
        .json("cyclesect compare - --good 'clang-22 -O2' --bad 'clang-22 -O2 -ffast-math' < sum.c");
    assert_eq!(column(&report["functions"], "verdict"), ["improvement"]);
}

#[test]
fn libraries_are_paired_function_by_function() {
    if lacks_clang() {
        return;
    }
    let filler: String = (0..30)
        .map(|index| format!("int add{index}(int x) {{ return x + {index}; }}\n"))
        .collect();
    let (old, new) = (
        [SUM, TWICE, &filler].concat(),
        [&filler, HASH, SLOW_SUM].concat(),
    );
    let folder = Folder::with(&[("old.c", &old), ("new.c", &new)]);
    folder.text(
        "for side in old new; do clang-22 -O2 -shared -fPIC -nostdlib $side.c -o $side.so; done",
    );
    let report = folder.json("cyclesect compare old.so new.so --cpu skylake");
    assert_eq!(column(&report["unpaired"], "name"), ["hash", "twice"]);
    assert_eq!(column(&report["unpaired"], "side"), ["bad", "good"]);
    assert_near(&report["geometric_mean"], 2_f64.powf(1.0 / 31.0));
    let text = folder.text("cyclesect compare old.so new.so --cpu skylake");
    assert!(
        text.starts_with("1 slower, 30 the same on skylake"),
        "{text}"
    );
    assert_eq!(
        folder.text("cyclesect compare old.so new.so --cpu skylake --jobs 1"),
        text
    );
}

#[test]
fn two_rust_files_pair_though_their_crates_differ() {
    let source = "pub fn square(x: u64) -> u64 { x.wrapping_mul(x) }\npub fn half(x: u64) -> u64 { x / 2 }\n";
    let folder = Folder::with(&[("before.rs", source), ("after.rs", source)]);
    let report = folder.json("cyclesect compare before.rs after.rs --with 'rustc -O'");
    assert_eq!(column(&report["functions"], "verdict"), ["same", "same"]);
}

#[test]
fn regions_are_paired_by_name() {
    if lacks_clang() {
        return;
    }
    let marked = |body: &str| format!("# LLVM-MCA-BEGIN step\n{body}\n# LLVM-MCA-END\n");
    let folder = Folder::with(&[
        ("a.s", &marked("addq %rax, %rax")),
        ("b.s", &marked("imulq %rax, %rax")),
    ]);
    let function = &folder.json("cyclesect compare a.s b.s --cpu skylake")["functions"][0];
    assert_eq!(function["name"], "step");
    assert_near(&function["ratio"], 3.0);
}
