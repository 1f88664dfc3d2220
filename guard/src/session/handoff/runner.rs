//! `scc-guard attend`: runs one agent at a time on the terminal, and replaces it at a hand-off.
//!
//! Only the main thread starts agents, each after the last has ended, and an agent dies with it.
//! So whatever is killed, and whenever, two never run at once.

use std::ffi::OsString;
use std::io::{self, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, UNIX_EPOCH};

use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Pid, geteuid, getpid, getsid};
use scc_gate::locked::locked;
use scc_gate::process_tree::kill_descendants;
use scc_gate::reaper::Reaper;
use scc_gate::sys::{self, ChildSession};
use scc_gate::terminal::SavedTerminal;
use scc_protocol::channel;
use scc_protocol::exit_code;
use scc_protocol::session::handoff::{PLAN_VARIABLE, Plan};

use super::author;
use super::context_usage::ContextUsage;
use super::handoff_file::HandoffFile;
use super::hook::{Call, Moment, Pause, SOCKET_VARIABLE};
use super::transcript::{Reading, latest_reading};

/// How long an agent gets to save its transcript and tidy the terminal.
const GRACE: Duration = Duration::from_secs(5);
/// How far the transcript and the status line may be behind the end of a turn.
const MAX_TRANSCRIPT_LAG: Duration = Duration::from_secs(2);
/// No context window is close to full with fewer tokens than this, so its size need not be known.
const FEW_TOKENS: u64 = 20_000;
const POLL: Duration = Duration::from_millis(10);

struct Runner {
    plan: Plan,
    session: Pid,
    context_usage: Mutex<ContextUsage>,
    /// Held during a pause, so that hooks which run side by side all wait for its outcome.
    pausing: Mutex<()>,
    current: Mutex<CurrentAgent>,
}

/// The agent that runs now.
#[derive(Default)]
struct CurrentAgent {
    agent: Option<Pid>,
    /// What its successor starts from, once it has been told to end.
    pending_handoff: Option<HandoffFile>,
    /// The files that it has been told of, which are removed when it ends.
    handoff_files: Vec<HandoffFile>,
}

/// Runs the agent and its successors, and gives the exit code of the last.
pub fn run(command: &[OsString]) -> io::Result<u8> {
    let plan: Plan =
        serde_json::from_str(&std::env::var(PLAN_VARIABLE).map_err(io::Error::other)?)?;
    // The environment holds the agent's key, which the agent's commands do not get.
    prctl::set_dumpable(false)?;
    prctl::set_child_subreaper(true)?;
    let reaper = Reaper::new()?;
    let terminal = SavedTerminal::now();
    let socket = format!(
        "scc-handoff/{}-{}",
        getpid(),
        UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos()
    );
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&socket)?)?;
    let context_usage = Mutex::new(ContextUsage::new(plan.threshold));
    let runner = Arc::new(Runner {
        plan,
        session: getsid(None)?,
        context_usage,
        pausing: Mutex::default(),
        current: Mutex::default(),
    });
    let listening = runner.clone();
    std::thread::spawn(move || listening.receive_calls(&listener));

    let mut next = agent_command(command)?;
    loop {
        next.env_remove(PLAN_VARIABLE).env(SOCKET_VARIABLE, &socket);
        let agent = runner.start(&mut next)?;
        let mut is_told_to_stop = false;
        let status = reaper.wait_for(agent, |_| is_told_to_stop = true);
        let pending_handoff = std::mem::take(&mut *locked(&runner.current)).pending_handoff;
        // A launcher, such as npm's, may leave the real agent behind. Commands have sessions of
        // their own.
        kill_descendants(|process| getsid(Some(process)) == Ok(runner.session));
        terminal.restore();

        let (Some(handoff_file), Some(successor), false) =
            (pending_handoff, &runner.plan.successor, is_told_to_stop)
        else {
            return Ok(exit_code(status));
        };
        let _ = writeln!(
            io::stderr(),
            "scc: the context is filling, so a new conversation goes on from hand-off {}",
            handoff_file.id
        );
        next = agent_command(successor)?;
        next.arg(handoff_file.prompt());
        locked(&runner.current).handoff_files.push(handoff_file);
        for name in &runner.plan.first_only {
            next.env_remove(name);
        }
    }
}

fn agent_command(argv: &[impl AsRef<std::ffi::OsStr>]) -> io::Result<Command> {
    let (program, args) = argv
        .split_first()
        .ok_or_else(|| io::Error::other("name the agent to run"))?;
    let mut command = Command::new(program);
    command.args(args);
    Ok(command)
}

impl Runner {
    fn start(&self, command: &mut Command) -> io::Result<Pid> {
        let mut current = locked(&self.current);
        let child = sys::start_as_dependant(command, ChildSession::Shared).map_err(|error| {
            io::Error::other(format!(
                "cannot run `{}`: {error}",
                command.get_program().display()
            ))
        })?;
        Ok(*current
            .agent
            .insert(Pid::from_raw(child.id().cast_signed())))
    }

