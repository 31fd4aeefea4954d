//! Loops that show one mechanism each, against their timings or those of another simulator.

use super::*;

/// `error` is relative.
#[track_caller]
fn assert_takes(cpu: &str, what: &str, hex: &str, cycles: f64, error: f64) {
    let predicted = timed(cpu, hex).cycles_per_iteration;
    assert!(
        (predicted / cycles - 1.0).abs() < error,
        "{what}: {predicted}"
    );
}

/// The cycles are those of hardware: corpora/measurements/znver4-micro.txt, or a Skylake-SP.
#[test]
fn mechanisms_give_the_timed_cycles() {
    for (what, cpu, hex, cycles, kind) in [
        (
            "a fused pair takes one slot",
            "znver4",
            "31c0".repeat(7),
            8.0 / 6.0,
            LimitKind::Dispatch,
        ),
        (
            "a taken branch ends the fetch",
            "znver4",
            "31c0".repeat(9),
            2.0,
            LimitKind::FrontEnd,
        ),
        (
            "moves are free",
            "znver4",
            "4889c1 4889c8 480fafc3".into(),
            3.0,
            LimitKind::Latency,
        ),
        (
            "a folded load is off the chain",
            "znver4",
            "f20f59d1 f20f5816".into(),
            6.0,
            LimitKind::Latency,
        ),
        (
            "a pointer chase",
            "znver4",
            "488b00".into(),
            4.0,
            LimitKind::Latency,
        ),
        (
            "an indexed chase",
            "znver4",
            "8b0486".into(),
            5.0,
            LimitKind::Latency,
        ),
        (
            "the high half is late",
            "znver4",
            "c4e2f3f6d3".into(),
            4.0,
            LimitKind::Latency,
        ),
        (
            "the low half is not",
            "znver4",
            "c4e2ebf6cb".into(),
            3.0,
            LimitKind::Latency,
        ),
        (
            "a byte through memory",
            "znver4",
            "001e".into(),
            6.0,
            LimitKind::Latency,
        ),
        (
            "a load wider than its store",
            "znver4",
            "488b06 4801c0 8906".into(),
            20.0,
            LimitKind::Latency,
        ),
        (
            "512 bits take two cycles",
            "znver4",
            "62f1744858d1 62f1744858d9".into(),
            2.0,
            LimitKind::Pipes,
        ),
        (
            "a false dependence",
            "skylake",
            "f3480fb8d8".into(),
            3.0,
            LimitKind::Latency,
        ),
        (
            "failures queue",
            "skylake",
            "8906 488b1e 894640 488b4e40".into(),
            26.0,
            LimitKind::Memory,
        ),
        (
            "an index splits a load",
            "skylake",
            "381406".repeat(2) + &"90".repeat(5),
            2.5,
            LimitKind::Dispatch,
        ),
    ] {
        let timing = timed(cpu, &hex);
        assert!(
            (timing.cycles_per_iteration / cycles - 1.0).abs() < 0.03,
            "{what}: {timing:?}"
        );
        assert_eq!(timing.bounds[0].kind, kind, "{what}");
    }
}

/// The cycles are those of timed loops of the same kinds.
#[test]
fn zen_cores_differ_as_they_were_timed_to() {
    for (what, cpu, hex, cycles) in [
        (
            "a move to itself is free",
            "znver4",
            "89c0 8b0486".into(),
            5.0,
        ),
        (
            "a bypass outlasts a move",
            "znver5",
            "f20f58c1 660f28d0 f20f5cd3 660f28c2".into(),
            4.0,
        ),
        (
            "a product has no bypass",
            "znver5",
            "f20f5cc1 f20f59c2 f20f58c1".into(),
            8.0,
        ),
        (
            "twelve slots come at once",
            "znver5",
            "31c0".repeat(11),
            1.5,
        ),
        (
            "thirteen take three cycles",
            "znver5",
            "31c0".repeat(12),
            3.0,
        ),
        (
            "two lines are written at once",
            "znver5",
            "8906 8907".into(),
            1.0,
        ),
        ("Zen 4 writes one", "znver4", "8906 8907".into(), 2.0),
        (
            "a byte takes two cycles",
            "znver3",
            "881c06 881c07 48ffc0".into(),
            4.0,
        ),
        (
            "a store and a taken branch compete",
            "znver3",
            "8906 8b0a".into(),
            1.4,
        ),
        ("on Zen 4 they do not", "znver4", "8906 8b0a".into(), 1.0),
        (
            "an addition to memory computes one address",
            "znver4",
            "0fb602 ff0486 0fb64201 ff0486 0fb64202 ff0486 0fb64203 ff0486 4883c204".into(),
            4.0,
        ),
        (
            "microcode starts a cycle",
            "znver5",
            String::from("4889d9 480fa4d10d 48890e"),
            2.0,
        ),
    ] {
        assert_takes(cpu, what, &hex, cycles, 0.03);
    }
}

