//! Answers the calls that arrive on a listener.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Write};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use nix::errno::Errno;
use nix::unistd::Pid;
use scc_protocol::channel::{self, ALLOW_ONCE, Answer};
use scc_protocol::event::{Judged, Layer};
use scc_protocol::policy::{HostPattern, Loaded};
use scc_protocol::verdict::{Finding, Verdict};
use serde_json::json;

use super::audit_sink::AuditSink;
use super::decision_cache::{DecisionCache, Outcome, plain_commands};
use super::exec_judge::{ExecJudge, JudgedExec};
use super::host::Host;
use super::kill_order::KillOrder;
use super::pool;
use crate::client::{Question, Receipt};
use crate::inspect::{Caller, Kind, Obstacle, Process};
use crate::locked::locked;
use crate::sys::{Call, ExecCall, Listener, Notification};

/// How long a client may take to put its question or to read the answer.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

/// The process tree whose execs arrive on a listener.
pub enum Watched {
    /// A command and all that it starts. Its stderr is held for as long as the command itself runs.
    Command { stderr: Weak<File> },
    /// The gits that the rules start to ask a repository. They are gated like any other, so
    /// that nothing is gained by taking over such a git.
    Queries,
}

/// Decides each exec under the gate, and answers the questions of clients.
pub struct Supervisor {
    exec_judge: ExecJudge,
    audit_sink: AuditSink,
    decision_cache: Mutex<DecisionCache>,
    /// Held while a report is settled, since two hooks on one tool call run side by side.
    reporting: Mutex<()>,
    /// Set only in a sandbox, once its main command has joined.
    kill_order: OnceLock<KillOrder>,
}

impl Supervisor {
    pub fn new(loaded: Loaded, host: Option<Arc<Host>>) -> io::Result<Arc<Self>> {
        let audit_sink = AuditSink {
            host,
            allow_once: loaded.policy.allow_once,
            refusals: AtomicUsize::new(0),
        };
        let exec_judge = ExecJudge::new(loaded)?;
        Ok(Arc::new(Self {
            exec_judge,
            audit_sink,
            decision_cache: Mutex::default(),
            reporting: Mutex::default(),
            kill_order: OnceLock::new(),
        }))
    }

    pub fn watch(self: &Arc<Self>, listener: Listener, watched: Watched) -> io::Result<()> {
        let supervisor = self.clone();
        pool::serve(listener, move |notification| {
            supervisor.handle(notification, &watched)
        })
    }

    pub fn allow_hosts(&self, hosts: Vec<HostPattern>) {
        self.exec_judge.allow_hosts(hosts);
    }

    /// From now on, a lack of memory kills every other process before this command.
    pub fn kill_last(&self, main: Pid) {
        self.kill_order.get_or_init(|| KillOrder::around(main));
    }

    fn handle(&self, notification: Notification, watched: &Watched) {
        let caller = Caller {
            thread: notification.thread,
        };
        match notification.call {
            Call::Probe => notification.acknowledge(),
            Call::Connect => {
                let Ok((ours, theirs)) = UnixStream::pair() else {
                    return notification.fail(Errno::EAGAIN);
                };
                notification.hand_over(theirs.into());
                if let Some(question) = read_question(&ours) {
                    self.reply(&ours, question, caller);
                }
            }
            Call::Exec(call) => match catch_unwind(AssertUnwindSafe(|| {
                self.decide(&notification, call, watched)
            })) {
                Ok(Ok(())) => notification.proceed(),
                Ok(Err(errno)) => notification.fail(errno),
                Err(_panic) => notification.fail(Errno::EACCES),
            },
        }
    }

    fn decide(
        &self,
        notification: &Notification,
        call: ExecCall,
        watched: &Watched,
    ) -> Result<(), Errno> {
        let caller = Caller {
            thread: notification.thread,
        };
        if let (Some(order), Watched::Command { .. }) = (self.kill_order.get(), watched) {
            order.place(caller, &self.exec_judge.contents);
        }
        let judged_exec = match (self.exec_judge.examine(caller, call), watched) {
            (Ok(None), _) => return Ok(()),
            (Ok(Some(judged_exec)), _) => judged_exec,
            (Err(Obstacle::Invalid(errno)), _) => return Err(errno),
            // Until its first exec, a query shares the supervisor's own hidden memory.
            (Err(Obstacle::HiddenCaller), Watched::Queries) => return Ok(()),
            (Err(Obstacle::HiddenCaller), _) => self.exec_judge.unreadable_exec(
                vec![format!("(a program started by process {})", caller.thread).into()],
                "the gate cannot read what this process wants to run",
                "run it as the same user as the supervisor",
            ),
            (Err(Obstacle::UnreadableProgram(path)), _) => self.exec_judge.unreadable_exec(
                vec![path],
                "the gate cannot read this program, so it could be a copy of a guarded tool",
                "make the file readable",
            ),
        };

        let Watched::Command { stderr } = watched else {
            return if matches!(judged_exec.judged.verdict, Verdict::Block(_)) {
                Err(Errno::EACCES)
            } else {
                Ok(())
            };
        };
        let Some(finding) = judged_exec.judged.verdict.finding() else {
            self.audit_sink
                .record_allowed(&judged_exec.judged, &judged_exec.environment);
            return Ok(());
        };
        // An interrupted caller will ask again, and a dead one's number may be another's by now.
        let process = caller.process().ok_or(Errno::EACCES)?;
        if !notification.is_waiting() {
            return Err(Errno::EACCES);
        }
        let repeated =
            locked(&self.decision_cache).repeated(process, &finding.rule, &judged_exec.argv);
        match repeated.unwrap_or_else(|| self.conclude(&judged_exec, finding, process, stderr)) {
            Outcome::Passed => Ok(()),
            Outcome::Refused(_) => Err(Errno::EACCES),
        }
    }

