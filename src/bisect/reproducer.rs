//! The shell script that shows a culprit with stock tools alone.

use super::search::Finding;
use crate::toolchain::llvm::{Code, Job};

/// A script, and the files that it has written so far.
struct Script<'a> {
    text: String,
    files: Vec<(&'a Code, String)>,
    /// The code before the culprit, which is embedded and not rebuilt.
    input: &'a Code,
}

/// `slow` and `fast` are the code with and without the culprit, each with the jobs that finish it.
pub(super) fn script(
    about: &str,
    finding: &Finding,
    slow: &(Code, Vec<Job>),
    fast: &(Code, Vec<Job>),
) -> String {
    let mut script = Script {
        text: "#!/bin/sh\n".to_owned(),
        files: Vec::new(),
        input: &finding.input,
    };
    script.comment(about);
    script.comment(&format!(
        "with.s costs {:.0}; without.s, made {}, costs {:.0}.",
        finding.slow.cost, finding.confirmed_by, finding.fast.cost
    ));
    script.text += "set -eu\ncd \"$(mktemp -d)\"\n\n";
    let files = [("with", slow), ("without", fast)].map(|(name, (code, jobs))| {
        let file = script.file(code, name);
        script.run(jobs, &file, &format!("{name}.s"));
        file
    });
    let [with, without] = files;
    script.text += &format!(
        "\n# Line tables and numbered metadata are left out of the differences.\n\
         show() {{\n  for file; do\n    \
         sed -E '/^ *!|^\\s*\\.(loc|file|cfi_)|^\\.Ltmp|uselistorder/d; /\\.section\\s+\\.debug_/,$d; s/,? ![a-z.]+ ![0-9]+//g' \\\n      \
         \"$file\" > \"$file.short\"\n  done\n  diff -u \"$1.short\" \"$2.short\" || true\n}}\n\
         show {without} {with}\nshow without.s with.s\necho \"The files are in $PWD\"\n"
    );
    script.text
}

impl<'a> Script<'a> {
    fn comment(&mut self, text: &str) {
        self.text
            .extend(text.split(['\n', '\r']).flat_map(|line| ["# ", line, "\n"]));
    }

    /// Has the script write `code`, by the commands that made it where it can, and names the file.
    fn file(&mut self, code: &'a Code, name: &str) -> String {
        if let Some((_, file)) = self.files.iter().find(|(known, _)| *known == code) {
            return file.clone();
        }
        let name = if code == self.input { "input" } else { name };
        let file = format!("{name}.{}", if code.is_machine() { "mir" } else { "ll" });
        match code.recipe().filter(|_| code != self.input) {
            Some((source, jobs)) => {
                let source = self.file(source, &format!("before-{name}"));
                self.run(jobs, &source, &file);
            }
            None => self.embed(code.text(), &file),
        }
        self.files.push((code, file.clone()));
        file
    }

    fn run(&mut self, jobs: &[Job], input: &str, output: &str) {
        let stages: Vec<String> = jobs.iter().map(Job::shell).collect();
        self.text += &format!("< {input} {} > {output}\n", stages.join(" |\n  "));
    }

    fn embed(&mut self, text: &str, file: &str) {
        let mut marker = "END_OF_FILE".to_owned();
        while text.contains(&marker) {
            marker.push('_');
        }
        self.text += &format!("cat > {file} <<'{marker}'\n{}\n{marker}\n", text.trim_end());
    }
}
