//! Skipping a test for want of a tool.

use std::io::Write;

/// Whether the test must be skipped for want of a tool. With `CI` set, that is a failure.
pub fn lacks(tools: &[&str]) -> bool {
    let Some(tool) = tools.iter().find(|tool| which::which(tool).is_err()) else {
        return false;
    };
    assert!(std::env::var_os("CI").is_none(), "{tool} is not installed");
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    // Written past the harness, which hides what a passing test prints.
    writeln!(std::io::stderr(), "skipped {test}: {tool} is not installed").expect("stderr is open");
    true
}
