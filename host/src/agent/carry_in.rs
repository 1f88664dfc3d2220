//! Copies the developer's own instructions, skills and commands, for a sandbox to read.
//!
//! Links are followed, since these files often live in a repository of dotfiles. An agent may have
//! worked in that repository, so a link is never followed to a file of another sort, such as a key.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use scc_base::folder;
use scc_sandbox::SandboxFile;

use super::interface::{PersonalKind, Profile, Request};

/// The total size of the files that are copied into a sandbox.
const BYTE_LIMIT: u64 = 32 << 20;
const FILE_LIMIT: usize = 5000;

#[derive(Default)]
pub struct CarriedIn {
    /// Relative to the managed directory.
    pub files: Vec<SandboxFile>,
    /// Each entry names a path and the reason.
    pub left_out: Vec<String>,
    bytes: u64,
}

pub fn collect(profile: &Profile, request: &Request) -> CarriedIn {
    let policy = &request.config.carry_in;
    let directory = profile.host_directory(request);
    let mut carried = CarriedIn::default();
    for personal in profile.personal {
        let source = match personal.source.strip_prefix("~/") {
            Some(in_home) => request.home.join(in_home),
            None => directory.join(personal.source),
        };
        if !source.exists() {
            continue;
        }
        let target = Path::new(personal.target);
        match personal.kind {
            PersonalKind::Instructions if policy.instructions.value => {
                carried.add_documents(&source, target)
            }
            PersonalKind::Commands if policy.commands.value => {
                carried.add_documents(&source, target)
            }
            PersonalKind::Skills if policy.skills.value => carried.add_skills(&source, target),
            _ => carried.leave_out(&source, "switched off by `carry_in`"),
        }
    }
    carried
}

impl CarriedIn {
    /// One Markdown file, or a tree of them.
    fn add_documents(&mut self, source: &Path, target: &Path) {
        let is_markdown = |path: &Path| path.extension().is_some_and(|extension| extension == "md");
        for file in files_below(source)
            .filter(|file| is_markdown(file))
            .take(FILE_LIMIT + 1)
        {
            let outcome = match file.canonicalize() {
                Ok(real) if is_markdown(&real) => self.add(&real, relocated(&file, source, target)),
                _ => Err("a link to something other than Markdown".to_owned()),
            };
            if let Err(reason) = outcome {
                self.leave_out(&file, &reason);
            }
        }
    }

    fn add_skills(&mut self, source: &Path, target: &Path) {
        let mut skills: Vec<PathBuf> = fs::read_dir(source)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        skills.retain(|skill| skill.join("SKILL.md").is_file());
        skills.sort();
        for skill in skills {
            let count = self.files.len();
            let bytes = self.bytes;
            if let Err(reason) = self.add_skill(&skill, &relocated(&skill, source, target)) {
                self.files.truncate(count);
                self.bytes = bytes;
                self.leave_out(&skill, &reason);
            }
        }
    }

    fn add_skill(&mut self, skill: &Path, target: &Path) -> Result<(), String> {
        if [".claude-plugin", ".codex-plugin"]
            .iter()
            .any(|manifest| skill.join(manifest).exists())
        {
            return Err("a plugin, which needs a marketplace".to_owned());
        }
        if self.files.iter().any(|file| file.path.starts_with(target)) {
            return Err("another skill has that name".to_owned());
        }
        // A manager of dotfiles may link each file of a skill on its own.
        let manifest = skill
            .join("SKILL.md")
            .canonicalize()
            .map_err(|error| error.to_string())?;
        let homes = [
            skill.canonicalize().ok(),
            if manifest.ends_with("SKILL.md") {
                manifest.parent().map(Path::to_owned)
            } else {
                None
            },
        ];
        for file in files_below(skill) {
            match file.canonicalize() {
                Ok(real) if homes.iter().flatten().any(|home| real.starts_with(home)) => {
                    self.add(&real, relocated(&file, skill, target))?;
                }
                _ => return Err("it links to a file outside itself".to_owned()),
            }
        }
        Ok(())
    }

    fn add(&mut self, real: &Path, path: PathBuf) -> Result<(), String> {
        let metadata = real.metadata().map_err(|error| error.to_string())?;
        if self.bytes + metadata.len() > BYTE_LIMIT || self.files.len() >= FILE_LIMIT {
            return Err(format!(
                "past the limit of {} MiB or {FILE_LIMIT} files",
                BYTE_LIMIT >> 20
            ));
        }
        let content = real
            .canonicalize()
            .and_then(|real| folder::read_file(&real, BYTE_LIMIT))
            .map_err(|error| error.to_string())?;
        self.bytes += metadata.len();
        self.files.push(SandboxFile {
            path,
            content,
            executable: metadata.permissions().mode() & 0o100 != 0,
        });
        Ok(())
    }

    fn leave_out(&mut self, path: &Path, reason: &str) {
        self.left_out
            .push(format!("`{}` ({reason})", path.display()));
    }
}

/// The regular files at or below a path, without hidden ones such as `.git` and `.env`.
fn files_below(root: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp);
    walk.build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
}

fn relocated(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.components()
        .chain(path.components().skip(from.components().count()))
        .collect()
}
