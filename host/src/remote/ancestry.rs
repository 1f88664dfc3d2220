//! Checks that an update is a fast-forward, with no repository and no trust in the sandbox.
//!
//! The sandbox sends the commits between the two ids. The host hashes each one itself, and a
//! commit's id covers its parents, so a chain cannot be made up, and grafts, replace refs and
//! commit-graph files count for nothing.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::Read;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store;
use scc_protocol::session::git_remote::wire;

use super::connection::{Connection, bare};

const MAX_COMMITS: usize = 100_000;
const MAX_BYTES: usize = 128 << 20;

/// The parents of each commit.
#[derive(Debug, Default)]
pub struct Ancestry(HashMap<String, Vec<String>>);

impl Ancestry {
    pub fn receive(connection: &Connection, mut sandbox: impl Read) -> Result<Self> {
        let directory = connection.directory().join("commits");
        store::create_private_dir(&directory)?;
        let mut commit = Vec::new();
        let mut parents = Vec::new();
        let mut names = String::new();
        let mut bytes = 0;
        while wire::receive_frame(&mut sandbox, &mut commit)
            .describe("cannot read the pushed commits")?
        {
            bytes += commit.len();
            if parents.len() == MAX_COMMITS || bytes > MAX_BYTES {
                let limit = format!(
                    "a push can add {MAX_COMMITS} commits or {} MiB of them",
                    MAX_BYTES >> 20
                );
                return Err(Error::new(Kind::Validation, limit).hint("push an older commit first"));
            }
            let file = directory.join(parents.len().to_string());
            fs::write(&file, &commit).cannot("write", &file)?;
            names += &format!("commits/{}\n", parents.len());
            parents.push(parents_of(&commit));
        }
        // Git's SHA-1 detects the known collision attacks.
        let hash = [
            "hash-object",
            "-t",
            "commit",
            "--literally",
            "--no-filters",
            "--stdin-paths",
        ];
        let ids = bare(connection.directory()).feed(&hash, names.as_bytes())?;
        Ok(Self(
            String::from_utf8_lossy(&ids)
                .lines()
                .map(str::to_owned)
                .zip(parents)
                .collect(),
        ))
    }

    pub fn descends_from(&self, commit: &str, ancestor: &str) -> bool {
        let mut pending = vec![commit];
        let mut visited = HashSet::new();
        while let Some(commit) = pending.pop() {
            if commit == ancestor {
                return true;
            }
            if visited.insert(commit) {
                pending.extend(self.0.get(commit).into_iter().flatten().map(String::as_str));
            }
        }
        false
    }
}

/// As for git, only the `parent` lines that directly follow `tree` are parents.
fn parents_of(commit: &[u8]) -> Vec<String> {
    let after_tree = commit.split(|&byte| byte == b'\n').skip(1);
    after_tree
        .map_while(|line| line.strip_prefix(b"parent "))
        .map(|id| String::from_utf8_lossy(id).into())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_line_anywhere_else_is_no_parent() {
        let commit = b"tree t\nparent a\nparent b\nauthor x\nparent c\n\nparent d\n";
        assert_eq!(parents_of(commit), ["a", "b"]);
    }
}
