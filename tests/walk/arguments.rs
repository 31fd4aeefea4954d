//! `--arg`: values, fields, aliases and mistakes.

use crate::support::{failure, lacks};
use crate::{RISCV, analyzed, elements, number, source};

#[test]
fn a_size_is_set_by_name_by_position_or_as_a_field() {
    if lacks(&["clang-22"]) {
        return;
    }
    for (function, argument) in [
        ("by_count", "n=77"),
        ("by_count", "2=0x4d"),
        ("by_field", "buffer[4]=77"),
        ("by_ends", "end=begin+308"),
    ] {
        assert_eq!(
            elements(&analyzed("sizes.c", function, RISCV, &["--arg", argument])),
            77.0,
            "{argument}"
        );
    }
}

#[test]
fn an_alias_makes_a_recurrence_through_memory() {
    if lacks(&["clang-22"]) {
        return;
    }
    let pace = |options: &[&str]| {
        number(&analyzed("paths.c", "carries", RISCV, options)["loops"][0]["cycles_per_iteration"])
    };
    let (apart, lag_of_one, lag_of_two) = (
        pace(&[]),
        pace(&["--arg", "to=from+4"]),
        pace(&["--arg", "to=from+8"]),
    );
    assert!(lag_of_one > 4.0 * apart, "{lag_of_one} against {apart}");
    assert!(
        (lag_of_one / lag_of_two - 2.0).abs() < 0.1,
        "{lag_of_one} against {lag_of_two}"
    );
}

#[test]
fn a_mistaken_argument_is_named() {
    if lacks(&["clang-22"]) {
        return;
    }
    for (argument, expected) in [
        ("m=3", "by_count has no parameter m, only a, n"),
        ("n=1.5", "n takes a whole number"),
        ("n=5000000000", "n has only 32 bits"),
        ("a=5", "a pointer takes 0 for null"),
        ("n=a", "only pointers"),
        ("a=a", "cannot be defined by itself"),
    ] {
        let message = failure(
            [
                "analyze",
                &source("sizes.c"),
                "--with",
                RISCV,
                "--function",
                "by_count",
                "--arg",
                argument,
            ],
            2,
        );
        assert!(message.contains(expected), "{message}");
    }
}
