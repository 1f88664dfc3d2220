//! An `EffectiveConfig` told to a person or a script: each value, who set it, and what was refused.

use scc_base::error::{Error, Kind, Result};
use scc_base::output::{one_line, table};
use serde::Serialize;
use serde_json::{Value, json};

use super::effective::EffectiveConfig;
use super::findings::{Blocked, Decision, Denied, Ignored, Layer, Target};
use super::format::{
    DevAction, DevActionKind, Exception, McpServer, Organization, Transport, nearest,
    shown_arguments,
};

/// Fields that exist even when nothing is set. The others come from the decisions.
const FIXED_FIELDS: [&str; 6] = [
    "plugins",
    "mcp_servers",
    "dev_environment",
    "blocked",
    "denied",
    "exceptions",
];

const ENFORCEMENT: [(&str, &str); 5] = [
    (
        "plugins",
        "only enabled plugins are mounted, and managed settings admit no others",
    ),
    ("mcp_servers", "managed settings admit only these servers"),
    ("network_policy", "by the sandbox's network and its proxy"),
    ("safety_net", "by the hook, the shims and the exec gate"),
    (
        "session.timeout_hours",
        "the sandbox is warned, then stopped",
    ),
];

#[derive(Serialize)]
pub struct Explanation<'a> {
    organization: Option<&'a Organization>,
    team: Option<&'a str>,
    enforcement: Vec<Value>,
    warnings: Vec<String>,
    effective: Value,
    decisions: Vec<&'a Decision>,
    blocked_items: Vec<&'a Blocked>,
    denied_additions: Vec<&'a Denied>,
    ignored_policy_changes: Vec<&'a Ignored>,
    exceptions: Vec<&'a Exception>,
    /// Always empty. Scripts written for scc-cli read it.
    personal_profile: Value,
    #[serde(skip)]
    left_out: &'a [String],
    #[serde(skip)]
    config: &'a EffectiveConfig,
}

/// The `--field` that a key belongs to.
fn group(key: &str) -> &str {
    match key {
        "network_policy" | "allowed_hosts" | "blocked_hosts" => "network",
        "marketplaces" => "plugins",
        _ => key.split('.').next().unwrap_or(key),
    }
}

impl<'a> Explanation<'a> {
    /// `field` narrows the lists to one group, such as `network`, or to one key.
    pub fn new(config: &'a EffectiveConfig, field: Option<&str>) -> Result<Self> {
        field.map_or(Ok(()), |field| require_known(config, field))?;
        let wanted = |key: &str| field.is_none_or(|field| field == key || field == group(key));
        let findings = &config.findings;
        let enforced =
            ENFORCEMENT.map(|(surface, detail)| json!({ "surface": surface, "status": "enforced", "detail": detail }));
        let inert = (config.inert_keys.iter()).map(
            |key| json!({ "surface": key.replace('`', ""), "status": "no effect", "detail": "read, and not acted on" }),
        );
        Ok(Self {
            organization: config.organization.as_ref(),
            team: config.team_name(),
            enforcement: enforced.into_iter().chain(inert).collect(),
            warnings: config
                .inert_keys
                .iter()
                .map(|key| format!("{key} is read but has no effect"))
                .collect(),
            effective: effective(config),
            decisions: findings
                .decisions
                .iter()
                .filter(|it| wanted(&it.field))
                .collect(),
            blocked_items: findings
                .blocked
                .iter()
                .filter(|it| wanted("blocked") || wanted(&it.target_type.field()))
                .collect(),
            denied_additions: findings
                .denied
                .iter()
                .filter(|it| wanted("denied") || wanted(&it.target_type.field()))
                .collect(),
            ignored_policy_changes: findings
                .ignored
                .iter()
                .filter(|it| wanted("denied") || wanted(&it.field))
                .collect(),
            exceptions: if wanted("exceptions") {
                config.exceptions.iter().collect()
            } else {
                Vec::new()
            },
            personal_profile: json!({}),
            left_out: if wanted("environment.devcontainer") {
                &config.environment.left_out
            } else {
                &[]
            },
            config,
        })
    }

