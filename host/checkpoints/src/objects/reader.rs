//! Reads objects through one `git cat-file`, started when the first is asked for.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use scc_base::git::Git;

use super::{Oid, corrupt};

pub struct Reader {
    git: Git,
    running: Option<(Child, BufReader<ChildStdout>)>,
}

impl Reader {
    pub(super) fn new(git: Git) -> Self {
        Self { git, running: None }
    }

    /// The object's content, checked against its name.
    pub fn get(&mut self, oid: Oid) -> io::Result<Vec<u8>> {
        let (child, answers) = match &mut self.running {
            Some(running) => running,
            None => {
                let mut git = self.git.command();
                git.args(["cat-file", "--batch"])
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .stderr(Stdio::null());
                let mut child = git
                    .spawn()
                    .map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
                let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
                self.running.insert((child, BufReader::new(answers)))
            }
        };
        child
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(format!("{oid}\n").as_bytes())?;

        let mut header = String::new();
        answers.read_line(&mut header)?;
        let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(corrupt(oid));
        };
        let size: u64 = size.parse().map_err(|_| corrupt(oid))?;
        let mut data = Vec::new();
        answers.take(size + 1).read_to_end(&mut data)?;
        data.pop();
        if Oid::of(kind, &data) == oid {
            Ok(data)
        } else {
            Err(corrupt(oid))
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some((mut child, answers)) = self.running.take() {
            drop(answers);
            // Waiting closes git's input, which ends it.
            let _ = child.wait();
        }
    }
}
