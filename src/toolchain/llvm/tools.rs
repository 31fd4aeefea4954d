//! Finds the `opt`, `llc`, pipeline and options that do what a user's command does in one go.

use std::fs;
use std::path::{Path, PathBuf};

use super::pipeline::Pipeline;
use super::staged::tool;
use super::switches::Help;
use crate::toolchain::{CompileCommand, Driver, Runner, Source, Tool, locate, scratch};
use crate::{Error, Result};

const FRONT_END_OUTPUT: &str = "front.ll";

/// Each tool is a program followed by its options.
#[derive(Debug, Clone, Default)]
pub(super) struct Tools {
    pub opt: Vec<String>,
    pub llc: Vec<String>,
    /// The user's clang, which generates code more faithfully than llc can be told to.
    pub clang: Option<Vec<String>>,
    pub pipeline: Pipeline,
    help: Help,
    /// That of an llc which the user named, and which may be of another version.
    llc_help: Option<Help>,
    pub version: String,
    pub llvm: u32,
}

/// One command's tools, for questions.
struct Asker<'a> {
    runner: &'a Runner,
    command: &'a CompileCommand,
}

impl Tools {
    /// The tools, and the IR that the front end makes of `source`.
    pub fn find(
        runner: &Runner,
        command: &CompileCommand,
        source: &Source,
    ) -> Result<(Self, String)> {
        command.check_reads(source)?;
        let asker = Asker { runner, command };
        let (mut tools, ir) = match command.driver {
            Driver::Clang => asker.clang(source)?,
            Driver::Rustc => asker.rustc(source)?,
            Driver::Opt | Driver::Llc => asker.opt_and_llc(source)?,
            Driver::Gcc => {
                let program = &command.tool.program;
                return Err(Error::input(format!(
                    "{program} is not built on LLVM, so its passes cannot be taken apart"
                )));
            }
        };
        tools.help = Help::parse(&asker.ask(&tools.opt[..1], &["--help-hidden"])?);
        if command.llc.is_some() {
            tools.llc_help = Some(Help::parse(
                &asker.ask(&tools.llc[..1], &["--help-hidden"])?,
            ));
        }
        Ok((tools, ir))
    }

    /// The options of the tool that runs the back end, or else the middle end.
    pub fn help(&self, backend: bool) -> &Help {
        self.llc_help
            .as_ref()
            .filter(|_| backend)
            .unwrap_or(&self.help)
    }

    /// The target that llc is told, which overrides the module's.
    pub fn triple_flag(&self) -> Option<&str> {
        self.llc.iter().rev().find_map(|flag| {
            let flag = flag.trim_start_matches('-');
            flag.strip_prefix("mtriple=")
                .or_else(|| flag.strip_prefix("march="))
        })
    }
}

