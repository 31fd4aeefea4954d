//! Objects, archives, executables and shared libraries, in three formats.

use crate::bench::{Bench, CLANG, CLANG_RISCV, Figures, GCC, GCC_RISCV, assert_close};

/// The linker that comes with Rust, which also links for Windows and macOS.
const LLD: &str = "\"$(rustc --print target-libdir)/../bin/rust-lld\"";
const WITH_MAIN: &str = "echo 'int main(void) { return 0; }' > main.c";

fn instructions(figures: &Figures, name: &str) -> f64 {
    figures[name].1
}

#[test]
fn relocations_lead_the_walk_to_constants_and_jump_tables() {
    let Some(bench) = Bench::with(&[CLANG, GCC, GCC_RISCV]) else {
        return;
    };
    for (command, variants) in [
        (
            CLANG,
            &[
                "-fPIC",
                "-fno-pic",
                "-fPIC -mcmodel=large",
                "-ffunction-sections -fdata-sections -fcommon",
            ][..],
        ),
        (
            CLANG,
            &[
                "--target=x86_64-apple-macos12",
                "--target=x86_64-pc-windows-msvc",
                "--target=x86_64-w64-windows-gnu",
            ],
        ),
        (GCC, &["-fPIC -fno-plt", "-fno-pie"]),
        (
            CLANG_RISCV,
            &[
                "-fPIC",
                "-fno-pic",
                "-mno-relax",
                "-fno-pic -mcmodel=medany",
            ],
        ),
        (GCC_RISCV, &["-fPIC", "-fno-pie"]),
    ] {
        for flags in variants {
            let figures = bench.plain(&format!("{command} {flags}"), "linked.c");
            let (spin, interpret) = (
                instructions(&figures, "spin"),
                instructions(&figures, "interpret"),
            );
            // The table says 700 rounds, each of two to five instructions.
            assert!(
                (1400.0..3600.0).contains(&spin),
                "{command} {flags}: {spin}"
            );
            assert!(
                (7000.0..18000.0).contains(&interpret),
                "{command} {flags}: {interpret}"
            );
        }
    }
}

#[test]
fn riscv_padding_is_trimmed_as_a_linker_would() {
    let Some(bench) = Bench::with(&[CLANG, GCC_RISCV]) else {
        return;
    };
    for command in [CLANG_RISCV, GCC_RISCV] {
        let [mut relaxed, mut fixed] = ["-mrelax", "-mno-relax"]
            .map(|flag| bench.plain(&format!("{command} {flag} -falign-loops=32"), "plain.c"));
        assert_eq!(relaxed.remove("dot"), fixed.remove("dot"), "{command}");
    }
}

#[test]
fn elf_files_of_each_kind_give_the_figures_of_the_object() {
    let Some(bench) = Bench::with(&[GCC, GCC_RISCV, "ar"]) else {
        return;
    };
    for (command, strip) in [
        ("gcc -O2 -fPIC", "strip"),
        (
            "riscv64-linux-gnu-gcc-12 -O2 -fPIC -mno-relax",
            "riscv64-linux-gnu-strip",
        ),
    ] {
        let mut plain = bench.plain(command, "linked.c");
        bench.shell("mv plain.o linked.o");
        plain.extend(bench.plain(command, "plain.c"));
        bench.shell(&format!(
            "{WITH_MAIN}; rm -f both.a; ar rc both.a plain.o linked.o; {command} -shared plain.o linked.o -o both.so; \
             {command} main.c plain.o linked.o -o program; {strip} both.so -o stripped.so"
        ));
        assert_eq!(bench.figures("both.a"), plain);
        for file in ["both.so", "stripped.so", "program"] {
            assert_close(&bench.figures(file), &plain);
        }
    }
}

/// The figures of a function without a name: that whose count of instructions is the nearest.
fn renamed(mut stripped: Figures, plain: &Figures) -> Figures {
    stripped.retain(|name, _| name.starts_with("sub_"));
    let nearest = |wanted: f64| {
        stripped
            .values()
            .min_by_key(|found| (found.1 - wanted).abs() as u64)
            .copied()
    };
    plain
        .iter()
        .map(|(name, figures)| (name.clone(), nearest(figures.1).expect("unnamed functions")))
        .collect()
}

