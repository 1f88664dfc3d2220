//! The security rules that keep a plugin or an MCP server out, whoever asks for it.

use std::path::{Component, Path, PathBuf};

use scc_base::workspace;
use scc_protocol::policy::HostPattern;

use super::findings::Sourced;
use super::format::{McpServer, PluginId, Security};

/// In a sandbox these come from the image, so the host's symlinks there mean nothing.
const IMAGE_DIRECTORIES: &[&str] = &["/bin", "/opt", "/sbin", "/usr"];

/// Each method gives the pattern or setting that blocks the item, and whose it is.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// The organisation's rules, or the user's if there is no organisation.
    pub(super) authority: Sourced<Security>,
    /// Under an organisation, what the user blocks besides.
    pub(super) personal: Option<Sourced<Security>>,
    /// From every layer.
    pub(super) hosts: Vec<Sourced<HostPattern>>,
}

impl Blocks {
    pub fn plugin(&self, id: &PluginId) -> Option<Sourced<String>> {
        self.first(|security| {
            id.first_match(&security.blocked_plugins)
                .map(ToString::to_string)
        })
    }

    pub fn mcp_server(&self, server: &McpServer) -> Option<Sourced<String>> {
        self.first(|security| {
            server
                .first_match(&security.blocked_mcp_servers)
                .map(ToString::to_string)
        })
    }

    pub fn host(&self, host: &HostPattern) -> Option<Sourced<String>> {
        let block = self.hosts.iter().find(|block| block.value.covers(host))?;
        Some(Sourced {
            value: block.value.to_string(),
            source: block.source.clone(),
        })
    }

    pub fn stdio(&self, server: &McpServer) -> Option<Sourced<String>> {
        let rule = "a stdio command must be an absolute path, without `..` or variables";
        let unclear =
            (!is_literal_absolute(server.command()?)).then(|| Sourced::built_in(rule.into()));
        self.stdio_switch()
            .or(unclear)
            .or_else(|| self.stdio_prefixes(server.command()?))
    }

    /// A plugin names its commands as it likes, so only the switch and any prefixes apply.
    pub fn bundled_stdio(&self, server: &McpServer) -> Option<Sourced<String>> {
        let command = server.command()?;
        self.stdio_switch().or_else(|| self.stdio_prefixes(command))
    }

    pub fn local_exceptions(&self) -> Option<Sourced<String>> {
        self.first(|security| {
            (security.allow_local_exceptions == Some(false))
                .then(|| "allow_local_exceptions: false".into())
        })
    }

    fn stdio_switch(&self) -> Option<Sourced<String>> {
        let Sourced {
            value: security,
            source,
        } = &self.authority;
        (!security.allow_stdio_mcp).then(|| Sourced {
            value: "allow_stdio_mcp: false".into(),
            source: source.clone(),
        })
    }

    fn stdio_prefixes(&self, command: &Path) -> Option<Sourced<String>> {
        let under = |prefix: &PathBuf| {
            is_literal_absolute(command) && resolved(command).starts_with(resolved(prefix))
        };
        self.first(
            |Security {
                 allowed_stdio_prefixes: prefixes,
                 ..
             }| {
                (!prefixes.is_empty() && !prefixes.iter().any(under))
                    .then(|| "allowed_stdio_prefixes".into())
            },
        )
    }

    fn layers(&self) -> impl Iterator<Item = &Sourced<Security>> {
        std::iter::once(&self.authority).chain(&self.personal)
    }

    pub(super) fn first(
        &self,
        rule: impl Fn(&Security) -> Option<String>,
    ) -> Option<Sourced<String>> {
        self.layers().find_map(|layer| {
            Some(Sourced {
                value: rule(&layer.value)?,
                source: layer.source.clone(),
            })
        })
    }
}

fn is_literal_absolute(command: &Path) -> bool {
    command.is_absolute()
        && !command
            .components()
            .any(|part| part == Component::ParentDir)
        && !command.to_string_lossy().contains('$')
}

/// The path with the symlinks of its longest existing part followed.
fn resolved(path: &Path) -> PathBuf {
    if IMAGE_DIRECTORIES
        .iter()
        .any(|directory| path.starts_with(directory))
    {
        return path.to_owned();
    }
    workspace::resolved(path)
}
