//! The copy of a hook that only the host has, with the scripts beside it that it uses.
//!
//! Only scripts are copied, and none that holds a credential. A file of data, such as a token that
//! a hook reads, stays on the host.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use scc_base::output;
use scc_protocol::event::is_secret_name;
use scc_sandbox::{FILES_DIRECTORY, SandboxFile};

use super::reach::{Location, Reach};
use super::script::{self, Script};

/// Below [`FILES_DIRECTORY`]. Each copy has its hook's name and its host path below it, so that
/// `../lib` means the same.
const COPIES_DIRECTORY: &str = "git-hooks-from-host";
const SCRIPT_ENDINGS: [&str; 9] = ["bash", "cjs", "js", "mjs", "pl", "py", "rb", "sh", "zsh"];
const MAX_FILES: usize = 100;
const MAX_DEPTH: usize = 5;
const READABLE_BY_ALL: u32 = 0o004;

pub(super) struct CopiedHook<'a> {
    reach: &'a Reach<'a>,
    hook: &'a str,
    /// The host path that the hook's copy stands for.
    entry: PathBuf,
    /// By the host path that each stands for, and with whether it is executable.
    scripts: BTreeMap<PathBuf, (Script, bool)>,
}

impl<'a> CopiedHook<'a> {
    /// `path` is where git finds the hook, and `real` where that leads.
    pub fn new(
        reach: &'a Reach<'a>,
        hook: &'a str,
        path: &Path,
        real: &Path,
    ) -> Result<Self, String> {
        let shown = real.display();
        let script = Script::read(real).ok_or_else(|| {
            format!("`{shown}` is not a script; install that program in the sandbox, and have a script call it")
        })?;
        if script.holds_secret() {
            return Err(format!(
                "`{shown}` seems to hold a secret; move that out of the script"
            ));
        }
        // One script can serve several hooks and tell them apart by its name, so the copy has the
        // hook's.
        let directory = real.parent().unwrap_or(real);
        let entry = directory.join(hook);
        let scripts = [(entry.clone(), (script.clone(), true))].into();
        let mut copied = Self {
            reach,
            hook,
            entry,
            scripts,
        };
        copied.add_beside(&script, directory, directory, MAX_DEPTH);
        if let Some(linked_from) = path
            .parent()
            .and_then(|it| it.canonicalize().ok())
            .filter(|it| it != directory)
        {
            copied.add_beside(&script, &linked_from, directory, MAX_DEPTH);
        }
        Ok(copied)
    }

    pub fn path_in_sandbox(&self) -> PathBuf {
        Path::new(FILES_DIRECTORY).join(self.place_of(&self.entry))
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.values().map(|(script, _)| script)
    }

    pub fn files(&self) -> impl Iterator<Item = SandboxFile> {
        self.scripts
            .iter()
            .map(|(path, (script, executable))| SandboxFile {
                executable: *executable,
                ..SandboxFile::new(self.place_of(path), script.text.as_str())
            })
    }

    fn place_of(&self, path: &Path) -> PathBuf {
        Path::new(COPIES_DIRECTORY)
            .join(self.hook)
            .join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Copies what `script` names in the host's directory `from`, or one above it, as if it were in
    /// `to`.
    fn add_beside(&mut self, script: &Script, from: &Path, to: &Path, depth: usize) {
        // An agent must not be able to name a file that it could not have written.
        let may_name = |directory: &Path| {
            !self.reach.is_agent_writable(&script.path)
                || self.reach.is_agent_writable(&directory.join(self.hook))
        };
        let above = from
            .parent()
            .zip(to.parent())
            .filter(|(from, _)| may_name(from));
        if may_name(from) {
            self.add_named(script, "", from, to, depth);
        }
        if let Some((from, to)) = above {
            self.add_named(script, "../", from, to, depth);
        }
    }

    /// `prefix` is how the script would write the way to `from`.
    fn add_named(&mut self, script: &Script, prefix: &str, from: &Path, to: &Path, depth: usize) {
        let takes_all = prefix.ends_with(".d/")
            || (!prefix.is_empty() && script.names_file(&format!("{prefix}*")));
        for name in entries(from) {
            let written = format!("{prefix}{name}");
            let from = from.join(&name);
            let to = to.join(&name);
            let is_wanted =
                takes_all || written == format!("{}.d", self.hook) || script.names_file(&written);
            if !is_wanted
                || depth == 0
                || self.scripts.len() >= MAX_FILES
                || self.scripts.contains_key(&to)
            {
                continue;
            }
            let Ok(Location::HostOnly { real } | Location::Shared { real }) =
                self.reach.locate(&from)
            else {
                continue;
            };
            match fs::metadata(&real) {
                Ok(file) if file.is_dir() => {
                    self.add_named(script, &format!("{written}/"), &from, &to, depth - 1)
                }
                Ok(file) => match read_if_shareable(&real, &file) {
                    Some(helper) => self.add_helper(
                        &helper,
                        script::is_executable(&file),
                        &from,
                        &to,
                        depth - 1,
                    ),
                    None if takes_all && !script::is_executable(&file) => {}
                    None => output::warn(format!(
                        "the git hook `{}` may fail in the sandbox: `{}` stays on the host, as it could hold a secret",
                        self.hook,
                        from.display()
                    )),
                },
                Err(_) => {}
            }
        }
    }

    fn add_helper(
        &mut self,
        helper: &Script,
        executable: bool,
        from: &Path,
        to: &Path,
        depth: usize,
    ) {
        self.scripts
            .insert(to.to_owned(), (helper.clone(), executable));
        if let Some((from, to)) = from.parent().zip(to.parent()) {
            self.add_beside(helper, from, to, depth);
        }
    }
}

fn read_if_shareable(real: &Path, file: &Metadata) -> Option<Script> {
    let has_script_ending = real
        .extension()
        .is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|it| ending == *it));
    let stem = real.file_stem()?.to_string_lossy();
    // A file that is only sourced may well be one of settings, so its name and its mode count too.
    let may_be_private =
        file.permissions().mode() & READABLE_BY_ALL == 0 || is_secret_name(&stem) || stem == "env";
    if may_be_private && !script::is_executable(file) {
        return None;
    }
    Script::read(real).filter(|script| {
        (has_script_ending || script.text.starts_with("#!")) && !script.holds_secret()
    })
}

/// The names in a directory, in order, without the hidden ones.
fn entries(directory: &Path) -> Vec<String> {
    let listing = fs::read_dir(directory).into_iter().flatten().flatten();
    let names = listing.filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}
