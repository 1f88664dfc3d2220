//! The seccomp filter that sends every exec to the supervisor.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter,
};
use nix::errno::Errno;
use nix::sys::prctl;

use super::abi::ABIS;

/// A test of one 32-bit field of `seccomp_data`.
struct Condition {
    offset: usize,
    comparison: u32,
    value: u32,
}

/// Puts the calling thread, and all that it starts from now on, under the gate for good.
/// Returns the descriptor on which their execs arrive.
pub fn install_filter() -> io::Result<OwnedFd> {
    if ABIS.is_empty() {
        return Err(io::Error::other("the gate knows only x86-64 and arm64"));
    }
    let mut instructions = instructions();
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    let install = |flags: libc::c_ulong| {
        // SPEC_ALLOW keeps kernels before 5.16 from slowing every filtered process.
        let flags =
            flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: `program` points at `len` instructions, which outlive the call.
        Errno::result(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &program,
            )
        })
    };

    prctl::set_no_new_privs()?;
    // From Linux 5.19, a handled signal need not interrupt an exec that is being judged.
    let listener = match install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::EINVAL) => install(0)?,
        installed => installed?,
    };
    // SAFETY: the kernel has just returned this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
}

fn instructions() -> Vec<sock_filter> {
    let equals = |offset, value| Condition {
        offset,
        comparison: BPF_JEQ,
        value,
    };
    let has_bit = |offset, value| Condition {
        offset,
        comparison: BPF_JSET,
        value,
    };
    // The low half of an argument, on a little-endian machine.
    let argument = |index: usize| offset_of!(seccomp_data, args) + index * size_of::<u64>();

    let mut program = Vec::new();
    for abi in ABIS {
        let mut when = |number, arguments: Vec<Condition>, action| {
            let call = [
                equals(offset_of!(seccomp_data, arch), abi.arch),
                equals(offset_of!(seccomp_data, nr), number),
            ];
            push_rule(
                &mut program,
                call.into_iter().chain(arguments).collect(),
                action,
            );
        };
        when(abi.execve, Vec::new(), libc::SECCOMP_RET_USER_NOTIF);
        when(abi.execveat, Vec::new(), libc::SECCOMP_RET_USER_NOTIF);

        // Once the supervisor is dead, the kernel would let a process install a listener of its
        // own, and that one would be asked instead.
        let new_listener = has_bit(argument(1), libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32);
        when(
            abi.seccomp,
            vec![new_listener],
            libc::SECCOMP_RET_ERRNO | libc::EBUSY as u32,
        );

        // The supervisor could not read the argv of a non-dumpable process, and so would refuse
        // all that ssh-agent or gpg starts. The request succeeds and does nothing.
        let undumpable = vec![
            equals(argument(0), libc::PR_SET_DUMPABLE as u32),
            equals(argument(1), 0),
        ];
        when(abi.prctl, undumpable, libc::SECCOMP_RET_ERRNO);
    }
    program.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    program
}

/// Appends "if every condition holds, return `action`".
fn push_rule(program: &mut Vec<sock_filter>, conditions: Vec<Condition>, action: u32) {
    for (index, condition) in conditions.iter().enumerate() {
        let rest_of_rule = 2 * (conditions.len() - index) - 1;
        program.push(instruction(
            BPF_LD | BPF_W | BPF_ABS,
            condition.offset as u32,
            0,
        ));
        program.push(instruction(
            BPF_JMP | BPF_K | condition.comparison,
            condition.value,
            rest_of_rule as u8,
        ));
    }
    program.push(instruction(BPF_RET | BPF_K, action, 0));
}

fn instruction(code: u32, operand: u32, skip_if_false: u8) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k: operand,
    }
}
