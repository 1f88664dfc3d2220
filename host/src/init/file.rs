//! A project's needs as the text of `.scc.yaml`, and as a summary for the developer.

use scc_config::explain::section;
use serde_json::json;

use super::Draft;
use crate::templates;

const HEADING: &str = "# This project's settings for scc. `scc config explain` shows their effect.\n\
    # Each developer approves this file, and every change to it, with `scc trust`.\n";

/// One item of a list, and the file that calls for it, if one does.
struct Entry<'a>(String, Option<&'a str>);

/// A key of `.scc.yaml`, its title in the summary, and its items.
struct List<'a>(&'static str, &'static str, Vec<Entry<'a>>);

impl Draft {
    pub(super) fn text(&self) -> String {
        if self.is_empty() {
            return templates::PROJECT.to_owned();
        }
        let mut environment: String = self
            .environment_lists()
            .iter()
            .map(|list| list.as_yaml("  "))
            .collect();
        if let Some(path) = self.devcontainer_path() {
            environment.insert_str(0, &format!("  devcontainer: {}\n", json!(path)));
        }
        if !environment.is_empty() {
            environment.insert_str(0, "environment:\n");
        }
        [HEADING.to_owned(), environment, self.hosts().as_yaml("")]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn summary(&self) -> String {
        let lists = self.environment_lists().into_iter().chain([self.hosts()]);
        let shown = |Entry(value, file): &Entry| {
            file.map_or(value.clone(), |file| format!("{value} (from {file})"))
        };
        let lists = lists.map(|List(_, title, entries)| section(title, entries.iter().map(shown)));
        let sections = [section("Dev container", self.devcontainer_path())]
            .into_iter()
            .chain(lists);
        sections
            .chain([section("Note", &self.needs.notes)])
            .flatten()
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn environment_lists(&self) -> [List<'_>; 5] {
        let needs = &self.needs;
        let toolchains = needs
            .toolchains
            .iter()
            .map(|found| Entry(found.toolchain.to_string(), Some(&found.file)));
        let packages = needs
            .packages
            .iter()
            .map(|(name, file)| Entry((*name).to_owned(), Some(file)));
        let private = needs
            .private_directories
            .iter()
            .map(|directory| Entry(directory.clone(), None));
        let variables = needs
            .variables
            .iter()
            .map(|name| Entry((*name).to_owned(), None));
        let setup = needs
            .installs
            .iter()
            .map(|install| Entry(install.command.clone(), None));
        [
            List("toolchains", "Toolchains", toolchains.collect()),
            List("packages", "Debian packages", packages.collect()),
            List(
                "private_directories",
                "Directories of the sandbox's own",
                private.collect(),
            ),
            List(
                "variables",
                "Your variables that the sandbox gets",
                variables.collect(),
            ),
            List(
                "setup",
                "Set-up, run in the sandbox when lock files change",
                setup.collect(),
            ),
        ]
    }

    fn hosts(&self) -> List<'_> {
        let hosts = self
            .needs
            .hosts
            .iter()
            .map(|(host, origin)| Entry(host.to_string(), Some(origin)));
        List("allowed_hosts", "Hosts", hosts.collect())
    }
}

impl List<'_> {
    /// A file's name can hold anything, so values are written as JSON strings and comments are
    /// escaped.
    fn as_yaml(&self, indent: &str) -> String {
        let Self(key, _, entries) = self;
        let line = |Entry(value, file): &Entry| {
            let comment = file
                .map(|file| format!("  # {}", file.escape_debug()))
                .unwrap_or_default();
            format!("{indent}  - {}{comment}\n", json!(value))
        };
        let lines: String = entries.iter().map(line).collect();
        if lines.is_empty() {
            lines
        } else {
            format!("{indent}{key}:\n{lines}")
        }
    }
}
