//! Fetches into a workspace for `scc`'s own commands, the way that a sandbox would.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use scc_guard::session::git_remote::wire::{Direction, ObjectFormat};

use super::address::Address;
use super::connection::Connection;
use super::fetch::UploadPack;
use super::known::Remote;
use super::ledger::Ledger;
use crate::checkout::Checkout;
use crate::error::{Describe, Result};
use crate::store::Paths;

/// Updates `origin/<branch>`, if the developer has configured an `origin`.
///
/// The git that runs in the workspace gets one end of a socket, and can reach nothing else.
pub fn fetch_branch(paths: &Paths, checkout: &Checkout, branch: &str) -> Result<()> {
    let (record, _) = Ledger::open(paths)?.reconcile(&checkout.common_dir)?;
    let remotes = Remote::all_in(&record.approved, &checkout.path);
    let origin = remotes.iter().find(|remote| remote.name == "origin");
    let Some(endpoint) = origin.and_then(|origin| origin.endpoints(Direction::Fetch).next()) else { return Ok(()) };

    let git = checkout.git()?;
    let format = ObjectFormat::named(&git.text(&["rev-parse", "--show-object-format"])?);
    let connection = Connection::to(paths, endpoint, format)?;
    let source = match Address::parse(&connection.url) {
        Address::Local(path) if may_be_an_agents(checkout, Path::new(path)) => return Ok(()),
        Address::Local(path) => UploadPack::of_directory(&connection, &checkout.path.join(path))?,
        _ => UploadPack::of_remote(paths, &connection)?,
    };

    let (ours, theirs) = UnixStream::pair().describe("cannot create a socket")?;
    fcntl(&theirs, FcntlArg::F_SETFD(FdFlag::empty())).describe("cannot pass a socket to git")?;
    let (url, refspec) =
        (format!("fd::{}", theirs.as_raw_fd()), format!("+refs/heads/{branch}:refs/remotes/origin/{branch}"));
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", &url, &refspec];
    thread::scope(|scope| {
        // If this side fails, so does the fetch.
        scope.spawn(|| source.serve(&connection, &ours));
        let fetched = git.with_env("GIT_ALLOW_PROTOCOL", "fd").run(&fetch);
        drop(theirs);
        fetched.map(drop)
    })
}

/// A repository inside the workspace could lend, by alternates or links, objects from anywhere.
fn may_be_an_agents(checkout: &Checkout, remote: &Path) -> bool {
    let main = checkout.common_dir.parent().filter(|_| checkout.common_dir.ends_with(".git"));
    let writable = [&checkout.path, main.unwrap_or(&checkout.common_dir)];
    let path = checkout.path.join(remote);
    // The workspace's top only leads to `..`; any step below it is the agent's to redirect.
    let mut steps =
        path.ancestors().filter_map(|step| Some(step.parent()?.canonicalize().ok()?.join(step.file_name()?)));
    steps.any(|step| writable.iter().any(|root| step.starts_with(root) && step != **root))
        || path.canonicalize().is_ok_and(|path| writable.iter().any(|root| path.starts_with(root)))
}
