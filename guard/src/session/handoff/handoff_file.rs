//! How a document reaches the next conversation: in a file, since other users can list a program's
//! arguments.
//!
//! The opening prompt names the file. Claude Code attaches it for the `@`, and a hook does so for
//! Codex.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use scc_protocol::session::handoff::Filed;

const OPENING: &str = "Continue from hand-off ";

/// A copy of a document that only this user can read. It is removed when this is dropped.
pub struct HandoffFile {
    pub id: u64,
    pub path: PathBuf,
}

impl HandoffFile {
    pub fn write(Filed { id, text }: &Filed) -> io::Result<Self> {
        let unique = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let path = std::env::temp_dir().join(format!("scc-handoff-{id}-{unique}.md"));
        let mut file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)?;
        let handoff_file = Self { id: *id, path };
        write!(file, "{OPENING}{id}.\n\n{text}").map(|()| handoff_file)
    }

    pub fn prompt(&self) -> String {
        format!(
            "{OPENING}{}. Read all of it first: @\"{}\"",
            self.id,
            self.path.display()
        )
    }
}

impl Drop for HandoffFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub fn is_handoff_text(text: &str) -> bool {
    text.starts_with(OPENING)
}

/// The text of the file that an opening prompt names.
pub fn named_in(prompt: &str) -> Option<String> {
    let (_, path) = prompt
        .strip_prefix(OPENING)?
        .trim_end()
        .strip_suffix('"')?
        .split_once("@\"")?;
    fs::read_to_string(path)
        .ok()
        .filter(|text| is_handoff_text(text))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn only_a_private_file_holds_the_document_and_only_for_a_while() {
        let handoff_file = HandoffFile::write(&Filed {
            id: 7,
            text: "the plan".into(),
        })
        .unwrap();
        let prompt = handoff_file.prompt();
        assert!(!prompt.contains("the plan") && named_in(&prompt).unwrap().ends_with("the plan"));
        assert_eq!(handoff_file.path.metadata().unwrap().mode() & 0o077, 0);
        drop(handoff_file);
        assert_eq!(named_in(&prompt), None);
    }
}
