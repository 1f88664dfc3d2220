//! The one way in which the guard runs git.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use scc_protocol::inert_git::{Distrust, DriverOverrides, disarm};
use scc_shell::Word;

use super::deadline::output_within;
use crate::context::Context;
use crate::tools;

/// Bounds a judgement as a whole by a count, which does not depend on the machine's load.
const MAX_QUERIES: usize = 2000;

/// The variables that say which repository and which configuration git reads. No other reaches a
/// query, since many of git's variables name a program to run or a file to write.
const LOCATING_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CEILING_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_DIR",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
    "HOME",
    "XDG_CONFIG_HOME",
];

pub type Answer<T> = Result<T, CannotTell>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CannotTell {
    NoRepository,
    NoGit,
    Because(String),
}

impl CannotTell {
    pub fn because(cause: impl fmt::Display) -> Self {
        Self::Because(cause.to_string())
    }

    pub fn hidden(what: &str) -> Self {
        Self::Because(format!("the text does not show {what}"))
    }
}

impl fmt::Display for CannotTell {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoRepository => "there is no git repository to ask",
            Self::NoGit => "git is not installed",
            Self::Because(cause) => cause,
        })
    }
}

/// Everything about a command that decides which repository it acts on, and how that is configured.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub directory: Option<PathBuf>,
    /// Global options, such as `--git-dir=…`.
    pub options: Vec<String>,
    /// The variables that the text sets.
    pub variables: BTreeMap<String, Word>,
    /// `-c` settings, by normalised key.
    pub settings: Vec<(String, Word)>,
    /// Whether the text leaves out an option's value, so that only a guess at the repository
    /// remains.
    pub is_partial: bool,
}

impl Location {
    /// The directory, if nothing else has a say in which repository is meant or how git treats it.
    pub fn plain_directory(&self) -> Option<&Path> {
        let is_plain = self.options.is_empty()
            && self.settings.is_empty()
            && !self.is_partial
            && !self.variables.keys().any(|name| name.starts_with("GIT_"));
        if is_plain {
            self.directory.as_deref()
        } else {
            None
        }
    }
}

/// Runs queries, and remembers their answers.
pub struct GitQueries<'a> {
    context: &'a Context<'a>,
    git: OnceCell<Option<PathBuf>>,
    answers: RefCell<BTreeMap<String, Output>>,
    queries_left: Cell<usize>,
    /// Once git has run out of time, the judgement asks nothing more.
    has_timed_out: Cell<bool>,
}

