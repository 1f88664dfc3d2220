//! The static `scc-guard` that the build embedded.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use scc_base::error::{Describe, Result};
use scc_base::store::{Paths, write_atomically};

pub static CONTENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/scc-guard"));

/// SHA-256 of [`CONTENT`], in hex.
pub const DIGEST: &str = env!("SCC_GUARD_DIGEST");

/// Where an image has it.
pub const IN_SANDBOX: &str = "/usr/local/bin/scc-guard";

/// The path of a copy in the cache, which is written unless it is already intact.
pub fn extract(paths: &Paths) -> Result<PathBuf> {
    let path = paths
        .cache
        .join("guard")
        .join(&DIGEST[..16])
        .join("scc-guard");
    if !fs::read(&path).is_ok_and(|content| content == CONTENT) {
        write_atomically(&path, CONTENT)?;
    }
    fs::set_permissions(&path, Permissions::from_mode(0o755)).cannot("make executable", &path)?;
    Ok(path)
}
