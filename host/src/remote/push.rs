//! Sends updates that the rules have allowed to a remote.
//!
//! The host's own `git push` names the refs, each with a lease on the id that was judged. It runs
//! in an empty repository, where a stand-in for `git pack-objects` passes on the sandbox's pack. So
//! the pack streams through at the speed of a direct push, and the host neither parses it nor reads
//! an object from the workspace. A pack holds only objects: it cannot name a ref.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::stat::Mode;
use scc_base::error::{Describe, Result};
use scc_base::program::search_path;
use scc_base::store;
use scc_protocol::session::git_remote::wire::{self, Answer, Proposal, PushStep, Refs};

use super::connection::{Connection, REMOTE, Running, bare};

const STAND_IN: &str = include_str!("pack-from-sandbox.sh");
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Whatever the developer's configuration says, nothing but the named refs is pushed.
const OPTIONS: [&str; 6] = [
    "--porcelain",
    "--no-verify",
    "--no-follow-tags",
    "--no-signed",
    "--no-force-if-includes",
    "--no-recurse-submodules",
];

pub type Outcomes = BTreeMap<String, Answer<()>>;

/// `judged` holds the ids that the remote had when the proposal was allowed.
pub fn push(
    connection: &Connection,
    judged: &Refs,
    proposal: &Proposal,
    sandbox: &UnixStream,
) -> Result<Outcomes> {
    let mut git = connection.git();
    git.arg("push").args(OPTIONS);
    git.args(proposal.atomic.then_some("--atomic"))
        .args(proposal.dry_run.then_some("--dry-run"));
    for name in proposal.updates.keys() {
        git.arg(format!(
            "--force-with-lease={name}:{}",
            judged.get(name).map_or("", String::as_str)
        ));
    }
    git.arg(REMOTE);
    git.args(
        proposal
            .updates
            .iter()
            .map(|(name, new)| format!("{}:{name}", new.as_deref().unwrap_or_default())),
    );

    let exec_path = install_stand_in(connection, &mut git)?;
    let report = connection.directory().join("report");
    let mut running =
        connection.spawn(git.stdout(File::create(&report).cannot("create", &report)?))?;
    if let Some(pack) =
        wait_until_wanted(&mut running, &exec_path).describe("cannot hand git the pack")?
    {
        pass_pack(pack, &exec_path, proposal, sandbox)
            .describe("cannot read the pack from the sandbox")?;
    }
    running.wait()?;

    let outcomes = parse_report(&String::from_utf8_lossy(
        &fs::read(&report).cannot("read", &report)?,
    ));
    if proposal
        .updates
        .keys()
        .all(|name| outcomes.contains_key(name))
    {
        Ok(outcomes)
    } else {
        Err(connection.failure())
    }
}

/// Git looks for `git` in its exec path first. Its real helpers stay reachable through `PATH`.
fn install_stand_in(connection: &Connection, git: &mut Command) -> Result<PathBuf> {
    let exec_path = connection.directory().join("exec");
    let program = exec_path.join("git");
    let pipe = exec_path.join("pack");
    store::create_private_dir(&exec_path)?;
    fs::write(&program, STAND_IN).cannot("write", &program)?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).cannot("write", &program)?;
    nix::unistd::mkfifo(&pipe, Mode::S_IRUSR | Mode::S_IWUSR).cannot("create", &pipe)?;

    let real = bare(connection.directory()).path(&["--exec-path"])?;
    let search =
        env::join_paths(search_path().into_iter().chain([real.clone()])).cannot("search", &real)?;
    git.env("GIT_EXEC_PATH", &exec_path)
        .env("SCC_REAL_GIT", real.join("git"))
        .env("PATH", search);
    Ok(exec_path)
}

/// The pipe to the stand-in, or `None` if git ended without needing a pack.
fn wait_until_wanted(git: &mut Running, exec_path: &Path) -> io::Result<Option<File>> {
    while git.0.try_wait()?.is_none() {
        match File::options()
            .write(true)
            .custom_flags(OFlag::O_NONBLOCK.bits())
            .open(exec_path.join("pack"))
        {
            Ok(pipe) => {
                return Ok(fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty())).map(|_| Some(pipe))?);
            }
            Err(error) if error.raw_os_error() == Some(nix::libc::ENXIO) => {
                thread::sleep(POLL_INTERVAL)
            }
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

fn pass_pack(
    mut pipe: File,
    exec_path: &Path,
    proposal: &Proposal,
    sandbox: &UnixStream,
) -> io::Result<()> {
    let options = fs::read_to_string(exec_path.join("options"))?;
    let accepts = |option| options.lines().any(|line| line == option);
    let tips = proposal.updates.values().flatten().cloned().collect();
    let step = PushStep::SendPack {
        tips,
        thin: accepts("--thin"),
        offset_deltas: accepts("--delta-base-offset"),
    };
    wire::send(sandbox, &Answer::Ok(step))?;

    let mut frame = Vec::new();
    let mut is_wanted = true;
    while wire::receive_frame(sandbox, &mut frame)? {
        // If the remote hangs up, the rest is dropped, and git's report says why.
        is_wanted = is_wanted && pipe.write_all(&frame).is_ok();
    }
    Ok(())
}

/// Reads lines such as `!<tab>ID:REF<tab>[remote rejected] (hook declined)`.
fn parse_report(report: &str) -> Outcomes {
    let outcome = |line: &str| {
        let [flag, refspec, summary] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let reason = summary
            .split_once(" (")
            .and_then(|(_, reason)| reason.strip_suffix(')'))
            .unwrap_or(summary);
        Some((
            refspec.split_once(':')?.1.to_owned(),
            if flag == "!" {
                Err(reason.to_owned())
            } else {
                Ok(())
            },
        ))
    };
    report.lines().filter_map(outcome).collect()
}
