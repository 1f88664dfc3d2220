//! A throw-away home and repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// What the machine may need to reach its engine and its package mirrors.
const INHERITED_PREFIXES: &[&str] = &[
    "PATH",
    "DOCKER_",
    "SSL_CERT_",
    "PIP_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    /// A repository on the branch `work`, with `README.md` committed.
    pub workspace: PathBuf,
    _directory: TempDir,
}

impl World {
    pub fn new() -> Self {
        let directory = tempfile::Builder::new()
            .prefix("scc-test-")
            .tempdir()
            .unwrap();
        let root = directory.path().canonicalize().unwrap();
        let world = Self {
            home: root.join("home"),
            workspace: root.join("project"),
            root,
            _directory: directory,
        };
        world.write(
            world.home.join(".gitconfig"),
            "[user]\nname = Dev\nemail = dev@example.com\n",
        );
        world.write("README.md", "hello\n");
        world.sh("git init -q -b work && git add . && git commit -qm first");
        world
    }

    /// A program that starts in the workspace and knows only this world's home.
    pub fn command(&self, program: &str) -> Command {
        let inherited = std::env::vars().filter(|(name, _)| {
            INHERITED_PREFIXES
                .iter()
                .any(|prefix| name.to_uppercase().starts_with(prefix))
        });
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(inherited)
            .env("HOME", &self.home)
            .env("LANG", "C.UTF-8");
        command.current_dir(&self.workspace).stdin(Stdio::null());
        command
    }

    pub fn scc_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_scc"));
        command.args(args);
        command
    }

    pub fn scc(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.scc_command(args))
    }

    /// Stdout of a host-side script that must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Outcome::of(self.command("bash").args(["-ec", script]))
            .exits(0)
            .stdout
    }

    /// A relative path is in the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.workspace.join(path)).unwrap()
    }
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that stdout or stderr holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in {self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "exit {:?}\n--- stdout\n{}\n--- stderr\n{}",
            self.code, self.stdout, self.stderr
        )
    }
}
