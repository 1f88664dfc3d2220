//! The keys that fit a sandbox to a project: its image, and what it sees and keeps.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, PathAddition};
use super::parse::or_default;
use super::pattern::Pattern;
use super::setup::SetupCommands;
use super::toolchain::Toolchains;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "environment settings, such as `packages`"
)]
pub struct EnvironmentSettings {
    /// A `devcontainer.json` to take settings from. Only `.scc.yaml` can name one, and `scc trust` covers its content.
    pub devcontainer: Option<WorkspacePath>,
    /// A Debian-like image to build on. The lowest layer that may name one decides.
    pub image: Option<ImageReference>,
    /// A Dockerfile to build on. Only `.scc.yaml` can name one, and `scc trust` covers its content.
    pub dockerfile: Option<WorkspacePath>,
    /// The text files that the Dockerfile may copy. `scc trust` covers their content too.
    pub build_files: Vec<WorkspacePath>,
    /// Tools from conda-forge, by name and version, such as `node@22`.
    #[serde(deserialize_with = "or_default")]
    pub toolchains: Toolchains,
    /// Shell commands that prepare a sandbox. They run again only when a lock file changes.
    #[serde(deserialize_with = "or_default")]
    pub setup: SetupCommands,
    /// Debian packages to install.
    pub packages: Vec<PackageName>,
    /// Variables to copy from the developer's environment.
    pub variables: Vec<VariableName>,
    /// Files and directories that look empty in the sandbox. The last part may be a pattern.
    pub masked_paths: Vec<WorkspacePath>,
    /// Directories of which the sandbox has its own, kept between sessions.
    pub private_directories: Vec<WorkspacePath>,
    /// Ports to publish on the host's loopback: `3000`, or `"HOST:SANDBOX"`.
    pub ports: Vec<PublishedPort>,
    /// Keep downloaded packages between sessions. Any layer can switch it off.
    pub package_caches: Option<bool>,
    /// Only a dev container sets variables.
    #[serde(skip)]
    pub values: Vec<Assignment>,
    /// Only a dev container adds to `PATH`.
    #[serde(skip)]
    pub search_path: Vec<PathAddition>,
}

/// What teams, projects and users may put under `environment`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "limits, such as `allowed_images`"
)]
pub struct EnvironmentLimits {
    /// If left out, any image.
    pub allowed_images: Option<Vec<Pattern>>,
    /// If left out, true unless there is a list of images, packages or toolchains, which a Dockerfile could go round.
    pub allow_dockerfile: Option<bool>,
    /// If left out, any package.
    pub allowed_packages: Option<Vec<Pattern>>,
    /// Patterns such as `uv` or `node@22*`. If left out, any toolchain, unless there is a list of images or packages.
    pub allowed_toolchains: Option<Vec<Pattern>>,
    /// If left out, any variable that is not blocked.
    pub allowed_variables: Option<Vec<Pattern>>,
    /// Patterns for variables that are never passed.
    pub blocked_variables: Vec<Pattern>,
    /// Set to false to forbid published ports.
    pub allow_ports: Option<bool>,
}

/// Images that stand in for those which `scc` would build.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an image for `base`, `proxy`, `claude` or `codex`"
)]
pub struct PrebuiltImages {
    /// In place of `scc-base`.
    pub base: Option<PinnedImage>,
    /// In place of `scc-proxy`.
    pub proxy: Option<PinnedImage>,
    /// An image that has Claude Code in `/opt/agent`.
    pub claude: Option<PinnedImage>,
    /// An image that has Codex in `/opt/agent`.
    pub codex: Option<PinnedImage>,
}

