//! `features`, as toolchains and packages. A feature's own install script is never fetched or run.

use serde_json::{Map, Value};

use super::file::{File, text_of};
use super::left_out::{LeftOut, asks_for_something, lists};
use crate::format::{EnvironmentSettings, Toolchain};

/// Features that install the toolchain of the same name.
const SAME_NAME: &str = "node python go rust java ruby php maven gradle ant uv poetry pipx pipenv pdm hatch tox nox \
    pnpm yarn bun deno pre-commit ruff black mypy pytest cmake ninja just shellcheck hugo terraform conda pixi \
    golangci-lint jq";
/// Features, and the toolchain that each installs.
const OTHER_NAME: [(&str, &str); 6] = [
    ("github-cli", "gh"),
    ("gh-cli", "gh"),
    ("golang", "go"),
    ("aws-cli", "awscli"),
    ("miniconda", "conda"),
    ("kubectl", "kubernetes-client"),
];
/// Features whose tools every sandbox already has.
const ALREADY_THERE: &str = "common-utils common git claude-code codex";
/// Collections add these to a tool's name to say how they install it.
const INSTALLERS: [&str; 5] = ["-asdf", "-sdkman", "-homebrew", "-pipx", "-npm"];
/// Options that say how to install, and not what.
const WITHOUT_MEANING: &str = "installDirectlyFromGitHubRelease nvmVersion nvmInstallPath installYarnUsingApt jdkDistro \
    optimize installPath profile versionManager autoPull gradleVersion mavenVersion antVersion";
/// The newest releases with long-term support.
const LONG_TERM: [(&str, &str); 2] = [("node", "24"), ("java", "25")];

struct Feature<'a> {
    name: &'a str,
    /// Those that nothing has taken yet.
    options: Map<String, Value>,
    settings: &'a mut EnvironmentSettings,
    left_out: &'a mut LeftOut,
}

/// Call it once `settings` has its image and its commands.
pub fn add(file: &File, settings: &mut EnvironmentSettings, left_out: &mut LeftOut) {
    for (id, value) in file.features.iter().filter(|(_, value)| **value != false) {
        let options = match value {
            Value::Object(options) => options.clone(),
            Value::String(_) | Value::Number(_) => {
                Map::from_iter([("version".to_owned(), value.clone())])
            }
            _ => Map::new(),
        };
        if id.starts_with(['.', '/']) || id.contains("://") {
            left_out.add(
                format!("feature {id}"),
                "scc runs no feature's install script; use a Dockerfile",
            );
            continue;
        }
        let name = id
            .rsplit('/')
            .next()
            .and_then(|last| last.split([':', '@']).next())
            .unwrap_or(id);
        Feature {
            name: &name.to_ascii_lowercase(),
            options,
            settings,
            left_out,
        }
        .add();
    }
}

impl Feature<'_> {
    fn add(mut self) {
        let name = INSTALLERS
            .iter()
            .find_map(|it| self.name.strip_suffix(it))
            .unwrap_or(self.name);
        let tool = OTHER_NAME
            .iter()
            .find(|(feature, _)| *feature == name)
            .map(|(_, tool)| *tool);
        let version = self.take("version");
        match (name, version.as_deref()) {
            _ if lists(ALREADY_THERE, name) => return,
            ("git-lfs", _) => self.unless_in_base("git-lfs"),
            ("python", None | Some("os-provided" | "system")) => {
                self.unless_in_base("python3 python3-pip python3-venv python-is-python3");
            }
            ("node", version) => self.node(version.unwrap_or("lts")),
            ("java", version) => self.java(version.unwrap_or_default()),
            ("apt-packages" | "apt-get-packages" | "apt", _) => {
                let packages = self.take("packages").unwrap_or_default();
                self.packages(&packages);
                self.options.retain(|option, _| option == "ppas");
            }
            (name, _) if name.ends_with("-apt-get") => {
                self.packages(name.trim_end_matches("-apt-get"))
            }
            (name, version) if tool.is_some() || lists(SAME_NAME, name) => {
                self.toolchain(tool.unwrap_or(name), version.unwrap_or_default());
            }
            (name, _) if name.starts_with("docker-") || name == "podman" => {
                return self.leave_out("", "a sandbox gets no container engine");
            }
            _ => {
                return self.leave_out(
                    "",
                    "scc does not know it; name its tools in `environment.toolchains`",
                );
            }
        }
        for (option, value) in std::mem::take(&mut self.options) {
            if asks_for_something(&value) && !lists(WITHOUT_MEANING, &option) {
                self.leave_out(&format!(".{option}"), "scc does not use that option");
            }
        }
    }

    fn node(&mut self, version: &str) {
        self.toolchain("node", version);
        // The feature always brings both. Each is a download, so only one that is asked for is
        // taken.
        for (tool, version) in [("pnpm", self.take("pnpmVersion")), ("yarn", None)] {
            let is_used = self
                .settings
                .setup
                .iter()
                .any(|command| lists(command.as_str(), tool));
            if version.is_some() || is_used {
                self.toolchain(tool, &version.unwrap_or_default());
            }
        }
    }

    fn java(&mut self, version: &str) {
        // Builds differ after the first number, as in `21.0.2-tem`, and `1.8` is 8.
        self.toolchain(
            "java",
            version
                .strip_prefix("1.")
                .unwrap_or(version)
                .split(['.', '-'])
                .next()
                .unwrap_or(version),
        );
        for (tool, switch) in [
            ("maven", "installMaven"),
            ("gradle", "installGradle"),
            ("ant", "installAnt"),
        ] {
            if self.take(switch).is_some_and(|value| value == "true") {
                let version = self.take(&format!("{tool}Version"));
                self.toolchain(tool, &version.unwrap_or_default());
            }
        }
    }

    fn toolchain(&mut self, tool: &str, version: &str) {
        let version = match version {
            "none" => return,
            "lts" | "lts/*" => LONG_TERM
                .iter()
                .find(|(name, _)| *name == tool)
                .map_or("", |(_, version)| version),
            "" | "latest" | "stable" | "current" | "node" => "",
            _ if version
                .trim_start_matches('v')
                .starts_with(|c: char| c.is_ascii_digit()) =>
            {
                version
            }
            _ => {
                return self.leave_out(
                    "",
                    &format!("`{version}` is not a version number; use `environment.toolchains`"),
                );
            }
        };
        match Toolchain::new(tool, version) {
            Ok(toolchain) => {
                // A feature for this very tool overrides the version from a feature that only
                // installs it as an extra.
                self.settings
                    .toolchains
                    .0
                    .retain(|it| it.name() != toolchain.name() || it.version().is_some());
                let is_new = self
                    .settings
                    .toolchains
                    .iter()
                    .all(|it| it.name() != toolchain.name());
                self.settings
                    .toolchains
                    .0
                    .extend(is_new.then_some(toolchain));
            }
            Err(why) => self.leave_out("", &why),
        }
    }

    fn unless_in_base(&mut self, packages: &str) {
        if self.settings.image.is_some() || self.settings.dockerfile.is_some() {
            self.packages(packages);
        }
    }

    fn packages(&mut self, names: &str) {
        for name in names.split([',', ' ']).filter(|name| !name.is_empty()) {
            self.settings.packages.extend(
                self.left_out
                    .unless(format!("package {name}"), name.to_owned().try_into()),
            );
        }
    }

    fn take(&mut self, option: &str) -> Option<String> {
        text_of(&self.options.shift_remove(option)?)
    }

    fn leave_out(&mut self, part: &str, why: &str) {
        self.left_out
            .add(format!("feature {}{part}", self.name), why);
    }
}
