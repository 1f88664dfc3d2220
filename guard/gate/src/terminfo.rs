//! Brings the description of the user's terminal to a sandbox whose image lacks it.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use scc_protocol::session::terminfo::{VARIABLE, is_plain_name};

/// Writes the entry below `~/.terminfo`, where every terminal library looks. An earlier one stays.
pub fn install() -> Option<()> {
    let entry = decode(&std::env::var(VARIABLE).ok()?)?;
    let name = std::env::var("TERM")
        .ok()
        .filter(|name| is_plain_name(name))?;
    let directory = PathBuf::from(std::env::var_os("HOME")?)
        .join(".terminfo")
        .join(&name[..1]);
    fs::create_dir_all(&directory).ok()?;
    File::create_new(directory.join(name))
        .ok()?
        .write_all(&entry)
        .ok()
}

fn decode(digits: &str) -> Option<Vec<u8>> {
    (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok())
        .collect()
}
