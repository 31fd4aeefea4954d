//! The cache of compiles: what it answers, and what makes it forget.

use std::fs;

use crate::folder::Folder;
use crate::samples::*;
use crate::support::lacks;

const ENTRIES: &str = "cache/runs-1";

fn instructions(folder: &Folder, line: &str) -> f64 {
    folder.json(line)["functions"][0]["instructions_per_call"]
        .as_f64()
        .unwrap()
}

/// A real program that logs each of its runs and then becomes clang with one more flag.
fn build_launcher(folder: &Folder, flag: &str) {
    let source = format!(
        r#"#include <stdio.h>
        #include <unistd.h>
        const char *flag(void);
        int main(int count, char **words) {{
          char *all[99] = {{"clang-22", "{flag}", (char *)flag()}};
          for (int i = 1; i < count; i++) all[i + 2] = words[i];
          FILE *log = fopen("runs.log", "a");
          fputs("run\n", log);
          fclose(log);
          return execvp(all[0], all);
        }}"#
    );
    folder.write("launcher.c", &source);
    folder.text(r#"cc launcher.c -L. -lflag -Wl,-rpath,"$PWD" -o my-clang"#);
}

fn build_library(folder: &Folder, flag: &str) {
    folder.write(
        "flag.c",
        &format!(r#"const char *flag(void) {{ return "{flag}"; }}"#),
    );
    folder.text("cc -shared -fPIC flag.c -o libflag.so");
}

#[test]
fn a_compile_is_reused_until_the_compiler_or_its_library_changes() {
    if lacks(&["clang-22", "cc", "ldd"]) {
        return;
    }
    let folder = Folder::with(&[("twice.c", TWICE)]);
    let analyze = "cyclesect analyze twice.c --with ./my-clang";
    build_library(&folder, "-Wall");
    build_launcher(&folder, "-O0");
    let unoptimised = instructions(&folder, analyze);
    let runs = folder.read("runs.log");
    assert_eq!(instructions(&folder, analyze), unoptimised);
    assert_eq!(folder.read("runs.log"), runs);
    instructions(&folder, &format!("{analyze} --no-cache"));
    assert_ne!(folder.read("runs.log"), runs);

    build_launcher(&folder, "-O2");
    assert!(instructions(&folder, analyze) < unoptimised);
    build_library(&folder, "-O0");
    assert_eq!(instructions(&folder, analyze), unoptimised);
}

#[test]
fn a_changed_header_or_module_is_noticed() {
    if lacks(&["clang-22", "gcc"]) {
        return;
    }
    let folder = Folder::with(&[
        (
            "f.c",
            "#include \"my step.h\"\nlong f(long x) { return STEP; }\n",
        ),
        (
            "f.rs",
            "mod step;\npub fn f(x: u64) -> u64 { step::step(x) }\n",
        ),
    ]);
    for job in [
        "f.c --with 'clang-22 -O2'",
        "f.c --with 'gcc -O2'",
        "f.rs --with 'rustc -O' --function f::f",
    ] {
        let cost = |step: &str| {
            folder.write("my step.h", &format!("#define STEP {step}\n"));
            folder.write(
                "step.rs",
                &format!("pub fn step(x: u64) -> u64 {{ {step} }}\n"),
            );
            instructions(&folder, &format!("cyclesect analyze {job}"))
        };
        assert!(cost("x + 1") < cost("x / 7"), "{job}");
    }
    assert!(!folder.listing(ENTRIES).is_empty());
}

#[test]
fn a_script_is_never_cached_since_it_may_run_anything() {
    if lacks_clang() {
        return;
    }
    let folder = Folder::with(&[
        ("twice.c", TWICE),
        ("my-clang", "#!/bin/sh\nexec clang-22 $LEVEL \"$@\"\n"),
    ]);
    let at = |level: &str| {
        instructions(
            &folder,
            &format!("LEVEL={level} cyclesect analyze twice.c --with ./my-clang"),
        )
    };
    assert!(at("-O2") < at("-O0"));
}

#[test]
fn runs_share_a_cache_and_survive_its_damage() {
    if lacks_clang() {
        return;
    }
    let folder = Folder::with(&[("sum.c", SUM)]);
    let analyze = format!("cyclesect analyze sum.c {ON_SKYLAKE}");
    let expected = folder.text(&format!("{analyze} --no-cache"));
    assert!(folder.listing("cache").is_empty());
    folder.text(&format!(
        "for i in 1 2 3; do {analyze} > out$i & done; wait"
    ));
    assert_eq!(folder.text("cat out1 out2 out3"), expected.repeat(3));
    for entry in folder.listing(ENTRIES) {
        fs::write(folder.path("..").join(ENTRIES).join(entry), "{}\n").unwrap();
    }
    assert_eq!(folder.text(&analyze), expected);
    assert_eq!(
        folder.text(&format!("CYCLESECT_CACHE=sum.c {analyze}")),
        expected
    );
}
