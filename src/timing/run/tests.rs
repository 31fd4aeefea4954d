//! Runs that are made up word by word.

use super::*;
use crate::plugin::protocol::ADDRESS_BITS;
use crate::timing::Stall;
use crate::trace::recorded::Phase;

/// `imul rax, rax; dec rcx; jnz` back to the start, and a `nop` after it.
const LOOP: [&[u8]; 3] = [
    &[0x48, 0x0f, 0xaf, 0xc0],
    &[0x48, 0xff, 0xc9],
    &[0x75, 0xf7],
];
const AFTER: [&[u8]; 1] = [&[0x90]];

/// A run on Zen 5 of these blocks, whose one thread sends its words in these parts.
fn run<'c>(
    blocks: impl IntoIterator<Item = (u64, &'c [&'c [u8]])>,
    parts: impl IntoIterator<Item = impl AsRef<[u64]>>,
) -> Estimate {
    let model = Model::named("znver5").unwrap();
    std::thread::scope(|scope| {
        let mut run = Run::new(scope, &model, Alignment::Ignored);
        for (address, code) in blocks {
            let block = recorded::Block {
                address,
                origin: None,
                code: code.to_vec(),
            };
            run.describe(&block, Place::default());
        }
        (parts.into_iter()).for_each(|words| run.follow(0, words.as_ref()));
        run.finish()
    })
}

fn cycles_of(estimate: &Estimate) -> f64 {
    estimate
        .instructions
        .iter()
        .map(|it| it.cycles.total())
        .sum()
}

fn estimate(iterations: usize, batch: usize) -> Estimate {
    let mut words = vec![0; iterations];
    words.push(1);
    run(
        [(0x1000, &LOOP[..]), (0x1009, &AFTER[..])],
        words.chunks(batch),
    )
}

#[test]
fn sampling_keeps_the_count_exact_and_the_cycles_close() {
    for iterations in [1000, 3_000_000] {
        let estimate = estimate(iterations, 4096);
        let (whole, multiply) = (&estimate.contexts[1], &estimate.instructions[0]);
        assert_eq!(whole.context.instructions, 3 * iterations as u64 + 1);
        let each = multiply.cycles[Stall::Dependences] / iterations as f64;
        assert!((2.97..3.03).contains(&each), "{each}");
        assert!(whole.cycles.total() < 3.1 * iterations as f64);
    }
}

#[test]
fn it_does_not_matter_how_the_words_arrive() {
    let [few, many] = [7, 100_000].map(|batch| estimate(500_000, batch).contexts[1].cycles);
    assert_eq!(few, many);
}

#[test]
fn much_code_that_was_first_run_between_bursts_is_warm_in_the_next() {
    const BLOCKS: u64 = 4000;
    let cycles = |between: Phase| {
        // Each is a `jnz` to the next, which lies on another page.
        let jump: [&[u8]; 1] = [&[0x0f, 0x85, 0x3a, 0x10, 0, 0]];
        let blocks = (1..=BLOCKS).map(|it| (0x1040 * it, &jump[..]));
        let pass = |phase: Phase| Vec::from_iter([phase.into()].into_iter().chain(0..BLOCKS));
        run(
            blocks,
            [between, between, between, Phase::Measured(1)].map(pass),
        )
        .contexts[1]
            .cycles
    };
    let (skimmed, followed) = (cycles(Phase::Skimmed), cycles(Phase::WarmUp));
    assert!(followed[Stall::InstructionCache] > 0.0);
    assert_eq!(skimmed, followed);
}

#[test]
fn a_loop_that_falls_between_the_bursts_is_not_priced_as_the_rest() {
    let without_product: [&[u8]; 2] = [LOOP[1], &[0x75, 0xfb]];
    let blocks = [(0x1000, &LOOP[..]), (0x1009, &without_product[..])];
    let parts = [
        vec![0; 100_000],
        vec![Phase::Skimmed.into()],
        vec![1; 100_000],
    ];
    let instructions = run(blocks, parts).instructions;
    let second = instructions.iter().filter(|it| it.block == 1);
    let each = second.map(|it| it.cycles.total()).sum::<f64>() / 100_000.0;
    assert!((0.97..1.03).contains(&each), "{each}");
}

