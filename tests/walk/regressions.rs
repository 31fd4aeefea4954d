//! The costs of real regressions, against the figures recorded with each case.

use serde_json::Value;

use crate::support::{json, lacks, path};
use crate::{assert_near, number};

fn case(name: &str) -> toml::Table {
    std::fs::read_to_string(path(&format!("corpora/regressions/{name}/case.toml")))
        .unwrap()
        .parse()
        .unwrap()
}

/// `cure` is a flag that makes a good side for a case without one.
fn compare(name: &str, cure: &str, with_options: bool) -> Value {
    let case = case(name);
    let text = |key: &str| case[key].as_str().unwrap();
    let input = format!("corpora/regressions/{name}/{}", text("input"));
    let good = if case.contains_key("good") {
        text("good").to_string()
    } else {
        format!("{} {cure}", text("bad"))
    };
    let options = case
        .get("options")
        .filter(|_| with_options)
        .and_then(toml::Value::as_array)
        .into_iter()
        .flatten();
    let words = [
        "compare",
        &input,
        "--cpu",
        text("cpu"),
        "--good",
        &good,
        "--bad",
        text("bad"),
    ];
    json(
        words
            .into_iter()
            .chain(options.filter_map(toml::Value::as_str)),
    )["functions"][0]
        .take()
}

#[test]
fn traced_cases_match_qemu_and_llvm_mca() {
    if lacks(&["clang-14", "clang-22", "opt-16", "opt-22", "llc-22"]) {
        return;
    }
    for name in [
        "rv_narrowing_lost",
        "rv_float_counter",
        "rv_indvars_sinking",
        "rv_indvars_exit_test",
    ] {
        let (case, function) = (case(name), compare(name, "", true));
        let pair = |key: &str| [0, 1].map(|side| case[key][side].as_integer().unwrap() as f64);
        let instructions =
            ["good", "bad"].map(|side| number(&function[side]["instructions_per_call"]));
        assert_eq!(instructions, pair("traced_instructions"), "{name}");
        let [good, bad] = pair("llvm_mca_cycles");
        assert_near(number(&function["ratio"]), bad / good, 0.1, name);
    }
}

#[test]
fn a_load_across_two_stores_is_slow() {
    if lacks(&["clang-22"]) {
        return;
    }
    let function = compare("x86_store_forward_slp", "-fno-slp-vectorize", true);
    assert!(number(&function["ratio"]) > 3.0, "{}", function["ratio"]);
}

#[test]
fn a_select_against_a_branch_depends_on_the_data() {
    if lacks(&["clang-22"]) {
        return;
    }
    let cure = "-mllvm -x86-cmov-converter=false";
    let function = compare("x86_cmov_to_branch", cure, false);
    assert_eq!(function["verdict"], "depends on the data");
    for side in ["good", "bad"] {
        let loops = function[side]["loops"].as_array().unwrap().iter();
        let steps: f64 = loops
            .filter(|each| each["role"] != "outer")
            .map(|each| number(&each["iterations"]))
            .sum();
        assert_near(steps, 10.0 * 1024.0, 0.01, side);
        assert!(function[side]["loops"][0]["elements_per_iteration"].is_null() || side == "bad");
    }
    assert!(number(&compare("x86_cmov_to_branch", cure, true)["ratio"]) > 2.0);
}