    /// Audits a finding, prints the warning or the refusal, and remembers the outcome.
    fn conclude(
        &self,
        judged_exec: &JudgedExec,
        finding: &Finding,
        process: Process,
        session: &Weak<File>,
    ) -> Outcome {
        let caller = Caller { thread: process.id };
        let verdict = &judged_exec.judged.verdict;
        let caller_kind = self.exec_judge.contents.kind_of_caller(caller);
        let is_refusal = matches!(verdict, Verdict::Block(_));
        let alias = if caller_kind == Some(Kind::Git) {
            caller.parent().and_then(Caller::process)
        } else {
            None
        };
        let already_passed = {
            let mut decision_cache = locked(&self.decision_cache);
            alias.is_some_and(|alias| decision_cache.has_passed(alias, &finding.rule))
                || decision_cache.take_announcement(&finding.rule, &judged_exec.argv, is_refusal)
        };

        let outcome = match (!already_passed).then(|| {
            self.audit_sink
                .settle(&judged_exec.judged, finding, &judged_exec.environment)
        }) {
            None | Some(Receipt { released: true, .. }) => Outcome::Passed,
            Some(Receipt { postscript, .. }) if is_refusal => {
                let text = format!("{verdict}{postscript}");
                // A shim asks for the text and prints it, which works wherever its stderr leads.
                if caller_kind != Some(Kind::Guard) && write_to(caller, &text).is_err() {
                    tell_session(session, caller, &text);
                }
                Outcome::Refused(text)
            }
            Some(_) => {
                tell_session(session, caller, &verdict.to_string());
                Outcome::Passed
            }
        };
        locked(&self.decision_cache).decide(
            process,
            &finding.rule,
            &judged_exec.argv,
            outcome.clone(),
        );
        outcome
    }

    pub fn reply(&self, socket: &UnixStream, question: Question, caller: Caller) {
        let answer = catch_unwind(AssertUnwindSafe(|| self.answer(question, caller)));
        // A client that has left wants no answer.
        let _ = channel::send(
            socket,
            &answer.unwrap_or_else(|_panic| Err("the supervisor failed".to_owned())),
        );
    }

    fn answer(&self, question: Question, caller: Caller) -> Answer {
        let Loaded { policy, path, .. } = &*self.exec_judge.loaded();
        match question {
            Question::Policy => Ok(json!([policy, path])),
            Question::Report(judged) => Ok(json!(self.take_report(&judged))),
            Question::LastRefusal => {
                Ok(json!(caller.process().and_then(|it| {
                    locked(&self.decision_cache).last_refusal(it)
                })))
            }
            Question::RefusalCount => Ok(json!(self.audit_sink.refusals.load(Ordering::Relaxed))),
            Question::Service { name, body } if name != ALLOW_ONCE => match &self.audit_sink.host {
                Some(host) => host.call(&name, body, Duration::MAX),
                None => {
                    Err("this gate was started without scc, so there is no host to ask".to_owned())
                }
            },
            Question::Service { .. } | Question::Join(_) => {
                Err("that is not for a process under the gate".to_owned())
            }
        }
    }

    /// Anything under the gate can send a report, so a report may add to the log but never counts
    /// as the gate's own.
    fn take_report(&self, judged: &Judged) -> Receipt {
        if judged.layer == Layer::Gate {
            return Receipt::default();
        }
        let Some(finding) = judged.verdict.finding() else {
            if judged.layer == Layer::Shim {
                self.audit_sink.record_allowed(judged, &[]);
            }
            return Receipt::default();
        };
        let _reporting = locked(&self.reporting);
        if let Some(receipt) = locked(&self.decision_cache).receipt_for(judged) {
            return receipt;
        }
        let receipt = self.audit_sink.settle(judged, finding, &[]);
        if judged.layer == Layer::Hook
            && (receipt.released || matches!(judged.verdict, Verdict::Warn(_)))
        {
            let commands = plain_commands(judged);
            locked(&self.decision_cache).announce(&finding.rule, &commands, receipt.released);
        }
        locked(&self.decision_cache).keep_receipt(judged, &receipt);
        receipt
    }
}

pub fn read_question(socket: &UnixStream) -> Option<Question> {
    socket
        .set_read_timeout(Some(CLIENT_TIMEOUT))
        .and(socket.set_write_timeout(Some(CLIENT_TIMEOUT)))
        .ok()?;
    channel::receive(BufReader::new(socket)).ok()?
}

fn write_to(caller: Caller, text: &str) -> io::Result<()> {
    caller.stderr()?.write_all(text.as_bytes())
}

/// Writes to the stderr that the whole command was given, so that a warning changes no output that
/// a script captures. A terminal that the caller is not using may be an agent's screen, and is
/// spared.
fn tell_session(session: &Weak<File>, caller: Caller, text: &str) {
    let on_terminal = || caller.stderr().is_ok_and(|stderr| stderr.is_terminal());
    if let Some(stderr) = session
        .upgrade()
        .filter(|stderr| !stderr.is_terminal() || on_terminal())
    {
        let _ = (&*stderr).write_all(text.as_bytes());
    }
}
