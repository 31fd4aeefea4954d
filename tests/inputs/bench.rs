//! A folder to build samples in, and the figures that the binary gives for them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support;

pub const CLANG: &str = "clang-22 -O2";
pub const CLANG_RISCV: &str = "clang-22 -O2 --target=riscv64-linux-gnu -march=rv64gc";
pub const GCC: &str = "gcc -O2";
pub const GCC_RISCV: &str = "riscv64-linux-gnu-gcc-12 -O2";

/// For each function or region, its cycles and its instructions.
pub type Figures = BTreeMap<String, (f64, f64)>;

pub struct Bench(TempDir);

impl Bench {
    /// With the samples in it, unless a tool of one of these commands is missing.
    pub fn with(commands: &[&str]) -> Option<Self> {
        let tools: Vec<&str> = commands
            .iter()
            .filter_map(|command| command.split(' ').next())
            .collect();
        if support::lacks(&tools) {
            return None;
        }
        let bench = Self(TempDir::new().unwrap());
        for sample in fs::read_dir(support::path("tests/inputs/samples")).unwrap() {
            let sample = sample.unwrap();
            fs::copy(sample.path(), bench.0.path().join(sample.file_name())).unwrap();
        }
        Some(bench)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// What a line of shell prints.
    pub fn shell(&self, line: &str) -> String {
        support::stdout_of(
            Command::new("sh")
                .args(["-ec", line])
                .current_dir(self.folder()),
        )
    }

    pub fn cyclesect(&self, words: &str) -> Command {
        let mut command = support::cyclesect();
        command
            .args(shlex::split(words).unwrap())
            .current_dir(self.folder());
        command
    }

    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&support::stdout_of(self.cyclesect(words).arg("--json"))).unwrap()
    }

    /// The standard error of a run that ends with `status`.
    pub fn messages(&self, words: &str, status: i32) -> String {
        let output = self.cyclesect(words).output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{words}: {messages}");
        messages.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn figures(&self, words: &str) -> Figures {
        let report = self.json(&format!("analyze {words}"));
        let figures = |function: &Value| {
            let number = |key: &str| function[key].as_f64().unwrap();
            (
                function["name"].as_str().unwrap().to_owned(),
                (number("cycles_per_call"), number("instructions_per_call")),
            )
        };
        report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .map(figures)
            .collect()
    }

    /// Those of the plain object that `command` makes of a sample, which is left as `plain.o`.
    pub fn plain(&self, command: &str, sample: &str) -> Figures {
        self.shell(&format!("{command} -c {sample} -o plain.o"));
        self.figures("plain.o")
    }

    pub fn figures_of_text(&self, text: impl AsRef<[u8]>) -> Figures {
        self.write("pasted.txt", text);
        self.figures("pasted.txt")
    }

    /// The cycles of an iteration and the instructions of the costliest loop.
    pub fn hottest_loop(&self, words: &str) -> (f64, usize) {
        let hottest = &self.json(&format!("analyze {words}"))["functions"][0]["loops"][0];
        (
            hottest["cycles_per_iteration"].as_f64().unwrap(),
            hottest["instructions"].as_array().unwrap().len(),
        )
    }
}

/// For forms in which a linker or another assembler changes a few instructions outside the loops.
#[track_caller]
pub fn assert_close(found: &Figures, plain: &Figures) {
    assert!(!plain.is_empty());
    for (name, (cycles, instructions)) in plain {
        let (found_cycles, found_instructions) = found
            .get(name)
            .unwrap_or_else(|| panic!("no {name} in {found:?}"));
        let is_close = |a: f64, b: f64| (a - b).abs() <= 3.0 + 0.005 * b;
        assert!(
            is_close(*found_cycles, *cycles) && is_close(*found_instructions, *instructions),
            "{name}: {found:?}, not {plain:?}"
        );
    }
}