impl Asker<'_> {
    /// All that a tool prints for `words`, with nothing on its standard input.
    fn ask(&self, tool_words: &[String], words: &[&str]) -> Result<String> {
        let output = self
            .runner
            .run(&self.command.invocation(&tool(tool_words)).args(words))?;
        Ok(output.stdout_text() + &output.stderr_text())
    }

    fn printed_pipeline(&self, opt: &[String], passes: &[&str]) -> Result<String> {
        let words = [
            passes,
            &[
                "-print-pipeline-passes",
                "-disable-output",
                "-disable-verify",
            ],
        ]
        .concat();
        let run = self.command.invocation(&tool(opt)).args(words);
        Ok(self.runner.run(&run)?.stdout_text())
    }

    fn front_end(
        &self,
        command: &CompileCommand,
        source: &Source,
        flags: &[&str],
    ) -> Result<String> {
        let run = command
            .reading(source)
            .args(flags)
            .output_file(FRONT_END_OUTPUT);
        Ok(String::from_utf8_lossy(self.runner.run(&run)?.file(FRONT_END_OUTPUT)?).into_owned())
    }

    fn clang(&self, source: &Source) -> Result<(Tools, String)> {
        let clang = words_of(
            &self.command.tool,
            &["-Qunused-arguments", "-w", "-fno-crash-diagnostics"],
        );
        let plan = self.ask(&clang, &["-###", "-c", "-x", "c", "-"])?;
        let cc1 = plan
            .lines()
            .find(|line| line.contains("\"-cc1\""))
            .and_then(shlex::split);
        let cc1 = Cc1(cc1.unwrap_or_default());
        let (version, llvm) = version_in(&plan, "clang version ")?;
        let folder = cc1.0.first().and_then(|binary| Path::new(binary).parent());

        let options: Vec<String> = cc1.values("-mllvm").map(String::from).collect();
        let mut opt = [vec![find_tool("opt", llvm, folder)?], options.clone()].concat();
        opt.extend(thresholds(cc1.level()));
        let llc = [
            vec![find_tool("llc", llvm, folder)?],
            options,
            cc1.llc_flags(),
        ]
        .concat();

        let question = [
            "-mllvm",
            "-print-pipeline-passes",
            "-c",
            "-x",
            "ir",
            "-",
            "-o",
            &scratch("empty.o"),
        ];
        let asked = self.command.invocation(&tool(&clang)).args(question);
        let mut printed = self.runner.run(&asked)?.stdout_text();
        if printed.trim().is_empty() {
            printed =
                self.printed_pipeline(&opt, &[&format!("-passes=default<O{}>", cc1.level())])?;
        }
        let pipeline = cc1.tuning().apply(&printed);

        let output = scratch(FRONT_END_OUTPUT);
        let unoptimised = [
            "-Xclang",
            "-disable-llvm-passes",
            "-Xclang",
            "-emit-llvm-uselists",
        ];
        let readable = [
            "-gline-tables-only",
            "-fno-discard-value-names",
            "-Qunused-arguments",
        ];
        let flags = [
            &unoptimised[..],
            &readable,
            &["-emit-llvm", "-S", "-o", &output],
        ]
        .concat();
        let ir = self.front_end(self.command, source, &flags)?;
        let tools = Tools {
            opt,
            llc,
            clang: Some(clang),
            pipeline,
            version,
            llvm,
            ..Tools::default()
        };
        Ok((tools, ir))
    }

    /// rustc reads no IR, so the `opt` and `llc` of its version of LLVM go on from its front end.
    fn rustc(&self, source: &Source) -> Result<(Tools, String)> {
        let rustc = &self.command.tool;
        let toolchain = rustc
            .flags
            .iter()
            .take(1)
            .filter(|flag| flag.starts_with('+'));
        let bare: Vec<String> = [&rustc.program]
            .into_iter()
            .chain(toolchain)
            .cloned()
            .collect();
        let about = self.ask(&bare, &["-vV"])?;
        let (llvm_version, llvm) = version_in(&about, "LLVM version: ")?;
        let version = format!(
            "{}, {llvm_version}",
            about.lines().next().unwrap_or_default()
        );
        let folder = PathBuf::from(self.ask(&bare, &["--print=target-libdir"])?.trim())
            .with_file_name("bin");

        let codegen = RustcOptions::of(&rustc.flags);
        let level = codegen.last("opt-level").unwrap_or("0");
        let options: Vec<String> = codegen
            .values("llvm-args")
            .flat_map(str::split_whitespace)
            .map(String::from)
            .collect();
        let mut opt = [
            vec![find_tool("opt", llvm, Some(&folder))?],
            options.clone(),
        ]
        .concat();
        opt.extend(thresholds(level));
        let model = codegen
            .last("relocation-model")
            .filter(|model| *model == "static")
            .unwrap_or("pic");
        let own = vec![
            llc_level(level),
            format!("-relocation-model={model}"),
            "-trap-unreachable".to_owned(),
        ];
        let llc = [vec![find_tool("llc", llvm, Some(&folder))?], own, options].concat();
        let fast = matches!(level, "2" | "3");
        let tuning = Tuning {
            unrolls: !matches!(level, "s" | "z"),
            vectorises_loops: fast && codegen.last("no-vectorize-loops").is_none(),
            vectorises_slp: level == "3" && codegen.last("no-vectorize-slp").is_none(),
        };
        let pipeline =
            tuning.apply(&self.printed_pipeline(&opt, &[&format!("-passes=default<O{level}>")])?);

        let emit = format!("--emit=llvm-ir={}", scratch(FRONT_END_OUTPUT));
        let out_dir = format!("--out-dir={}", scratch(""));
        let mut flags = vec![
            &*emit,
            &out_dir,
            "-Cno-prepopulate-passes",
            "-Cpasses=name-anon-globals",
        ];
        flags.extend(
            (!rustc.flags.iter().any(|flag| flag == "-g"))
                .then_some("-Cdebuginfo=line-tables-only"),
        );
        let ir = self.front_end(self.command, source, &flags)?;
        Ok((
            Tools {
                opt,
                llc,
                pipeline,
                version,
                llvm,
                ..Tools::default()
            },
            ir,
        ))
    }

    fn opt_and_llc(&self, source: &Source) -> Result<(Tools, String)> {
        let first = words_of(&self.command.tool, &[]);
        let (version, llvm) = version_in(&self.ask(&first[..1], &["--version"])?, "LLVM version ")?;
        let (opt, llc, pipeline) = if let Some(llc) = &self.command.llc {
            let printed = self.printed_pipeline(&first, &[])?;
            let pipeline = Pipeline::parse(&printed, &|_, text| Some(text.to_owned()));
            (
                without_passes(&first, &pipeline),
                words_of(llc, &[]),
                pipeline,
            )
        } else {
            let binary = locate(&self.command.tool.program)
                .ok()
                .and_then(|path| fs::canonicalize(path).ok());
            let opt = find_tool("opt", llvm, binary.as_deref().and_then(Path::parent))?;
            (vec![opt], first, Pipeline::default())
        };
        let mut reader = self.command.clone();
        reader.tool = tool(&opt);
        let output = scratch(FRONT_END_OUTPUT);
        let ir = self.front_end(
            &reader,
            source,
            &["-S", "-preserve-ll-uselistorder", "-o", &output],
        )?;
        Ok((
            Tools {
                opt,
                llc,
                pipeline,
                version,
                llvm,
                ..Tools::default()
            },
            ir,
        ))
    }
}

