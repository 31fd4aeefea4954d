//! Regions by markers, lines and addresses.

use crate::bench::{Bench, CLANG, GCC};

const LOOP: &str = ".L1:\n imul %rax, %rax\n add %rbx, %rax\n dec %rsi\n jne .L1\n";

fn function(before: &str, after: &str) -> String {
    format!(".globl f\nf:\n mov %rdi, %rax\n{before}\n.p2align 4\n{LOOP}{after}\n ret\n")
}

#[test]
fn each_kind_of_region_gives_the_figures_of_the_loop() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    bench.write("f.s", function("", ""));
    bench.plain(CLANG, "f.s");
    let plain = bench.hottest_loop("plain.o");
    for words in [
        "f.s --lines f.s:6-10",
        "f.s --lines 7-10",
        "plain.o --address 0x10-0x1c",
    ] {
        assert_eq!(bench.hottest_loop(words), plain, "{words}");
    }
    let iaca = |number| format!("movl ${number}, %ebx\n.byte 100, 103, 144");
    for text in [
        function("# LLVM-MCA-BEGIN", "# LLVM-MCA-END"),
        function(
            "# LLVM-MCA-BEGIN hot",
            "# LLVM-MCA-END hot\n ret\n# LLVM-MCA-END hot",
        ),
        function("# OSACA-BEGIN", "# OSACA-END"),
        function(&iaca(111), &iaca(222)).replace(".p2align 4", ""),
    ] {
        bench.write("marked.s", &text);
        assert_eq!(bench.hottest_loop("marked.s"), plain, "{text}");
        assert!(!bench.figures("marked.s").contains_key("f"), "{text}");
    }
    bench.shell("clang-22 -c marked.s");
    assert_eq!(bench.hottest_loop("marked.o"), plain);
    assert!(
        bench
            .messages("analyze plain.o --address 0x11-0x1c", 2)
            .contains("inside an instruction")
    );
    assert!(
        bench
            .messages("analyze plain.o --lines 7-9", 2)
            .contains("build it with -g")
    );
}

#[test]
fn named_regions_nest_and_overlap() {
    let Some(bench) = Bench::with(&[CLANG]) else {
        return;
    };
    let text = "# LLVM-MCA-BEGIN outer\nadd %rax, %rax\n# LLVM-MCA-BEGIN inner\nadd %rax, %rax\n# LLVM-MCA-BEGIN late\n\
                add %rax, %rax\n# LLVM-MCA-END inner\nadd %rax, %rax\n# LLVM-MCA-END outer\n# LLVM-MCA-END late\n";
    let instructions: Vec<(String, f64)> = bench
        .figures_of_text(text)
        .into_iter()
        .map(|(name, figures)| (name, figures.1))
        .collect();
    assert_eq!(
        instructions,
        [
            ("inner".into(), 2.0),
            ("late".into(), 2.0),
            ("outer".into(), 4.0)
        ]
    );
}

#[test]
fn markers_in_source_survive_the_compiler() {
    let Some(bench) = Bench::with(&[CLANG, GCC, "rustc"]) else {
        return;
    };
    bench.write(
        "marked.c",
        "long f(long x) { asm volatile(\"# LLVM-MCA-BEGIN square\" : \"+r\"(x)); x *= x;\n\
         asm volatile(\"# LLVM-MCA-END\" : \"+r\"(x)); return x; }",
    );
    bench.write(
        "marked.rs",
        "pub fn f(mut x: u64) -> u64 { unsafe { std::arch::asm!(\"# LLVM-MCA-BEGIN square\", inout(\"rax\") x); x *= x;\n\
         std::arch::asm!(\"# LLVM-MCA-END\", inout(\"rax\") x); } x }",
    );
    for words in [
        "marked.c --with 'clang-22 -O2'",
        "marked.c --with 'gcc -O2'",
        "marked.rs",
    ] {
        assert_eq!(
            bench.figures(words).into_keys().collect::<Vec<_>>(),
            ["square"],
            "{words}"
        );
        assert_eq!(bench.hottest_loop(words).0, 3.0, "{words}");
    }
}
