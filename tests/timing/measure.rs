//! Timing on the host. A busy machine may give no figure, but must not give a wrong one.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

use crate::{Files, MULTIPLY_LOOP, figure, rows, support};

#[test]
fn code_that_crashes_or_must_not_run_does_not_stop_the_rest() {
    // A load from address 0, and a system call.
    let files = Files::new();
    let file = files.write("a.csv", format!("hex\n31c0488b00\n0f05\n{MULTIPLY_LOOP}\n"));
    let rows = rows(&support::text(["blocks", &file, "--measure"]));
    assert!(rows[0]["problem"].contains("address"), "{:?}", rows[0]);
    assert!(rows[1]["problem"].contains("is not run"), "{:?}", rows[1]);
    if !rows[2]["problem"].contains("too busy") {
        assert!(
            (figure(&rows[2], "measured") - 3.0).abs() < 0.5,
            "{:?}",
            rows[2]
        );
    }
}

#[test]
fn measuring_mends_a_wrong_latency() {
    let files = Files::new();
    let wrong = files.write(
        "wrong.toml",
        "format = 1\ninherits = ['skylake']\n\
         corrections = [{ source = 'A test.', forms = ['imul r64, r64'], latency = 9 }]\n",
    );
    let mended = files.path("mended.toml");
    let words = [
        "model",
        "measure",
        "--model",
        &wrong,
        "-o",
        &mended,
        "imul r64, r64",
    ];
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_cyclesect"))
        .args(words)
        .output()
        .unwrap();
    let summary = String::from_utf8_lossy(&output.stderr);
    let cycles = figure(
        &files.predict(MULTIPLY_LOOP, &["--model", &mended]),
        "predicted",
    );
    assert!(
        cycles == 3.0 || cycles == 9.0 && summary.contains("without a steady figure: 1"),
        "{cycles}: {summary}"
    );
}