fn words_of(tool: &Tool, more: &[&str]) -> Vec<String> {
    let own = [&tool.program].into_iter().chain(&tool.flags).cloned();
    own.chain(more.iter().map(|word| (*word).to_owned()))
        .collect()
}

/// The line that holds `marker`, and the major version that follows it.
fn version_in(text: &str, marker: &str) -> Result<(String, u32)> {
    let found = text.lines().find_map(|line| {
        let major = line.split_once(marker)?.1.split('.').next()?.parse().ok()?;
        Some((line.trim().to_owned(), major))
    });
    found.ok_or_else(|| {
        Error::input("the compiler does not tell which version of LLVM it is built on")
    })
}

/// The tool in the compiler's own folder, by its short name where that leads there; else `NAME-VERSION`.
fn find_tool(name: &str, llvm: u32, folder: Option<&Path>) -> Result<String> {
    let versioned = format!("{name}-{llvm}");
    let on_path = locate(&versioned)
        .ok()
        .and_then(|path| fs::canonicalize(path).ok());
    let beside = folder.and_then(|folder| fs::canonicalize(folder.join(name)).ok());
    match beside {
        Some(beside) if on_path.as_ref() != Some(&beside) => {
            Ok(beside.to_string_lossy().into_owned())
        }
        _ if on_path.is_some() => Ok(versioned),
        _ => Err(Error::input(format!(
            "taking the compile apart needs the {name} of LLVM {llvm}; install the package llvm-{llvm}, \
             or for rustc run `rustup component add llvm-tools`"
        ))),
    }
}

/// A printed pipeline does not say that `-O3` inlines and fully unrolls more.
fn thresholds(level: &str) -> Vec<String> {
    let raised = [
        "-inlinedefault-threshold=250",
        "-locally-hot-callsite-threshold=525",
        "-unroll-threshold-default=300",
    ];
    raised
        .into_iter()
        .filter(|_| level == "3")
        .map(String::from)
        .collect()
}

fn llc_level(level: &str) -> String {
    format!(
        "-O{}",
        if matches!(level, "s" | "z") {
            "2"
        } else {
            level
        }
    )
}

