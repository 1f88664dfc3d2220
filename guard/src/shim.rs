//! The guard under the name of a tool: judges the argv, then becomes the real tool.

use std::ffi::{CString, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use scc_gate::client;
use scc_protocol::event::{Judged, Layer};
use scc_protocol::policy::in_sandbox;
use scc_protocol::session::git_remote;
use scc_protocol::tools::SHIMMED_TOOLS;
use scc_protocol::verdict::{REFUSED, Verdict};
use scc_rules::tools::find_real;
use scc_rules::{Judgement, judge_exec};
use scc_shell::Invocation;

use crate::entry::{Guard, announce, current_directory};

const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// The tool behind a program name. Distributions link `git-upload-pack` and `slogin` to theirs.
pub fn tool_named(name: &str) -> Option<&'static str> {
    match name {
        "slogin" => Some("ssh"),
        git_remote::PROGRAM => None,
        _ if name.starts_with("git-") => Some("git"),
        _ => SHIMMED_TOOLS.into_iter().find(|tool| *tool == name),
    }
}

/// Returns only if the tool does not run.
pub fn run(tool: &str, argv: &[OsString]) -> u8 {
    // A gate judges the exec below, so the shim need not.
    if !client::in_force()
        && let Err(code) = admit(tool, argv)
    {
        return code;
    }

    let Some(real) = find_real(tool, in_sandbox()) else {
        return complain(
            NOT_FOUND,
            &format!("scc-guard: no real {tool} is on PATH behind this shim; install {tool}\n"),
        );
    };
    let error = exec(&real, argv);
    match client::last_refusal() {
        Some(refusal) => complain(REFUSED, &refusal),
        None => {
            let code = if error == Errno::ENOENT {
                NOT_FOUND
            } else {
                CANNOT_EXECUTE
            };
            complain(
                code,
                &format!(
                    "scc-guard: cannot run {}: {}\n",
                    real.display(),
                    error.desc()
                ),
            )
        }
    }
}

fn admit(tool: &str, argv: &[OsString]) -> Result<(), u8> {
    let mut guard = Guard::load(None).map_err(|failure| announce(&failure, ""))?;
    let mut argv = argv.to_vec();
    if tool != "git" {
        guard.learn_hosts();
        argv[0] = tool.into();
    }
    let directory = current_directory();
    let Judgement {
        verdict,
        skipped_hooks,
    } = judge_exec(&guard.loaded.policy, &argv, &guard.context(&directory));

    // Calls of network tools are audited even when they pass.
    if verdict == Verdict::Allow
        && tool == "git"
        && skipped_hooks.is_none()
        && !guard.loaded.policy.log_every_command
    {
        return Ok(());
    }
    let command = Invocation::from_argv(&argv, None).to_string();
    let judged = Judged {
        layer: Layer::Shim,
        command,
        directory: Some(directory),
        verdict: verdict.clone(),
        skipped_hooks,
        call: None,
    };
    let receipt = client::report(judged);
    match verdict {
        Verdict::Block(_) if !receipt.released => {
            return Err(announce(
                &verdict,
                &(receipt.postscript + &guard.policy_note()),
            ));
        }
        Verdict::Warn(_) => _ = announce(&verdict, ""),
        _ => {}
    }
    Ok(())
}

/// Unlike the standard library's, this leaves every signal disposition as the caller set it.
fn exec(program: &Path, argv: &[OsString]) -> Errno {
    let c_string = |text: &[u8]| CString::new(text).unwrap_or_default();
    let argv: Vec<CString> = argv.iter().map(|arg| c_string(arg.as_bytes())).collect();
    let Err(error) = nix::unistd::execv(&c_string(program.as_os_str().as_bytes()), &argv);
    error
}

fn complain(code: u8, message: &str) -> u8 {
    let _ = io::stderr().write_all(message.as_bytes());
    code
}