/// The cycles are those of `blocks --measure` on a Zen 5.
#[test]
fn zen_5_gives_the_timed_cycles() {
    let nops = |count| "90".repeat(count);
    let (loads, vector_moves) = (|count| "8b06".repeat(count), |count| "0f28c1".repeat(count));
    let (long_nop, lock) = ("660f1f840000000000", "f00107");
    let three_stores = |stride| format!("48891f 48895f08 48895f10 4883c7{stride}");
    for (what, hex, cycles) in [
        (
            "an entry holds six constants",
            "c7460805000000".repeat(4) + &nops(7),
            3.0,
        ),
        ("a no-op has none", "0f1f4000".repeat(11), 1.5),
        (
            "a target comes with its branch",
            "660f1f440000".repeat(4) + &"0f1f440000".repeat(8) + "90",
            1.74,
        ),
        (
            "unless that ends an entry of the line before",
            format!("2e{}", long_nop.repeat(7)),
            2.0,
        ),
        ("a move fuses with an addition", nops(10) + "89d8 01c8", 1.5),
        ("but not with a wider one", nops(10) + "89d8 4801c8", 3.0),
        ("a load avoids the last slot", loads(1) + &nops(7), 1.15),
        ("six vector slots", vector_moves(9), 1.5),
        (
            "and none behind three others",
            vector_moves(7) + &nops(3),
            2.0,
        ),
        (
            "a product takes a turn from shifts",
            "6bc303".repeat(4) + &"c4e37bf0cb03".repeat(4),
            2.37,
        ),
        (
            "a stored value takes a pipe",
            "891e".repeat(2) + &"8d4301".repeat(7),
            1.71,
        ),
        ("a vector load loses its turn", loads(6) + "0f2806", 2.0),
        ("or it does not", loads(5) + "0f2806", 1.5),
        ("a full vector queue is slow", "660ffec1".repeat(4), 8.0),
        (
            "an empty one is not",
            "660ffec1".to_owned() + &nops(10),
            1.5,
        ),
        ("a signed condition comes late", "39d8 0f4fc3".into(), 3.0),
        ("the values that it picks do not", "0f4fc3".repeat(4), 4.0),
        ("an operand is renamed", "0306 8906".into(), 1.0),
        ("a byte alone is not", "0fb606 83c001 8806".into(), 7.91),
        ("two x87 swaps in a cycle", "d9c9".repeat(4), 2.0),
        ("or two moves", "d9c1 ddd8".repeat(4), 4.0),
        ("x87 sums that swap places", "d8c2 d9c9".into(), 2.99),
        ("or that swap and swap back", "d8c1 d9ca".repeat(2), 6.0),
        (
            "a pushed x87 product is on no chain",
            "dd06 dc4e08 dec1".into(),
            5.98,
        ),
        ("an x87 logarithm", "d9c1 d9c1 d9f1 ddd8".into(), 51.0),
        ("one vzeroupper in a cycle", "c5f877".repeat(4), 4.01),
        ("a streak leaves gaps", three_stores("20"), 1.76),
        ("or it fills its lines", three_stores("18"), 1.5),
        ("or it stays in an open line", three_stores("00"), 1.5),
        (
            "one line is opened in a cycle",
            "48891f 48895f40 4883ef80".into(),
            2.02,
        ),
        (
            "a split store takes both ports",
            "48895f3c 48895f40 48895f48".into(),
            1.99,
        ),
        (
            "a lock holds retirement",
            lock.to_owned() + &nops(100),
            28.9,
        ),
        (
            "it waits for stores",
            lock.to_owned() + &"891e".repeat(8),
            23.9,
        ),
        ("and the stores after it", format!("{lock} 880e 8b1e"), 31.0),
    ] {
        assert_takes("znver5", what, &hex, cycles, 0.03);
    }
}

/// Timed on a Zen 5: ten shifts take 3.66 cycles, and 4.84 if each second one needs the one before.
#[test]
fn a_uop_that_is_woken_too_early_spoils_a_turn() {
    let [apart, in_pairs] = ["cb", "c8"].map(|source| {
        let pair = format!("c4e37bf0c303 c4e37bf0{source}03");
        timed("znver5", &pair.repeat(5)).cycles_per_iteration
    });
    assert!((3.6..3.7).contains(&apart), "{apart}");
    assert!((4.4..5.4).contains(&in_pairs), "{in_pairs}");
}

