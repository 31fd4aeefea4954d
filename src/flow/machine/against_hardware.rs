//! Random instructions on random values, in the machine and on a real CPU or under qemu.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;

use super::{Machine, Outcome, Value};
use crate::flow::Plan;
use crate::isa::Control;
use crate::program::Program;

const CASES_EACH: usize = 24;

/// Before the `;` is an instruction. After it are the conditions that it leaves defined; `*` is all.
/// `?` is a size suffix, `A` `B` `C` `D` are rax, rbx, rcx and rdx at that size, `N` is a number.
const X86_ANY_SIZE: &str = "add? B, A;*|sub? B, A;*|adc? B, A;*|sbb? B, A;*|sbb? A, A;*|and? B, A;*|\
    or? B, A;*|xor? B, A;*|xor? A, A;*|cmp? B, A;*|cmp? $-N, A;*|test? B, A;*|inc? A;*|dec? A;*|\
    neg? A;*|not? A;*|add? $-N, A;*|shl? $3, A;b e s be|shr? $5, A;b e s be|sar? $1, A;b e s be|\
    shl? %cl, A;e s|shr? %cl, A;e s|sar? %cl, A;e s|rol? %cl, A;|ror? $N, A;|mul? B;b o|imul? B;b o|\
    mov? B, A;*|xchg? B, A;*|xadd? B, A;*|mov? B, -8(%rsp)\nadd? A, -8(%rsp)\nmov? -8(%rsp), D;*|\
    or $1, %bl\nxor %edx, %edx\nmov $0, %ah\ndiv? B;";
const X86_WIDE: &str = "imul? B, A;b o|imul? $N, B, A;b o|lea? -N(%rbx,%rcx,4), A;*|cmovl? B, A;*|\
    cmovbe? B, A;*|bswap? A;*|popcnt? B, A;e|lzcnt? B, A;b e|tzcnt? B, A;b e|or $4, B\nbsf? B, A;e|\
    or $4, B\nbsr? B, A;e|bt? B, A;b|bts? $N, A;b|btr? B, A;b|btc? B, A;b|shld? %cl, B, A;|\
    shrd? $N, B, A;|shlx? C, B, A;*|shrx? C, B, A;*|sarx? C, B, A;*|rorx? $N, B, A;*|mulx? B, C, A;*|\
    andn? C, B, A;e s|blsi? B, A;e s|blsr? B, A;e s|blsmsk? B, A;s|bzhi? C, B, A;e s|bextr? C, B, A;e|\
    movsb? %bl, A;*|movzb? %cl, A;*|movsw? %bx, A;*|movzw? %bx, A;*";
const X86_FIXED: &str = "cmpxchg %rbx, %rdx;e|mov %rax, %rdx\ncmpxchg %rbx, %rdx;e|\
    cmpxchg %bl, %dl;e|movslq %ebx, %rax;*|cltq;*|cwtl;*|cbtw;*|cqto;*|cltd;*|mov %bh, %al;*|\
    add %cl, %dh;*|push %rbx\npop %rax;*|or $2, %ebx\nand $-2, %ebx\ncqto\nidiv %rbx;|\
    or $2, %ebx\nand $-2, %ebx\ncltd\nidiv %ebx;|movq %rbx, %xmm1\nmovq %rcx, %xmm2\n\
    punpcklqdq %xmm2, %xmm1\npaddq %xmm1, %xmm1\nmovups %xmm1, -16(%rsp)\nmov -12(%rsp), %rax;*|\
    cvtsi2sd %ebx, %xmm0\ncvtsi2sd %ecx, %xmm1\nmulsd %xmm1, %xmm0\nucomisd %xmm1, %xmm0\n\
    cvttsd2si %xmm0, %rax;b e be p|cvtsi2ss %ebx, %xmm0\ncvtsi2ss %rcx, %xmm1\n\
    vfnmadd213ss %xmm0, %xmm0, %xmm1\ncvtss2sd %xmm1, %xmm2\nsubsd %xmm2, %xmm2\nmovd %xmm1, %eax;*";
