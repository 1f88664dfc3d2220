//! A throw-away home, and a repository that holds every kind of unsaved work.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use scc_protocol::policy::Policy;
use scc_protocol::verdict::Verdict;
use scc_rules::{Context, Subject, judge};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const GUARD: &str = env!("CARGO_BIN_EXE_scc-guard");

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../policy-fixtures")
}

pub struct Scratch {
    _directory: TempDir,
    pub root: PathBuf,
    pub work: PathBuf,
    pub home: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

impl Scratch {
    /// With no repository.
    pub fn empty() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let work = root.join("work");
        let home = root.join("home");
        fs::create_dir(&home).unwrap();
        let environment = vec![
            ("PATH".into(), std::env::var_os("PATH").unwrap()),
            ("HOME".into(), home.clone().into()),
            ("GIT_EDITOR".into(), "true".into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ];
        Self {
            _directory: directory,
            root,
            work,
            home,
            environment,
        }
    }

    pub fn new() -> Self {
        let scratch = Self::empty();
        let script = fixtures().join("survival/repository.sh");
        succeed(
            scratch
                .command("bash")
                .arg("-e")
                .arg(script)
                .current_dir(&scratch.root),
        );
        scratch
    }

    /// Far quicker than building another.
    pub fn copy(&self) -> Self {
        let copy = Self::empty();
        succeed(
            Command::new("cp")
                .arg("-Rp")
                .arg(&self.work)
                .arg(&copy.work),
        );
        for link in
            [".worktrees/side/.git", ".git/worktrees/side/gitdir"].map(|link| copy.work.join(link))
        {
            let target = fs::read_to_string(&link).unwrap();
            fs::write(
                link,
                target.replace(self.root.to_str().unwrap(), copy.root.to_str().unwrap()),
            )
            .unwrap();
        }
        copy
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.environment.clone())
            .stdin(Stdio::null());
        command.current_dir(if self.work.exists() {
            &self.work
        } else {
            &self.root
        });
        command
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(&self.work, &self.environment)
    }

    pub fn policy_file(&self, json: &str) -> PathBuf {
        let path = self.root.join("policy.json");
        fs::write(&path, json).unwrap();
        path
    }

    /// Runs a script with no guard.
    pub fn prepare(&self, script: &str) {
        succeed(self.command("bash").args(["-ec", script]));
    }

    pub fn hook(&self, tool: &str, input: Value) -> Output {
        self.hook_with(&[], tool, input)
    }

    pub fn hook_with(&self, options: &[&OsStr], tool: &str, input: Value) -> Output {
        let event = json!({"hook_event_name": "PreToolUse", "cwd": self.work, "tool_name": tool, "tool_input": input});
        with_input(
            self.command(GUARD).arg("hook").args(options),
            &event.to_string(),
        )
    }
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}{}",
        stdout(&output),
        stderr(&output)
    );
    stdout(&output)
}

pub fn with_input(command: &mut Command, input: &str) -> Output {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    command.stdin(file.reopen().unwrap()).output().unwrap()
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The rule named by a refusal, which must exit with 2 and start with `BLOCKED`.
pub fn refusal(output: &Output) -> Option<String> {
    let message = stderr(output);
    let rule = message
        .strip_prefix("BLOCKED by scc-guard [")?
        .split_once(']')?
        .0;
    (output.status.code() == Some(2)).then(|| rule.to_owned())
}

/// The verdict of the library, as `allow` or the id of the rule that blocks.
pub fn outcome(policy: &Policy, text: &str, context: &Context) -> String {
    match judge(policy, Subject::Text(text), context) {
        Verdict::Block(finding) => finding.rule,
        other => other.action().to_string(),
    }
}
