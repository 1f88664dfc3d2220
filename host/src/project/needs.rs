//! What a project needs, and the file that says so.

use std::collections::{BTreeMap, BTreeSet};

use scc_config::format::Toolchain;
use scc_protocol::policy::HostPattern;
use serde::Serialize;

use super::known_tools::KnownTool;
use super::range;
use super::tree::{directory_of, join, name_of};

/// A proposal for `.scc.yaml`. Paths are relative to the workspace.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Needs {
    pub toolchains: Vec<Found>,
    /// Debian packages, each with the file that calls for it.
    pub packages: BTreeMap<&'static str, String>,
    pub private_directories: BTreeSet<String>,
    #[serde(rename = "setup")]
    pub installs: Vec<Install>,
    /// Commands that print the address of a package manager's registry.
    #[serde(skip)]
    pub registry_queries: BTreeSet<String>,
    /// Each host, with what named it.
    pub hosts: BTreeMap<HostPattern, String>,
    /// The developer's variables that point package managers at mirrors.
    pub variables: BTreeSet<&'static str>,
    /// What could not be read or carried over.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Found {
    pub toolchain: Toolchain,
    pub file: String,
    /// Whether a version file such as `.nvmrc` asks for it, and not a manifest.
    pub is_pinned: bool,
}

/// How the dependencies of one directory are installed. Each command is text for bash.
#[derive(Clone, Debug, Serialize)]
pub struct Install {
    pub command: String,
    /// Downloads the same with nothing but manifests at hand.
    #[serde(skip)]
    pub download: String,
}

impl Found {
    /// A shell command that prints the name of each of these tools that a sandbox has.
    pub fn presence_query(tools: &[Self]) -> String {
        let known = tools
            .iter()
            .filter_map(|found| KnownTool::named(found.toolchain.name()));
        let test = |tool: &KnownTool| {
            format!(
                "! command -v {} >/dev/null || echo {}\n",
                tool.main_program(),
                tool.name
            )
        };
        known.map(test).collect()
    }

    /// `answer` is what [`Self::presence_query`] printed.
    pub fn is_among(&self, answer: &[u8]) -> bool {
        String::from_utf8_lossy(answer)
            .lines()
            .any(|name| name == self.toolchain.name())
    }
}

impl Needs {
    pub fn is_empty(&self) -> bool {
        self.toolchains.is_empty() && self.installs.is_empty() && self.hosts.is_empty()
    }

    pub(super) fn version_of(&self, name: &str) -> Option<&str> {
        self.found(name)?.toolchain.version()
    }

    pub(super) fn found(&self, name: &str) -> Option<&Found> {
        self.toolchains
            .iter()
            .find(|found| found.toolchain.name() == name)
    }

    /// Adds a tool, unless there is one of that name. An empty version means the newest.
    pub(super) fn want(&mut self, name: &str, version: &str, file: &str) {
        if self.found(name).is_none() {
            self.add(name, version, file, false);
        }
    }

    /// Adds the first of the release lines that is in a manifest's range. A version that a file
    /// further from the root asks for gives way if it is outside that range.
    pub(super) fn want_in_range(
        &mut self,
        name: &str,
        range: &str,
        lines: &[&str],
        manifest: &str,
    ) {
        let depth = |file: &str| file.matches('/').count();
        let gives_way = |found: &mut Found| {
            found.toolchain.name() == name
                && depth(&found.file) > depth(manifest)
                && found
                    .toolchain
                    .version()
                    .is_some_and(|version| !range::allows(range, version))
        };
        for Found {
            toolchain, file, ..
        } in self.toolchains.extract_if(.., gives_way)
        {
            self.notes.push(format!(
                "`{file}` asks for {toolchain}, but `{manifest}` decides"
            ));
        }
        self.want(name, &range::choose(range, lines), manifest);
    }

    /// Adds a version that a file insists on. Only Python's versions can stand side by side,
    /// since each has a program of its own name.
    pub(super) fn pin(&mut self, name: &str, version: &str, file: &str) {
        match self.found(name) {
            Some(Found {
                toolchain,
                file: first,
                ..
            }) if name != "python" => {
                let is_same = version.is_empty()
                    || format!("{}.", toolchain.version().unwrap_or_default())
                        .starts_with(&format!("{version}."));
                if !is_same {
                    self.notes.push(format!(
                        "`{file}` asks for {name} {version}, but `{first}` decides: {toolchain}"
                    ));
                }
            }
            _ => self.add(name, version, file, true),
        }
    }

    pub(super) fn add(&mut self, name: &str, version: &str, file: &str, is_pinned: bool) {
        match Toolchain::new(name, version) {
            Ok(toolchain)
                if self
                    .toolchains
                    .iter()
                    .any(|found| found.toolchain == toolchain) => {}
            Ok(toolchain) => self.toolchains.push(Found {
                toolchain,
                file: file.to_owned(),
                is_pinned,
            }),
            Err(problem) => self.notes.push(format!("`{file}` is left out: {problem}")),
        }
    }

    /// Adds Debian's development package for a library, and the only compiler that finds it.
    pub(super) fn library(&mut self, package: &'static str, file: &str) {
        for package in [package, "build-essential", "pkg-config"] {
            self.packages
                .entry(package)
                .or_insert_with(|| file.to_owned());
        }
    }

    /// Gives the sandbox its own directory `name` beside the manifest.
    pub(super) fn keep_private(&mut self, manifest: &str, name: &str) {
        self.private_directories
            .insert(join(directory_of(manifest), name));
    }

    /// Adds commands that run beside the manifest.
    pub(super) fn install(&mut self, manifest: &str, command: &str, download: &str) {
        self.installs.push(Install {
            command: beside(manifest, command),
            download: beside(manifest, download),
        });
    }

    /// Has the package manager asked for its registry, unless a file of one of these names has
    /// said.
    pub(super) fn ask_for_registry(&mut self, manifest: &str, query: &str, unless_in: &[&str]) {
        if !self
            .hosts
            .values()
            .any(|file| unless_in.contains(&name_of(file)))
        {
            self.registry_queries.insert(beside(manifest, query));
        }
    }
}

fn beside(manifest: &str, command: &str) -> String {
    match directory_of(manifest) {
        "" => command.to_owned(),
        // `cd` would take such a name for an option.
        directory if directory.starts_with('-') => {
            format!("cd ./{} && {command}", shell_words::quote(directory))
        }
        directory => format!("cd {} && {command}", shell_words::quote(directory)),
    }
}
