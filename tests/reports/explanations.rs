//! The causes that reports name, held against loops whose cause is known.

use crate::folder::{Folder, assert_has};
use crate::samples::*;

/// A function that runs `body` 1024 times.
fn looped(body: &str) -> String {
    format!(".globl f\nf: mov $1024, %r8d\n1: {body}\ndec %r8d\njne 1b\nret\n")
}

fn reasons(good: &str, bad: &str) -> String {
    let folder = Folder::with(&[("good.s", good), ("bad.s", bad)]);
    let report = folder.json("cyclesect compare good.s bad.s --cpu skylake");
    report["functions"][0]["reasons"].to_string()
}

#[test]
fn of_pipes_that_are_as_busy_the_first_is_the_busiest() {
    if lacks_clang() {
        return;
    }
    for (body, pipe) in [
        ("add %rcx, %rax; ".repeat(7), "ALU0"),
        ("imul %rcx, %rax; ".repeat(2), "ALU1"),
    ] {
        let folder = Folder::with(&[("f.s", &looped(&body))]);
        let report = folder.json("cyclesect analyze f.s --cpu znver4");
        assert_eq!(report["functions"][0]["loops"][0]["busiest_pipe"], pipe);
    }
}

#[test]
fn a_cause_names_all_that_came_and_went() {
    if lacks_clang() {
        return;
    }
    let multiply = looped("imul %rcx, %rax");
    assert_has(
        &reasons(
            &looped("add %rcx, %rax; add %rdx, %rax"),
            &looped("imul %rcx, %rax; imul %rdx, %rax"),
        ),
        &["because imulq replaced addq on the loop-carried chain"],
    );
    assert_has(
        &reasons(
            &multiply,
            &looped("pmuludq %xmm1, %xmm0; psllq $32, %xmm0; paddq %xmm1, %xmm0"),
        ),
        &["because the loop-carried chain gained pmuludq, paddq and psllq, and lost imulq"],
    );
    // The extra moves are free, and the slower loop is bound by its chain.
    assert_has(
        &reasons(
            &multiply,
            &looped("imul %rcx, %rax; mov %rax, %rdx; imul %rcx, %rdx; mov %rdx, %rax"),
        ),
        &["because the loop-carried chain gained imulq\""],
    );
}

#[test]
fn a_failed_store_forwarding_is_named() {
    if lacks_clang() {
        return;
    }
    let [good, bad] = ["mov -8(%rsp), %eax", "mov -8(%rsp), %rax"]
        .map(|load| format!("mov %edi, -8(%rsp); mov %edi, -4(%rsp); {load}"));
    assert_has(
        &reasons(&looped(&good), &looped(&bad)),
        &["because store forwarding fails on the bad side"],
    );
    let [good, bad] = [good, bad].map(|code| format!(".globl f\nf: {code}\nret\n"));
    assert_has(
        &reasons(&good, &bad),
        &["loads whose store forwarding fails cost 0 -> "],
    );
}

#[test]
fn the_next_limit_may_be_a_second_chain() {
    if lacks_clang() {
        return;
    }
    let two_chains = looped("mulsd %xmm1, %xmm0; imul %rcx, %rax");
    let text = Folder::with(&[("f.s", &two_chains)]).text("cyclesect analyze f.s --cpu skylake");
    assert_has(
        &text,
        &[
            "waits 4 cycles for the last: mulsd",
            "Without that  3 cycles at best",
            "on another chain, each iteration waits 3 cycles for the last: imul",
        ],
    );
}

#[test]
fn a_loop_that_runs_once_does_not_wait_for_its_own_store() {
    if lacks_clang() {
        return;
    }
    let code = ".globl f\nf: mov $1, %ecx\n1: movaps (%rdi), %xmm0\nmulps %xmm1, %xmm0\n\
                movaps %xmm0, (%rdi)\nadd $16, %rdi\ndec %ecx\njne 1b\nret\n";
    let folder = Folder::with(&[("once.s", code)]);
    let report = folder.json("cyclesect analyze once.s --cpu skylake");
    let cycles = report["functions"][0]["loops"][0]["cycles_per_iteration"].as_f64();
    assert!(cycles.unwrap() < 3.0, "{cycles:?}");
}

#[test]
fn a_longer_chain_is_not_put_down_to_fewer_elements() {
    if lacks_clang() {
        return;
    }
    let each = |operation: &str, elements: usize| {
        let step = |at| format!("xor {}(%rdi), %rax; {operation}; ", 8 * at);
        let body: String = (0..elements).map(step).collect();
        looped(&format!("{body} add ${}, %rdi", 8 * elements))
            .replace("$1024", &format!("${}", 1024 / elements))
    };
    let emulated = "movq %rax, %xmm0; pmuludq %xmm1, %xmm0; paddq %xmm1, %xmm0; movq %xmm0, %rax";
    let reasons = reasons(&each("imul %rcx, %rax", 4), &each(emulated, 2));
    assert_has(
        &reasons,
        &["cycles an element, because the loop-carried chain gained"],
    );
}

#[test]
fn a_call_that_keeps_a_loop_scalar_is_named() {
    if lacks_clang() {
        return;
    }
    let source = "KIND int scaled(int x) { return 3 * x + 1; }\n\
        void f(int *a, long n) { for (long i = 0; i < n; i++) a[i] = scaled(a[i]); }\n";
    let folder = Folder::with(&[("f.c", source)]);
    let report = folder.json(
        "cyclesect compare f.c --function f --cpu skylake --good 'clang-22 -O2 -DKIND=static' \
         --bad 'clang-22 -O2 -DKIND=static -fno-inline'",
    );
    assert_has(
        &report["functions"][0]["reasons"].to_string(),
        &["because only the bad side calls scaled in it"],
    );
}
