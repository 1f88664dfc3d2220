//! The options of a subcommand, and the ways in which one can fail.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use scc_protocol::verdict::Verdict;

pub enum Failure {
    HelpWanted,
    Usage(String),
    /// A file that was named cannot be used.
    Input(String),
    Io(io::Error),
    Refusal(Verdict),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Verdict> for Failure {
    fn from(verdict: Verdict) -> Self {
        Self::Refusal(verdict)
    }
}

#[derive(Default)]
pub struct Flags<'a> {
    pub policy: Option<&'a Path>,
    pub operands: Vec<&'a OsStr>,
    switches: Vec<&'a str>,
}

impl<'a> Flags<'a> {
    /// Every subcommand takes `--policy FILE`, besides its own `switches`.
    pub fn parse(
        args: &'a [OsString],
        switches: &[&str],
        most_operands: usize,
    ) -> Result<Self, Failure> {
        let mut flags = Self::default();
        let mut args = args.iter().map(OsString::as_os_str);
        while let Some(arg) = args.next() {
            match (
                arg.as_bytes().strip_prefix(b"--policy="),
                arg.to_str().unwrap_or_default(),
            ) {
                (Some(path), _) => flags.policy = Some(OsStr::from_bytes(path).as_ref()),
                (_, "--policy") => {
                    let path = args
                        .next()
                        .ok_or_else(|| Failure::Usage("`--policy` needs a file".to_owned()))?;
                    flags.policy = Some(path.as_ref());
                }
                (_, "--") => flags.operands.extend(args.by_ref()),
                (_, "--help" | "-h") => return Err(Failure::HelpWanted),
                (_, switch) if switches.contains(&switch) => flags.switches.push(switch),
                (_, other) if other.starts_with('-') => {
                    return Err(Failure::Usage(format!("`{other}` is not an option")));
                }
                _ => flags.operands.push(arg),
            }
        }
        match flags.operands.get(most_operands) {
            Some(extra) => Err(Failure::Usage(format!(
                "`{}` is one argument too many",
                extra.display()
            ))),
            None => Ok(flags),
        }
    }

    pub fn has(&self, switch: &str) -> bool {
        self.switches.contains(&switch)
    }
}
