//! Fetches into a workspace for `scc`'s own commands, the way that a sandbox would.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::thread;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use scc_base::checkout::Checkout;
use scc_base::error::{Describe, Result};
use scc_base::store::Paths;
use scc_protocol::session::git_remote::wire::{Direction, ObjectFormat};

use super::address::Address;
use super::connection::Connection;
use super::fetch::UploadPack;
use super::known::Remote;
use super::tracker::RemoteTracker;

/// Updates `origin/<branch>`, if the developer has configured an `origin`.
///
/// The git that runs in the workspace gets one end of a socket, and can reach nothing else.
pub fn fetch_branch(paths: &Paths, checkout: &Checkout, branch: &str) -> Result<()> {
    let (record, _) = RemoteTracker::open(paths)?.reconcile(&checkout.common_dir)?;
    let remotes = Remote::all_in(&record.approved, &checkout.path);
    let origin = remotes.iter().find(|remote| remote.name == "origin");
    let Some(endpoint) = origin.and_then(|origin| origin.endpoints(Direction::Fetch).next()) else {
        return Ok(());
    };

    let git = checkout.git()?;
    let format = ObjectFormat::named(&git.text(&["rev-parse", "--show-object-format"])?);
    let connection = Connection::to(paths, endpoint, format)?;
    let source = match Address::parse(&connection.url) {
        // An agent's repository could lend objects from anywhere, by alternates or links.
        Address::Local(path)
            if RemoteTracker::open(paths)?
                .was_ever_agent_writable(&checkout.path.join(path))? =>
        {
            return Ok(());
        }
        Address::Local(path) => UploadPack::of_directory(&connection, &checkout.path.join(path))?,
        _ => UploadPack::of_remote(paths, &connection)?,
    };

    let (ours, theirs) = UnixStream::pair().describe("cannot create a socket")?;
    fcntl(&theirs, FcntlArg::F_SETFD(FdFlag::empty())).describe("cannot pass a socket to git")?;
    let url = format!("fd::{}", theirs.as_raw_fd());
    let refspec = format!("+refs/heads/{branch}:refs/remotes/origin/{branch}");
    let fetch = [
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-recurse-submodules",
        "--no-write-fetch-head",
        &url,
        &refspec,
    ];
    thread::scope(|scope| {
        // If this side fails, so does the fetch.
        scope.spawn(|| source.serve(&connection, &ours));
        let fetched = git.with_env("GIT_ALLOW_PROTOCOL", "fd").run(&fetch);
        drop(theirs);
        fetched.map(drop)
    })
}
