//! An x86 instruction as assembly.

use std::cell::RefCell;
use std::fmt::Write;

use iced_x86::{Formatter, GasFormatter, Instruction, IntelFormatter, Mnemonic};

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

pub fn mnemonic(mnemonic: Mnemonic) -> String {
    let mut name = String::with_capacity(32);
    // Writing to a string cannot fail.
    let _ = write!(name, "{mnemonic:?}");
    name.make_ascii_lowercase();
    name
}