/// Each works on `X` and `Y`, which are xmm1 and xmm2.
const X86_PACKED: &str = "paddb Y, X|paddd Y, X|psubw Y, X|pmullw Y, X|pmulld Y, X|pmulhw Y, X|\
    pmulhuw Y, X|pmuludq Y, X|pmuldq Y, X|pminub Y, X|pminsd Y, X|pmaxsw Y, X|pmaxud Y, X|\
    pcmpeqb Y, X|pcmpeqd X, X|pcmpgtw Y, X|pcmpgtq Y, X|pandn Y, X|psllw $N, X|psrld $N, X|\
    psrlq $N, X|psraw $N, X|psrad Y, X|pslldq $N, X|psrldq $N, X|palignr $N, Y, X|pshufb Y, X|\
    pshufd $N*7, Y, X|pshuflw $N*7, Y, X|pshufhw $N*7, Y, X|shufps $N*7, Y, X|shufpd $N, Y, X|\
    pblendw $N*7, Y, X|blendps $N, Y, X|punpcklbw Y, X|punpckhwd Y, X|punpckldq Y, X|\
    punpckhqdq Y, X|unpckhps Y, X|movhlps Y, X|movddup Y, X|packsswb Y, X|packuswb Y, X|\
    packssdw Y, X|packusdw Y, X|pmovzxbd Y, X|pmovsxbw Y, X|pmovsxdq Y, X|pinsrw $N, %ecx, X|\
    pextrb $N, Y, %ecx|pextrq $1, Y, %rcx|pmovmskb Y, %ecx|movmskps Y, %ecx|vpbroadcastw Y, X|\
    vpsubd X, Y, X|vpsrld $N, Y, X|vpalignr $N, X, Y, X";
const X86_CONDITIONS: &str = "o b e be s p l le";

const RISCV_REGISTERS: &str = "add sub sll slt sltu xor srl sra or and addw subw sllw srlw sraw mul \
    mulh mulhsu mulhu div divu rem remu mulw divw divuw remw remuw sh1add sh2add sh3add add.uw \
    sh1add.uw sh2add.uw sh3add.uw andn orn xnor min minu max maxu rol ror rolw rorw bclr bext binv bset";
const RISCV_IMMEDIATE: &str = "addi slti sltiu xori ori andi addiw slli srli srai slliw srliw sraiw \
    slli.uw rori roriw bclri bexti binvi bseti";
const RISCV_UNARY: &str = "clz ctz cpop clzw cpopw sext.b sext.h zext.h orc.b rev8 mv";
// qemu 7.2 lets `ctzw` count on into the upper half, so that is cleared first.
const RISCV_FIXED: &str = "zext.w a1, a1\nctzw a0, a1|\
    sd a1, -8(sp)\nlb a0, -7(sp)\nlhu a1, -6(sp)\nlw a2, -4(sp)|\
    sd a1, -8(sp)\nsh a2, -6(sp)\nld a0, -8(sp)|lui a0, N|addi a0, a0, -N|\
    fcvt.d.w fa0, a1\nfcvt.d.lu fa1, a2\nfnmsub.d fa2, fa0, fa1, fa0\nfmv.x.d a0, fa2\nflt.d a1, fa0, fa1|\
    fcvt.s.l fa0, a1\nfcvt.s.wu fa1, a2\nfsgnjx.s fa1, fa1, fa0\nfadd.s fa2, fa0, fa1\nfmv.x.w a0, fa2\n\
    fcvt.d.s fa3, fa1\nfcvt.l.d a1, fa3, rtz\nfle.s a2, fa0, fa1";

