//! The registries that the developer has set for every project, as a company tends to.

use std::path::Path;

use super::needs::Needs;
use super::registries::hosts_on_line;

/// The settings of one language's package managers.
struct Settings {
    toolchain: &'static str,
    variables: &'static [&'static str],
    /// Relative to the home. A sandbox gets none of them, since they tend to hold tokens.
    files: &'static [&'static str],
    /// How a sandbox can get the same setting.
    instead: &'static str,
}

const SETTINGS: [Settings; 6] = [
    Settings {
        toolchain: "python",
        variables: &[
            "PIP_INDEX_URL",
            "PIP_EXTRA_INDEX_URL",
            "PIP_TRUSTED_HOST",
            "UV_DEFAULT_INDEX",
            "UV_INDEX",
            "UV_INDEX_URL",
            "UV_EXTRA_INDEX_URL",
        ],
        files: &[
            ".config/pip/pip.conf",
            ".pip/pip.conf",
            ".config/uv/uv.toml",
        ],
        instead: "set `PIP_INDEX_URL` or `UV_DEFAULT_INDEX` and run `scc init --force`",
    },
    Settings {
        toolchain: "node",
        variables: &[
            "npm_config_registry",
            "NPM_CONFIG_REGISTRY",
            "YARN_REGISTRY",
            "YARN_NPM_REGISTRY_SERVER",
            "COREPACK_NPM_REGISTRY",
        ],
        files: &[".npmrc", ".yarnrc.yml"],
        instead: "name the registry in the project's `.npmrc`",
    },
    Settings {
        toolchain: "go",
        variables: &[
            "GOPROXY",
            "GOSUMDB",
            "GONOSUMDB",
            "GONOPROXY",
            "GOPRIVATE",
            "GOINSECURE",
        ],
        files: &[".config/go/env"],
        instead: "set `GOPROXY` and run `scc init --force`",
    },
    Settings {
        toolchain: "rust",
        variables: &[],
        files: &[".cargo/config.toml"],
        instead: "name the registry in the project's `.cargo/config.toml`",
    },
    Settings {
        toolchain: "ruby",
        variables: &[],
        files: &[".bundle/config"],
        instead: "name the source in the `Gemfile`",
    },
    Settings {
        toolchain: "maven",
        variables: &[],
        files: &[".m2/settings.xml"],
        instead: "name the repository in `pom.xml`",
    },
];

pub(super) fn detect(home: &Path, needs: &mut Needs) {
    for Settings {
        toolchain,
        variables,
        files,
        instead,
    } in &SETTINGS
    {
        if needs.found(toolchain).is_none() {
            continue;
        }
        for (name, value) in variables
            .iter()
            .filter_map(|name| Some((name, std::env::var(name).ok()?)))
        {
            if value.contains('@') {
                needs.notes.push(format!("`{name}` is left out, since the agent could read its login; to pass it, add it to `environment.variables`"));
                continue;
            }
            needs.variables.insert(name);
            for host in hosts_on_line(&value.replace('|', " ")) {
                needs
                    .hosts
                    .entry(host)
                    .or_insert_with(|| format!("${name}"));
            }
        }
        for file in *files {
            let text = std::fs::read_to_string(home.join(file)).unwrap_or_default();
            // XML names its schemas by address too.
            let settings = text.lines().filter(|line| {
                !line.trim_start().starts_with(['#', ';'])
                    && !line.contains("xsd")
                    && !line.contains("xmlns")
            });
            if let Some(host) = settings
                .flat_map(hosts_on_line)
                .find(|host| !needs.hosts.contains_key(host))
            {
                needs.notes.push(format!(
                    "your `~/{file}` names {host}, and a sandbox does not get that file; {instead}"
                ));
            }
        }
    }
}
