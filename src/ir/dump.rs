//! Splits what `-print-before`, `-print-after` and `-print-changed` write into dumps.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dump {
    /// As printed: `InstCombinePass` or `Loop Strength Reduction`.
    pub pass: String,
    /// The command-line name, which only the code generator's passes print.
    pub argument: Option<String>,

    pub text: String,
    /// Machine IR, not LLVM IR.
    pub machine: bool,
}

/// The dumps in a tool's standard error, without those that only say that nothing changed.
pub fn dumps(log: &str) -> Vec<Dump> {
    let mut all = Vec::new();
    let mut current: Option<Dump> = None;
    for line in log.split_inclusive('\n') {
        let banner = line
            .trim_start_matches(['#', ';', ' '])
            .strip_prefix("*** IR ");
        if let Some(banner) = banner {
            all.extend(std::mem::replace(&mut current, read_banner(banner)));
        } else if let Some(dump) = current.as_mut().filter(|_| !line.starts_with("BISECT: ")) {
            dump.machine |= line.starts_with("# Machine code for function");
            dump.text.push_str(line);
        }
    }
    all.extend(current);
    all.retain(|dump| !dump.text.trim().is_empty());
    all
}

fn read_banner(banner: &str) -> Option<Dump> {
    let title = banner.strip_prefix("Dump ")?.rsplit_once(" ***")?.0;
    let title = match title.split_once(' ')? {
        ("At", _) => "",
        ("Before" | "After", rest) => rest,
        _ => return None,
    };
    if title.ends_with(" omitted because no change") || title.ends_with(" filtered out") {
        return None;
    }
    let (pass, argument) = split_title(title);
    Some(Dump {
        pass: pass.to_owned(),
        argument: argument.map(str::to_owned),

        text: String::new(),
        machine: false,
    })
}

/// Reads `PASS on UNIT`, `PASS (ARGUMENT)` and `PASS (ARGUMENT) on UNIT`.
fn split_title(title: &str) -> (&str, Option<&str>) {
    let with_argument = title.match_indices(" (").find_map(|(at, _)| {
        let (argument, rest) = title[at + 2..].split_once(')')?;
        let pass = &title[..at];
        let ends_title = rest.is_empty() || rest.starts_with(" on ");
        (ends_title && !pass.ends_with(" on") && !argument.contains(' '))
            .then_some((pass, Some(argument)))
    });
    with_argument.unwrap_or_else(|| {
        (
            title.split_once(" on ").map_or(title, |(pass, _)| pass),
            None,
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn banners_of_both_pass_managers_are_read() {
        let log = "*** IR Dump At Start ***\nfirst\n\
            *** IR Dump After SROAPass on f omitted because no change ***\nstray\n\
            ; *** IR Dump After InlinerPass on (f) ***\nsecond\nBISECT: running pass (3) x on f\n\
            # *** IR Dump Before X86 cmov Conversion (x86-cmov-conversion) ***:\n\
            # Machine code for function f: IsSSA\n\
            *** IR Dump After Loop Strength Reduction (loop-reduce) on f ***\nthird\n";
        let all = dumps(log);
        let found: Vec<_> = all
            .iter()
            .map(|dump| (&*dump.pass, dump.argument.as_deref(), dump.machine))
            .collect();
        let expected = [
            ("", None, false),
            ("InlinerPass", None, false),
            ("X86 cmov Conversion", Some("x86-cmov-conversion"), true),
            ("Loop Strength Reduction", Some("loop-reduce"), false),
        ];
        assert_eq!(found, expected);
        assert_eq!(all[1].text, "second\n");
    }
}
