//! Names what an agent's own configuration files ask for and a sandbox does not give.

use std::path::Path;

use scc_base::folder;
use scc_base::output::one_line;
use serde_json::Value;

use super::interface::Request;

/// A larger file is not read. The user then misses a notice, but the policy is not affected.
const READ_LIMIT: u64 = 4 << 20;
const NAMES_SHOWN: usize = 8;

pub struct IgnoredSettings<'a> {
    request: &'a Request<'a>,
    found: Vec<String>,
}

impl<'a> IgnoredSettings<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            found: Vec::new(),
        }
    }

    pub fn servers(&mut self, file: &Path, key: &str) {
        let approved = &self.request.config.mcp_servers;
        let mut names = names_in(file, key);
        names.retain(|name| !approved.iter().any(|server| server.value.name == *name));
        self.add(
            "MCP servers",
            &names,
            file,
            "ask for them under `additional_mcp_servers` in `.scc.yaml`",
        );
    }

    pub fn plugins(&mut self, file: &Path, key: &str) {
        let approved = &self.request.config.plugins;
        let mut names = names_in(file, key);
        names.retain(|name| {
            !approved
                .iter()
                .any(|plugin| plugin.value.to_string() == *name)
        });
        self.add(
            "plugins",
            &names,
            file,
            "ask for them under `additional_plugins` in `.scc.yaml`",
        );
    }

    pub fn project_hooks(&mut self, file: &Path) {
        if !self.request.config.carry_in.project_hooks.value {
            self.add(
                "hooks",
                &names_in(file, "hooks"),
                file,
                "switched off by `carry_in`",
            );
        }
    }

    pub fn personal_hooks(&mut self, file: &Path) {
        self.add(
            "hooks",
            &names_in(file, "hooks"),
            file,
            "they are written for the host",
        );
    }

    pub fn into_list(self) -> Vec<String> {
        self.found
    }

    fn add(&mut self, what: &str, names: &[String], file: &Path, why: &str) {
        if names.is_empty() {
            return;
        }
        let mut shown: Vec<_> = names
            .iter()
            .take(NAMES_SHOWN)
            .map(|name| format!("{:.60}", one_line(name)))
            .collect();
        if names.len() > NAMES_SHOWN {
            shown.push(format!("{} more", names.len() - NAMES_SHOWN));
        }
        let file = file.strip_prefix(self.request.workspace).unwrap_or(file);
        self.found.push(format!(
            "{what} of `{}`: {} ({why})",
            file.display(),
            shown.join(", ")
        ));
    }
}

/// The entries of one table that are not switched off.
fn names_in(file: &Path, key: &str) -> Vec<String> {
    let document = read(file).unwrap_or_default();
    let entries = document[key].as_object().into_iter().flatten();
    entries
        .filter(|(_, entry)| **entry != false && entry["enabled"] != false)
        .map(|(name, _)| name.clone())
        .collect()
}

/// Reads a JSON or TOML file, if it is a regular file. An agent may have left a pipe or a link to a
/// device in its place.
pub(super) fn read(path: &Path) -> Option<Value> {
    let text =
        String::from_utf8(folder::read_file(&path.canonicalize().ok()?, READ_LIMIT).ok()?).ok()?;
    if path.extension()? == "toml" {
        toml::from_str(&text).ok()
    } else {
        serde_json::from_str(&text).ok()
    }
}