/// Each takes v1 and v2, which are full, and leaves its result in v1. `?` is the bits of an element.
const RISCV_VECTOR: &str = "vadd.vv v1, v2, v1|vsub.vx v1, v2, a2|vrsub.vi v1, v2, -5|vand.vi v1, v2, -7|\
    vor.vv v1, v1, v2|vxor.vx v1, v2, a0|vmul.vv v1, v2, v1|vmin.vv v1, v2, v1|vmaxu.vx v1, v1, a2|\
    vsll.vi v1, v2, N|vsrl.vi v1, v2, N|vsra.vi v1, v2, N|vmv.v.v v1, v2|vmv.v.x v1, a2|vmv.v.i v1, -3|\
    vmv1r.v v1, v2|vmv.s.x v1, a2|vid.v v1|vslideup.vi v1, v2, 1|vslidedown.vi v1, v2, 1|\
    vslide1up.vx v1, v2, a2|vslide1down.vx v1, v2, a2|vmv.x.s a2, v2|addi t0, sp, -16\nvse?.v v2, (t0)\nvle?.v v1, (t0)|\
    vsetivli a2, N, e32, m1, tu, mu\nvzext.vf4 v1, v2|vsetvli a2, a2, e?, m4, ta, ma|\
    vsetvli a2, x0, e?, m2, ta, ma|vsetvli x0, x0, e?, m1, ta, ma\ncsrr a2, vl|csrr a2, vlenb|\
    li t0, 0xd1\nvsetvl a2, a2, t0";

/// `R` is `w` or `x`, and `%` is any condition.
const AARCH64_ANY_SIZE: &str = "adds R0, R1, R2|subs R0, R1, R2, lsl #N|adds R0, R1, #N|cmn R1, #0|\
    adcs R0, R1, R2|sbcs R0, R1, R2|ands R0, R1, R2, ror #N|bics R0, R1, R2, asr #N|orn R0, R1, R2|\
    eon R0, R1, R2, lsr #N|and R0, R1, #0xff00|add R0, R1, w2, sxtb #2|sub R0, R1, w2, uxth|\
    mov R0, R1|movk R0, #N, lsl #16|mov R0, #-N|lsl R0, R1, R2|asr R0, R1, R2|ror R0, R1, R2|\
    lsl R0, R1, #N|asr R0, R1, #N|lsr R0, R1, #N|extr R0, R1, R2, #N|sbfm R0, R1, #N, #11|\
    ubfm R0, R1, #N, #15|bfm R0, R1, #N, #7|sbfm R0, R1, #0, #N|udiv R0, R1, R2|sdiv R0, R1, R2|\
    msub R0, R1, R2, R0|mul R0, R1, R2|clz R0, R1|cls R0, R1|rbit R0, R1|rev R0, R1|rev16 R0, R1|\
    csel R0, R1, R2, %|csinc R0, R1, R2, %|csinv R0, R1, R2, %|csneg R0, R1, R2, %|csetm R0, %|\
    ccmp R1, R2, #N % 16, %|ccmn R1, R2, #N % 16, %\nccmp R0, #N, #4, %|ccmn R1, #N, #2, %\nadc R0, R1, R2|\
    stp R1, R2, [sp, #-16]!\nldp R2, R0, [sp], #16|str R1, [sp]\nldrsb R0, [sp, #1]\nldrsh R2, [sp, #2]|\
    str R1, [sp]\nldadd R2, R0, [sp]\nldclr R0, R2, [sp]\nldsmax R1, R0, [sp]\nswp R2, R1, [sp]|\
    str R1, [sp]\ncas R0, R2, [sp]\nldr R2, [sp]|whilelo p0.s, R1, R2|whilelt p0.d, R1, R2|\
    scvtf d0, R1\nucvtf d1, R2\nfcmp d0, d1\nfccmp d1, d0, #N % 16, %\nfcsel d0, d0, d1, %\nfmov x0, d0|\
    uqdecw R0";
