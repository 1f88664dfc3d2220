//! The newest snapshot with its files' stamps, so that the next scan reads only what changed.
//!
//! It is rewritten for every checkpoint and never flushed. A partly written file fails its checksum
//! and is ignored.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use flate2::Crc;

use super::objects::Oid;
use super::snapshot::Directory;

const VERSION: u32 = 1;

/// The top directory of `commit`, if that is what the cache holds.
pub fn load(path: &Path, commit: Oid) -> Option<Directory> {
    let bytes = fs::read(path).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    let (header, rest) = postcard::take_from_bytes::<(u32, Oid)>(body).ok()?;
    (header == (VERSION, commit) && *sum == checksum(body))
        .then(|| postcard::from_bytes(rest).ok())?
}

/// A cache that cannot be written only costs time.
pub fn save(path: &Path, commit: Oid, top: &Directory) {
    let Ok(mut bytes) = postcard::to_allocvec(&(VERSION, commit, top)) else {
        return;
    };
    bytes.extend(checksum(&bytes));
    // Truncating or replacing the file would make ext4 write it to disk at once.
    let file = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path);
    let _ = file.and_then(|mut file| {
        file.write_all(&bytes)
            .and_then(|()| file.set_len(bytes.len() as u64))
    });
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
