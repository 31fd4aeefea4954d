//! The form under which models list an x86 instruction.

use std::fmt::{self, Display, Formatter};

use iced_x86::{Code, Instruction, MemorySize, Mnemonic, OpKind, Register};

use super::names;

/// Such as `vaddps ymm, ymm, m256`: the destination first, and the same for VEX and EVEX.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form {
    prefix: Option<Prefix>,
    mnemonic: Mnemonic,
    operands: [Option<Class>; 5],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Prefix {
    Lock,
    Rep,
}

/// What an operand is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[rustfmt::skip]
enum Class {
    R8, R16, R32, R64, Xmm, Ymm, Zmm, K, Mm, St, Tmm, Sys,
    M, M8, M16, M32, M64, M80, M128, M256, M512, Vmx, Vmy, Vmz,
    Imm, Rel, Cl, One,
    // The addresses of `lea`.
    RipRelative, Unindexed, Indexed, Scaled, IndexedWithOffset, ScaledWithOffset,
}

impl Form {
    pub fn of(native: &Instruction) -> Self {
        let (mut prefix, mut operands) = (None, [None; 5]);
        if native.is_string_instruction() {
            prefix = (native.has_rep_prefix() || native.has_repne_prefix()).then_some(Prefix::Rep);
        } else {
            if native.has_lock_prefix() {
                prefix = Some(Prefix::Lock);
            }
            for (class, operand) in operands.iter_mut().zip(0..native.op_count()) {
                *class = Some(operand_class(native, operand));
            }
        }
        Self {
            prefix,
            mnemonic: native.mnemonic(),
            operands,
        }
    }
}

impl Display for Form {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self.prefix {
            Some(Prefix::Lock) => "lock ",
            Some(Prefix::Rep) => "rep ",
            None => "",
        })?;
        f.write_str(&names::mnemonic(self.mnemonic))?;
        for (position, class) in self.operands.iter().flatten().enumerate() {
            f.write_str(if position == 0 { " " } else { ", " })?;
            f.write_str(class.name())?;
        }
        Ok(())
    }
}

impl Class {
    fn name(self) -> &'static str {
        match self {
            Self::R8 => "r8",
            Self::R16 => "r16",
            Self::R32 => "r32",
            Self::R64 => "r64",
            Self::Xmm => "xmm",
            Self::Ymm => "ymm",
            Self::Zmm => "zmm",
            Self::K => "k",
            Self::Mm => "mm",
            Self::St => "st",
            Self::Tmm => "tmm",
            Self::Sys => "sys",
            Self::M => "m",
            Self::M8 => "m8",
            Self::M16 => "m16",
            Self::M32 => "m32",
            Self::M64 => "m64",
            Self::M80 => "m80",
            Self::M128 => "m128",
            Self::M256 => "m256",
            Self::M512 => "m512",
            Self::Vmx => "vmx",
            Self::Vmy => "vmy",
            Self::Vmz => "vmz",
            Self::Imm => "imm",
            Self::Rel => "rel",
            Self::Cl => "cl",
            Self::One => "1",
            Self::RipRelative => "rip+d",
            Self::Unindexed => "b+d",
            Self::Indexed => "b+i",
            Self::Scaled => "b+is",
            Self::IndexedWithOffset => "b+i+d",
            Self::ScaledWithOffset => "b+is+d",
        }
    }
}

// None of this asks for `op_code()`, whose table takes longer to build than a short run does.
fn operand_class(native: &Instruction, operand: u32) -> Class {
    use Mnemonic::{Lea, Rcl, Rcr, Rol, Ror, Sal, Sar, Shl, Shld, Shr, Shrd};
    let mnemonic = native.mnemonic();
    let is_count = matches!(
        mnemonic,
        Shl | Sal | Shr | Sar | Rol | Ror | Rcl | Rcr | Shld | Shrd
    ) && operand + 1 == native.op_count();
    match native.op_kind(operand) {
        OpKind::Register if is_count => Class::Cl,
        OpKind::Register => register_class(native.op_register(operand)),
        OpKind::NearBranch64 => Class::Rel,
        OpKind::Memory if mnemonic == Lea => address_class(native),
        OpKind::Memory => memory_class(native),
        _ if has_implied_one(native.code()) => Class::One,
        _ if native.try_immediate(operand).is_ok() => Class::Imm,
        _ => Class::M,
    }
}

