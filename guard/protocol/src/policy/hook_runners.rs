//! The programs that run a project's git hooks, as data: where each keeps the edits that it puts
//! aside, and what switches it off.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use super::glob::Glob;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookRunner {
    pub name: String,
    #[serde(default)]
    pub patches: Vec<PatchLocation>,
    /// The message of the stash that it makes.
    pub stash: Option<Glob>,
    /// Environment variables, each with the values that make it skip some hooks or all.
    #[serde(default)]
    pub off_switches: BTreeMap<String, Glob>,
}

/// Written as `$VARIABLE/directory/name`. `GIT_DIR` and `GIT_COMMON_DIR` are asked of git.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PatchLocation {
    pub variable: String,
    pub directory: String,
    pub name: Glob,
}

impl TryFrom<String> for PatchLocation {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.strip_prefix('$').and_then(|rest| rest.split_once('/'));
        let (variable, path) =
            parts.ok_or_else(|| format!("`{text}` does not start with `$VARIABLE/`"))?;
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok(Self {
            variable: variable.to_owned(),
            directory: directory.to_owned(),
            name: Glob::new(name),
        })
    }
}

pub fn hook_runners() -> &'static [HookRunner] {
    static RUNNERS: OnceLock<Vec<HookRunner>> = OnceLock::new();
    RUNNERS.get_or_init(|| {
        serde_json::from_str(include_str!("hook_runners.json")).expect("a test parses the runners")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_runner_says_something_about_itself() {
        for runner in hook_runners() {
            let is_empty = runner.patches.is_empty()
                && runner.stash.is_none()
                && runner.off_switches.is_empty();
            assert!(!is_empty, "{}", runner.name);
        }
    }
}
