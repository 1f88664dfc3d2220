//! Git with the developer's credentials, in an empty repository that only `scc` writes.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use scc_guard::session::git_remote::wire::{ObjectFormat, Refs};
use tempfile::TempDir;

use super::known::{Endpoint, scrub};
use super::ledger::Ledger;
use super::settings::{is_about_connecting, paths_in};
use crate::error::{Describe, Error, Kind, Result};
use crate::git::Git;
use crate::git_config;
use crate::store::{self, Paths};

/// Not the remote's own name, so that no global `remote.origin.*` setting applies.
pub const REMOTE: &str = "scc-transfer";
const LONGEST_MESSAGES: u64 = 64 << 10;

/// The refs that a remote has.
#[derive(Debug, Default)]
pub struct Listing {
    /// Branches, tags and `HEAD`.
    pub ids: Refs,
    /// What each symbolic ref points at.
    pub targets: Refs,
}

#[derive(Debug)]
pub struct Connection {
    scratch: TempDir,
    name: String,
    pub format: ObjectFormat,
    /// After the developer's rewrites. It may hold a secret.
    pub url: String,
    settings: Vec<(String, String)>,
}

impl Connection {
    pub fn to(paths: &Paths, endpoint: Endpoint<'_>, format: ObjectFormat) -> Result<Self> {
        let parent = paths.cache.join("transfers");
        store::create_private_dir(&parent)?;
        let scratch = TempDir::new_in(&parent).cannot("create a directory in", &parent)?;
        create_repository(scratch.path(), format)?;

        let mut settings = conditional_settings(&endpoint.remote.workspace, scratch.path())?;
        settings.extend(endpoint.remote.connection.iter().cloned());
        let mut settings = without_agents_files(paths, settings)?;
        let url_keys = ["url"].into_iter().chain(endpoint.is_push_url.then_some("pushurl"));
        settings.extend(url_keys.map(|key| (format!("remote.{REMOTE}.{key}"), endpoint.url.to_owned())));
        settings.extend([("protocol.version", "2"), ("push.negotiate", "false")].map(|(k, v)| (k.into(), v.into())));

        let name = endpoint.remote.name.clone();
        let mut connection = Self { scratch, name, format, url: endpoint.url.to_owned(), settings };
        connection.url =
            connection.output(connection.git().args(["ls-remote", "--get-url", REMOTE]))?.trim_end().into();
        Ok(connection)
    }

    pub fn directory(&self) -> &Path {
        self.scratch.path()
    }

    pub fn git(&self) -> Command {
        self.git_in(self.directory())
    }

    /// Settings go by environment, so that a token is in no file and no argument of ours.
    pub fn git_in(&self, repository: &Path) -> Command {
        let mut git = bare(repository).command();
        let inherited = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        git.envs(git_config::as_variables(&self.settings, inherited));
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
        git
    }

    /// Starts a program that may use credentials. Its stderr is kept for [`Self::messages`].
    pub fn spawn(&self, command: &mut Command) -> Result<Running> {
        // The terminal is the agent's, so nothing may prompt on it.
        command.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS_REQUIRE", "force");
        command.env("SSH_ASKPASS", env::var_os("SSH_ASKPASS").unwrap_or_else(|| "false".into()));
        for (name, _) in env::vars_os().filter(|(name, _)| is_tracing(name)) {
            command.env_remove(name);
        }
        let log = self.log();
        let child = command.current_dir(self.directory()).stderr(File::create(&log).cannot("create", &log)?).spawn();
        child.map(Running).cannot("run", Path::new(command.get_program()))
    }

    /// Stdout of a program that must succeed.
    pub fn output(&self, command: &mut Command) -> Result<String> {
        let mut running = self.spawn(command.stdout(Stdio::piped()))?;
        let mut stdout = Vec::new();
        running
            .0
            .stdout
            .take()
            .map(|mut pipe| pipe.read_to_end(&mut stdout))
            .transpose()
            .describe("cannot read git")?;
        if running.wait()?.success() { Ok(String::from_utf8_lossy(&stdout).into_owned()) } else { Err(self.failure()) }
    }

    pub fn list(&self) -> Result<Listing> {
        let patterns = ["HEAD", "refs/heads/*", "refs/tags/*"];
        let mut listing = Listing::default();
        for line in self.output(self.git().args(["ls-remote", "--symref", REMOTE]).args(patterns))?.lines() {
            let Some((value, name)) = line.split_once('\t').filter(|(_, name)| !name.ends_with("^{}")) else {
                continue;
            };
            match value.strip_prefix("ref: ") {
                Some(target) => listing.targets.insert(name.to_owned(), target.to_owned()),
                None => listing.ids.insert(name.to_owned(), value.to_owned()),
            };
        }
        Ok(listing)
    }

    /// What the last program wrote on stderr, without secrets.
    pub fn messages(&self) -> String {
        let mut log = Vec::new();
        // With no log there is only less to tell.
        let _ = File::open(self.log()).and_then(|file| file.take(LONGEST_MESSAGES).read_to_end(&mut log));
        let urls = self.settings.iter().map(|(_, value)| value.as_str()).chain([self.url.as_str()]);
        scrub(&String::from_utf8_lossy(&log), urls)
    }

    pub fn failure(&self) -> Error {
        Error::new(Kind::General, format!("the host cannot reach `{}`", self.name))
            .cause(self.messages().trim_end())
            .hint("git on the host has to reach it without asking for a password, passphrase or host key")
    }

    fn log(&self) -> PathBuf {
        self.directory().join("stderr")
    }
}

/// A child that is killed if it is dropped while it runs.
#[derive(Debug)]
pub struct Running(pub Child);

impl Running {
    pub fn wait(&mut self) -> Result<ExitStatus> {
        self.0.wait().describe("cannot wait for git")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has been reaped already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Git for a bare repository of scc's own.
pub fn bare(repository: &Path) -> Git {
    Git::private(repository).with_env("GIT_DIR", repository)
}

pub fn create_repository(directory: &Path, format: ObjectFormat) -> Result<()> {
    store::create_private_dir(directory)?;
    let format = format!("--object-format={}", format.name());
    bare(directory).run(&["init", "--quiet", "--bare", "--template=", &format]).map(drop)
}

/// Traces print URLs and headers.
fn is_tracing(variable: &OsString) -> bool {
    variable.to_str().is_some_and(|name| name.starts_with("GIT_TRACE") || name == "GIT_CURL_VERBOSE")
}

/// What the developer's own files set only for the workspace, with `includeIf`: often a work key.
fn conditional_settings(workspace: &Path, scratch: &Path) -> Result<Vec<(String, String)>> {
    let everywhere = git_config::users_own(&bare(scratch))?;
    let mut settings = git_config::users_own(&Git::in_workspace(workspace)?)?;
    settings.retain(|entry| is_about_connecting(&entry.0) && !everywhere.contains(entry));
    Ok(settings)
}

/// Leaves out each setting that names a script or a file which an agent could have rewritten.
fn without_agents_files(paths: &Paths, settings: Vec<(String, String)>) -> Result<Vec<(String, String)>> {
    let (ledger, mut kept) = (Ledger::open(paths)?, Vec::new());
    'settings: for (key, value) in settings {
        for path in paths_in(&value, &paths.home) {
            if ledger.may_be_an_agents(&path)? {
                continue 'settings;
            }
        }
        kept.push((key, value));
    }
    Ok(kept)
}
