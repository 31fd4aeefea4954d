//! Tangled code must give a result or a plain message, never a fault or a hang.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;

use crate::functions;
use crate::support::{json, lacks, stdout_of};

const FUNCTIONS: usize = 30;
const LENGTH: usize = 24;

/// `R` is a register, `L` a label of the function, `F` a function and `N` a number.
const X86: &str = "add R, R|sub $N, R|cmp R, R|test R, R|mov N(R), R|mov R, N(R,R,8)|lea N(R,R), R|\
    imul R, R|shl $3, R|sar %cl, R|neg R|div R|push R|pop R|cmovb R, R|sete %al|dec R|adc R, R|\
    xchg R, R|rep stosq|rep movsb|cvtsi2sd R, %xmm0|ucomisd (R), %xmm0|movups %xmm0, (R)|\
    movups (R), %xmm0|jne L|jb L|jle L|js L|jmp L|jmp *R|call F|call memcpy|call strlen|leave|ret";
const RISCV: &str = "add R, R, R|addi R, R, N|addiw R, R, N|sub R, R, R|ld R, N(R)|lbu R, N(R)|\
    sd R, N(R)|sw R, N(R)|mul R, R, R|div R, R, R|slli R, R, 3|sltu R, R, R|li R, N|mv sp, R|\
    fcvt.d.l fa0, R|flt.d R, fa0, fa1|bne R, R, L|blt R, R, L|bgeu R, R, L|j L|jr R|call F|\
    call memset|tail F|ret";

fn program(seed: u64, templates: &str, registers: &[&str]) -> String {
    let mut rng = Rng::with_seed(seed);
    let templates: Vec<&str> = templates.split('|').collect();
    let mut text = String::new();
    for function in 0..FUNCTIONS {
        writeln!(
            text,
            ".globl f{function}\n.type f{function}, @function\nf{function}:"
        )
        .unwrap();
        for line in 0..LENGTH {
            let template = templates[rng.usize(..templates.len())];
            let filled = template.chars().map(|letter| match letter {
                'R' => registers[rng.usize(..registers.len())].to_string(),
                'L' => format!(".L{function}_{}", rng.usize(..LENGTH)),
                'F' => format!("f{}", rng.usize(..FUNCTIONS)),
                'N' => rng.i32(-16..17).to_string(),
                other => other.to_string(),
            });
            writeln!(text, ".L{function}_{line}: {}", filled.collect::<String>()).unwrap();
        }
        writeln!(text, "ret\n.size f{function}, . - f{function}").unwrap();
    }
    text
}

fn every_function_gets_a_result(target: &str, templates: &str, registers: &[&str]) {
    if lacks(&["clang-22"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    // More seeds make a fuzzer of it.
    let seeds = std::env::var("CYCLESECT_FUZZ_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        std::fs::write(
            folder.path().join("code.s"),
            program(seed, templates, registers),
        )
        .unwrap();
        stdout_of(
            Command::new("clang-22")
                .current_dir(&folder)
                .args([target, "-c", "code.s"]),
        );
        let report = json(["analyze", folder.path().join("code.o").to_str().unwrap()]);
        assert_eq!(
            functions(&report).len(),
            FUNCTIONS,
            "seed {seed}: {}",
            report["skipped"]
        );
        assert!(
            functions(&report)
                .iter()
                .all(|function| function["cycles_per_call"].as_f64() >= Some(0.0))
        );
    }
}

#[test]
fn on_x86() {
    every_function_gets_a_result(
        "--target=x86_64-linux-gnu",
        X86,
        &["%rax", "%rcx", "%rdx", "%rsi", "%rdi"],
    );
}

#[test]
fn on_riscv() {
    every_function_gets_a_result(
        "--target=riscv64-linux-gnu",
        RISCV,
        &["a0", "a1", "a2", "a3", "zero"],
    );
}