/// opt's words without those that choose passes.
fn without_passes(opt: &[String], pipeline: &Pipeline) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = opt.iter();
    while let Some(word) = words.next() {
        let option = word
            .strip_prefix('-')
            .map_or("", |option| option.trim_start_matches('-'));
        match option.split('=').next().unwrap_or_default() {
            "passes" | "p" if !option.contains('=') => drop(words.next()),
            "passes" | "p" | "O0" | "O1" | "O2" | "O3" | "Os" | "Oz" => {}
            _ if pipeline.steps.iter().any(|step| step.name == option) => {}
            _ => kept.push(word.clone()),
        }
    }
    if opt
        .iter()
        .any(|word| word == "-O3" || word.contains("default<O3>"))
    {
        kept.extend(thresholds("3"));
    }
    kept
}

/// What a front end tells the pass builder, and a printed pipeline does not always show.
struct Tuning {
    unrolls: bool,
    vectorises_loops: bool,
    vectorises_slp: bool,
}

impl Tuning {
    fn apply(&self, printed: &str) -> Pipeline {
        let no = |free: bool| if free { "no-" } else { "" };
        Pipeline::parse(printed, &|name, text| match name {
            "loop-unroll" | "loop-unroll-full" if !self.unrolls => None,
            "slp-vectorizer" if !self.vectorises_slp => None,
            "loop-vectorize" => Some(format!(
                "loop-vectorize<{}interleave-forced-only;{}vectorize-forced-only>",
                no(self.unrolls),
                no(self.vectorises_loops)
            )),
            _ => Some(text.to_owned()),
        })
    }
}

/// The words that clang's driver hands to the compiler proper.
struct Cc1(Vec<String>);

impl Cc1 {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .windows(2)
            .filter(move |pair| pair[0] == flag)
            .map(|pair| pair[1].as_str())
    }

    fn level(&self) -> &str {
        match self.0.iter().rev().find_map(|word| word.strip_prefix("-O")) {
            None => "0",
            Some("" | "g") => "1",
            Some(level @ ("0" | "1" | "2" | "s" | "z")) => level,
            Some(_) => "3",
        }
    }

    fn tuning(&self) -> Tuning {
        let by_default = !matches!(self.level(), "0" | "1") && !self.has("-fno-unroll-loops");
        Tuning {
            unrolls: by_default || self.has("-funroll-loops"),
            vectorises_loops: self.has("-vectorize-loops"),
            vectorises_slp: self.has("-vectorize-slp"),
        }
    }

    /// The choices of the code generator that do not travel in the IR.
    fn llc_flags(&self) -> Vec<String> {
        let mut flags = vec![llc_level(self.level())];
        for (own, llc) in [
            ("-mrelocation-model", "-relocation-model"),
            ("-target-abi", "-target-abi"),
        ] {
            flags.extend(
                self.values(own)
                    .last()
                    .map(|value| format!("{llc}={value}")),
            );
        }
        let features: Vec<&str> = self
            .values("-target-feature")
            .filter(|name| name.starts_with('+'))
            .collect();
        flags.extend((!features.is_empty()).then(|| format!("-mattr={}", features.join(","))));
        flags.extend(
            self.has("-ffp-contract=fast")
                .then(|| "-fp-contract=fast".to_owned()),
        );
        flags
    }
}

/// rustc's `-C` options, in order.
struct RustcOptions<'a>(Vec<(&'a str, &'a str)>);

impl<'a> RustcOptions<'a> {
    fn of(flags: &'a [String]) -> Self {
        let mut options = Vec::new();
        let mut words = flags.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let option = match word {
                "-O" => Some("opt-level=3"),
                "-C" | "--codegen" => words.next(),
                _ => word
                    .strip_prefix("-C")
                    .or_else(|| word.strip_prefix("--codegen=")),
            };
            options.extend(option.map(|option| option.split_once('=').unwrap_or((option, ""))));
        }
        Self(options)
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(key, _)| key.replace('_', "-") == name)
            .map(|(_, value)| *value)
    }

    fn last(&self, name: &'static str) -> Option<&'a str> {
        self.values(name).last()
    }
}
