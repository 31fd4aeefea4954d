//! Assembly as compilers and people write it.

use regex::Regex;

use crate::bench::{Bench, CLANG, CLANG_RISCV, GCC, GCC_RISCV, assert_close};

/// Takes out what Compiler Explorer's filters do: comments, and directives other than data.
fn filtered(assembly: &str) -> String {
    let noise = Regex::new(r"^\s*(#|\.[a-z]\w*(\s|$)|\.L(FB|FE|func_end)\d+:)").unwrap();
    let data = Regex::new(r"^\s*\.(long|quad|word|zero|set)\s").unwrap();
    let kept = assembly
        .lines()
        .filter(|line| !noise.is_match(line) || data.is_match(line));
    kept.collect::<Vec<_>>().join("\n")
}

#[test]
fn compilers_output_gives_the_figures_of_their_objects() {
    let Some(bench) = Bench::with(&[CLANG, GCC, GCC_RISCV]) else {
        return;
    };
    for (command, variants) in [
        (
            GCC,
            &["", "-g", "-masm=intel", "-g -masm=intel -fverbose-asm"][..],
        ),
        ("gcc -O2 -fno-pie", &["-masm=intel"]),
        (CLANG, &["", "-g", "-masm=intel"]),
        (GCC_RISCV, &["", "-g"]),
        (CLANG_RISCV, &["", "-g"]),
    ] {
        for sample in ["plain.c", "linked.c"] {
            for flags in variants {
                let plain = bench.plain(&format!("{command} {flags}"), sample);
                let text = bench.shell(&format!("{command} {flags} -S -o - {sample}"));
                assert_eq!(
                    bench.figures_of_text(text),
                    plain,
                    "{command} {flags} {sample}"
                );
            }
        }
    }
}

#[test]
fn the_way_a_file_is_saved_or_typed_changes_nothing() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    for (command, flags) in [(CLANG, ""), (CLANG, "-masm=intel"), (CLANG_RISCV, "")] {
        let plain = bench.plain(command, "plain.c");
        let text = bench.shell(&format!("{command} {flags} -S -o - plain.c"));
        let utf16: Vec<u8> = format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let without_directive = text.replace(".intel_syntax noprefix", "");
        for variant in [
            text.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            utf16,
            without_directive.replace('\t', "\u{a0} ").into_bytes(),
            format!("```asm\n{text}```\n").into_bytes(),
        ] {
            assert_eq!(bench.figures_of_text(variant), plain, "{command} {flags}");
        }
        let shouted = bench.figures_of_text(text.to_uppercase());
        assert_eq!(
            shouted.values().collect::<Vec<_>>(),
            plain.values().collect::<Vec<_>>(),
            "{command} {flags}"
        );
    }
}

#[test]
fn compiler_explorers_filtered_and_demangled_output_is_read() {
    let Some(bench) = Bench::with(&[CLANG, GCC, GCC_RISCV, "c++filt"]) else {
        return;
    };
    for command in [
        CLANG,
        "clang-22 -O2 -masm=intel",
        GCC,
        "gcc -O2 -masm=intel -fno-pie",
        CLANG_RISCV,
        GCC_RISCV,
    ] {
        let plain = bench.plain(command, "linked.c");
        let text = filtered(&bench.shell(&format!("{command} -S -o - linked.c")));
        let without_padding = bench.figures_of_text(text);
        assert_close(
            &without_padding,
            &plain
                .into_iter()
                .filter(|(name, _)| name == "remember" || name == "wipe")
                .collect(),
        );
        if command != GCC_RISCV {
            let plain = bench.plain(command, "names.cpp");
            let text = filtered(&bench.shell(&format!("{command} -S -o - names.cpp | c++filt")));
            assert_close(
                &bench.figures_of_text(text),
                &plain
                    .into_iter()
                    .filter(|(name, _)| name.contains("fold"))
                    .collect(),
            );
        }
    }
}

