//! Git's configuration as a command will see it, from every source.

use scc_shell::Word;

use super::query::{Answer, CannotTell, Repository};

pub struct Config {
    /// From files, variables and `-c`, with the strongest last.
    current: Vec<(String, Word)>,
    /// What earlier steps set, if they run.
    planned: Vec<(String, Word)>,
}

/// Git ignores case in the section and the name, but not in the subsection between them.
pub fn normalise_key(key: &str) -> String {
    match (key.find('.'), key.rfind('.')) {
        (Some(first), Some(last)) => [
            &key[..first].to_ascii_lowercase(),
            &key[first..last],
            &key[last..].to_ascii_lowercase(),
        ]
        .concat(),
        _ => key.to_owned(),
    }
}

impl Repository<'_> {
    /// Whether git has this command, as one of its own or as a `git-NAME` on the caller's `PATH`.
    pub fn has_command(&self, name: &str) -> Answer<bool> {
        let mut git = self.git_nearby()?;
        git.env("PATH", self.variable("PATH")?.unwrap_or_default());
        Ok(self
            .read(git, &["--list-cmds=main,others"])?
            .lines()
            .any(|command| command == name))
    }

    /// Whether a hook could make a commit fail.
    pub fn has_commit_hooks(&self) -> Answer<bool> {
        let hooks = self.common_directory()?.join("hooks");
        // The query's own setting, which switches hooks off, is always listed.
        Ok(self.config(&[])?.all("core.hookspath").len() > 1
            || ["pre-commit", "prepare-commit-msg", "commit-msg"]
                .iter()
                .any(|name| hooks.join(name).exists()))
    }

    pub fn config(&self, planned: &[(String, Word)]) -> Answer<Config> {
        let mut git = match self.git_nearby() {
            Err(CannotTell::NoGit) => {
                return Ok(Config {
                    current: self.location.settings.clone(),
                    planned: planned.to_vec(),
                });
            }
            git => git?,
        };
        // Listing runs nothing, so it alone may see the settings that the environment carries.
        let inherited = self
            .queries
            .context()
            .environment
            .iter()
            .filter_map(|(name, _)| name.to_str());
        for name in inherited.chain(self.location.variables.keys().map(String::as_str)) {
            if name.starts_with("GIT_CONFIG_") {
                git.env(name, self.variable(name)?.unwrap_or_default());
            }
        }
        for (key, value) in planned
            .iter()
            .chain(&self.location.settings)
            .filter(|(key, _)| key.starts_with("include"))
        {
            git.arg("-c").arg(format!(
                "{key}={}",
                value.known().ok_or_else(|| CannotTell::hidden(key))?
            ));
        }

        let listing = self.read(git, &["config", "--list", "-z"])?;
        let entries = listing
            .split_terminator('\0')
            .map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        let entries = entries.map(|(key, value)| (key.to_owned(), Word::from(value)));
        Ok(Config {
            current: entries
                .chain(self.location.settings.iter().cloned())
                .collect(),
            planned: planned.to_vec(),
        })
    }
}

impl Config {
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Word)> {
        self.current
            .iter()
            .chain(&self.planned)
            .map(|(key, value)| (key.as_str(), value))
    }

    /// Every value of a key that takes several.
    pub fn all(&self, key: &str) -> Vec<&Word> {
        self.entries()
            .filter(|(name, _)| *name == key)
            .map(|(_, value)| value)
            .collect()
    }

    /// The values that a key which takes one may have by the time the command runs.
    pub fn possible(&self, key: &str) -> Vec<&Word> {
        let is_key = |(name, _): &&(String, Word)| name.eq_ignore_ascii_case(key);
        self.current
            .iter()
            .rfind(is_key)
            .into_iter()
            .chain(self.planned.iter().filter(is_key))
            .map(|(_, value)| value)
            .collect()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.possible(key).last()?.known()
    }

    /// Whether a boolean key is set, and may have this value.
    pub fn may_be(&self, key: &str, expected: bool) -> bool {
        self.possible(key)
            .iter()
            .any(|value| value.known().is_none_or(|text| is_true(text) == expected))
    }
}

fn is_true(text: &str) -> bool {
    let is_zero = text
        .trim_start_matches(['+', '-'])
        .bytes()
        .all(|byte| b"0xXkKmMgG".contains(&byte));
    !is_zero
        && !["false", "no", "off"]
            .iter()
            .any(|no| text.eq_ignore_ascii_case(no))
}
