//! The default work is 1024 elements, however a function spells it.

use crate::support::{json, lacks, stdout_of};
use crate::{RISCV, SKYLAKE, analyzed, assert_near, compared, elements, functions, number, source};

fn all_handle_1024_elements(words: &[&str], count: usize) {
    let report = json(["analyze", "--function", "*by_*"].iter().chain(words));
    assert_eq!(functions(&report).len(), count, "{words:?}");
    for function in functions(&report) {
        assert_near(
            elements(function),
            1024.0,
            0.01,
            format!("{} {words:?}", function["name"]),
        );
    }
}

#[test]
fn in_c_from_either_compiler() {
    if lacks(&["clang-14", "clang-22", "gcc"]) {
        return;
    }
    for command in [
        SKYLAKE,
        RISCV,
        "clang-14 -O2",
        "gcc -O3",
        "gcc -O0",
        "gcc -Os",
    ] {
        all_handle_1024_elements(&[&source("sizes.c"), "--with", command], 12);
    }
}

#[test]
fn in_an_object_without_types() {
    if lacks(&["clang-22", "gcc"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("sizes.o");
    for command in [SKYLAKE, RISCV, "gcc -O3"] {
        let words: Vec<&str> = command.split(' ').collect();
        let mut compiler = std::process::Command::new(words[0]);
        stdout_of(
            compiler
                .args(&words[1..])
                .args(["-c", &source("sizes.c"), "-o"])
                .arg(&object),
        );
        all_handle_1024_elements(&[object.to_str().unwrap()], 12);
    }
}

#[test]
fn in_cpp_containers() {
    if lacks(&["clang-22", "g++"]) {
        return;
    }
    for command in [SKYLAKE, "g++ -O3"] {
        all_handle_1024_elements(&[&source("sizes.cpp"), "--with", command], 4);
    }
}

#[test]
fn in_rust_slices() {
    all_handle_1024_elements(
        &[
            &source("sizes.rs"),
            "--with",
            "rustc -C opt-level=3 --target=x86_64-unknown-linux-gnu",
        ],
        4,
    );
}

#[test]
fn main_and_remainder_loops_are_told_apart() {
    if lacks(&["clang-22"]) {
        return;
    }
    let function = analyzed("paths.c", "brightens", SKYLAKE, &["--arg", "n=1003"]);
    let loops = function["loops"].as_array().unwrap().iter();
    let mut loops: Vec<_> = loops
        .map(|each| {
            (
                number(&each["elements_per_iteration"]),
                number(&each["iterations"]),
                each["role"].as_str().unwrap(),
            )
        })
        .collect();
    loops.sort_by(|a, b| b.0.total_cmp(&a.0));
    assert_eq!(
        loops,
        [
            (128.0, 7.0, "main"),
            (8.0, 13.0, "remainder"),
            (1.0, 3.0, "remainder")
        ]
    );
}

#[test]
fn a_lost_vector_epilogue_shows_without_any_argument() {
    if lacks(&["clang-22"]) {
        return;
    }
    let without = format!("{SKYLAKE} -mllvm -enable-epilogue-vectorization=false");
    let function = compared("paths.c", "brightens", [SKYLAKE, &without], &[]);
    assert_eq!(function["verdict"], "regression");
    assert_ne!(function["workload"]["size"], 1024);
    assert!(number(&function["ratio"]) > 1.5);
}

#[test]
fn a_billion_iterations_and_a_matrix_product_are_extrapolated_exactly() {
    if lacks(&["clang-22"]) {
        return;
    }
    let sum = analyzed("sizes.c", "by_count", SKYLAKE, &["--arg", "n=1000000003"]);
    assert_eq!(elements(&sum), 1_000_000_003.0);
    assert_eq!(
        elements(&analyzed("nests.c", "product", RISCV, &[])),
        1024_f64.powi(3)
    );
}

#[test]
fn triangular_nests_are_sampled() {
    if lacks(&["clang-22"]) {
        return;
    }
    let triangle = analyzed("nests.c", "triangle", RISCV, &[]);
    assert_near(elements(&triangle), 1024.0 * 1023.0 / 2.0, 0.02, "triangle");
    let pyramid = analyzed("nests.c", "eliminate", RISCV, &[]);
    assert_near(
        elements(&pyramid),
        1023.0 * 1024.0 * 2047.0 / 6.0,
        0.02,
        "pyramid",
    );
}