    fn receive_calls(self: &Arc<Self>, listener: &UnixListener) {
        let is_own_user = |caller: &UnixStream| {
            getsockopt(caller, PeerCredentials).is_ok_and(|peer| peer.uid() == geteuid().as_raw())
        };
        for caller in listener.incoming().flatten().filter(is_own_user) {
            let runner = self.clone();
            // A hook that gets no thread sees its socket close, and the agent goes on.
            let _ = std::thread::Builder::new().spawn(move || runner.answer(&caller));
        }
    }

    fn answer(&self, caller: &UnixStream) -> io::Result<()> {
        match channel::receive(BufReader::new(caller))? {
            Some(Call::Window(tokens)) => {
                locked(&self.context_usage).reported_window = Some(tokens)
            }
            Some(Call::Subagent { id, is_running }) => {
                locked(&self.context_usage).note_subagent(id, is_running)
            }
            Some(Call::Pause(pause)) if pause.process_session == self.session.as_raw() => {
                if let Some(message) = self.consider(&pause, caller) {
                    channel::send(caller, &message)?;
                }
            }
            Some(Call::Pause(_)) | None => {}
        }
        Ok(())
    }

    /// Hands off if it is time. Returns what to tell the user if the conversation goes on.
    fn consider(&self, pause: &Pause, hook: &UnixStream) -> Option<String> {
        if self.plan.headless && pause.moment == Moment::EndOfTurn {
            return None;
        }
        let agent = locked(&self.current).agent?;
        let _pausing = locked(&self.pausing);
        let reading = self.read(pause)?;
        if locked(&self.current).agent != Some(agent) {
            return None;
        }
        let window = locked(&self.context_usage).due(pause, reading)?;
        let written = author::write(&self.plan, pause, reading.tokens, window);

        let percent = reading.tokens.saturating_mul(100) / window.max(1);
        match written {
            Err(problem) => {
                locked(&self.context_usage).note_failure();
                Some(format!(
                    "scc: the context is {percent}% full, but the hand-off failed and will be tried again: {problem}"
                ))
            }
            Ok(handoff_file) if self.plan.successor.is_none() || pause.is_supervised => {
                locked(&self.context_usage).note_document(false);
                let banner = banner(percent, &handoff_file);
                locked(&self.current).handoff_files.push(handoff_file);
                Some(banner)
            }
            // The user has interrupted the hook, so the agent is no longer paused.
            Ok(_) if !is_waiting(hook) => None,
            Ok(handoff_file) => {
                locked(&self.context_usage).note_document(true);
                self.replace_agent(agent, handoff_file);
                None
            }
        }
    }

    /// No further pause follows the end of a turn, so there it waits for what it needs to know. It
    /// also waits for a successor's first reading, or a later and fuller one would be taken for its
    /// start.
    fn read(&self, pause: &Pause) -> Option<Reading> {
        let deadline = Instant::now() + MAX_TRANSCRIPT_LAG;
        let is_complete = |reading: Reading| {
            let context_usage = locked(&self.context_usage);
            let knows_window = reading.window.or(context_usage.reported_window).is_some()
                || reading.tokens < FEW_TOKENS;
            context_usage.is_new(pause, reading) && !reading.awaits_tools && knows_window
        };
        loop {
            let reading = latest_reading(&pause.transcript).ok().flatten();
            let is_enough = match pause.moment {
                Moment::EndOfTurn => reading.is_some_and(is_complete),
                Moment::AfterCalls => {
                    reading.is_some() || !locked(&self.context_usage).awaits_baseline()
                }
                Moment::BeforeCall => true,
            };
            if is_enough || Instant::now() >= deadline {
                return reading;
            }
            std::thread::sleep(POLL);
        }
    }

    /// Returns, and so lets the hook return, only once the agent has ended.
    fn replace_agent(&self, agent: Pid, handoff_file: HandoffFile) {
        let mut pending_handoff = Some(handoff_file);
        let deadline = Instant::now() + GRACE;
        loop {
            let mut current = locked(&self.current);
            if current.agent != Some(agent) {
                return;
            }
            if pending_handoff.is_some() {
                current.pending_handoff = pending_handoff.take();
                let _ = kill(agent, Signal::SIGTERM);
            } else if Instant::now() >= deadline {
                let _ = kill(agent, Signal::SIGKILL);
            }
            drop(current);
            std::thread::sleep(POLL);
        }
    }
}

fn is_waiting(mut hook: &UnixStream) -> bool {
    let read = hook
        .set_nonblocking(true)
        .and_then(|()| hook.read(&mut [0]));
    read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}

fn banner(percent: u64, HandoffFile { id, path }: &HandoffFile) -> String {
    format!(
        "scc: the context is {percent}% full, and hand-off {id} is written. To start afresh, type /clear, then say: \
         Continue from {}",
        path.display()
    )
}
