//! What `scc` keeps on disk: where it lives, and how it is locked, written and versioned.

mod files;
mod paths;
mod raw;
mod versioned;

use sha2::{Digest, Sha256};

pub use files::{
    Lock, create_private_dir, read_if_present, remove_directory_if_present, remove_if_present,
    write_atomically,
};
pub use paths::Paths;
pub use raw::RawBytes;
pub use versioned::{IfCorrupt, Stored, load, save, update};

/// SHA-256, in hex.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// A digest short enough for file, container and image names.
pub fn short_digest(content: impl AsRef<[u8]>) -> String {
    digest(content)[..16].to_owned()
}
