//! The supervisor's end of a seccomp filter.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;

use super::abi::ABIS;
use super::reserved::{CONNECT, PRESENT, PROBE};

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: caller and supervisor take turns on one CPU.
const SYNC_WAKE_UP: u64 = 1;

#[derive(Debug)]
pub struct Listener(OwnedFd);

/// A thread that waits in a system call until it is answered.
#[derive(Debug)]
pub struct Notification<'a> {
    listener: &'a Listener,
    id: u64,
    pub thread: Pid,
    pub call: Call,
}

#[derive(Clone, Copy, Debug)]
pub enum Call {
    Exec(ExecCall),
    /// Asks whether a gate is in force.
    Probe,
    /// Asks for a socket to the supervisor.
    Connect,
}

/// The arguments of `execve` or `execveat`. Addresses are in the caller's memory.
#[derive(Clone, Copy, Debug)]
pub struct ExecCall {
    /// What a relative path starts from, if not the working directory.
    pub start: Option<RawFd>,
    pub path: u64,
    pub argv: u64,
    pub environment: u64,
    pub pointer_size: usize,
}

impl Listener {
    /// Fails unless the descriptor is a listener, on a kernel that can do all that the gate needs.
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        let listener = Self(descriptor);
        if listener.add_descriptor(0, listener.0.as_fd()) != Err(Errno::ENOENT) {
            return Err(io::Error::other(
                "seccomp cannot pass descriptors before Linux 5.9",
            ));
        }
        // SAFETY: this request takes its argument by value. Before Linux 6.6 it fails, which costs only time.
        unsafe {
            libc::ioctl(
                listener.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            )
        };
        Ok(listener)
    }

    /// Waits for a call. `None` once no process is left under the filter. One thread at a time
    /// may wait: on older kernels, a second would not notice the end.
    pub fn next(&self) -> Option<Notification<'_>> {
        loop {
            let mut waited = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
            let events = poll(&mut waited, PollTimeout::NONE)
                .ok()
                .and(waited[0].revents());
            match events {
                Some(events) if events.contains(PollFlags::POLLHUP) => return None,
                Some(events) if events.contains(PollFlags::POLLIN) => {}
                _ => continue,
            }
            // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
            let mut received: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: the request takes this structure. It fails if the caller has been interrupted.
            if unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut received) }.is_ok()
                && let Some(call) = decode(&received.data)
            {
                let thread = Pid::from_raw(received.pid as i32);
                return Some(Notification {
                    listener: self,
                    id: received.id,
                    thread,
                    call,
                });
            }
        }
    }

    fn add_descriptor(&self, id: u64, descriptor: BorrowedFd) -> nix::Result<RawFd> {
        let srcfd = descriptor.as_raw_fd() as u32;
        let mut addition = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd,
            newfd: 0,
            newfd_flags: libc::O_CLOEXEC as u32,
        };
        // SAFETY: the request takes this structure.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    /// # Safety
    /// `T` must be the type that the request reads or writes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> nix::Result<i32> {
        loop {
            // SAFETY: the caller vouches for the type, and the reference outlives the call.
            match Errno::result(unsafe {
                libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument))
            }) {
                Err(Errno::EINTR) => {}
                result => return result,
            }
        }
    }
}

impl Notification<'_> {
    /// Whether the thread still waits, so that its number cannot have passed to another.
    pub fn is_waiting(&self) -> bool {
        let mut id = self.id;
        // SAFETY: the request takes a `u64`.
        unsafe {
            self.listener
                .request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id)
        }
        .is_ok()
    }

    /// Lets the kernel carry out the call.
    pub fn proceed(self) {
        self.respond(0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    pub fn fail(self, errno: Errno) {
        self.respond(0, -(errno as i32), 0);
    }

    /// Answers [`Call::Probe`].
    pub fn acknowledge(self) {
        self.respond(PRESENT, 0, 0);
    }

    /// Answers [`Call::Connect`].
    pub fn hand_over(self, descriptor: OwnedFd) {
        match self.listener.add_descriptor(self.id, descriptor.as_fd()) {
            Ok(number) => self.respond(number.into(), 0, 0),
            Err(errno) => self.fail(errno),
        }
    }

    fn respond(self, val: i64, error: i32, flags: u32) {
        let mut response = libc::seccomp_notif_resp {
            id: self.id,
            val,
            error,
            flags,
        };
        // SAFETY: the request takes this structure. It fails only if the caller no longer waits.
        let _ = unsafe {
            self.listener
                .request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response)
        };
    }
}

/// `None` for a call that our filter does not send.
fn decode(data: &libc::seccomp_data) -> Option<Call> {
    let number = data.nr as u32;
    let abi = ABIS
        .iter()
        .find(|abi| abi.arch == data.arch && [abi.execve, abi.execveat].contains(&number))?;
    // The kernel ignores the high half of a 32-bit caller's registers.
    let [first, second, third, fourth, ..] = data
        .args
        .map(|value| value & (u64::MAX >> (64 - 8 * abi.pointer_size)));
    let (start, path, argv, environment) = match first as RawFd {
        _ if number == abi.execve => (None, first, second, third),
        PROBE if second == 0 => return Some(Call::Probe),
        CONNECT if second == 0 => return Some(Call::Connect),
        libc::AT_FDCWD => (None, second, third, fourth),
        descriptor => (Some(descriptor), second, third, fourth),
    };
    Some(Call::Exec(ExecCall {
        start,
        path,
        argv,
        environment,
        pointer_size: abi.pointer_size,
    }))
}