const AARCH64_FIXED: &str = "smaddl x0, w1, w2, x0|umsubl x0, w1, w2, x0|umulh x0, x1, x2|smulh x0, x1, x2|\
    rev32 x0, x1|sxtw x0, w1|cntw x0, all, mul #3|decd x0|addvl x0, x1, #-N|cntb x0, vl7|\
    whilewr p0.s, x1, x2|stp x1, x2, [sp]\nmov x0, sp\nldpsw x1, x0, [x0, #4]|\
    stp x1, x2, [sp]\nand w0, w0, #1\nldr x0, [sp, w0, sxtw #3]|\
    scvtf s0, w1\nscvtf s1, w2\nfnmsub s2, s0, s1, s0\nfmsub s2, s0, s1, s2\nfnmadd s2, s0, s1, s2\nfmov w0, s2|\
    scvtf d0, w1\nfmov d1, #-2.5\nfdiv d0, d0, d1\nfcvtms x0, d0\nfabd d0, d1, d0\nfcvt s0, d0\nfmov w2, s0";
/// They take v0, v1 and v2, and leave their result in v0.
const NEON_ANY_SIZE: &str = "add sub cmeq cmgt cmhi zip1 zip2 uzp1 uzp2 trn1 trn2";
const NEON_FIXED: &str = "bsl v0.16b, v1.16b, v2.16b|bit v0.8b, v1.8b, v2.8b|bif v0.16b, v1.16b, v2.16b|\
    orn v0.16b, v1.16b, v2.16b|mvn v0.8b, v1.8b|mul v0.4s, v1.4s, v2.4s|smax v0.8h, v1.8h, v2.8h|\
    neg v0.2d, v1.2d|cnt v0.8b, v1.8b|sshr v0.4s, v1.4s, #N|shl v0.2d, v1.2d, #N|ushr d0, d1, #N|\
    ext v0.16b, v1.16b, v2.16b, #N % 16|ext v0.8b, v1.8b, v2.8b, #3|rev64 v0.8h, v1.8h|xtn v0.4h, v1.4s|\
    sshll2 v0.2d, v1.4s, #N|ushll v0.8h, v1.8b, #3|dup v0.8h, w1|dup v0.2s, v1.s[3]|mov h0, v1.h[5]|\
    mov v0.b[9], w1|mov v0.s[1], v1.s[2]|smov x1, v1.h[6]\numov w2, v2.b[3]\nfmov d0, x1\nmov v0.d[1], x2|\
    movi v0.4s, #N, msl #8|mvni v0.4h, #N|bic v0.4s, #N, lsl #16|fmov v0.2d, #0.75|movi d0, #0xff00|\
    stp q1, q2, [sp]\nld1 {v0.s}[2], [sp]\nldp s1, s2, [sp, #20]\nadd v0.4s, v0.4s, v2.4s|\
    st1 {v1.4s, v2.4s}, [sp]\nst1 {v0.h}[5], [sp]\nld1r {v1.4s}, [sp]\nldur q0, [sp, #12]\neor v0.16b, v0.16b, v1.16b";

/// Edges and small numbers as often as random bits.
fn operand(rng: &mut Rng) -> u64 {
    let edge = 1_u64 << [7, 8, 15, 16, 31, 32, 63][rng.usize(..7)];
    [
        rng.u64(..),
        rng.u64(..70),
        rng.u64(..3).wrapping_sub(1),
        edge.wrapping_sub(rng.u64(..2)),
    ][rng.usize(..4)]
}

fn x86_templates() -> Vec<String> {
    let sizes = [("q", "%r_x"), ("l", "%e_x"), ("w", "%_x"), ("b", "%_l")];
    let sized = |templates: &'static str, count| {
        sizes
            .into_iter()
            .take(count)
            .flat_map(move |(suffix, pattern)| {
                let with_register = move |text: String, letter: char| {
                    text.replace(
                        letter,
                        &pattern.replace('_', &letter.to_lowercase().to_string()),
                    )
                };
                templates.split('|').map(move |template| {
                    "ABCD"
                        .chars()
                        .fold(template.replace('?', suffix), with_register)
                })
            })
    };
    sized(X86_ANY_SIZE, 4)
        .chain(sized(X86_WIDE, 2))
        .chain(X86_FIXED.split('|').map(String::from))
        .chain(X86_PACKED.split('|').map(between_vectors))
        .collect()
}

