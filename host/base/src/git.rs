//! The one way that `scc` runs git.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use scc_protocol::inert_git::{self, Distrust, DriverOverrides};

use crate::error::{Describe, Error, Kind, Result};
use crate::program;

/// Variables that would point git at another repository when `scc` itself runs from a git hook.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// Git waits for ever on a pipe that an agent has put in place of a file, so each run in a
/// workspace has a limit. This one is for a question about settings, refs or the index.
const QUESTION_LIMIT: Duration = Duration::from_secs(15);
/// For what the developer has asked for, which may look at every file.
const TASK_LIMIT: Duration = Duration::from_mins(2);
/// For writing or deleting a whole working tree.
const CHECKOUT_LIMIT: Duration = Duration::from_mins(30);

/// No other failure of git's has this kind.
const NO_ANSWER: Kind = Kind::Validation;

#[derive(Clone, Debug)]
enum Trust {
    Workspace(DriverOverrides),
    Private,
}

#[derive(Clone, Debug)]
pub struct Git {
    directory: PathBuf,
    trust: Trust,
    environment: Vec<(OsString, OsString)>,
    time_limit: Option<Duration>,
}

impl Git {
    /// For a repository that an agent can write: no configured program runs, and no remote is
    /// reached. Its drivers are listed now, so make a new `Git` after the agent has run.
    pub fn in_workspace(directory: impl Into<PathBuf>) -> Result<Self> {
        Self::distrusting(Distrust::Everything, directory)
    }

    /// Like [`Git::in_workspace`], but the developer's own filters run, such as LFS. One may lead
    /// into the workspace, so this is only for what the developer has just asked for.
    pub fn with_developers_filters(directory: impl Into<PathBuf>) -> Result<Self> {
        Ok(Self {
            time_limit: Some(TASK_LIMIT),
            ..Self::distrusting(Distrust::Repository, directory)?
        })
    }

    fn distrusting(distrust: Distrust, directory: impl Into<PathBuf>) -> Result<Self> {
        let git = Self::for_settings(directory);
        let listing = git.output(&DriverOverrides::LISTING_ARGS)?;
        let drivers = DriverOverrides::from_listing(&listing, distrust)
            .map_err(|error| git.failed_to_run(&error))?;
        Ok(Self {
            trust: Trust::Workspace(drivers),
            ..git
        })
    }

