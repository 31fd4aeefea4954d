//! Strip-mined loops of RISC-V vector code.

use serde_json::Value;

use crate::support::{json, lacks};
use crate::{assert_near, number};

fn analyze(function: &str, cpu: &str, size: u64) -> Value {
    let command = "clang-22 -O2 --target=riscv64-linux-gnu -march=rv64gcv";
    let (source, size) = ("tests/walk/sources/vectors.c", format!("n={size}"));
    json([
        "analyze",
        source,
        "--with",
        command,
        "--function",
        function,
        "--cpu",
        cpu,
        "--arg",
        &size,
    ])["functions"][0]
        .take()
}

#[test]
fn a_long_loop_runs_as_often_as_the_cpus_vectors_make_it() {
    if lacks(&["clang-22"]) {
        return;
    }
    for (function, cpu, elements) in [
        ("scale", "spacemit-x60", 16),
        ("scale", "sifive-x280", 32),
        ("through_a_copy", "spacemit-x60", 16),
    ] {
        let size = 1_000_000_007_u64;
        let report = analyze(function, cpu, size);
        assert_eq!(report["basis"], "exact", "{function}");
        assert_eq!(
            number(&report["loops"][0]["iterations"]),
            size.div_ceil(elements) as f64
        );
    }
}

#[test]
fn a_last_short_vector_is_cheaper_where_the_core_follows_the_length() {
    if lacks(&["clang-22"]) {
        return;
    }
    let cycles = |cpu, size| number(&analyze("divide_rows", cpu, size)["cycles_per_call"]);
    assert!(cycles("sifive-x280", 33) < 0.6 * cycles("sifive-x280", 64));
    assert_eq!(cycles("spacemit-x60", 49), cycles("spacemit-x60", 64));
}

#[test]
fn a_large_triangular_nest_is_sampled() {
    if lacks(&["clang-22"]) {
        return;
    }
    let report = analyze("triangle", "spacemit-x60", 1000);
    let iterations: u64 = (1..1000_u64).map(|rest| rest * rest.div_ceil(16)).sum();
    assert_near(
        number(&report["loops"][0]["iterations"]),
        iterations as f64,
        0.03,
        "iterations",
    );
}

#[test]
fn a_short_last_vector_does_not_change_a_loops_width() {
    if lacks(&["clang-22"]) {
        return;
    }
    for size in [1024, 100, 33] {
        let report = analyze("scale", "sifive-x280", size);
        assert_eq!(
            number(&report["loops"][0]["elements_per_iteration"]),
            32.0,
            "{size}"
        );
    }
}
