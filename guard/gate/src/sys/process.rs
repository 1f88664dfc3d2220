//! Forks, signal dispositions and privileges.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::{fs, io};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::unistd::{ForkResult, Pid, getpid, getppid, setsid};

const CAP_SYS_PTRACE: libc::c_ulong = 19;

/// Forks a process that has one thread, and refuses in any other.
pub fn fork() -> io::Result<ForkResult> {
    if fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("cannot fork a process that has threads"));
    }
    // SAFETY: no other thread exists that could hold a lock, so the child may run any code.
    Ok(unsafe { nix::unistd::fork() }?)
}

/// Whether a child shares its parent's terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChildSession {
    Shared,
    Own,
}

/// Starts a child that is killed when this thread ends. It inherits no blocked signal, and the gate
/// can read it even if this process is hidden.
pub fn start_as_dependant(command: &mut Command, session: ChildSession) -> io::Result<Child> {
    let parent = getpid();
    let prepare = move || {
        if session == ChildSession::Own {
            setsid()?;
        }
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        if getppid() != parent {
            return Err(Errno::ESRCH.into());
        }
        prctl::set_dumpable(true)?;
        Ok(SigSet::empty().thread_set_mask()?)
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(prepare) }.spawn()
}

/// Collects a child that has ended, if there is one. Children of other threads are left to them.
pub fn reap() -> Option<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call. nix's wrapper would lose a child that a real-time signal ended.
    let child = unsafe {
        libc::waitpid(
            -1,
            &mut status,
            libc::WNOHANG | libc::__WALL | libc::__WNOTHREAD,
        )
    };
    (child > 0).then(|| (Pid::from_raw(child), ExitStatus::from_raw(status)))
}

/// Gives a signal its default action, whatever this process inherited.
pub fn reset_signal(which: Signal) {
    // SAFETY: the default action runs no code of ours. It fails only for signals that have no other.
    let _ = unsafe { signal(which, SigHandler::SigDfl) };
}

/// Keeps the programs that root starts from tracing the supervisor. Others have no such right to
/// lose.
pub fn forgo_tracing() {
    // SAFETY: the call takes only integers.
    unsafe { libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0) };
}

#[derive(Clone, Debug)]
pub struct Credentials {
    pub user: libc::uid_t,
    pub group: libc::gid_t,
    pub groups: Vec<libc::gid_t>,
}

/// Changes user for good. libc's wrappers would change every thread of the process.
pub fn assume_on_this_thread(credentials: &Credentials) -> io::Result<()> {
    let Credentials {
        user,
        group,
        ref groups,
    } = *credentials;
    // SAFETY: the list holds as many groups as is said, and the other arguments are integers.
    unsafe {
        Errno::result(libc::syscall(
            libc::SYS_setgroups,
            groups.len(),
            groups.as_ptr(),
        ))?;
        Errno::result(libc::syscall(libc::SYS_setresgid, group, group, group))?;
        Errno::result(libc::syscall(libc::SYS_setresuid, user, user, user))?;
    }
    Ok(())
}
