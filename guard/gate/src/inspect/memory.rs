//! Reads the strings of an exec out of the caller's memory.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;

use nix::errno::Errno;

/// An aligned block never spans two pages, so it is readable whole or not at all.
const BLOCK: usize = 1024;
/// More than the kernel accepts for the arguments and the environment together.
const MAX_BYTES: usize = 8 << 20;

pub struct Memory {
    /// `/proc/PID/mem`. Containers often forbid `process_vm_readv`.
    file: File,
    pointer_size: usize,
    block: [u8; BLOCK],
    block_address: Option<u64>,
    budget: usize,
}

impl Memory {
    pub fn new(file: File, pointer_size: usize) -> Self {
        Self {
            file,
            pointer_size,
            block: [0; BLOCK],
            block_address: None,
            budget: MAX_BYTES,
        }
    }

    pub fn string(&mut self, mut address: u64) -> nix::Result<OsString> {
        let mut string = Vec::new();
        loop {
            let bytes = self.rest_of_block(address)?;
            let end = memchr::memchr(0, bytes);
            let length = end.unwrap_or(bytes.len());
            string.extend_from_slice(&bytes[..length]);
            self.spend(length)?;
            if end.is_some() {
                return Ok(OsString::from_vec(string));
            }
            address += length as u64;
        }
    }

    /// Up to `most` strings of a null-terminated array, which may itself be null.
    pub fn strings(&mut self, array: u64, most: usize) -> nix::Result<Vec<OsString>> {
        let mut pointers = Vec::new();
        while array != 0 && pointers.len() < most {
            match self.pointer(array.wrapping_add((pointers.len() * self.pointer_size) as u64))? {
                0 => break,
                pointer => pointers.push(pointer),
            }
        }
        pointers
            .into_iter()
            .map(|pointer| self.string(pointer))
            .collect()
    }

    fn pointer(&mut self, address: u64) -> nix::Result<u64> {
        self.spend(self.pointer_size)?;
        let mut bytes = [0; size_of::<u64>()];
        // Byte by byte, since nothing makes a caller align its array.
        for (byte, offset) in bytes[..self.pointer_size].iter_mut().zip(0..) {
            *byte = self.rest_of_block(address.wrapping_add(offset))?[0];
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn rest_of_block(&mut self, address: u64) -> nix::Result<&[u8]> {
        let offset = address % BLOCK as u64;
        if self.block_address != Some(address - offset) {
            self.block_address = None;
            self.file
                .read_exact_at(&mut self.block, address - offset)
                .map_err(|_| Errno::EFAULT)?;
            self.block_address = Some(address - offset);
        }
        Ok(&self.block[offset as usize..])
    }

    fn spend(&mut self, bytes: usize) -> nix::Result<()> {
        self.budget = self.budget.checked_sub(bytes).ok_or(Errno::E2BIG)?;
        Ok(())
    }
}