fn between_vectors(instruction: &str) -> String {
    let load = "movq %rax, X\npinsrq $1, %rbx, X\nmovq %rcx, Y\npinsrq $1, %rdx, Y";
    format!("{load}\n{instruction}\nmovq X, %rax\npextrq $1, X, %rbx;*")
        .replace('X', "%xmm1")
        .replace('Y', "%xmm2")
}

fn x86_case(template: &str, rng: &mut Rng) -> String {
    let (instruction, defined) = template.split_once(';').unwrap();
    let mut text = String::new();
    for register in ["rax", "rbx", "rcx", "rdx"] {
        writeln!(text, "movabs ${}, %{register}", operand(rng)).unwrap();
    }
    writeln!(text, "cmp %rdx, %rcx\n{instruction}\nmovq $0, 32(%r15)").unwrap();
    for (index, condition) in defined
        .replace('*', X86_CONDITIONS)
        .split_whitespace()
        .enumerate()
    {
        let negation = if rng.bool() { "n" } else { "" };
        writeln!(text, "set{negation}{condition} {}(%r15)", 32 + index).unwrap();
    }
    text + "mov %rax, (%r15)\nmov %rbx, 8(%r15)\nmov %rcx, 16(%r15)\nmov %rdx, 24(%r15)\nadd $40, %r15\n"
}

fn riscv_templates() -> Vec<String> {
    let forms = [
        (RISCV_REGISTERS, "a0, a1, a2"),
        (RISCV_REGISTERS, "a0, a0, a1"),
        (RISCV_IMMEDIATE, "a0, a0, N"),
        (RISCV_UNARY, "a0, a1"),
    ];
    let forms = forms.into_iter().flat_map(|(names, operands)| {
        names
            .split_whitespace()
            .map(move |name| format!("{name} {operands}"))
    });
    let on_vectors = ["8", "16", "32", "64"].into_iter().flat_map(|bits| {
        let whole = "vsetivli x0, 2, e64, m1, ta, ma\naddi t0, sp, -32";
        let fill = "sd a0, 0(t0)\nsd a1, 8(t0)\nvle64.v v1, (t0)\nsd a2, 0(t0)\nvl1r.v v2, (t0)";
        let read = "vse64.v v1, (t0)\nld a0, 0(t0)\nld a1, 8(t0)";
        RISCV_VECTOR.split('|').map(move |template| {
            let some = "andi t0, a0, 15\naddi t0, t0, 1\nvsetvli x0, t0, e?, m1, tu, mu";
            [whole, fill, some, template, whole, read]
                .join("\n")
                .replace('?', bits)
        })
    });
    forms
        .chain(RISCV_FIXED.split('|').map(String::from))
        .chain(on_vectors)
        .collect()
}

fn riscv_case(template: &str, rng: &mut Rng) -> String {
    let [a, b, c] = [(); 3].map(|()| operand(rng).cast_signed());
    format!(
        "li a0, {a}\nli a1, {b}\nli a2, {c}\n{template}\nsd a0, 0(s1)\nsd a1, 8(s1)\nsd a2, 16(s1)\naddi s1, s1, 24\n"
    )
}

