use std::process::ExitCode;

fn main() -> ExitCode {
    scc::commands::main(std::env::args_os().collect())
}
