//! How a command comes under the gate, from the command's side.

use std::ffi::OsString;
use std::io::{self, BufReader, ErrorKind, IoSlice, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::time::{Duration, Instant};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, getpid};
use scc_protocol::channel::{self, GateState};
use scc_protocol::session::terminfo;
use scc_protocol::verdict::REFUSED;

use super::client::{self, Question, Role};
use super::connect;
use super::failure::{FAILED, Failure, OrFail};
use crate::sys;

const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;
/// An engine can start a command before PID 1 is listening.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs a command that the engine started under the gate of the sandbox's PID 1.
///
/// Yama lets a process read the memory of its own descendants only, and the engine's commands
/// descend from nothing in the sandbox. So the command is orphaned, for PID 1 to adopt, and this
/// process stays behind to give the engine its exit code.
pub fn join(role: Role, command: &[OsString]) -> Result<u8, Failure> {
    prctl::set_dumpable(false).cannot("hide from the sandbox's processes")?;
    if client::in_force() {
        return Ok(exec(command));
    }
    let mut supervisor =
        reach_init().cannot("reach the supervisor, which must be the container's PID 1")?;
    channel::send(&supervisor, &Question::Join(role)).cannot("join the sandbox")?;
    let gated = match channel::receive(BufReader::new(&supervisor)).cannot("join the sandbox")? {
        Some(GateState::ShimsAlone { .. }) => false,
        Some(_) => true,
        None => return Err(Failure("the supervisor is stopping".to_owned())),
    };

    crate::terminfo::install();
    await_window_size();

    let (mut adopted, tell_adopted) = io::pipe().cannot("start the command")?;
    let ForkResult::Parent { child } = sys::fork().cannot("start the command")? else {
        drop(tell_adopted);
        if sys::fork().cannot("start the command")?.is_parent() {
            exit(0);
        }
        adopted
            .read_to_end(&mut Vec::new())
            .cannot("start the command")?;
        enter(supervisor, gated, command);
    };
    // Signals from the terminal reach the command by themselves. Only a hang-up has to end us.
    let mut ignored = SigSet::all();
    ignored.remove(Signal::SIGHUP);
    ignored.thread_block().cannot("block signals")?;
    waitpid(child, None).cannot("start the command")?;
    drop(tell_adopted);

    let mut exit_code = [FAILED];
    supervisor
        .read_exact(&mut exit_code)
        .cannot("learn the command's exit code")?;
    Ok(exit_code[0])
}

/// Older engines can size an exec's terminal only once it has started.
fn await_window_size() {
    let deadline = Instant::now() + Duration::from_secs(2);
    while sys::terminal_columns(io::stdin().as_fd()) == Some(0) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn reach_init() -> io::Result<UnixStream> {
    let deadline = Instant::now() + CONNECT_TIMEOUT;
    loop {
        match connect::connect_to_init() {
            Err(error)
                if error.kind() == ErrorKind::ConnectionRefused && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            connected => return connected,
        }
    }
}

/// Turns this forked process into the command, once the supervisor has its filter.
pub fn enter(supervisor: UnixStream, gated: bool, command: &[OsString]) -> ! {
    let exit_code = match hand_over(supervisor, gated) {
        Ok(()) => exec(command),
        Err(failure) => {
            eprintln!("scc-guard: {failure}");
            FAILED
        }
    };
    exit(exit_code.into())
}

/// Sends this process's number, its stderr, a pipe that the supervisor closes once it has taken
/// note, and the listener. The command keeps none of them.
fn hand_over(supervisor: UnixStream, gated: bool) -> Result<(), Failure> {
    let listener = gated
        .then(sys::install_filter)
        .transpose()
        .cannot("install the exec gate's seccomp filter")?;
    let (mut noted, tell_noted) = io::pipe().cannot("hand over to the supervisor")?;

    let mut descriptors = vec![io::stderr().as_raw_fd(), tell_noted.as_raw_fd()];
    descriptors.extend(listener.as_ref().map(AsRawFd::as_raw_fd));
    let id = getpid().as_raw().to_ne_bytes();
    let rights = [ControlMessage::ScmRights(&descriptors)];
    sendmsg::<()>(
        supervisor.as_raw_fd(),
        &[IoSlice::new(&id)],
        &rights,
        MsgFlags::empty(),
        None,
    )
    .cannot("hand over to the supervisor")?;
    drop((tell_noted, listener, supervisor));
    noted
        .read_to_end(&mut Vec::new())
        .cannot("hand over to the supervisor")?;
    prctl::set_dumpable(true).cannot("let the supervisor see the command")
}

/// Returns only if the command does not start, with the exit code that says why.
pub fn exec(command: &[OsString]) -> u8 {
    let (program, args) = command
        .split_first()
        .map_or_else(Default::default, |(first, rest)| (&**first, rest));
    let error = Command::new(program)
        .args(args)
        .env_remove(terminfo::VARIABLE)
        .exec();
    if let Some(refusal) = client::last_refusal() {
        eprint!("{refusal}");
        return REFUSED;
    }
    eprintln!("scc-guard: cannot run {program:?}: {error}");
    if error.kind() != ErrorKind::NotFound {
        return NOT_EXECUTABLE;
    }
    client::report_missing_tool(&program.to_string_lossy());
    NOT_FOUND
}