    pub fn text(&self) -> String {
        let organization = self
            .organization
            .map_or("none; your own config decides", |it| &it.name);
        let heading = format!(
            "Organisation: {}\nTeam: {}",
            one_line(organization),
            one_line(self.team.unwrap_or("none"))
        );
        let mut decisions = self.decisions.clone();
        decisions.sort_by_key(|it| it.source == Layer::BuiltIn && group(&it.field) != "network");
        let rows = decisions
            .iter()
            .map(|it| [it.field.clone(), self.shown(it), it.source.to_string()]);
        let exceptions = self.exceptions.iter().map(|it| {
            format!(
                "{} allows {} until {:.0}: {}",
                it.id,
                it.allow.listed(),
                it.expires_at,
                it.reason
            )
        });
        let mut sections: Vec<String> = [
            (!self.decisions.is_empty()).then(|| table(["SETTING", "VALUE", "SET BY"], rows)),
            section("Blocked", &self.blocked_items),
            section("Denied", &self.denied_additions),
            section("Ignored", &self.ignored_policy_changes),
            section("Left out of the dev container", self.left_out),
            section("Exceptions", exceptions),
        ]
        .into_iter()
        .flatten()
        .collect();
        if sections.is_empty() {
            sections.push("Nothing is listed under that field.".into());
        }
        sections.extend(section("Without effect", &self.warnings));
        format!("{heading}\n\n{}", sections.join("\n\n"))
    }

    /// The value, with what a reader would otherwise have to look up.
    fn shown(&self, decision: &Decision) -> String {
        let value = plain(&decision.value);
        let server = (self.config.mcp_servers.iter().map(|it| &it.value))
            .find(|server| decision.field == "mcp_servers" && server.name == value);
        let action = (self.config.dev_actions.iter().map(|it| &it.value)).find(|action| {
            decision.field == Target::DevAction(action.kind).field() && action.name == value
        });
        let details = [
            server.map(server_details),
            action.map(action_details),
            decision.note.clone(),
        ];
        details
            .into_iter()
            .flatten()
            .fold(value, |text, detail| format!("{text} ({detail})"))
    }

    /// One line for each value in force, for comparing two explanations.
    pub fn lines(&self) -> Vec<String> {
        let exceptions = self
            .exceptions
            .iter()
            .map(|it| format!("exception {}: {}", it.id, it.allow.listed()));
        self.decisions
            .iter()
            .map(|it| format!("{}: {}", it.field, self.shown(it)))
            .chain(exceptions)
            .collect()
    }
}

fn server_details(server: &McpServer) -> String {
    let mut words = vec![server.target()];
    if let Transport::Stdio { args, .. } = &server.transport {
        words.extend(
            shown_arguments(args)
                .iter()
                .map(|word| shell_words::quote(word).into_owned()),
        );
    }
    server
        .variables()
        .iter()
        .fold(words.join(" "), |text, name| {
            format!("{text}, given your ${name}")
        })
}

fn action_details(action: &DevAction) -> String {
    let place =
        (action.working_directory != ".").then(|| format!("in {}", action.working_directory));
    let caller = action
        .agent_callable
        .then(|| "which the agent may ask for".to_owned());
    place
        .into_iter()
        .chain(caller)
        .fold(shell_words::join(&action.argv), |text, detail| {
            format!("{text}, {detail}")
        })
}

fn require_known(config: &EffectiveConfig, field: &str) -> Result<()> {
    let keys = || {
        config
            .findings
            .decisions
            .iter()
            .map(|decision| decision.field.as_str())
    };
    let mut groups: Vec<&str> = keys().map(group).chain(FIXED_FIELDS).collect();
    groups.sort_unstable();
    groups.dedup();
    if groups.contains(&field)
        || groups.contains(&group(field))
            && (!field.contains('.') || keys().any(|key| key == field))
    {
        return Ok(());
    }
    let hint = match nearest(field, groups.iter().copied().chain(keys())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of: {}", groups.join(", ")),
    };
    Err(Error::new(Kind::Usage, format!("there is no field `{field}`")).hint(hint))
}

fn effective(config: &EffectiveConfig) -> Value {
    let actions = |kind| {
        config
            .dev_actions
            .iter()
            .map(|it| &it.value)
            .filter(|it| it.kind == kind)
            .collect::<Vec<_>>()
    };
    let policy = config.guard_policy();
    json!({
        "plugins": config.plugin_ids(),
        "mcp_servers": config.mcp_servers.iter().map(|it| &it.value).collect::<Vec<_>>(),
        "dev_environment_commands": actions(DevActionKind::Command),
        "dev_environment_logs": actions(DevActionKind::Log),
        "dev_environment_health_checks": actions(DevActionKind::HealthCheck),
        "environment": config.environment,
        "network_policy": config.network.value,
        "allowed_hosts": policy.network.allowed_hosts,
        "blocked_hosts": policy.network.blocked_hosts,
        "allowed_providers": config.allowed_providers.value,
        "safety_net": { "action": policy.action, "rules": policy.rules },
        "session": { "timeout_hours": config.session.timeout_hours.value, "auto_resume": config.session.auto_resume.value },
    })
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "not set".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// A title over indented lines, if there are any.
pub fn section(title: &str, lines: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let body: String = lines
        .into_iter()
        .map(|line| format!("\n  {}", one_line(&line.to_string())))
        .collect();
    (!body.is_empty()).then(|| format!("{title}:{body}"))
}