impl<'a> GitQueries<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            git: OnceCell::new(),
            answers: RefCell::default(),
            queries_left: Cell::new(MAX_QUERIES),
            has_timed_out: Cell::new(false),
        }
    }

    /// Restarts the count of queries, so that each judgement in a batch has the same limit.
    pub fn reset_query_count(&self) {
        self.queries_left.set(MAX_QUERIES);
        self.has_timed_out.set(false);
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out.get()
    }

    pub fn context(&self) -> &'a Context<'a> {
        self.context
    }

    pub fn repository(&'a self, location: Location) -> Repository<'a> {
        Repository {
            queries: self,
            location,
            drivers: OnceCell::new(),
        }
    }

    /// The repository whose working tree starts at `top`, and never one around it.
    pub fn working_tree(&'a self, top: &Path) -> Repository<'a> {
        self.pinned(top, &["--git-dir=.git", "--work-tree=."])
    }

    pub fn git_directory(&'a self, path: &Path) -> Repository<'a> {
        self.pinned(path, &["--git-dir=."])
    }

    /// The repository that git finds from `directory`, whatever the command's environment names.
    pub fn repository_at(&'a self, directory: &Path) -> Repository<'a> {
        self.pinned(directory, &[])
    }

    fn pinned(&'a self, directory: &Path, options: &[&str]) -> Repository<'a> {
        let of_another_repository = [
            "GIT_COMMON_DIR",
            "GIT_DIR",
            "GIT_INDEX_FILE",
            "GIT_OBJECT_DIRECTORY",
            "GIT_WORK_TREE",
        ];
        self.repository(Location {
            directory: Some(directory.to_owned()),
            options: options.iter().map(|&option| option.to_owned()).collect(),
            variables: of_another_repository
                .map(|name| (name.to_owned(), Word::from("")))
                .into(),
            ..Location::default()
        })
    }

    fn git(&self) -> Answer<Command> {
        let find = || {
            self.context
                .git
                .map(Path::to_owned)
                .or_else(|| tools::find_real("git", self.context.in_sandbox))
        };
        let mut git = Command::new(
            self.git
                .get_or_init(find)
                .as_ref()
                .ok_or(CannotTell::NoGit)?,
        );
        git.env_clear().env("LC_ALL", "C");
        Ok(git)
    }

    /// Runs a command that only reads, unless its answer is known already.
    pub fn run(&self, git: Command) -> Answer<Output> {
        let too_many =
            || CannotTell::because("the text raises too many questions for the repository");
        self.queries_left.set(
            self.queries_left
                .get()
                .checked_sub(1)
                .ok_or_else(too_many)?,
        );
        let key = format!("{git:?}");
        let mut answers = self.answers.borrow_mut();
        if let Some(output) = answers.get(&key) {
            return Ok(output.clone());
        }

        let output = self.run_afresh(git)?;
        Ok(answers.entry(key).or_insert(output).clone())
    }

    fn run_afresh(&self, git: Command) -> Answer<Output> {
        let output = match self.has_timed_out() {
            true => Err(ErrorKind::TimedOut.into()),
            false => output_within(git, self.context.query_time_limit),
        };
        output.map_err(|error| {
            self.has_timed_out.set(error.kind() == ErrorKind::TimedOut);
            CannotTell::because(format!("git did not answer: {error}"))
        })
    }
}

pub struct Repository<'a> {
    pub(super) queries: &'a GitQueries<'a>,
    pub location: Location,
    drivers: OnceCell<Answer<DriverOverrides>>,
}

impl Repository<'_> {
    /// Where queries run: the command's directory, or the nearest one that is known to exist.
    pub fn directory(&self) -> &Path {
        let start = self.queries.context.directory;
        let directory = self.location.directory.as_deref().unwrap_or(start);
        directory
            .ancestors()
            .find(|ancestor| ancestor.is_dir())
            .unwrap_or(start)
    }

    /// Whether an earlier step has yet to create the command's directory.
    pub fn directory_is_missing(&self) -> bool {
        self.location
            .directory
            .as_ref()
            .is_some_and(|directory| !directory.is_dir())
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Answer<Option<OsString>> {
        let value = match self.location.variables.get(name) {
            Some(word) => Some(word.known().ok_or_else(|| CannotTell::hidden(name))?.into()),
            None => self.queries.context.variable(name).map(OsString::from),
        };
        Ok(value.filter(|value| !value.is_empty()))
    }

    /// Git, aimed at this repository or at the best guess for it.
    pub(super) fn git_nearby(&self) -> Answer<Command> {
        let mut git = self.queries.git()?;
        git.current_dir(self.directory())
            .args(["-c", "safe.directory=*"])
            .args(&self.location.options);
        for name in LOCATING_VARIABLES {
            git.envs(
                self.variable(name)
                    .ok()
                    .flatten()
                    .map(|value| (name, value)),
            );
        }
        disarm(&mut git);
        Ok(git)
    }

    /// Git, for a command that reads no working-tree file.
    pub(super) fn git(&self) -> Answer<Command> {
        if self.location.directory.is_none() || self.location.is_partial {
            return Err(CannotTell::hidden("which repository the command acts on"));
        }
        LOCATING_VARIABLES
            .into_iter()
            .try_for_each(|name| self.variable(name).map(drop))?;
        self.git_nearby()
    }

    /// Git, for a command that would otherwise pass working-tree files through filters.
    pub(super) fn git_without_drivers(&self) -> Answer<Command> {
        let find = || {
            let mut git = self.git()?;
            git.args(DriverOverrides::LISTING_ARGS);
            DriverOverrides::from_listing(&self.queries.run(git)?, Distrust::Everything)
                .map_err(CannotTell::because)
        };
        let mut git = self.git()?;
        self.drivers
            .get_or_init(find)
            .as_ref()
            .map_err(Clone::clone)?
            .apply(&mut git);
        Ok(git)
    }

    /// What a command that must succeed prints.
    pub(super) fn read(&self, mut git: Command, args: &[&str]) -> Answer<String> {
        git.args(args);
        let output = self.queries.run(git)?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else {
            Err(failure(&output))
        }
    }

    /// The line that a command prints, or `None` if it exits with 1.
    pub(super) fn look_up(&self, args: &[&str]) -> Answer<Option<String>> {
        let mut git = self.git()?;
        git.args(args);
        let output = self.queries.run(git)?;
        match output.status.code() {
            Some(0) => Ok(Some(
                String::from_utf8_lossy(&output.stdout)
                    .trim_end_matches('\n')
                    .to_owned(),
            )),
            Some(1) => Ok(None),
            _ => Err(failure(&output)),
        }
    }

    /// Moves a command to the top of the working tree, where a relative `--git-dir` would miss.
    pub(super) fn at_top(&self, mut git: Command) -> Answer<Command> {
        let top = self.top()?;
        git.current_dir(&top)
            .arg("--work-tree")
            .arg(&top)
            .arg("--git-dir")
            .arg(self.git_directory()?);
        Ok(git)
    }

    pub fn git_directory(&self) -> Answer<PathBuf> {
        Ok(self
            .read(self.git()?, &["rev-parse", "--absolute-git-dir"])?
            .trim_end_matches('\n')
            .into())
    }

    pub fn top(&self) -> Answer<PathBuf> {
        Ok(self
            .read(self.git()?, &["rev-parse", "--show-toplevel"])?
            .trim_end_matches('\n')
            .into())
    }

    /// Whether the working tree already holds the changes that `diff-tree` shows for `revisions`.
    pub(super) fn working_tree_holds(&self, revisions: &[&str]) -> Answer<bool> {
        let mut diff = self.git()?;
        let mut apply = self.at_top(self.git_without_drivers()?)?;
        diff.args(["diff-tree", "--no-commit-id", "--root", "--binary", "-U1"])
            .args(revisions);
        apply.args([
            "apply",
            "--reverse",
            "--check",
            "--allow-empty",
            "--whitespace=nowarn",
        ]);

        let mut diff = diff
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(CannotTell::because)?;
        apply.stdin(diff.stdout.take().map_or_else(Stdio::null, Stdio::from));
        let applied = self.queries.run_afresh(apply);
        // Only a successful `apply` is sure to have read the patch to its end.
        if !applied.as_ref().is_ok_and(|output| output.status.success()) {
            diff.kill().map_err(CannotTell::because)?;
        }
        let diffed = diff.wait().map_err(CannotTell::because)?;
        Ok(applied?.status.success() && diffed.success())
    }
}

fn failure(output: &Output) -> CannotTell {
    let message = String::from_utf8_lossy(&output.stderr);
    let first_line = message.lines().next().unwrap_or("git failed");
    let finds_none = [
        "fatal: not a git repository",
        "fatal: invalid gitfile format",
        "fatal: no path in gitfile",
    ];
    if finds_none.iter().any(|start| first_line.starts_with(start)) {
        CannotTell::NoRepository
    } else {
        CannotTell::because(first_line.trim_start_matches("fatal: "))
    }
}
