//! The `cuecard` program.

fn main() -> std::process::ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    cuecard_cli::run(&arguments).into()
}
