//! Where a repository and its remotes lie on this machine.

use std::path::{Path, PathBuf};

use super::config::Config;
use super::query::{Answer, Repository};
use crate::places::resolve;

impl Repository<'_> {
    /// Whether an option or a variable, and not the directory, says which repository is meant.
    pub fn is_named_explicitly(&self) -> bool {
        let is_set = |name| self.variable(name) != Ok(None);
        !self.location.options.is_empty()
            || ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR"]
                .into_iter()
                .any(is_set)
    }

    /// The git directory that all worktrees share.
    pub fn common_directory(&self) -> Answer<PathBuf> {
        let path = self.read(
            self.git()?,
            &["rev-parse", "--path-format=absolute", "--git-common-dir"],
        )?;
        Ok(path.trim_end_matches('\n').into())
    }

    /// The command's directory, relative to the top of the working tree.
    pub fn path_from_top(&self) -> Answer<PathBuf> {
        Ok(self
            .look_up(&["rev-parse", "--show-prefix"])?
            .unwrap_or_default()
            .into())
    }

    /// The directories of a sparse checkout's cone.
    pub fn sparse_directories(&self) -> Answer<Vec<PathBuf>> {
        let listing = self.lines(&["-c", "core.quotePath=false", "sparse-checkout", "list"])?;
        Ok(listing.into_iter().map(PathBuf::from).collect())
    }

    /// The resolved paths below which a command can change something: the working tree if there is
    /// one, the refs, the objects and the index.
    pub fn parts(&self) -> Answer<Vec<PathBuf>> {
        let paths = [
            "--git-common-dir",
            "--git-path",
            "objects",
            "--git-path",
            "index",
        ];
        let data = self.lines(&[&["rev-parse", "--path-format=absolute"], &paths[..]].concat())?;
        let mut parts: Vec<PathBuf> = self.top().ok().into_iter().collect();
        for path in data.iter().map(|path| resolve(path.as_ref())) {
            if !parts.iter().any(|part| path.starts_with(part)) {
                parts.push(path);
            }
        }
        // A working tree can have the developer's git directory inside it.
        parts.extend(data.first().map(|common| resolve(common.as_ref())));
        parts.dedup();
        Ok(parts)
    }

    /// The directories of the remotes that are on this machine.
    pub fn local_remotes(&self) -> Answer<Vec<PathBuf>> {
        let config = self.config(&[])?;
        let is_url = |key: &str| {
            key.starts_with("remote.") && (key.ends_with(".url") || key.ends_with(".pushurl"))
        };
        let urls = config
            .entries()
            .filter(|(key, _)| is_url(key))
            .filter_map(|(_, url)| url.known());
        Ok(urls.filter_map(|url| self.local_directory(url)).collect())
    }

    /// The directories that a push to `remote` goes to, if it is sure to go nowhere else.
    pub fn local_push_destinations(&self, config: &Config, remote: &str) -> Option<Vec<PathBuf>> {
        let setting = |name: &str| config.all(&format!("remote.{remote}.{name}"));
        if !setting("vcs").is_empty() || !setting("receivepack").is_empty() {
            return None;
        }
        let urls = match [setting("pushurl"), setting("url")]
            .into_iter()
            .find(|urls| !urls.is_empty())
        {
            Some(urls) => urls
                .into_iter()
                .map(|url| url.known())
                .collect::<Option<_>>()?,
            None => vec![remote],
        };
        let is_rewritten = |url: &str| {
            let mut rewrites = config
                .entries()
                .filter(|(key, _)| key.ends_with("insteadof"));
            rewrites.any(|(_, start)| url.starts_with(start.prefix()))
        };
        urls.into_iter()
            .map(|url| {
                if is_rewritten(url) {
                    None
                } else {
                    self.local_directory(url)
                }
            })
            .collect()
    }

    fn local_directory(&self, url: &str) -> Option<PathBuf> {
        let path = url.strip_prefix("file://").unwrap_or(url);
        let names_host = path
            .split('/')
            .next()
            .is_some_and(|first| first.contains(':'));
        if names_host {
            return None;
        }
        let base = match Path::new(path).is_absolute() {
            true => PathBuf::new(),
            false => self.top().unwrap_or_else(|_| self.directory().to_owned()),
        };
        // Git also tries the name with `.git` added.
        [base.join(path), base.join(format!("{path}.git"))]
            .iter()
            .find(|it| it.is_dir())
            .map(|it| resolve(it))
    }
}
