//! Functions' names as reports show them and as users type them, and the syntax of instructions.

use crate::folder::{Folder, assert_has};
use crate::samples::*;

const OVERLOADS: &str = "namespace library { namespace signal_processing { namespace detail {
struct Coefficients_of_the_filter; struct Narrow; struct Wide;
int convolve(Coefficients_of_the_filter *, Coefficients_of_the_filter *, Narrow *) { return 1; }
int convolve(Coefficients_of_the_filter *, Coefficients_of_the_filter *, Wide *) { return 2; }
static int twice(int x) { return x * x; }
int caller(int x) { return twice(x) + 0x123456; }
} } }";

#[test]
fn names_stay_distinct_and_near_ones_are_offered() {
    if lacks_clang() {
        return;
    }
    let init = "__attribute__((used)) static int init(int x) { return x + 1; }";
    let folder = Folder::with(&[("k/dsp.cc", OVERLOADS), ("a.c", init), ("b.c", init)]);
    let analyze = format!("cyclesect analyze {ON_SKYLAKE}");
    let table = folder.text(&format!("{analyze} k/dsp.cc"));
    assert_has(&table, &["convolve...Narrow*)", "convolve...Wide*)"]);
    assert_has(
        &folder.text(&format!("{analyze} a.c b.c")),
        &["init #1", "init #2"],
    );
    for (words, says) in [
        ("k/dsp.cc -f convolv", "did you mean convolve?"),
        ("k/dsp.cc -f detial::caller", "did you mean detail::caller"),
        (
            "k/dsp.cc -f twice",
            "inlined into library::signal_processing::detail::caller",
        ),
        ("k -f calle", "did you mean caller"),
        ("k -f twice", "inlined into"),
    ] {
        assert_has(
            &folder.ends_with(2, &format!("{analyze} {words}")).stderr,
            &[says],
        );
    }
}

#[test]
fn intel_syntax_keeps_constants_and_goes_with_a_baseline() {
    if lacks_clang() {
        return;
    }
    let source =
        "int f(int *x, long n) { int s = 0; while (n--) s = s * x[n] ^ 0x1234567; return s; }";
    let folder = Folder::with(&[("f.c", source)]);
    let with = "f.c --with 'clang-22 -O1'";
    let text = folder.text(&format!("cyclesect analyze {with} --intel"));
    assert_has(&text, &["xor eax, 0x1234567"]);
    folder.text(&format!(
        "cyclesect analyze {with} --intel --json > intel.json"
    ));
    folder.text(&format!("cyclesect analyze {with} --json > att.json"));
    let same = folder.json(&format!("cyclesect compare intel.json {with}"));
    assert!(same["intel_syntax"] == true && same["functions"][0]["mix"][0].is_null());
    folder.ends_with(2, &format!("cyclesect compare att.json {with} --intel"));
}

#[test]
fn a_comment_on_a_thousand_functions_is_short_and_says_what_was_not_checked() {
    if lacks_clang() {
        return;
    }
    let assembly = |prefix: &str, operation: &str| {
        let function = |number: usize| {
            let prefix = if number < 300 { prefix } else { "shared" };
            let name = format!("{prefix}_{}_{number}", "long".repeat(50));
            format!(
                ".globl {name}\n{name}:\nmov ${number}, %eax\n.rept 9\n{operation} %rdi, %rax\n.endr\nret\n"
            )
        };
        (0..1000).map(function).collect::<String>()
    };
    let folder = Folder::with(&[
        ("old.s", &assembly("gone", "add")),
        ("new.s", &assembly("new", "imul")),
    ]);
    let gate = "cyclesect compare old.s new.s --cpu skylake --fail-over 5% --format markdown";
    let comment = folder.ends_with(1, gate).stdout;
    assert!(
        comment.len() < 6000 && comment.lines().count() < 40,
        "{comment}"
    );
    assert_has(
        &comment,
        &[
            "and 690 more",
            "**Changed, at an unknown cost: 300**",
            "**Not checked: 300**",
            "and 295 more: only the good side has it",
        ],
    );
}

#[test]
fn every_form_of_a_report_names_a_borrowed_model() {
    let folder = Folder::with(&[("k.s", "mul x0, x0, x0\n"), ("k.csv", "hex\n0028611e\n")]);
    for job in ["analyze k.s", "compare k.s k.s"] {
        let shown = |form| folder.text(&format!("cyclesect {job} --cpu cortex-x3 --format {form}"));
        for form in ["text", "markdown"] {
            assert_has(&shown(form), &["is priced as neoverse-v2"]);
        }
        assert_has(&shown("csv"), &[",priced_as\n", ",neoverse-v2\n"]);
    }
    let rows = folder.text("cyclesect blocks k.csv --cpu cortex-x3");
    assert_has(&rows, &[",priced_as,", ",neoverse-v2,"]);
    let own = folder.text("cyclesect analyze k.s --cpu neoverse-v2 --format csv");
    assert!(!own.contains("priced_as"), "{own}");
}
