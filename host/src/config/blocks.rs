//! The security rules that keep a plugin or an MCP server out, whoever asks for it.

use std::path::{Component, Path, PathBuf};

use super::findings::{Layer, Sourced};
use super::format::{McpServer, PluginId, Security};

/// In a sandbox these come from the image, so the host's symlinks there mean nothing.
const IMAGE_DIRECTORIES: &[&str] = &["/bin", "/opt", "/sbin", "/usr"];

/// Each method gives the pattern or setting that blocks the item, and whose it is.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// The organisation's, or with none the user's.
    pub(super) authority: Sourced<Security>,
    /// Under an organisation, what the user blocks besides.
    pub(super) personal: Option<Sourced<Security>>,
}

impl Blocks {
    pub fn plugin(&self, id: &PluginId) -> Option<Sourced<String>> {
        self.first(|security| id.first_match(&security.blocked_plugins).map(ToString::to_string))
    }

    pub fn mcp_server(&self, server: &McpServer) -> Option<Sourced<String>> {
        self.first(|security| server.first_match(&security.blocked_mcp_servers).map(ToString::to_string))
    }

    pub fn stdio(&self, server: &McpServer) -> Option<Sourced<String>> {
        let command = server.command()?;
        let Security { allow_stdio_mcp, allowed_stdio_prefixes, .. } = &self.authority.value;
        let outside = |prefixes: &[PathBuf]| {
            !prefixes.is_empty() && !prefixes.iter().any(|prefix| resolved(command).starts_with(resolved(prefix)))
        };
        let (rule, source) = if !allow_stdio_mcp {
            ("allow_stdio_mcp: false", self.authority.source.clone())
        } else if !is_literal_absolute(command) {
            ("a stdio command must be an absolute path, without `..` or variables", Layer::BuiltIn)
        } else if outside(allowed_stdio_prefixes) {
            ("allowed_stdio_prefixes", self.authority.source.clone())
        } else if self.personal.as_ref().is_some_and(|own| outside(&own.value.allowed_stdio_prefixes)) {
            ("allowed_stdio_prefixes", Layer::User)
        } else {
            return None;
        };
        Some(Sourced { value: rule.into(), source })
    }

    pub(super) fn layers(&self) -> impl Iterator<Item = &Sourced<Security>> {
        std::iter::once(&self.authority).chain(&self.personal)
    }

    pub(super) fn first(&self, rule: impl Fn(&Security) -> Option<String>) -> Option<Sourced<String>> {
        self.layers().find_map(|layer| Some(Sourced { value: rule(&layer.value)?, source: layer.source.clone() }))
    }
}

fn is_literal_absolute(command: &Path) -> bool {
    command.is_absolute()
        && !command.components().any(|part| part == Component::ParentDir)
        && !command.to_string_lossy().contains('$')
}

/// The path with the symlinks of its longest existing part followed.
fn resolved(path: &Path) -> PathBuf {
    if IMAGE_DIRECTORIES.iter().any(|directory| path.starts_with(directory)) {
        return path.to_owned();
    }
    let through = |ancestor: &Path| Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?));
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}