#[test]
fn zen_5_names_the_limits_that_only_it_has() {
    let tightest = |hex: &str| timed("znver5", hex).bounds.swap_remove(0);
    let chain = tightest(&"660ffec1".repeat(4));
    assert_eq!((chain.kind, chain.cycles), (LimitKind::Latency, 8.0));
    let moves = tightest(&"0f28c1".repeat(9)).cause;
    assert_eq!(moves, Cause::VectorDispatch { uops: 9, width: 6 });
}

/// The cycles are those of `blocks --measure` on a Zen 4.
#[test]
fn zen_4_queues_and_memory_give_the_timed_cycles() {
    let (moves, shifts) = (
        |count| "89fe".repeat(count),
        |count| "c4e37bf0dd03".repeat(count),
    );
    for (what, hex, cycles) in [
        ("a simple address is quick", "488b00 4883c800".into(), 5.0),
        (
            "two address registers take a slot",
            "03449d00 034c9d00".to_owned() + &moves(4),
            1.5,
        ),
        (
            "two shifts are dispatched in a cycle",
            moves(10) + &shifts(7) + &moves(18),
            8.0,
        ),
        (
            "a chain meets others in its queue",
            "4d8d4001 4901d0 498d5b01 4c8d4a01".into(),
            2.0,
        ),
        (
            "a full cycle is spread evenly",
            "0fbe10 4889c6 4883c001 89d1 83ea09".into(),
            1.0,
        ),
        (
            "a transfer takes a shift pipe",
            "c5f97ec0".to_owned() + &shifts(4),
            3.0,
        ),
        (
            "both kinds of product share two pipes",
            "c5f9d5c8 c5f859d0".repeat(4),
            4.0,
        ),
        (
            "a cycle's fetch spans two lines",
            "3e3e3e3e89d8".repeat(10) + "3e3e89d8",
            2.0,
        ),
        (
            "a failed forwarding holds up the next store",
            "884500 8b4d00".into(),
            19.0,
        ),
        ("a load alone is renamed", "8b10 83c201 895004 4883c004".into(), 1.0),
        ("one inside an addition is not", "035500 895500".into(), 7.83),
        ("nor is the upper half of a store", "8b5504 83c201 48895500".into(), 7.82),
        ("stores share a pipe beside forwarded loads", "44896d00 44896d04 44896d08 8b5508".into(), 2.95),
        ("but not beside few", "44896d00 44896d04 44896d08 44896d0c 44896d10 44896d14 44896d18 44896d1c 8b551c".into(), 4.0),
        ("a product of bytes has one result", "f6e3".into(), 3.0),
        (
            "only a last store is renamed",
            "8b48e8 83c103 8908 8b48ec 83c103 894804 8b48f0 83c103 894808 8b48f4 83c103 89480c 4883c010".into(),
            5.31,
        ),
    ] {
        assert_takes("znver4", what, &hex, cycles, 0.03);
    }
    for (what, hex, cycles) in [
        (
            "a product's result meets a shift's",
            "6bc503".to_owned() + &shifts(2),
            1.83,
        ),
        (
            "a stored constant takes an integer pipe",
            "c7450807000000 8d4501 8d5d01 8d4d01 8d5501".repeat(6),
            8.18,
        ),
        (
            "one load a cycle is forwarded from inside a store",
            "0f294500".to_owned() + &"0fb64501".repeat(8),
            7.34,
        ),
        (
            "a split store ends its cycle",
            "4c894701 4c894709 4c894711 4c894719 4883c720".into(),
            3.22,
        ),
        (
            "a load meets a store to another byte of its word",
            "448807 0fb64701".repeat(8),
            8.0,
        ),
        (
            "a load waits for the address of its store",
            "83e000 44881407 0fb60407".into(),
            12.0,
        ),
        (
            "only the last stores are renamed",
            "488907".to_owned() + &"48897708".repeat(16) + "488b07" + &"486bc001".repeat(7),
            27.0,
        ),
        (
            "stores that are about to reach the cache are still forwarded",
            "8b38 8b7004 4883c010 8d570b 8b78f8 895030 8d560d 8b70fc 895034 8d5711 895038 8d5613 89503c".into(),
            4.0,
        ),
    ] {
        assert_takes("znver4", what, &hex, cycles, 0.1);
    }
}

/// The cycles are uiCA's, for loops of the same kinds.
#[test]
fn intel_cores_agree_with_uica() {
    for (what, cpu, hex, cycles) in [
        (
            "the loop buffer's last copy ends a cycle",
            "icelake-client",
            "31c0".repeat(5),
            4.0 / 3.0,
        ),
        (
            "Skylake has no loop buffer",
            "skylake",
            "31c0".repeat(5),
            1.5,
        ),
        ("a high byte is late", "skylake", "0fb6c4".into(), 2.0),
    ] {
        assert_takes(cpu, what, &hex, cycles, 0.03);
    }
}
