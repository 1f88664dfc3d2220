//! Downloads from git remotes, with the user's own credentials. Nothing is ever checked out.

use std::time::Duration;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::git::Git;
use scc_base::program::output_within;
use tempfile::TempDir;

use crate::format::shown_url;

/// One commit of a remote, in a repository that goes away with this value.
pub struct Snapshot {
    git: Git,
    /// The source's `path`, without outer slashes.
    path: String,
    _directory: TempDir,
}

impl Snapshot {
    pub(super) fn fetch(
        url: &str,
        branch: Option<&str>,
        path: &str,
        headers: &[(String, String)],
        timeout: Duration,
    ) -> Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix("scc-fetch-")
            .tempdir()
            .describe("cannot create a temporary directory")?;
        let git = Git::private(directory.path());
        git.run(&["init", "--quiet", "--bare", "--template="])?;

        let mut fetch = git.command();
        // Neither git nor ssh may stop to ask for anything.
        fetch.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ]);
        for (index, (name, value)) in headers.iter().enumerate() {
            // Through the environment, since any user can read a command line.
            fetch.env(format!("SCC_HEADER_{index}"), format!("{name}: {value}"));
            fetch.arg(format!(
                "--config-env=http.{url}.extraHeader=SCC_HEADER_{index}"
            ));
            fetch.args(["-c", "http.followRedirects=false"]);
        }
        fetch.args([
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--no-auto-gc",
            "--",
            url,
            branch.unwrap_or("HEAD"),
        ]);
        let failure = |cause: &str| Error::new(Kind::Config, cause);
        let output =
            output_within(&mut fetch, timeout).map_err(|error| failure(&error.to_string()))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr).replace(url, &shown_url(url));
            return Err(failure(complaint.lines().next().unwrap_or_default())
                .hint("check that `git ls-remote` reaches it"));
        }
        let path = path
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect::<Vec<_>>()
            .join("/");
        Ok(Self {
            git,
            path,
            _directory: directory,
        })
    }

    /// The file at the source's path or, if that is a directory, the one called `default_name` in
    /// it.
    pub fn file(&self, default_name: &str) -> Result<Vec<u8>> {
        let in_directory = format!("{}/{default_name}", self.path)
            .trim_start_matches('/')
            .to_owned();
        let blob = |path: &str| {
            self.git
                .run(&["cat-file", "blob", &format!("FETCH_HEAD:{path}")])
                .ok()
        };
        blob(&self.path)
            .or_else(|| blob(&in_directory))
            .ok_or_else(|| {
                Error::new(
                    Kind::Config,
                    format!("the repository has no file `{in_directory}`"),
                )
            })
    }

    /// The directory at the source's path, as a tar archive.
    pub fn archive(&self) -> Result<Vec<u8>> {
        let archive = self.git.run(&[
            "archive",
            "--format=tar",
            &format!("FETCH_HEAD:{}", self.path),
        ]);
        archive.map_err(|_| {
            Error::new(
                Kind::Config,
                format!("the repository has no directory `{}`", self.path),
            )
        })
    }
}
