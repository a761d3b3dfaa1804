//! The `cuecard` program.

fn main() -> std::process::ExitCode {
    cuecard_cli::run(&Vec::from_iter(std::env::args_os())).into()
}
