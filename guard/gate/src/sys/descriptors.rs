//! Descriptors that come from other processes, terminals included.

use std::io::{self, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use nix::unistd::Pid;

/// Takes a descriptor that the parent left open, and keeps it from this process's children.
pub fn adopt_inherited(number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: this only reads the flags of whatever has that number.
    let flags = Errno::result(unsafe { libc::fcntl(number, libc::F_GETFD) })?;
    if number <= libc::STDERR_FILENO || flags & libc::FD_CLOEXEC != 0 {
        return Err(io::Error::other(
            "it is a standard stream, or was not inherited",
        ));
    }
    // SAFETY: all that this program opens is close-on-exec, so nothing in it owns this descriptor,
    // and setting the flag keeps a second call from taking it too.
    unsafe {
        Errno::result(libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC))?;
        Ok(OwnedFd::from_raw_fd(number))
    }
}

/// Duplicates a descriptor of another process. The two share one file offset.
pub fn borrow_from_process(process: Pid, number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: both calls take only integers, and return a new descriptor that nothing else owns.
    unsafe {
        let handle = Errno::result(libc::syscall(libc::SYS_pidfd_open, process.as_raw(), 0))?;
        let handle = OwnedFd::from_raw_fd(handle as RawFd);
        let copy = Errno::result(libc::syscall(
            libc::SYS_pidfd_getfd,
            handle.as_raw_fd(),
            number,
            0,
        ))?;
        Ok(OwnedFd::from_raw_fd(copy as RawFd))
    }
}

/// Fills `bytes` from one message, and returns the descriptors that came with it.
pub fn receive_with_descriptors(socket: &UnixStream, bytes: &mut [u8]) -> io::Result<Vec<OwnedFd>> {
    // Room for the most that one message can carry, so that none is installed and then lost.
    let mut control = nix::cmsg_space!([RawFd; 253]);
    let expected = bytes.len();
    let mut buffers = [IoSliceMut::new(bytes)];
    let message = recvmsg::<()>(
        socket.as_raw_fd(),
        &mut buffers,
        Some(&mut control),
        MsgFlags::MSG_CMSG_CLOEXEC,
    )?;
    let mut descriptors = Vec::new();
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(numbers) = control {
            // SAFETY: the kernel has just installed these descriptors, and nothing else owns them.
            descriptors.extend(
                numbers
                    .into_iter()
                    .map(|number| unsafe { OwnedFd::from_raw_fd(number) }),
            );
        }
    }
    if message.bytes == expected {
        Ok(descriptors)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// `None` for anything but a terminal.
pub fn terminal_columns(terminal: BorrowedFd) -> Option<u16> {
    let mut size = libc::winsize {
        ws_row: 0,
        ws_col: 0,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    // SAFETY: the request fills this structure, which outlives the call.
    (unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCGWINSZ, &mut size) } == 0)
        .then_some(size.ws_col)
}