fn aarch64_templates() -> Vec<String> {
    let sized = ["w", "x"].into_iter().flat_map(|size| {
        AARCH64_ANY_SIZE
            .split('|')
            .map(move |it| it.replace('R', size))
    });
    let arranged = ["8b", "8h", "2s", "2d"].into_iter().flat_map(|lanes| {
        (NEON_ANY_SIZE.split(' '))
            .map(move |name| format!("{name} v0.{lanes}, v1.{lanes}, v2.{lanes}"))
    });
    let on_vectors = arranged
        .chain(NEON_FIXED.split('|').map(String::from))
        .map(|template| {
            let fill = |v: u8| format!("fmov d{v}, x{v}\nfmov v{v}.d[1], x{}\n", (v + 1) % 3);
            format!(
                "{}{template}\nfmov x0, d0\nmov x1, v0.d[1]",
                [0, 1, 2].map(fill).concat()
            )
        });
    sized
        .chain(AARCH64_FIXED.split('|').map(String::from))
        .chain(on_vectors)
        .collect()
}

fn aarch64_case(template: &str, rng: &mut Rng) -> String {
    let conditions: Vec<&str> = "eq ne hs lo mi pl vs vc hi ls ge lt gt le"
        .split(' ')
        .collect();
    let mut text = String::new();
    for register in 0..3 {
        let value = operand(rng);
        for (name, shift) in ["movz", "movk", "movk", "movk"].iter().zip([0, 16, 32, 48]) {
            writeln!(
                text,
                "{name} x{register}, #{}, lsl #{shift}",
                value >> shift & 0xffff
            )
            .unwrap();
        }
    }
    let instruction = template.replace(", %", &format!(", {}", conditions[rng.usize(..14)]));
    writeln!(text, "cmp x0, x2\n{instruction}\nmov x3, #0").unwrap();
    for condition in conditions {
        writeln!(text, "cset x4, {condition}\norr x3, x4, x3, lsl #1").unwrap();
    }
    text + "stp x0, x1, [x19], #16\nstp x2, x3, [x19], #16\n"
}

struct Target {
    flags: &'static [&'static str],
    linker: &'static str,
    runner: &'static str,
    runner_flags: &'static [&'static str],
    /// Points a register at `results`.
    start: &'static str,
    /// Writes `SIZE` bytes of results, and exits.
    end: &'static str,
    words_each: usize,
}

