//! Two builds of one program, and baselines of runs.

use crate::{Site, assert_near, assert_says, lacks_tools};

fn against(flags: &str, job: &str) -> String {
    format!("compare jobs.c --good 'gcc -O2 -w' --bad 'gcc -O2 -w {flags}' --run {job}")
}

#[test]
fn the_change_is_found_in_its_function_and_line() {
    if lacks_tools() {
        return;
    }
    let report = Site::new().json(&against("-DSLOW", "work"));
    assert_eq!(report["functions"][0]["verdict"], "regression");
    let run = &report["runs"][0];
    assert_near(
        &run["bad"]["cycles"],
        crate::number(&run["good"]["cycles"]) + 400_000.0,
        0.01,
    );
    assert_eq!(run["functions"][0]["name"], "work");
    assert_says(
        &run["functions"][0]["reasons"].to_string(),
        "calls of chain: 1 in the good build, 2 in the bad",
    );
    assert_says(run["lines"][0]["text"].as_str().unwrap(), "the chain");
}

#[test]
fn page_faults_are_said_to_be_left_out_of_the_build_and_the_function_that_have_them() {
    if lacks_tools() {
        return;
    }
    let site = Site::new();
    let said = |job: &str| site.text(&against("-DPAGES=5000", job));
    let chosen = said("pages --function touch");
    assert_says(
        &chosen,
        "Bad build: It uses 20 MB of memory for the first time",
    );
    assert!(!chosen.contains("Good build: It uses"), "{chosen}");
    assert_says(&said("pages"), "Bad build: It uses 21 MB");
    assert!(!said("pages --function chain").contains("page faults"));
}

#[test]
fn other_results_get_no_ratio_and_fail_the_gate() {
    if lacks_tools() {
        return;
    }
    let site = Site::new();
    for job in ["work", "pid"] {
        let function = site.json(&against("-DSEED=5", job))["functions"][0].take();
        assert!(function["ratio"].is_null());
        assert_says(
            function["verdict"].as_str().unwrap(),
            "the standard output differs",
        );
    }
    let gated = against("-DSEED=5", "work --fail-over 5%");
    assert_eq!(site.output(&gated).status.code(), Some(1));
    assert_eq!(
        site.output(&format!("{gated} --ignore-output"))
            .status
            .code(),
        Some(0)
    );
    assert_says(
        &site.text(&against("-DSLOW", "''")),
        "oth builds fail with status 2",
    );
}

#[test]
fn a_benchmark_that_times_itself_gets_a_ratio() {
    if lacks_tools() {
        return;
    }
    let site = Site::new();
    for job in ["timed", "pid"] {
        let report = site.json(&against("-DSLOW", &format!("{job} --function work")));
        assert_near(&report["functions"][0]["ratio"], 2.0, 0.01);
    }
}

#[test]
fn each_run_finds_the_files_as_they_were() {
    if lacks_tools() {
        return;
    }
    let site = Site::new();
    site.shell("echo old > log; echo dear > victim");
    let verdict = |flags| {
        site.json(&against(flags, "append --measure"))["functions"][0]["verdict"].to_string()
    };
    assert_says(&verdict("-DSLOW"), "regression");
    assert_says(&verdict("-DSEED=5"), "the file ./log differs");
    assert_eq!(site.shell("cat log victim"), "old\ndear\n");
    site.text("analyze jobs --run append");
    assert_eq!(
        site.shell("wc -l < log; ls victim 2>/dev/null; true"),
        "2\n"
    );
}

#[test]
fn a_baseline_gates_a_run_and_never_starts_one() {
    if lacks_tools() {
        return;
    }
    let site = Site::new();
    site.shell("gcc -O2 -w -DSLOW jobs.c -o slow; gcc -O2 -w -DSEED=5 jobs.c -o other");
    for job in ["timed", "work"] {
        let saved = site
            .output(&format!(
                "analyze jobs --run {job} --env KEY=hunter2 --json"
            ))
            .stdout;
        let text = String::from_utf8(saved).unwrap();
        assert!(!text.contains("hunter2") && !text.contains(site.path().to_str().unwrap()));
        std::fs::write(site.path().join("base.json"), text).unwrap();
        let status = |program| {
            let line =
                format!("compare base.json {program} --run {job} --env KEY=hunter2 --fail-over 5%");
            site.output(&line).status.code()
        };
        assert_eq!(["jobs", "slow"].map(status), [Some(0), Some(1)], "{job}");
    }
    assert_says(
        &site.text("compare base.json other --run work --env KEY=hunter2"),
        "did different work",
    );
    assert_says(
        &site.text("compare base.json base.json"),
        "about the same (0.0%)",
    );
    assert_says(&site.refusal("compare base.json jobs"), "add --run work");
    assert_says(
        &site.refusal("compare base.json jobs --run fork"),
        "saved with --run work",
    );
    assert_says(
        &site.refusal("compare base.json jobs --run work"),
        "another --stdin or --env",
    );
}

#[test]
fn timings_stand_beside_the_prediction() {
    if lacks_tools() || !cfg!(target_arch = "x86_64") {
        return;
    }
    let measured =
        Site::new().json(&against("-DSLOW", "work --measure"))["runs"][0]["measured"].take();
    assert_eq!(measured["builds"].as_array().unwrap().len(), 2);
    assert!(crate::number(&measured["runs"]) >= 7.0);
    assert!(crate::number(&measured["ratio_range"][0]) <= crate::number(&measured["ratio"]));
}
