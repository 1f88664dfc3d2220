//! The `scc-guard` program, and the shims that are links to it.
//!
//! It starts without Rust's runtime, which would ignore SIGPIPE and reopen closed standard streams.
//! A shim would pass both on to the real tool.

#![no_main]

use std::ffi::{OsString, c_int};
use std::io::Write;
use std::path::Path;

use scc_guard::{cli, entry, session, shim};
use scc_protocol::verdict::refusing_on_panic;

#[cfg(panic = "abort")]
compile_error!("the guard must unwind, since a panic has to end as a refusal");

// SAFETY: `no_main` leaves this symbol to the program, and nothing else defines it.
#[expect(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // Agents run a command if its hook crashes, so a panic must end as a refusal like any other.
    std::panic::set_hook(Box::new(|_| {}));
    let code = refusing_on_panic(run).unwrap_or_else(|refusal| entry::announce(&refusal, ""));
    let _ = std::io::stdout().flush();
    code.into()
}

fn run() -> u8 {
    let argv: Vec<OsString> = std::env::args_os().collect();
    let name = argv
        .first()
        .and_then(|program| Path::new(program).file_name()?.to_str())
        .unwrap_or_default();
    if let Some(tool) = shim::tool_named(name) {
        return shim::run(tool, &argv);
    }

    scc_gate::sys::ignore_sigpipe();
    let args = argv.get(1..).unwrap_or_default();
    session::run_as(name, args).unwrap_or_else(|| cli::run(args))
}
