//! Two builds that evidently do different work get no ratio.

use serde_json::Value;

use crate::support::lacks;
use crate::{SKYLAKE, compared};

fn against(variant: &str, options: &[&str]) -> Value {
    compared(
        "work.c",
        "fill",
        [SKYLAKE, &format!("{SKYLAKE} -D{variant}")],
        options,
    )
}

#[test]
fn other_bytes_or_an_empty_side_are_reported() {
    if lacks(&["clang-22"]) {
        return;
    }
    for (variant, size, expected) in [
        (
            "SHORT",
            "n=1024",
            "the good side writes bytes 0 to 4095 and the bad side bytes 0 to 4091",
        ),
        ("SHORT", "n=100000000", "bytes 0 to 399999995"),
        ("EVERY_OTHER", "n=1023", "2048 of bytes 0 to 4091"),
        ("GLOBAL", "n=1024", "of total, the good side writes nothing"),
        ("EMPTY", "n=1024", "the bad side is empty"),
    ] {
        let function = against(variant, &["--arg", size]);
        assert!(function["ratio"].is_null(), "{variant}");
        let verdict = function["verdict"].as_str().unwrap();
        assert!(verdict.contains(expected), "{variant}: {verdict}");
    }
}

#[test]
fn the_order_of_writes_and_the_stack_may_differ() {
    if lacks(&["clang-22"]) {
        return;
    }
    for variant in ["BACKWARD", "THROUGH_THE_STACK"] {
        for size in ["n=1000", "n=10000001"] {
            assert!(
                against(variant, &["--arg", size])["ratio"].is_number(),
                "{variant} {size}"
            );
        }
    }
}