/// The codes of opcodes D0 and D1 lie together. Their names would add 5,000 relocations to each start.
fn has_implied_one(code: Code) -> bool {
    (Code::Rol_rm8_1..=Code::Sar_rm64_1).contains(&code)
}

fn register_class(register: Register) -> Class {
    match register {
        _ if register.is_gpr64() => Class::R64,
        _ if register.is_gpr32() => Class::R32,
        _ if register.is_xmm() => Class::Xmm,
        _ if register.is_ymm() => Class::Ymm,
        _ if register.is_zmm() => Class::Zmm,
        _ if register.is_gpr16() => Class::R16,
        _ if register.is_gpr8() => Class::R8,
        _ if register.is_k() => Class::K,
        _ if register.is_mm() => Class::Mm,
        _ if register.is_st() => Class::St,
        _ if register.is_tmm() => Class::Tmm,
        _ => Class::Sys,
    }
}

/// The cost of `lea` depends on the parts of its address.
fn address_class(native: &Instruction) -> Class {
    let has_base = native.memory_base() != Register::None;
    let has_three_parts = has_base && native.memory_displ_size() != 0;
    match (native.memory_index(), native.memory_index_scale()) {
        _ if native.is_ip_rel_memory_operand() => Class::RipRelative,
        (Register::None, _) => Class::Unindexed,
        (_, 1) if has_three_parts => Class::IndexedWithOffset,
        (_, _) if has_three_parts => Class::ScaledWithOffset,
        (_, 1) => Class::Indexed,
        (_, _) => Class::Scaled,
    }
}

/// A broadcast counts as the whole vector that it stands for.
fn whole_bytes(size: MemorySize) -> usize {
    let firsts = [
        (MemorySize::Broadcast512_Int16, 64),
        (MemorySize::Broadcast256_Int16, 32),
        (MemorySize::Broadcast128_Int16, 16),
        (MemorySize::Broadcast64_UInt32, 8),
        (MemorySize::Broadcast32_Float16, 4),
    ];
    let broadcast = firsts.into_iter().find(|(first, _)| size >= *first);
    broadcast.map_or(size.size(), |(_, bytes)| bytes)
}

/// A gather goes by its indices.
fn memory_class(native: &Instruction) -> Class {
    match (native.memory_index(), whole_bytes(native.memory_size())) {
        (index, _) if index.is_xmm() => Class::Vmx,
        (index, _) if index.is_ymm() => Class::Vmy,
        (index, _) if index.is_zmm() => Class::Vmz,
        (_, 1) => Class::M8,
        (_, 2) => Class::M16,
        (_, 4) => Class::M32,
        (_, 8) => Class::M64,
        (_, 10) => Class::M80,
        (_, 16) => Class::M128,
        (_, 32) => Class::M256,
        (_, 64) => Class::M512,
        _ => Class::M,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broadcast_has_the_size_of_its_vector() {
        for info in Code::values()
            .map(Code::op_code)
            .filter(|info| info.can_broadcast())
        {
            let whole = info.memory_size().size();
            assert_eq!(
                whole_bytes(info.broadcast_memory_size()),
                whole,
                "{:?}",
                info.code()
            );
        }
    }

    #[test]
    fn the_shifts_by_one_are_those_so_named() {
        for code in Code::values() {
            let name = format!("{code:?}");
            let is_named = name.contains("_rm") && name.ends_with("_1");
            assert_eq!(has_implied_one(code), is_named, "{name}");
        }
    }

    #[test]
    fn forms_tell_apart_what_cores_do() {
        for (code, expected) in [
            ("d2e1", "shl r8, cl"),
            ("d1e0", "shl r32, 1"),
            ("c1e001", "shl r32, imm"),
            ("488d449808", "lea r64, b+is+d"),
            ("f00103", "lock add m32, r32"),
            ("f3a4", "rep movsb"),
            ("62f174585800", "vaddps zmm, zmm, m512"),
            ("c4e275901486", "vpgatherdd ymm, vmy, ymm"),
        ] {
            let instruction = super::super::decode(&hex::decode(code).unwrap(), 0).unwrap();
            assert_eq!(instruction.form(), expected);
        }
    }
}
