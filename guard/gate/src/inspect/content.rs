//! Tells what a program is from its bytes, whatever it is called.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, SystemTime};

use memchr::memmem;

use super::caller::Caller;
use super::installed::{Original, Tool, changed_at, find_tools};

const MAX_REMEMBERED: usize = 4096;
/// A file that changed this recently could change again and keep its timestamp.
const SETTLING_TIME: Duration = Duration::from_millis(50);
/// How much of a `#!` line the kernel reads.
const HEAD: u64 = 256;

/// Messages that every build of git has carried for years. Each is in two halves, so that no
/// program that embeds this one carries it too.
const GIT_MARKS: [([&str; 2], Kind); 2] = [
    (["expansion of alias", "'%s' failed"], Kind::Git),
    (
        ["remote-curl: error reading", "command stream from git"],
        Kind::GitTransport,
    ),
];
/// No git is smaller than the first size, and each has its messages within the second.
const GIT_SIZES: std::ops::Range<u64> = 1 << 20..8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `scc-guard` itself, which is also every shim.
    Guard,
    /// Any build of git.
    Git,
    /// Git's helper for HTTP remotes.
    GitTransport,
    Script {
        interpreter: OsString,
        argument: Option<OsString>,
    },
    Other,
}

#[derive(Debug)]
pub struct Content {
    pub kind: Kind,
    /// The installed tools that have these very bytes.
    pub tools: Vec<Arc<Tool>>,
}

/// One state of one file.
#[derive(PartialEq, Eq, Hash)]
struct Revision {
    device: u64,
    inode: u64,
    size: u64,
    changed_at: SystemTime,
}

/// Reads each program once, and remembers what it was.
pub struct Contents {
    guard: Original,
    tools: Vec<Arc<Tool>>,
    known: RwLock<HashMap<Revision, Arc<Content>>>,
}

impl Contents {
    pub fn new(is_watched: impl Fn(&str) -> bool) -> io::Result<Self> {
        let tools = find_tools(is_watched).into_iter().map(Arc::new).collect();
        Ok(Self {
            guard: Original::open(Path::new("/proc/self/exe"))?,
            tools,
            known: RwLock::default(),
        })
    }

    /// `None` for what the kernel would not run either: a directory, a device, a file that may be
    /// neither read nor executed.
    pub fn of(&self, handle: OwnedFd) -> io::Result<Option<Arc<Content>>> {
        let handle = File::from(handle);
        let metadata = handle.metadata()?;
        let changed_at = changed_at(&metadata);
        let revision = Revision {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.len(),
            changed_at,
        };
        if let Some(content) = self
            .known
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&revision)
        {
            return Ok(Some(content.clone()));
        }
        if !metadata.is_file() {
            return Ok(None);
        }

        let has_settled = changed_at + SETTLING_TIME < SystemTime::now();
        let content = match File::open(format!("/proc/self/fd/{}", handle.as_raw_fd())) {
            Err(_) if metadata.mode() & 0o111 == 0 => return Ok(None),
            file => Arc::new(self.read(&file?, &metadata)?),
        };
        if has_settled {
            let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known.insert(revision, content.clone());
        }
        Ok(Some(content))
    }

    /// What the caller itself is running.
    pub fn of_caller(&self, caller: Caller) -> Option<Arc<Content>> {
        self.of(caller.follow("exe").ok()?).ok()?
    }

    pub fn kind_of_caller(&self, caller: Caller) -> Option<Kind> {
        Some(self.of_caller(caller)?.kind.clone())
    }

    fn read(&self, file: &File, metadata: &Metadata) -> io::Result<Content> {
        let mut head = Vec::with_capacity(HEAD as usize);
        file.take(HEAD).read_to_end(&mut head)?;
        let kind = if self.guard.matches(file, metadata) {
            Kind::Guard
        } else if let Some(line) = head.strip_prefix(b"#!") {
            script(line)
        } else if head.starts_with(b"\x7fELF") && metadata.len() >= GIT_SIZES.start {
            search_for_git(file, metadata.len().min(GIT_SIZES.end))?
        } else {
            Kind::Other
        };
        let tools = self
            .tools
            .iter()
            .filter(|tool| tool.original.matches(file, metadata))
            .cloned()
            .collect();
        Ok(Content { kind, tools })
    }
}

/// Splits a `#!` line as the kernel does: all that follows the interpreter is one argument.
fn script(head: &[u8]) -> Kind {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let trim = |text: &'_ [u8]| {
        let start = text
            .iter()
            .position(|byte| !is_blank(byte))
            .unwrap_or(text.len());
        let end = text
            .iter()
            .rposition(|byte| !is_blank(byte))
            .map_or(start, |last| last + 1);
        OsStr::from_bytes(&text[start..end]).to_owned()
    };
    let line = trim(
        head.split(|byte| matches!(byte, b'\n' | 0))
            .next()
            .unwrap_or_default(),
    );
    let mut parts = line.as_bytes().splitn(2, is_blank).map(trim);
    match parts.next().filter(|interpreter| !interpreter.is_empty()) {
        Some(interpreter) => Kind::Script {
            interpreter,
            argument: parts.next(),
        },
        None => Kind::Other,
    }
}

fn search_for_git(file: &File, length: u64) -> io::Result<Kind> {
    const STRIDE: usize = 64 << 10;
    const OVERLAP: usize = 64;
    let marks = GIT_MARKS.map(|(halves, kind)| (halves.join(" "), kind));
    let mut window = vec![0; STRIDE + OVERLAP];
    for offset in (0..length).step_by(STRIDE) {
        let window = &mut window[..(length - offset).min((STRIDE + OVERLAP) as u64) as usize];
        file.read_exact_at(window, offset)?;
        if let Some((_, kind)) = marks
            .iter()
            .find(|(mark, _)| memmem::find(window, mark.as_bytes()).is_some())
        {
            return Ok(kind.clone());
        }
    }
    Ok(Kind::Other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_line_has_at_most_one_argument() {
        let expected = |argument: Option<&str>| Kind::Script {
            interpreter: "/bin/x".into(),
            argument: argument.map(Into::into),
        };
        assert_eq!(script(b"/bin/x\necho"), expected(None));
        assert_eq!(script(b" \t/bin/x \t-a  b \n"), expected(Some("-a  b")));
        assert_eq!(script(b"  \n/bin/x"), Kind::Other);
    }
}