    /// For a repository that only `scc` writes. It reaches remotes with the user's credentials.
    pub fn private(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            trust: Trust::Private,
            environment: Vec::new(),
            time_limit: None,
        }
    }

    /// For listing settings that an agent can write. Nothing is overridden, so run only `git
    /// config`.
    pub fn for_settings(directory: impl Into<PathBuf>) -> Self {
        Self {
            time_limit: Some(QUESTION_LIMIT),
            ..Self::private(directory)
        }
    }

    /// Allows the time that writing or deleting a large working tree takes.
    #[must_use]
    pub fn for_checkout(&self) -> Self {
        Self {
            time_limit: Some(CHECKOUT_LIMIT),
            ..self.clone()
        }
    }

    #[must_use]
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// The same git in another directory, which must have the same configuration.
    #[must_use]
    pub fn at(&self, directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            ..self.clone()
        }
    }

    /// A command that lacks only its arguments, for callers that stream.
    pub fn command(&self) -> Command {
        let mut git = program::command("git");
        git.arg("-C")
            .arg(&self.directory)
            .stdin(Stdio::null())
            .env("LC_ALL", "C");
        for name in REPOSITORY_VARIABLES {
            git.env_remove(name);
        }
        match &self.trust {
            Trust::Workspace(drivers) => drivers.apply(inert_git::disarm(&mut git)),
            Trust::Private => git.args([
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "core.fsmonitor=false",
            ]),
        };
        git.envs(self.environment.iter().map(|(name, value)| (name, value)));
        git
    }

    /// Stdout of a command that must succeed.
    pub fn run<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<Vec<u8>> {
        self.stdout_of(args, self.output(args)?)
    }

    /// Like [`Git::run`], with `input` on stdin.
    pub fn feed<A: AsRef<OsStr>>(&self, args: &[A], input: &[u8]) -> Result<Vec<u8>> {
        let mut git = self.command();
        git.args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = git.spawn().map_err(|error| self.failed_to_run(&error))?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // If git stops reading, its exit status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            self.wait(child)
        });
        self.stdout_of(args, output?)
    }

    /// Like [`Git::run`], as text without the final newline.
    pub fn text<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<String> {
        self.run(args).map(|stdout| as_text(&stdout))
    }

    /// Like [`Git::run`], for an answer that is one path.
    pub fn path<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<PathBuf> {
        self.run(args)
            .map(|stdout| OsStr::from_bytes(without_newline(&stdout)).into())
    }

    /// Like [`Git::text`], for a question that git answers "no" with exit 1.
    pub fn ask<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<Option<String>> {
        let output = self.output(args)?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        self.stdout_of(args, output)
            .map(|stdout| Some(as_text(&stdout)))
    }

    fn output<A: AsRef<OsStr>>(&self, args: &[A]) -> Result<Output> {
        let child = self
            .command()
            .args(args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        self.wait(child.map_err(|error| self.failed_to_run(&error))?)
    }

    fn wait(&self, child: Child) -> Result<Output> {
        let output = match self.time_limit {
            Some(limit) => program::wait_within(child, limit),
            None => child.wait_with_output(),
        };
        match output {
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                Err(Error::new(NO_ANSWER, format!("git does not answer in `{}`", self.directory.display()))
                    .cause(error)
                    .hint(
                        "a named pipe may stand in for one of its files: look with `find . -type p`, or run `scc undo`",
                    ))
            }
            output => output.describe("cannot read git's answer"),
        }
    }

    fn stdout_of<A: AsRef<OsStr>>(&self, args: &[A], output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        // Later arguments can hold a URL with a token in it.
        let subcommand = args
            .first()
            .map(|arg| arg.as_ref().to_string_lossy())
            .unwrap_or_default();
        let cause = if output.stderr.is_empty() {
            output.status.to_string()
        } else {
            as_text(&output.stderr)
        };
        Err(Error::new(
            Kind::General,
            format!(
                "`git {subcommand}` failed in `{}`",
                self.directory.display()
            ),
        )
        .cause(cause))
    }

    fn failed_to_run(&self, error: &std::io::Error) -> Error {
        if error.kind() == ErrorKind::NotFound {
            return Error::new(Kind::Prerequisite, "git is not on `PATH`")
                .hint("install git 2.31 or later");
        }
        Error::new(
            Kind::General,
            format!("cannot run git in `{}`", self.directory.display()),
        )
        .cause(error)
    }
}

/// `None` if git failed, for a caller that can do without its answer. It is still an error if git
/// did not answer at all, since an agent can cause that in order to hide what git would say.
pub fn optional<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == NO_ANSWER => Err(error),
        outcome => Ok(outcome.ok()),
    }
}

fn without_newline(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(b"\n").unwrap_or(bytes)
}

fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(without_newline(bytes)).into_owned()
}

/// Those of the directories in which git tracks a file. Outside a repository, nothing is tracked.
pub fn with_tracked_files<'a>(
    workspace: &Path,
    directories: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let directories: BTreeSet<&Path> = directories.into_iter().map(PathBuf::as_path).collect();
    if directories.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut list = ["--literal-pathspecs", "ls-files", "-z", "--"]
        .map(OsStr::new)
        .to_vec();
    list.extend(directories.iter().map(|directory| directory.as_os_str()));
    let listing =
        optional(Git::in_workspace(workspace).and_then(|git| git.run(&list)))?.unwrap_or_default();
    let files = listing
        .split(|byte| *byte == 0)
        .map(|file| workspace.join(OsStr::from_bytes(file)));
    let holders = |file: PathBuf| {
        file.ancestors()
            .filter(|it| directories.contains(it))
            .map(Path::to_owned)
            .collect::<Vec<_>>()
    };
    Ok(files.flat_map(holders).collect())
}
