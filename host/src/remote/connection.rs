//! Git with the developer's credentials, in an empty repository that only `scc` writes.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::git::Git;
use scc_base::git_config;
use scc_base::store::{self, Paths};
use scc_protocol::session::git_remote::wire::{ObjectFormat, Refs};
use tempfile::TempDir;

use super::known::{Endpoint, scrub};
use super::own_setup::OwnSetup;

/// Not the remote's own name, so that no global `remote.origin.*` setting applies.
pub const REMOTE: &str = "scc-transfer";
/// Stands in for the developer's and the system's configuration.
const GLOBAL_FILE: &str = "global.gitconfig";
const MAX_MESSAGE_BYTES: u64 = 64 << 10;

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
    own: OwnSetup,
}

impl Connection {
    pub fn to(paths: &Paths, endpoint: Endpoint<'_>, format: ObjectFormat) -> Result<Self> {
        let parent = paths.cache.join("transfers");
        store::create_private_dir(&parent)?;
        let scratch = TempDir::new_in(&parent).cannot("create a directory in", &parent)?;
        create_repository(scratch.path(), format)?;

        let inherited = env::var("GIT_CONFIG_COUNT")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
        // An `includeIf` can ask for the remote's URL.
        let url = git_config::as_variables(
            &[(format!("remote.{REMOTE}.url"), endpoint.url.to_owned())],
            inherited,
        );
        let outside = url
            .into_iter()
            .fold(bare(scratch.path()), |git, (name, value)| {
                git.with_env(name, value)
            });
        let mut own = OwnSetup::read(paths, endpoint, &outside)?;
        for settings in [&mut own.everywhere, &mut own.inherited] {
            settings.retain(|(key, _)| git_config::parts(key).1 != Some(REMOTE));
        }
        own.here.splice(..0, std::mem::take(&mut own.inherited));
        let global = scratch.path().join(GLOBAL_FILE);
        fs::write(&global, git_config::render(own.everywhere.iter().cloned()))
            .cannot("write", &global)?;

        let url_keys = ["url"]
            .into_iter()
            .chain(endpoint.is_push_url.then_some("pushurl"));
        own.here.extend(
            url_keys.map(|key| (format!("remote.{REMOTE}.{key}"), endpoint.url.to_owned())),
        );
        own.here.extend(
            [("protocol.version", "2"), ("push.negotiate", "false")]
                .map(|(k, v)| (k.into(), v.into())),
        );

        let name = endpoint.remote.name.clone();
        let mut connection = Self {
            scratch,
            name,
            format,
            url: endpoint.url.to_owned(),
            own,
        };
        connection.require_sifted_settings()?;
        connection.url = connection
            .output(connection.git().args(["ls-remote", "--get-url", REMOTE]))?
            .trim_end()
            .into();
        Ok(connection)
    }

    pub fn directory(&self) -> &Path {
        self.scratch.path()
    }

    pub fn git(&self) -> Command {
        self.git_in(self.directory())
    }

    /// The repository's settings go by environment, so that its token is in no file and no argument
    /// of ours.
    pub fn git_in(&self, repository: &Path) -> Command {
        let mut git = bare(repository).command();
        git.env("GIT_CONFIG_SYSTEM", "/dev/null")
            .env("GIT_CONFIG_GLOBAL", self.directory().join(GLOBAL_FILE));
        git.env_remove("GIT_CONFIG_PARAMETERS")
            .envs(git_config::as_variables(&self.own.here, 0));
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
        git
    }

    /// Git 2.31 reads the developer's files whatever it is told.
    fn require_sifted_settings(&self) -> Result<()> {
        if self.own.withheld_settings.is_empty()
            || bare(self.directory())
                .text(&["version"])
                .is_ok_and(|version| !version.contains("version 2.31."))
        {
            return Ok(());
        }
        Err(Error::new(Kind::Prerequisite, "a git setting of yours leads to a file that an agent could write")
            .hint("move that file out of your projects, or install git 2.32 or later, which can leave it out"))
    }

    /// One of the developer's variables, unless it names a file of an agent's.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        if self.own.withheld_variables.contains(&name) {
            None
        } else {
            env::var_os(name)
        }
    }

    /// Starts a program that may use credentials. Its stderr is kept for [`Self::messages`].
    pub fn spawn(&self, command: &mut Command) -> Result<Running> {
        for name in &self.own.withheld_variables {
            command.env_remove(name);
        }
        // The terminal is the agent's, so nothing may prompt on it.
        command
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("SSH_ASKPASS_REQUIRE", "force");
        command.env(
            "SSH_ASKPASS",
            self.variable("SSH_ASKPASS")
                .unwrap_or_else(|| "false".into()),
        );
        for (name, _) in env::vars_os().filter(|(name, _)| is_tracing(name)) {
            command.env_remove(name);
        }
        let log = self.log();
        let child = command
            .current_dir(self.directory())
            .stderr(File::create(&log).cannot("create", &log)?)
            .spawn();
        child
            .map(Running)
            .cannot("run", Path::new(command.get_program()))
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
        if running.wait()?.success() {
            Ok(String::from_utf8_lossy(&stdout).into_owned())
        } else {
            Err(self.failure())
        }
    }

    pub fn list(&self) -> Result<Listing> {
        let patterns = ["HEAD", "refs/heads/*", "refs/tags/*"];
        let mut listing = Listing::default();
        for line in self
            .output(
                self.git()
                    .args(["ls-remote", "--symref", REMOTE])
                    .args(patterns),
            )?
            .lines()
        {
            let Some((value, name)) = line
                .split_once('\t')
                .filter(|(_, name)| !name.ends_with("^{}"))
            else {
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
        let _ = File::open(self.log())
            .and_then(|file| file.take(MAX_MESSAGE_BYTES).read_to_end(&mut log));
        let urls = self
            .own
            .here
            .iter()
            .map(|(_, value)| value.as_str())
            .chain([self.url.as_str()]);
        scrub(&String::from_utf8_lossy(&log), urls)
    }

    pub fn failure(&self) -> Error {
        let error = Error::new(
            Kind::General,
            format!("the host cannot reach `{}`", self.name),
        )
        .cause(self.messages().trim_end())
        .hint(
            "git on the host has to reach it without asking for a password, passphrase or host key",
        );
        let withheld = self
            .own
            .withheld_settings
            .iter()
            .map(String::as_str)
            .chain(self.own.withheld_variables.clone());
        withheld.fold(error, |error, name| {
            error.hint(format!(
                "`{name}` was left out: an agent could write its file"
            ))
        })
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
    bare(directory)
        .run(&["init", "--quiet", "--bare", "--template=", &format])
        .map(drop)
}

/// Whether the variable switches git's tracing on, which would print URLs and headers.
fn is_tracing(variable: &OsString) -> bool {
    variable
        .to_str()
        .is_some_and(|name| name.starts_with("GIT_TRACE") || name == "GIT_CURL_VERBOSE")
}
