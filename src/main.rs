//! The `cyclesect` command.

fn main() -> std::process::ExitCode {
    cyclesect::cli::main()
}