#[test]
fn a_stripped_executable_has_the_functions_of_its_unwind_tables() {
    let Some(bench) = Bench::with(&[GCC]) else {
        return;
    };
    let plain = bench.plain(GCC, "linked.c");
    bench.shell(&format!("{WITH_MAIN}; gcc -s main.c plain.o -o program"));
    assert_close(&renamed(bench.figures("program"), &plain), &plain);
}

#[test]
fn macho_files_give_the_figures_of_the_elf_object() {
    let Some(bench) = Bench::with(&[CLANG, "rustc", "llvm-lipo-22"]) else {
        return;
    };
    let command = "clang-22 -O2 -march=x86-64 -fomit-frame-pointer -fPIC";
    let mut elf = bench.plain(&format!("{command} -fvisibility=hidden"), "linked.c");
    let plain = bench.plain(
        &format!("{command} --target=x86_64-apple-macos12"),
        "linked.c",
    );
    // For Apple, the compiler calls bzero instead.
    elf.remove("wipe");
    assert_close(&plain, &elf);
    let link = format!(
        "{LLD} -flavor darwin -arch x86_64 -platform_version macos 12 12 -dylib -undefined dynamic_lookup plain.o"
    );
    bench.shell(&format!(
        "{link} -o named.dylib; {link} -no_exported_symbols -x -o stripped.dylib; \
         clang-22 --target=arm64-apple-macos12 -c linked.c -o arm.o; llvm-lipo-22 -create arm.o plain.o -output universal.o"
    ));
    assert_close(&bench.figures("named.dylib"), &plain);
    assert_close(&renamed(bench.figures("stripped.dylib"), &plain), &plain);
    assert_eq!(bench.figures("universal.o"), plain);
}

#[test]
fn windows_files_give_the_figures_of_the_object() {
    let Some(bench) = Bench::with(&[CLANG, "rustc", "llvm-dlltool-22"]) else {
        return;
    };
    let command = "clang-22 -O2 --target=x86_64-pc-windows-msvc";
    let elf = bench.plain(CLANG, "plain.c");
    let coff = bench.plain(command, "plain.c");
    assert!(
        (coff["dot"].0 - elf["dot"].0).abs() < 10.0,
        "{coff:?}, {elf:?}"
    );

    let mut plain = bench.plain(command, "linked.c");
    bench.write("crt.def", "LIBRARY crt.dll\nEXPORTS\nmemset\n");
    let link = format!("{LLD} -flavor link /dll /noentry /opt:noref plain.o crt.lib");
    bench.shell(&format!(
        "llvm-dlltool-22 -m i386:x86-64 -d crt.def -l crt.lib; {link} /out:stripped.dll; \
         {link} /export:spin /export:interpret /export:remember /export:wipe /out:named.dll"
    ));
    assert_close(&bench.figures("named.dll"), &plain);
    // Only a function that uses the stack has an entry in the exception table.
    plain.retain(|name, _| name == "wipe");
    assert_close(&renamed(bench.figures("stripped.dll"), &plain), &plain);
}

#[test]
fn a_function_is_found_by_any_of_its_names() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    bench.plain(CLANG, "names.cpp");
    for typed in [
        "_ZN3dsp4foldEPKll",
        "dsp::fold(long const*, long)",
        "dsp::fold",
        "fold",
        "*fol?",
    ] {
        let names: Vec<String> = bench
            .figures(&format!("plain.o --function '{typed}'"))
            .into_keys()
            .collect();
        assert_eq!(names, ["dsp::fold(long const*, long)"], "{typed}");
    }
    assert!(
        bench
            .messages("analyze plain.o --function dsp::flod", 2)
            .contains("did you mean dsp::fold")
    );
    bench.plain("clang-22 -O2 --target=x86_64-pc-windows-msvc", "names.cpp");
    assert!(
        bench
            .figures("plain.o --function fold")
            .contains_key("dsp::fold")
    );
}

#[test]
fn machine_code_needs_no_other_tool() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    bench.plain(CLANG_RISCV, "plain.c");
    assert!(
        crate::support::stdout_of(bench.cyclesect("analyze plain.o").env("PATH", ""))
            .contains("dot")
    );
}
