//! What someone needs to diagnose an installation. No file is copied as it is: each part is built
//! as JSON, and every string in it is redacted. The bundle leaves the machine, so it also does
//! without the paths of addresses and the arguments in settings, where a secret can stand unmarked.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use scc_base::error::{Describe, Error, Result};
use scc_base::git::Git;
use scc_base::store::{self, Paths};
use scc_base::workspace::Workspace;
use scc_config::explain::Explanation;
use scc_config::format::REDACTED;
use scc_config::{EffectiveConfig, LoadOptions, McpServer};
use scc_protocol::event::{is_secret_name, redact, redact_values};
use scc_sandbox::{Archive, guard_binary};
use serde::Serialize;
use serde_json::{Value, json};

use crate::audit::{AuditLog, Filter, Reader};
use crate::doctor;
use crate::settings;

const AUDIT_EVENTS: usize = 500;

pub struct Bundle {
    parts: Vec<(&'static str, Value)>,
}

impl Bundle {
    /// A part that cannot be had holds the error instead, which is often what the reader is after.
    pub fn gather(paths: &Paths, workspace: &Workspace, options: &LoadOptions) -> Self {
        let config = settings::load(paths, workspace.root(), options);
        let diagnosis = doctor::examine(paths, workspace, &config, None, None);
        let config = config.as_ref().map_err(Error::clone);
        let secrets = known_secrets(config.clone().ok());
        let events = Reader::open(AuditLog::new(paths), Filter::default(), AUDIT_EVENTS);
        let mut parts = vec![
            ("system.json", system()),
            ("doctor.json", part(diagnosis)),
            (
                "config.json",
                part(
                    config
                        .clone()
                        .and_then(|config| Explanation::new(config, None)),
                ),
            ),
            (
                "policy.json",
                part(config.map(|config| config.guard_policy())),
            ),
            ("audit.json", part(events.map(|(entries, _)| entries))),
        ];
        for (_, value) in &mut parts {
            rewrite(value, &|text| {
                without_url_paths(&redact(&redact_values(text, secrets.iter().map(Cow::from))))
            });
        }
        Self { parts }
    }

    pub fn hide_path(&mut self, path: &Path, placeholder: &str) {
        if path.parent().is_some() {
            let path = path.to_string_lossy();
            self.parts
                .iter_mut()
                .for_each(|(_, value)| rewrite(value, &|text| text.replace(&*path, placeholder)));
        }
    }

    pub fn file_names(&self) -> Vec<&'static str> {
        self.parts.iter().map(|(name, _)| *name).collect()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut archive = Archive::new();
        for (name, value) in &self.parts {
            archive.add(
                &Path::new("scc-support").join(name),
                format!("{value:#}\n").as_bytes(),
                false,
            )?;
        }
        let mut compressed = GzEncoder::new(Vec::new(), Compression::default());
        let compressed = compressed
            .write_all(&archive.finish()?)
            .and_then(|()| compressed.finish());
        store::write_atomically(path, &compressed.cannot("compress", path)?)
    }
}

fn system() -> Value {
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "guard_sha256": guard_binary::DIGEST,
        "os": std::env::consts::OS,
        "arch": std::env::consts::ARCH,
        "git": part(Git::private("/").text(&["version"])),
    })
}

fn part(content: Result<impl Serialize>) -> Value {
    let value = content
        .and_then(|content| serde_json::to_value(content).describe("cannot express this as JSON"));
    value.unwrap_or_else(|error| json!({ "error": error.to_string() }))
}

/// The values of the variables that look secret or go to a sandbox, and the MCP servers' own.
fn known_secrets(config: Option<&EffectiveConfig>) -> Vec<String> {
    let servers = || {
        config
            .iter()
            .flat_map(|config| &config.mcp_servers)
            .map(|server| &server.value)
    };
    let named = config
        .iter()
        .flat_map(|config| config.environment.host_variables())
        .map(|name| name.as_str());
    let passed: Vec<&str> = named
        .chain(servers().flat_map(McpServer::variables))
        .collect();
    let variables = std::env::vars_os().filter(|(name, _)| {
        is_secret_name(&name.to_string_lossy()) || passed.iter().any(|it| name == it)
    });
    let literals = servers()
        .flat_map(|server| server.secrets().values())
        .filter(|it| it.shown() == REDACTED);
    let values = variables.filter_map(|(_, value)| value.into_string().ok());
    values
        .chain(literals.map(|it| it.expose().to_owned()))
        .collect()
}

/// A webhook's address, for one, is its own credential.
fn without_url_paths(text: &str) -> String {
    let ends_url = |c: char| c.is_whitespace() || "'\"`".contains(c);
    let words = text.split_inclusive(ends_url).map(|word| {
        let url = word.trim_end_matches(ends_url);
        let host = ["http://", "https://"]
            .iter()
            .filter_map(|scheme| Some(url.find(scheme)? + scheme.len()))
            .min();
        match host.and_then(|host| Some(host + url[host..].find(['/', '?', '#'])?)) {
            Some(path) if path + 1 < url.len() => {
                format!("{}/{REDACTED}{}", &url[..path], &word[url.len()..])
            }
            _ => word.to_owned(),
        }
    });
    words.collect()
}

/// The name of an option, and nothing of any other argument.
fn outline(argument: &str) -> &str {
    let name = argument.split('=').next().unwrap_or_default();
    let is_option = name.starts_with("--") || (name.starts_with('-') && name.len() == 2);
    if is_option && !name.contains(char::is_whitespace) {
        name
    } else {
        REDACTED
    }
}

fn rewrite(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::Object(fields) => {
            for (key, field) in fields {
                if let ("argv" | "args", Value::Array(words)) = (key.as_str(), &*field) {
                    let mut words = words.iter().filter_map(Value::as_str);
                    let program = (key == "argv").then(|| words.next()).flatten();
                    *field = program
                        .into_iter()
                        .chain(words.map(outline))
                        .collect::<Vec<_>>()
                        .join(" ")
                        .into();
                }
                rewrite(field, change);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
