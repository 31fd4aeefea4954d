//! Integer operations on values that are partly known.

use super::value::{Value, mask, signed};
use crate::isa::effect::Operation::{self, *};

pub fn shift_count(bytes: u8, count: u64) -> u32 {
    (count & if bytes == 8 { 63 } else { 31 }) as u32
}

pub fn takes_carry(operation: Operation) -> bool {
    matches!(operation, AddWithCarry | SubWithBorrow)
}

pub fn is_bitwise(operation: Operation) -> bool {
    matches!(operation, And | Or | Xor)
}

/// A shift by nothing leaves the flags alone.
pub fn keeps_flags(operation: Operation, bytes: u8, count: u64) -> bool {
    matches!(operation, ShiftLeft | ShiftRight | ShiftRightSigned) && shift_count(bytes, count) == 0
}

/// `a` and `b` must be truncated to `bytes`. `carry` is 0 or 1.
#[inline(always)]
pub fn compute(operation: Operation, bytes: u8, a: &Value, b: &Value, carry: u64) -> Value {
    let bits = exact(operation, bytes, a.bits, b.bits, carry) & mask(bytes);
    let unknown = if a.unknown | b.unknown == 0 {
        0
    } else {
        unknown_bits(operation, bytes, a, b) & mask(bytes)
    };
    let bases = match operation {
        Add => a.bases | b.bases,
        Sub => a.bases,
        // Rounding down to an alignment keeps a pointer a pointer.
        And if b.bits >> 63 == 1 => a.bases,
        MinUnsigned | MaxUnsigned if bits == a.bits => a.bases,
        MinUnsigned | MaxUnsigned => b.bases,
        _ => 0,
    };
    Value {
        bases,
        ..Value::from_both(bits, unknown, a, b)
    }
}

/// Division by zero gives what RISC-V defines.
fn exact(operation: Operation, bytes: u8, a: u64, b: u64, carry: u64) -> u64 {
    let width = 8 * u32::from(bytes);
    let (signed_a, signed_b) = (signed(a, bytes), signed(b, bytes));
    let count = shift_count(bytes, b);
    let rotate_left = |count: u32| a << count | a.checked_shr(width - count).unwrap_or(0);
    match operation {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        AddWithCarry => a.wrapping_add(b).wrapping_add(carry),
        SubWithBorrow => a.wrapping_sub(b).wrapping_sub(carry),
        Mul => a.wrapping_mul(b),
        MulHighSigned => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        MulHighUnsigned => ((u128::from(a) * u128::from(b)) >> width) as u64,
        MulHighMixed => ((i128::from(signed_a) * i128::from(b)) >> width) as u64,
        DivSigned | DivUnsigned if b == 0 => u64::MAX,
        RemSigned | RemUnsigned if b == 0 => a,
        DivSigned => signed_a.wrapping_div(signed_b).cast_unsigned(),
        DivUnsigned => a / b,
        RemSigned => signed_a.wrapping_rem(signed_b).cast_unsigned(),
        RemUnsigned => a % b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a << count,
        ShiftRight => a >> count,
        ShiftRightSigned => (signed_a >> count).cast_unsigned(),
        RotateLeft => rotate_left(count % width),
        RotateRight => rotate_left((width - count % width) % width),
        MinSigned => signed_a.min(signed_b).cast_unsigned(),
        MinUnsigned => a.min(b),
        MaxSigned => signed_a.max(signed_b).cast_unsigned(),
        MaxUnsigned => a.max(b),
        LeadingZeros => u64::from(a.leading_zeros() - (64 - width)),
        TrailingZeros => u64::from(a.trailing_zeros().min(width)),
        CountOnes => u64::from(a.count_ones()),
        ReverseBits => a.reverse_bits() >> (64 - width),
        SwapBytes => a.swap_bytes() >> (64 - width),
        FillBytes => {
            u64::from_le_bytes(a.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
        }
    }
}

fn unknown_bits(operation: Operation, bytes: u8, a: &Value, b: &Value) -> u64 {
    let either = a.unknown | b.unknown;
    let from_lowest_up = either | either.wrapping_neg();
    let known_zeros = |value: &Value| !value.bits & !value.unknown;
    let known_ones = |value: &Value| value.bits & !value.unknown;
    let is_zero = |value: &Value| known_zeros(value) == u64::MAX;
    match operation {
        Mul if is_zero(a) || is_zero(b) => 0,
        Add | Sub | AddWithCarry | SubWithBorrow | Mul => from_lowest_up,
        And => either & !known_zeros(a) & !known_zeros(b),
        Or => either & !known_ones(a) & !known_ones(b),
        Xor => either,
        ShiftLeft | ShiftRight | ShiftRightSigned | RotateLeft | RotateRight
            if shift_count(bytes, b.unknown) == 0 =>
        {
            exact(operation, bytes, a.unknown, b.bits, 0)
        }
        LeadingZeros | TrailingZeros | CountOnes => 0x7f,
        _ => u64::MAX,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const OPERATIONS: [Operation; 14] = [
        Add,
        Sub,
        Mul,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        ShiftRightSigned,
        RotateLeft,
        RotateRight,
        CountOnes,
        DivUnsigned,
        MaxSigned,
    ];

    fn partly_known() -> impl Strategy<Value = Value> {
        let unknown = prop_oneof![Just(0), any::<[u64; 3]>().prop_map(|[a, b, c]| a & b & c)];
        (any::<u64>(), unknown).prop_map(|(bits, unknown)| Value {
            unknown,
            ..Value::known(bits)
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(20_000))]

        #[test]
        fn known_bits_do_not_depend_on_the_placeholders(
            operation in select(&OPERATIONS[..]),
            bytes in select(&[1_u8, 2, 4, 8][..]),
            a in partly_known(),
            b in partly_known(),
            noise: [u64; 2],
        ) {
            let (a, b) = (a.truncated(bytes), b.truncated(bytes));
            let other = |value: Value, noise: u64| Value { bits: value.bits ^ noise & value.unknown, ..value };
            let first = compute(operation, bytes, &a, &b, 0);
            let second = compute(operation, bytes, &other(a, noise[0]), &other(b, noise[1]), 0);
            prop_assert_eq!(first.bits & !first.unknown, second.bits & !first.unknown);
        }
    }
}
