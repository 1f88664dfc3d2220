use std::process::ExitCode;

fn main() -> ExitCode {
    let argv: Vec<_> = std::env::args_os().collect();
    let subcommand = argv.get(1).map(|name| name.to_string_lossy()).unwrap_or_default();
    scc_guard::gate::main(&subcommand, argv.get(2..).unwrap_or_default()).into()
}
