//! Library functions whose behaviour is known by their name.

use crate::program::Program;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Known {
    /// `(to, from, bytes)`.
    Copy,
    /// `(to, byte, bytes)`.
    Fill,
    /// `(to, bytes)`.
    Zero,
    /// `(a, b, bytes)`: reads to the end, and finds no difference or no match.
    Scan,
    /// The length of a string.
    Length,
    Allocate,
    NeverReturns,
}

impl Known {
    pub fn is_bulk(self) -> bool {
        matches!(
            self,
            Self::Copy | Self::Fill | Self::Zero | Self::Scan | Self::Length
        )
    }
}

/// The function that starts at `address`, if it is one of the known.
pub fn at(program: &Program, address: u64) -> Option<Known> {
    named(name_at(program, address)?)
}

pub fn name_at(program: &Program, address: u64) -> Option<&str> {
    program
        .symbol_at(address)
        .map(|symbol| symbol.name.as_str())
}

#[rustfmt::skip]
fn named(name: &str) -> Option<Known> {
    let name = name.split(['(', '@']).next().unwrap_or(name);
    let last = name.rsplit("::").next().unwrap_or(name);
    let in_rust_library = ["core::", "std::", "alloc::"].iter().any(|path| name.starts_with(path));
    let fails = in_rust_library
        && (name.contains("::panicking::") && !name.contains("panic_count") && last != "panicking"
            || last.starts_with("panic_") || last.starts_with("__throw_")
            || ["_fail", "_failed", "_overflow"].iter().any(|end| last.ends_with(end))
            || matches!(last, "handle_alloc_error" | "handle_error" | "terminate" | "abort" | "exit"));
    Some(match name {
        "memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk" => Known::Copy,
        "memset" | "__memset_chk" => Known::Fill,
        "bzero" | "__bzero" => Known::Zero,
        "memcmp" | "bcmp" | "memchr" => Known::Scan,
        "strlen" | "wcslen" => Known::Length,
        "malloc" | "calloc" | "aligned_alloc" | "operator new" | "operator new[]" => Known::Allocate,
        _ if matches!(last, "__rust_alloc" | "__rust_alloc_zeroed") => Known::Allocate,
        "abort" | "exit" | "_exit" | "_Exit" | "longjmp" | "siglongjmp" | "__assert_fail"
        | "__assert_rtn" | "_wassert" | "__stack_chk_fail" | "__chk_fail" | "__fortify_fail"
        | "__libc_fatal" | "__cxa_throw" | "__cxa_rethrow" | "__cxa_throw_bad_array_new_length"
        | "__clang_call_terminate" | "_Unwind_Resume" | "_CxxThrowException" => Known::NeverReturns,
        _ if fails => Known::NeverReturns,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failure_paths_of_c_cpp_and_rust_never_return() {
        for name in [
            "__assert_fail",
            "std::__throw_length_error(char const*)",
            "core::panicking::panic_bounds_check",
            "core::slice::index::slice_index_fail",
            "core::option::unwrap_failed",
        ] {
            assert_eq!(named(name), Some(Known::NeverReturns), "{name}");
        }
    }

    #[test]
    fn a_users_function_is_not_judged_by_its_name() {
        assert_eq!(named("parser::count_failed"), None);
        assert_eq!(named("my::memcpy"), None);
    }
}