#[test]
fn the_misses_of_a_first_execution_are_not_charged_to_all_that_were_skimmed() {
    let blocks = [(0x1000, &LOOP[..]), (0x9000, &LOOP[..])];
    let parts = [
        vec![0; 100_000],
        vec![1, Phase::Skimmed.into()],
        vec![1; 100_000],
    ];
    let each = run(blocks, parts).contexts[1].cycles.total() / 200_000.0;
    // The loop takes 3 cycles, and its first execution about a hundred more.
    assert!((2.9..3.6).contains(&each), "{each}");
}

#[test]
fn a_mispredict_keeps_its_cycles_where_a_fused_move_comes_next() {
    // Both start with `mov eax, ebx; add eax, ecx`. The first has a `jz` to itself, the second a `jmp` there.
    let first: [&[u8]; 3] = [&[0x89, 0xd8], &[0x01, 0xc8], &[0x74, 0xfa]];
    let second: [&[u8]; 3] = [first[0], first[1], &[0xeb, 0xf4]];
    let blocks = [(0x1000, &first[..]), (0x1006, &second[..])];
    let mut random = fastrand::Rng::with_seed(1);
    let turns = (0..50_000).flat_map(|_| 0..=random.u64(0..2));
    let cycles = run(blocks, [Vec::from_iter(turns)]).contexts[1].cycles;
    assert!(
        cycles[Stall::Mispredicts] > 0.8 * cycles.total(),
        "{cycles:?}"
    );
}

/// Timed on a Zen 5: `rep stosq` takes 15, 42 and 49 cycles for 64, 128 and 1,024 bytes.
#[test]
fn only_a_long_string_pays_for_its_length() {
    const CALLS: usize = 2000;
    let (fill, jump): ([&[u8]; 1], [&[u8]; 1]) = ([&[0xf3, 0x48, 0xab]], [&[0xeb, 0xfb]]);
    for (bytes, timed) in [(64, 15.0), (128, 42.0), (1024, 49.0)] {
        let blocks = [(0x1000, &fill[..]), (0x1003, &jump[..])];
        let stores = (0x8000..0x8000 + bytes).step_by(8);
        let elements = stores.flat_map(|address| [0, 1 << ADDRESS_BITS | address]);
        let call: Vec<u64> = elements.chain([0, 1]).collect();
        let cycles = run(blocks, [call.repeat(CALLS)]).contexts[1].cycles.total() / CALLS as f64;
        assert!((cycles / timed - 1.0).abs() < 0.2, "{bytes}: {cycles}");
    }
}

/// Timed on a Zen 5: a call takes 4 cycles if its callee fills one line or two, and 5 for three or four.
#[test]
fn the_lines_of_a_short_callee_hide_behind_its_call() {
    const CALLS: usize = 20_000;
    let call: [&[u8]; 1] = [&[0xe8, 0xfb, 0x0f, 0, 0]];
    let nop: &[u8] = &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
    for (lines, timed) in [(0, 4.0), (1, 4.0), (2, 5.0), (3, 5.0)] {
        let callee = [vec![nop; 8 * lines], vec![&[0xc3]]].concat();
        let jump: [&[u8]; 1] = [&[0xeb, 0xf9]];
        let blocks = [
            (0x1000, &call[..]),
            (0x2000, &callee[..]),
            (0x1005, &jump[..]),
        ];
        let estimate = run(blocks, [[0, 1, 2].repeat(CALLS)]);
        let each = cycles_of(&estimate) / CALLS as f64;
        assert!((each / timed - 1.0).abs() < 0.07, "{lines}: {each}");
    }
}

/// Timed on a Zen 5: a call takes 4 cycles, and 5 once the branch in its callee has gone both ways.
#[test]
fn a_return_waits_for_a_branch_that_needs_the_history() {
    const CALLS: usize = 20_000;
    // A call and a jump back to it. The callee is `jnz` over a `ret` to another.
    let code: [&[u8]; 4] = [
        &[0xe8, 0xfb, 0x0f, 0, 0],
        &[0xeb, 0xf9],
        &[0x75, 0x01],
        &[0xc3],
    ];
    let blocks = [
        (0x1000, 0),
        (0x1005, 1),
        (0x2000, 2),
        (0x2002, 3),
        (0x2003, 3),
    ];
    for (first_return, timed) in [(3, 4.0), (4, 5.0)] {
        let blocks = blocks.map(|(address, at)| (address, &code[at..=at]));
        let estimate = run(
            blocks,
            [vec![0, 2, first_return, 1], [0, 2, 3, 1].repeat(CALLS)],
        );
        let each = cycles_of(&estimate) / CALLS as f64;
        assert!((each / timed - 1.0).abs() < 0.07, "{each}");
    }
}
