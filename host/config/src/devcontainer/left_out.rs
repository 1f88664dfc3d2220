//! What a dev container asks for and a sandbox does not give.

use std::fmt::Display;

use indexmap::IndexMap;
use serde_json::{Map, Value};

const NAMED_AT_LAUNCH: usize = 5;

/// Keys that concern an editor, or the life of a container that `scc` does not start.
const WITHOUT_MEANING: &str = "$schema name customizations settings extensions devPort portsAttributes \
    otherPortsAttributes waitFor shutdownAction overrideCommand init userEnvProbe updateRemoteUserUID \
    overrideFeatureInstallOrder runServices";

/// Each thing, and why.
#[derive(Default)]
pub struct LeftOut(IndexMap<String, String>);

impl LeftOut {
    pub fn add(&mut self, what: impl Display, why: impl Display) {
        self.0.insert(what.to_string(), why.to_string());
    }

    /// The value, unless there is a reason to leave it out.
    pub fn unless<T>(&mut self, what: impl Display, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|why| self.add(what, why)).ok()
    }

    pub fn add_unused_keys(&mut self, keys: &Map<String, Value>) {
        for (key, _) in keys
            .iter()
            .filter(|(key, value)| asks_for_something(value) && !lists(WITHOUT_MEANING, key))
        {
            self.add(key, reason_for(key));
        }
    }

    pub fn with_reasons(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|(what, why)| format!("{what}: {why}"))
            .collect()
    }

    pub fn briefly(&self) -> Option<String> {
        let named: Vec<&str> = self
            .0
            .keys()
            .take(NAMED_AT_LAUNCH)
            .map(String::as_str)
            .collect();
        match self.0.len() - named.len() {
            0 => (!named.is_empty()).then(|| named.join(", ")),
            more => Some(format!("{} and {more} more", named.join(", "))),
        }
    }
}

/// Whether a word is one of those in a text.
pub fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

pub fn asks_for_something(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_on) => *is_on,
        Value::Number(_) => true,
        Value::String(text) => !matches!(text.as_str(), "" | "false" | "none"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !entries.is_empty(),
    }
}

/// For a key of `devcontainer.json` or of a Compose service.
pub fn reason_for(key: &str) -> &'static str {
    match key {
        "initializeCommand" => "it would run on the host",
        "mounts" | "volumes" => "a sandbox mounts only the workspace",
        "runArgs" => "scc sets the container's options",
        "privileged" | "capAdd" | "securityOpt" | "cap_add" | "security_opt" | "devices" => {
            "a sandbox has no privileges"
        }
        "remoteUser" | "containerUser" | "user" => "commands run with your own user id",
        "postStartCommand" | "postAttachCommand" => {
            "only the create commands run; put what prepares the project in `environment.setup`"
        }
        "hostRequirements" => "`sandbox.memory_mb` sets the sandbox's memory",
        "secrets" | "env_file" => "name the variables to pass in `environment.variables`",
        "ports" => "name them in `environment.ports`",
        _ => "scc does not use that key",
    }
}