impl PrebuiltImages {
    pub fn by_name(&self) -> [(&'static str, &Option<PinnedImage>); 4] {
        [
            ("base", &self.base),
            ("proxy", &self.proxy),
            ("claude", &self.claude),
            ("codex", &self.codex),
        ]
    }
}

/// Declares text that has passed a test.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $test:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(with = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                if $test(&text) { Ok(Self(text)) } else { Err(format!("{text:?} is not {}", $expected)) }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_text!(
    ImageReference,
    is_image,
    "an image, such as `node:22-bookworm`"
);
checked_text!(
    PinnedImage,
    is_pinned_image,
    "an image by digest, such as `registry.example.com/base@sha256:…`"
);
checked_text!(
    PackageName,
    is_package,
    "a Debian package, such as `nodejs`"
);
checked_text!(
    VariableName,
    is_passable,
    "the name of a variable other than `HOME`, `PATH`, `SCC_*` and those of a proxy"
);
checked_text!(
    WorkspacePath,
    is_in_workspace,
    "a path below the workspace's root, outside `.git` and without `..`"
);

impl VariableName {
    /// Whether it may hold a model's key, or say where an agent keeps or sends one.
    pub fn is_an_agents(&self) -> bool {
        ["ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_"]
            .iter()
            .any(|prefix| self.0.starts_with(prefix))
    }
}

impl WorkspacePath {
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        parts(&self.0)
    }

    /// Whether a plain path is this one or below it. The last part here may be a pattern.
    pub fn covers(&self, path: &str) -> bool {
        let mut theirs = parts(path);
        self.parts().all(|own| {
            theirs
                .next()
                .is_some_and(|part| own == part || Pattern::from(own.to_owned()).matches(part))
        })
    }

    /// Without a leading `./` or a final `/`.
    pub fn plain(&self) -> String {
        self.parts().collect::<Vec<_>>().join("/")
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub(super) fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn is_image(text: &str) -> bool {
    is_word(text, "._-/:@") && !text.contains("..")
}

fn is_pinned_image(text: &str) -> bool {
    let digest = text
        .rsplit('@')
        .next()
        .and_then(|digest| digest.strip_prefix("sha256:"))
        .unwrap_or_default();
    is_image(text) && digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// To apt, a final `-` means removal.
fn is_package(text: &str) -> bool {
    is_word(text, "+.-=:~") && !text.ends_with('-')
}

fn is_passable(name: &str) -> bool {
    // A company proxy's address can hold a password, and would displace the sidecar's.
    let is_proxy = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"]
        .iter()
        .any(|it| name.eq_ignore_ascii_case(it));
    let is_reserved = is_proxy || matches!(name, "HOME" | "PATH") || name.starts_with("SCC_");
    is_word(name.trim_start_matches('_'), "_") && !is_reserved
}

fn is_in_workspace(path: &str) -> bool {
    !path.starts_with(['/', '~'])
        && !path.contains(char::is_control)
        && parts(path).next().is_some()
        && parts(path).all(|part| part != ".." && !part.eq_ignore_ascii_case(".git"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "WrittenPort")]
#[schemars(with = "WrittenPort")]
pub struct PublishedPort {
    pub host: u16,
    pub sandbox: u16,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a port such as `3000`, or a pair such as `\"8080:3000\"`"
)]
enum WrittenPort {
    Same(u16),
    Pair(String),
}

impl TryFrom<WrittenPort> for PublishedPort {
    type Error = String;

    fn try_from(written: WrittenPort) -> Result<Self, String> {
        match written {
            WrittenPort::Same(port) => port.to_string().parse(),
            WrittenPort::Pair(text) => text.parse(),
        }
    }
}

impl FromStr for PublishedPort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, sandbox) = text.split_once(':').unwrap_or((text, text));
        let port = |digits: &str| digits.parse().ok().filter(|port| *port != 0);
        let pair = port(host)
            .zip(port(sandbox))
            .map(|(host, sandbox)| Self { host, sandbox });
        pair.ok_or_else(|| {
            format!("{text:?} is not a port or `HOST:SANDBOX`; the address is always the loopback")
        })
    }
}

impl fmt::Display for PublishedPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.sandbox)
    }
}
