//! The programs that the guard stands in front of.

/// The tools that have a shim, and that the gate knows by content as well as by name.
pub const SHIMMED_TOOLS: [&str; 7] = ["git", "curl", "wget", "ssh", "scp", "sftp", "rsync"];