/// Builds the cases as one program; gives its bytes and what it printed.
fn run_for_real(target: &Target, cases: &[String]) -> (Vec<u8>, Vec<u8>) {
    let size = (cases.len() * target.words_each * 8).to_string();
    let (start, body, end) = (
        target.start,
        cases.concat(),
        target.end.replace("SIZE", &size),
    );
    let source = format!(
        ".globl _start\n.type _start, @function\n_start:\n{start}\n{body}{end}\n.size _start, . - _start\n.bss\n.balign 8\nresults: .zero {size}\n.size results, {size}\n"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cases.s"), source).unwrap();
    let run = |program: &str, words: &[&str]| {
        let output = Command::new(program)
            .current_dir(&folder)
            .args(words)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{program}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    };
    run("clang-22", &[target.flags, &["-c", "cases.s"]].concat());
    run(
        target.linker,
        &["-static", "-nostdlib", "cases.o", "-o", "cases"],
    );
    (
        std::fs::read(folder.path().join("cases")).unwrap(),
        run(target.runner, &[target.runner_flags, &["./cases"]].concat()),
    )
}

fn check(target: &Target, templates: &[String], case: fn(&str, &mut Rng) -> String) {
    if crate::lacks(&["clang-22", target.linker, target.runner]) {
        return;
    }
    let mut rng = Rng::with_seed(550);
    let repeated = templates
        .iter()
        .flat_map(|template| std::iter::repeat_n(template, CASES_EACH));
    let cases: Vec<String> = repeated
        .map(|template| case(&template.replace('N', &rng.u8(1..32).to_string()), &mut rng))
        .collect();
    let (executable, printed) = run_for_real(target, &cases);

    let (program, plan) = (Program::parse(&executable).unwrap(), Plan::default());
    let mut machine = Machine::new(&program, &[], &plan);
    machine.history.cover(1);
    let start = &program.select("_start").unwrap()[0];
    let mut results = None;
    for instruction in program
        .arch
        .decode_all(program.bytes_of(&start.addresses()).unwrap(), start.address)
        .unwrap()
    {
        let mut outcome = Outcome::default();
        if instruction.control == Control::Next {
            let typed = machine
                .vector
                .and_then(|state| instruction.with_vector_state(state));
            typed
                .unwrap_or(instruction)
                .effects()
                .iter()
                .for_each(|effect| machine.apply(effect, &mut outcome));
        }
        results = results.or(outcome.store.and_then(|address| program.symbol_at(address)));
    }

    assert_eq!(printed.len(), cases.len() * target.words_each * 8);
    // The first for each template.
    let mut differences = std::collections::BTreeMap::new();
    for (index, real) in printed
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .enumerate()
    {
        let walked = machine
            .memory
            .load(results.unwrap().address + 8 * index as u64, 8)
            .over(Value::data(0, 0));
        let (case, word) = (&cases[index / target.words_each], index % target.words_each);
        if (walked.bits, walked.unknown) != (real, 0) {
            let difference = format!("word {word} is {walked:x?}, not {real:#x}, after\n{case}");
            differences
                .entry(index / target.words_each / CASES_EACH)
                .or_insert(difference);
        }
    }
    assert!(
        differences.is_empty(),
        "{}",
        Vec::from_iter(differences.into_values()).join("\n")
    );
}

#[test]
fn x86_instructions_compute_what_the_cpu_does() {
    #[cfg(target_arch = "x86_64")]
    let natively =
        std::arch::is_x86_feature_detected!("bmi2") && std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    let natively = false;
    let target = Target {
        flags: &["--target=x86_64-linux-gnu"],
        linker: "x86_64-linux-gnu-gcc",
        runner: if natively { "env" } else { "qemu-x86_64" },
        runner_flags: &[],
        start: "lea results(%rip), %r15",
        end: "mov $1, %eax\nmov $1, %edi\nlea results(%rip), %rsi\nmov $SIZE, %edx\nsyscall\nmov $60, %eax\nxor %edi, %edi\nsyscall",
        words_each: 5,
    };
    check(&target, &x86_templates(), x86_case);
}

#[test]
fn riscv_instructions_compute_what_qemu_does() {
    let target = Target {
        flags: &[
            "--target=riscv64-linux-gnu",
            "-march=rv64gcv_zba_zbb_zbs",
            "-mno-relax",
        ],
        linker: "riscv64-linux-gnu-gcc-12",
        runner: "qemu-riscv64",
        runner_flags: &["-cpu", "rv64,v=true,vlen=128,vext_spec=v1.0"],
        start: "lla s1, results",
        end: "li a7, 64\nli a0, 1\nlla a1, results\nli a2, SIZE\necall\nli a7, 93\nli a0, 0\necall",
        words_each: 3,
    };
    check(&target, &riscv_templates(), riscv_case);
}

#[test]
fn aarch64_instructions_compute_what_qemu_does() {
    let target = Target {
        flags: &["--target=aarch64-linux-gnu", "-march=armv9-a"],
        linker: "aarch64-linux-gnu-gcc-12",
        runner: "qemu-aarch64",
        runner_flags: &["-cpu", "max,sve-default-vector-length=16"],
        start: "adrp x19, results\nadd x19, x19, :lo12:results\nsub sp, sp, #64",
        end: "mov x8, #64\nmov x0, #1\nadrp x1, results\nadd x1, x1, :lo12:results\n\
              mov x2, #SIZE & 0xffff\nmovk x2, #SIZE >> 16, lsl #16\nsvc #0\nmov x8, #93\nmov x0, #0\nsvc #0",
        words_each: 4,
    };
    check(&target, &aarch64_templates(), aarch64_case);
}
