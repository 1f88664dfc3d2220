//! MCP servers, and how patterns apply to them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scc_protocol::policy::{Glob, HostPattern};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use url::Url;

use super::map::Map;
use super::pattern::{Pattern, fold};
use super::plugin::Name;
use super::secret::{Secret, shown_arguments, shown_url, variables};
use super::source::Headers;

/// Serialises without its secrets.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "McpEntry")]
#[schemars(with = "McpEntry")]
#[schemars(description = "An MCP server.")]
pub struct McpServer {
    pub name: String,
    pub transport: Transport,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    Http {
        url: Endpoint,
        headers: Headers,
    },
    Sse {
        url: Endpoint,
        headers: Headers,
    },
    Stdio {
        command: String,
        args: Vec<String>,
        env: Map<String, Secret>,
    },
}

/// A server's address, with a literal host.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Endpoint {
    written: Secret,
    url: Url,
    host: HostPattern,
}

impl Endpoint {
    /// As written. It must not reach any output.
    pub fn expose(&self) -> &str {
        self.written.expose()
    }

    /// The ways to write the host: alone, and with its port.
    fn authorities(&self) -> [String; 2] {
        let host = self
            .url
            .host_str()
            .unwrap_or_default()
            .trim_end_matches('.');
        [
            host.to_owned(),
            format!(
                "{host}:{}",
                self.url.port_or_known_default().unwrap_or_default()
            ),
        ]
    }

    /// Scheme, host and path are compared apart, so that `*.acme.com` cannot be met in a path.
    fn matches(&self, pattern: &str) -> bool {
        let (scheme, rest) = pattern.split_once("://").unwrap_or(("*", pattern));
        let (authority, path) = rest
            .find('/')
            .map_or((rest, "*"), |slash| rest.split_at(slash));
        Glob::pattern_matches(scheme, self.url.scheme())
            && self
                .authorities()
                .iter()
                .any(|form| Glob::pattern_matches(authority, form))
            && Glob::pattern_matches(path, &fold(self.url.path()))
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let refuse = || {
            format!(
                "`{}` is not an `http(s)://` address with a literal host",
                shown_url(&written)
            )
        };
        let url = Url::parse(&written)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(refuse)?;
        // A variable before the path could move the host once the agent expands it.
        let authority = written.split('/').nth(2).unwrap_or_default();
        let host = url
            .host_str()
            .filter(|host| !host.contains('*') && !authority.contains(['$', '\\']))
            .ok_or_else(refuse)?;
        // With its port named, the proxy accepts a server on the company's private network too.
        let port = url.port_or_known_default().ok_or_else(refuse)?;
        let host = format!("{host}:{port}").parse().map_err(|_| refuse())?;
        Ok(Self {
            written: written.trim().into(),
            url,
            host,
        })
    }
}

