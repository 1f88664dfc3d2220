//! The system call tables that a process can use on this machine, whatever it was built for.

pub(super) struct Abi {
    /// An `AUDIT_ARCH_*` value.
    pub arch: u32,
    pub pointer_size: usize,
    pub execve: u32,
    pub execveat: u32,
    pub prctl: u32,
    pub seccomp: u32,
}

#[cfg(target_arch = "x86_64")]
pub(super) const ABIS: &[Abi] = {
    const X86_64: u32 = 0xc000_003e;
    const I386: u32 = 0x4000_0003;
    const X32: u32 = 0x4000_0000;
    &[
        Abi {
            arch: X86_64,
            pointer_size: 8,
            execve: 59,
            execveat: 322,
            prctl: 157,
            seccomp: 317,
        },
        Abi {
            arch: I386,
            pointer_size: 4,
            execve: 11,
            execveat: 358,
            prctl: 172,
            seccomp: 354,
        },
        Abi {
            arch: X86_64,
            pointer_size: 4,
            execve: X32 | 520,
            execveat: X32 | 545,
            prctl: X32 | 157,
            seccomp: X32 | 317,
        },
    ]
};

#[cfg(target_arch = "aarch64")]
pub(super) const ABIS: &[Abi] = {
    const AARCH64: u32 = 0xc000_00b7;
    const ARM: u32 = 0x4000_0028;
    &[
        Abi {
            arch: AARCH64,
            pointer_size: 8,
            execve: 221,
            execveat: 281,
            prctl: 167,
            seccomp: 277,
        },
        Abi {
            arch: ARM,
            pointer_size: 4,
            execve: 11,
            execveat: 387,
            prctl: 172,
            seccomp: 383,
        },
    ]
};

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) const ABIS: &[Abi] = &[];
