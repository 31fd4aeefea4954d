//! An x86 instruction in words: as assembly, and as the form that models list.

use std::cell::RefCell;
use std::fmt::Write;

use iced_x86::{
    Formatter, GasFormatter, Instruction, IntelFormatter, Mnemonic, OpCodeOperandKind, OpKind,
    Register,
};

use crate::isa::Syntax;

thread_local! {
    static ATT: RefCell<GasFormatter> = RefCell::new(as_compilers_write(GasFormatter::new()));
    static INTEL: RefCell<IntelFormatter> = RefCell::new(as_compilers_write(IntelFormatter::new()));
}

fn as_compilers_write<F: Formatter>(mut formatter: F) -> F {
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_signed_immediate_operands(true);
    options.set_rip_relative_addresses(true);
    formatter
}

pub fn text(native: &Instruction, syntax: Syntax) -> String {
    let mut text = String::new();
    match syntax {
        Syntax::Att => ATT.with_borrow_mut(|formatter| formatter.format(native, &mut text)),
        Syntax::Intel => INTEL.with_borrow_mut(|formatter| formatter.format(native, &mut text)),
    }
    text
}

pub fn mnemonic(native: &Instruction) -> String {
    let mut name = String::with_capacity(32);
    // Writing to a string cannot fail.
    let _ = write!(name, "{:?}", native.mnemonic());
    name.make_ascii_lowercase();
    name
}

/// Such as `vaddps ymm, ymm, m256`: the destination first, and the same for VEX and EVEX.
pub fn form(native: &Instruction) -> String {
    let mut form = mnemonic(native);
    if native.is_string_instruction() {
        let repeats = native.has_rep_prefix() || native.has_repne_prefix();
        return if repeats { format!("rep {form}") } else { form };
    }
    if native.has_lock_prefix() {
        form.insert_str(0, "lock ");
    }
    for operand in 0..native.op_count() {
        form.push_str(if operand == 0 { " " } else { ", " });
        form.push_str(operand_class(native, operand));
    }
    form
}

fn operand_class(native: &Instruction, operand: u32) -> &'static str {
    match (native.op_kind(operand), native.op_code().op_kind(operand)) {
        (_, OpCodeOperandKind::cl) => "cl",
        (_, OpCodeOperandKind::imm8_const_1) => "1",
        (OpKind::Register, _) => register_class(native.op_register(operand)),
        (OpKind::NearBranch64, _) => "rel",
        (OpKind::Memory, _) if native.mnemonic() == Mnemonic::Lea => address_class(native),
        (OpKind::Memory, _) => memory_class(native),
        _ if native.try_immediate(operand).is_ok() => "imm",
        _ => "m",
    }
}

fn register_class(register: Register) -> &'static str {
    match register {
        _ if register.is_gpr64() => "r64",
        _ if register.is_gpr32() => "r32",
        _ if register.is_xmm() => "xmm",
        _ if register.is_ymm() => "ymm",
        _ if register.is_zmm() => "zmm",
        _ if register.is_gpr16() => "r16",
        _ if register.is_gpr8() => "r8",
        _ if register.is_k() => "k",
        _ if register.is_mm() => "mm",
        _ if register.is_st() => "st",
        _ if register.is_tmm() => "tmm",
        _ => "sys",
    }
}

/// The cost of `lea` depends on the parts of its address.
fn address_class(native: &Instruction) -> &'static str {
    let has_base = native.memory_base() != Register::None;
    let has_three_parts = has_base && native.memory_displ_size() != 0;
    match (native.memory_index(), native.memory_index_scale()) {
        _ if native.is_ip_rel_memory_operand() => "rip+d",
        (Register::None, _) => "b+d",
        (_, 1) if has_three_parts => "b+i+d",
        (_, _) if has_three_parts => "b+is+d",
        (_, 1) => "b+i",
        (_, _) => "b+is",
    }
}

/// A broadcast counts as the whole vector that it stands for; a gather goes by its indices.
fn memory_class(native: &Instruction) -> &'static str {
    match (native.memory_index(), native.op_code().memory_size().size()) {
        (index, _) if index.is_xmm() => "vmx",
        (index, _) if index.is_ymm() => "vmy",
        (index, _) if index.is_zmm() => "vmz",
        (_, 1) => "m8",
        (_, 2) => "m16",
        (_, 4) => "m32",
        (_, 8) => "m64",
        (_, 10) => "m80",
        (_, 16) => "m128",
        (_, 32) => "m256",
        (_, 64) => "m512",
        _ => "m",
    }
}