impl McpServer {
    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.transport {
            Transport::Http { url, .. } | Transport::Sse { url, .. } => Some(url),
            Transport::Stdio { .. } => None,
        }
    }

    pub fn host(&self) -> Option<&HostPattern> {
        self.endpoint().map(|endpoint| &endpoint.host)
    }

    pub fn command(&self) -> Option<&Path> {
        match &self.transport {
            Transport::Stdio { command, .. } => Some(Path::new(command)),
            _ => None,
        }
    }

    /// Its address or its command, for messages.
    pub fn target(&self) -> String {
        match &self.transport {
            Transport::Http { url, .. } | Transport::Sse { url, .. } => shown_url(url.expose()),
            Transport::Stdio { command, .. } => command.clone(),
        }
    }

    /// The `${VAR}` names that the agent needs in its environment to reach the server.
    pub fn variables(&self) -> BTreeSet<&str> {
        let in_the_open = match &self.transport {
            Transport::Http { url, .. } | Transport::Sse { url, .. } => vec![url.expose()],
            Transport::Stdio { args, .. } => args.iter().map(String::as_str).collect(),
        };
        self.secrets()
            .values()
            .map(Secret::expose)
            .chain(in_the_open)
            .flat_map(variables)
            .collect()
    }

    /// Its headers, or its environment.
    pub fn secrets(&self) -> &Map<String, Secret> {
        match &self.transport {
            Transport::Http { headers, .. } | Transport::Sse { headers, .. } => headers,
            Transport::Stdio { env, .. } => env,
        }
    }

    /// For block lists: a hit on any form of the name, the address or the command counts.
    pub fn first_match<'a>(&self, patterns: &'a [Pattern]) -> Option<&'a Pattern> {
        let mut forms = vec![self.name.clone()];
        if let Some(endpoint) = self.endpoint() {
            forms.extend([endpoint.expose().to_owned(), endpoint.url.to_string()]);
        }
        if let Some(command) = self.command() {
            let tidy: PathBuf = command.components().collect();
            forms.extend(
                [command.file_name().unwrap_or_default(), tidy.as_os_str()]
                    .map(|form| form.display().to_string()),
            );
        }
        let forms: Vec<String> = forms.iter().map(|form| fold(form)).collect();
        patterns.iter().find(|pattern| {
            forms
                .iter()
                .any(|form| Glob::pattern_matches(pattern.as_str(), form))
                || self.is_at(pattern)
        })
    }

    /// For allow lists: only where the server is counts, since its name is freely chosen.
    pub fn is_at(&self, pattern: &Pattern) -> bool {
        match &self.transport {
            Transport::Http { url, .. } | Transport::Sse { url, .. } => {
                url.matches(pattern.as_str())
            }
            Transport::Stdio { command, .. } => pattern.matches(command),
        }
    }
}

impl Serialize for McpServer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let name = &self.name;
        let target = self.target();
        let mut entry = match &self.transport {
            Transport::Http { headers, .. } => {
                json!({ "name": name, "type": "http", "url": target, "headers": headers })
            }
            Transport::Sse { headers, .. } => {
                json!({ "name": name, "type": "sse", "url": target, "headers": headers })
            }
            Transport::Stdio { args, env, .. } => {
                json!({ "name": name, "type": "stdio", "command": target, "args": shown_arguments(args), "env": env })
            }
        };
        if let Some(fields) = entry.as_object_mut() {
            fields.retain(|_, value| *value != json!({}) && *value != json!([]));
        }
        entry.serialize(serializer)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an MCP server with a `name`, and a `url` or a `command`")]
struct McpEntry {
    /// Unique among the session's servers.
    name: Name,
    /// If left out: `stdio` for a command, `sse` for an address.
    r#type: Option<TransportKind>,
    /// The address of an `http` or `sse` server.
    url: Option<Endpoint>,
    /// Sent with each request. A value may hold `${VAR}`.
    #[serde(default)]
    headers: Headers,
    /// An absolute path inside the sandbox.
    command: Option<String>,
    /// The arguments of a `stdio` server.
    #[serde(default)]
    args: Vec<String>,
    /// The variables of a `stdio` server. A value may hold `${VAR}`.
    #[serde(default)]
    env: Map<String, Secret>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TransportKind {
    #[serde(alias = "streamable-http")]
    Http,
    Sse,
    Stdio,
}

impl TryFrom<McpEntry> for McpServer {
    type Error = String;

    fn try_from(entry: McpEntry) -> Result<Self, String> {
        let McpEntry {
            name,
            r#type,
            url,
            headers,
            command,
            args,
            env,
        } = entry;
        let transport = match (r#type, url, command) {
            (Some(TransportKind::Http), Some(url), None) => Transport::Http { url, headers },
            (Some(TransportKind::Sse) | None, Some(url), None) => Transport::Sse { url, headers },
            (Some(TransportKind::Stdio) | None, None, Some(command)) => {
                Transport::Stdio { command, args, env }
            }
            _ => {
                return Err(format!(
                    "`{name}` needs either a `url` (type `http` or `sse`) or a `command` (type `stdio`)"
                ));
            }
        };
        Ok(Self {
            name: name.to_string(),
            transport,
        })
    }
}
