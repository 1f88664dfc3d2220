//! Works out what one exec would run, and asks the rules for a verdict on it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use nix::errno::Errno;
use nix::unistd::geteuid;
use scc_protocol::event::{Judged, Layer};
use scc_protocol::policy::{HostPattern, Loaded, Rule};
use scc_protocol::verdict::{Finding, Verdict};
use scc_rules::tools::find_real;
use scc_rules::{Context, Issuer, Judgement};

use super::audit_sink::is_network_tool;
use super::internal::is_internal_git_step;
use super::issuers::Issuers;
use super::pool::STACK_SIZE;
use crate::inspect::{Argv, Caller, Contents, Exec, Kind, Obstacle};
use crate::locked::locked;
use crate::sys::{self, ExecCall};

/// An exec that has to be audited, refused or warned about.
pub struct JudgedExec {
    pub argv: Argv,
    pub environment: Vec<(OsString, OsString)>,
    pub judged: Judged,
}

impl JudgedExec {
    fn new(
        argv: Argv,
        environment: Vec<(OsString, OsString)>,
        directory: Option<PathBuf>,
        judgement: Judgement,
    ) -> Self {
        let Judgement {
            verdict,
            skipped_hooks,
        } = judgement;
        let command = shell_words::join(argv.iter().map(|word| word.to_string_lossy()));
        Self {
            argv,
            environment,
            judged: Judged {
                layer: Layer::Gate,
                command,
                directory,
                verdict,
                skipped_hooks,
                call: None,
            },
        }
    }
}

pub struct ExecJudge {
    loaded: Mutex<Arc<Loaded>>,
    pub contents: Contents,
    /// Chosen at the start, so that a git which is planted later never answers for a repository.
    git: Option<PathBuf>,
    started: SystemTime,
    issuers: Issuers,
}

impl ExecJudge {
    pub fn new(loaded: Loaded) -> io::Result<Self> {
        let started = SystemTime::now();
        let contents = Contents::new(|name| Exec::watches(&loaded.policy, name))?;
        Ok(Self {
            git: find_real("git", loaded.in_sandbox),
            loaded: Mutex::new(Arc::new(loaded)),
            contents,
            started,
            issuers: Issuers::default(),
        })
    }

    pub fn loaded(&self) -> Arc<Loaded> {
        locked(&self.loaded).clone()
    }

    pub fn allow_hosts(&self, hosts: Vec<HostPattern>) {
        Arc::make_mut(&mut locked(&self.loaded))
            .policy
            .network_mut()
            .allowed_hosts = hosts;
    }

    /// `None` for an exec that may proceed without a word.
    pub fn examine(&self, caller: Caller, call: ExecCall) -> Result<Option<JudgedExec>, Obstacle> {
        let loaded = self.loaded();
        let policy = &loaded.policy;
        let mut exec = Exec::open(caller, call, &self.contents, policy)?;
        if *exec.kind() == Kind::Guard {
            let argv = exec.argv()?;
            if starts_git(&argv) {
                self.issuers.note_shim(caller, &argv, &self.contents);
            }
        }
        let mut commands = exec.guarded_commands()?;
        commands.retain(|command| !is_internal_git_step(command, caller, &self.contents));
        // A shim's command is logged when the real tool starts.
        let is_logged = policy.log_every_command && *exec.kind() != Kind::Guard;
        if commands.is_empty() && !is_logged {
            return Ok(None);
        }

        let environment = exec.environment()?;
        let directory = caller.directory();
        let git_command = commands.iter().find(|command| starts_git(command));
        let context = Context {
            issuer: git_command.map_or(Issuer::Direct, |argv| {
                self.issuers.identify(caller, argv, &self.contents)
            }),
            process: Some(caller.thread),
            gate_in_force: true,
            gate_started: Some(self.started),
            in_sandbox: loaded.in_sandbox,
            git: self.git.as_deref(),
            policy_path: loaded.path.as_deref(),
            ..Context::new(&directory, &environment)
        };
        let judgements = with_rights_of(caller, || {
            commands
                .iter()
                .map(|command| scc_rules::judge_exec(policy, command, &context))
                .collect::<Vec<_>>()
        })?;

        let is_network = |argv: &Argv| is_network_tool(&argv[0].to_string_lossy());
        let is_notable = |(argv, judgement): &(Argv, Judgement)| {
            *judgement != Verdict::Allow.into() || is_network(argv)
        };
        let notable = commands.into_iter().zip(judgements).filter(is_notable);
        let (argv, judgement) =
            match notable.max_by_key(|(argv, it)| (it.verdict.action(), is_network(argv))) {
                Some(gravest) => gravest,
                None if is_logged => (exec.argv()?, Verdict::Allow.into()),
                None => return Ok(None),
            };
        Ok(Some(JudgedExec::new(
            argv,
            environment,
            Some(directory),
            judgement,
        )))
    }

    /// The case against an exec that the gate cannot see into.
    pub fn unreadable_exec(&self, argv: Argv, reason: &str, alternative: &str) -> JudgedExec {
        let finding = Finding::new(Rule::GateUnreadable, reason, alternative);
        JudgedExec::new(
            argv,
            Vec::new(),
            None,
            Verdict::new(self.loaded().policy.action_for(&finding.rule), finding).into(),
        )
    }
}

fn starts_git(argv: &[OsString]) -> bool {
    argv.first()
        .and_then(|program| Path::new(program).file_name()?.to_str())
        .is_some_and(scc_rules::is_git)
}

/// Root's supervisor asks a repository as the user whose command it is.
fn with_rights_of<T: Send>(caller: Caller, work: impl FnOnce() -> T + Send) -> Result<T, Errno> {
    if !geteuid().is_root() {
        return Ok(work());
    }
    let credentials = caller.credentials().ok_or(Errno::EACCES)?;
    if credentials.user == 0 {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let as_caller = || sys::assume_on_this_thread(&credentials).map(|()| work());
        let thread = std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, as_caller);
        thread.ok()?.join().ok()?.ok()
    })
    .ok_or(Errno::EACCES)
}