#[test]
fn destructors_that_demangle_alike_are_all_read() {
    let Some(bench) = Bench::with(&[CLANG, GCC, "c++filt"]) else {
        return;
    };
    bench.write(
        "shape.cpp",
        "struct Shape { virtual ~Shape(); }; Shape::~Shape() {}",
    );
    for command in [CLANG, GCC] {
        bench.write(
            "shape.s",
            filtered(&bench.shell(&format!("{command} -S -o - shape.cpp | c++filt"))),
        );
        let report = bench.json("analyze shape.s --function '~Shape'");
        assert_eq!(
            report["functions"].as_array().unwrap().len(),
            2,
            "{command}"
        );
    }
}

#[test]
fn apples_and_windows_directives_are_read() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    for target in [
        "x86_64-apple-macos12",
        "x86_64-pc-windows-msvc",
        "x86_64-w64-windows-gnu",
    ] {
        let command = format!("{CLANG} --target={target}");
        let plain = bench.plain(&command, "linked.c");
        for flags in ["", "-g", "-masm=intel"] {
            let text = bench.shell(&format!("{command} {flags} -S -o - linked.c"));
            assert_eq!(bench.figures_of_text(text), plain, "{target} {flags}");
        }
    }
}

const SQUARES: &str =
    "square:\n mov %rdi, %rax\nagain:\n imul %rax, %rax\n dec %rsi\n jne again\n ret\n";

#[test]
fn what_people_write_by_hand_is_read() {
    let Some(bench) = Bench::with(&[CLANG, "cc"]) else {
        return;
    };
    bench.write("squares.s", format!(".globl square\n{SQUARES}"));
    let plain = bench.plain(CLANG, "squares.s");
    let nasm = "bits 64\nsection .text\nglobal square\nsquare: ; squares rdi, rsi times\n mov rax, rdi ; copy it\n\
                .again:\n imul rax, rax\n dec rsi ; dec counter\n jne short .again\n ret\n";
    for text in [
        SQUARES.to_owned(),
        SQUARES.replace("imul %rax, %rax", ".byte 0x48, 0x0f, 0xaf, 0xc0"),
        SQUARES
            .replace("again:", "1:")
            .replace("again", "1b")
            .replace("\n ", "; "),
        format!(
            ".macro twice r\n imul \\r, \\r\n.endm\n{}",
            SQUARES.replace("imul %rax, %rax", "twice %rax")
        ),
        nasm.to_owned(),
    ] {
        assert_eq!(bench.figures_of_text(&text), plain, "{text}");
    }
    bench.write(
        "squares.S",
        format!("#define COUNT %rsi\n{}", SQUARES.replace("%rsi", "COUNT")),
    );
    assert_eq!(bench.figures("squares.S"), plain);
}

#[test]
fn an_instruction_written_with_insn_is_priced() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    let text =
        ".globl square\nsquare:\n mul a0, a0, a0\n addi a1, a1, -1\n bnez a1, square\n ret\n";
    bench.write("squares.s", text);
    let plain = bench.plain(CLANG_RISCV, "squares.s");
    assert_eq!(
        bench.figures_of_text(text.replace("mul", ".insn r 0x33, 0, 1,")),
        plain
    );
}

#[test]
fn a_bare_loop_body_is_timed_as_the_loop() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    bench.write("squares.s", SQUARES);
    let (cycles, _) = bench.hottest_loop("squares.s");
    for (text, instructions) in [
        ("imul %rax, %rax\ndec %rsi", 2),
        ("imul rax, rax; dec rsi", 2),
        ("imul %rax, %rax\ndec %rsi\njne .LBB0_7", 3),
        ("xor %ecx, %ecx\n.L2: imul %rax, %rax\ndec %rsi\njne .L2", 3),
        (".byte 0x48, 0x0f, 0xaf, 0xc0", 1),
    ] {
        bench.write("body.s", text);
        assert_eq!(
            bench.hottest_loop("body.s"),
            (cycles, instructions),
            "{text}"
        );
    }
}

#[test]
fn an_error_points_at_the_users_line() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    bench.write(
        "typo.s",
        "# 40 \"other.c\"\r\n\r\nf: add rax, 1\r\n  imull rax, [rbx\r\n  ret\r\n",
    );
    let message = bench.messages("analyze typo.s", 2);
    assert!(
        message.contains("typo.s:4:")
            && message.contains("imull rax, [rbx")
            && message.contains("Intel"),
        "{message}"
    );
}
