//! Who set each value, and each thing that was asked for and not given.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::format::{DevActionKind, Exception};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layer {
    BuiltIn,
    OrgSecurity,
    OrgDefaults,
    Team(String),
    Project,
    /// A `.scc.yaml` that was in force here, and has since changed without approval.
    EarlierProject,
    User,
    CommandLine,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BuiltIn => "built-in",
            Self::OrgSecurity => "org.security",
            Self::OrgDefaults => "org.defaults",
            Self::Team(name) => return write!(f, "team.{name}"),
            Self::Project => "project",
            Self::EarlierProject => "project.earlier",
            Self::User => "user",
            Self::CommandLine => "command-line",
        })
    }
}

impl Serialize for Layer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Sourced<T> {
    pub value: T,
    pub source: Layer,
}

impl<T> Sourced<T> {
    pub fn built_in(value: T) -> Self {
        Self {
            value,
            source: Layer::BuiltIn,
        }
    }
}

/// The kinds of thing that a layer can add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Plugin,
    McpServer,
    Host,
    Marketplace,
    DevAction(DevActionKind),
    /// Under this key of `environment`.
    Environment(&'static str),
}

impl Target {
    /// The field of `scc config explain` that lists this kind.
    pub fn field(self) -> String {
        match self {
            Self::Plugin => "plugins".into(),
            Self::McpServer => "mcp_servers".into(),
            Self::Host => "allowed_hosts".into(),
            Self::Marketplace => "marketplaces".into(),
            Self::Environment(key) => format!("environment.{key}"),
            Self::DevAction(kind) => format!("dev_environment.{}s", kind.id()),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plugin => "plugin",
            Self::McpServer => "mcp_server",
            Self::Host => "host",
            Self::Marketplace => "marketplace",
            Self::Environment(_) => return f.write_str(&self.field()),
            Self::DevAction(kind) => return write!(f, "dev_environment_{}", kind.id()),
        })
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub decisions: Vec<Decision>,
    pub blocked: Vec<Blocked>,
    pub denied: Vec<Denied>,
    pub ignored: Vec<Ignored>,
    /// The exceptions that let something in.
    pub applied_exceptions: Vec<Exception>,
}

impl Findings {
    /// One line for each thing that was asked for and not given.
    pub fn refusals(&self) -> impl Iterator<Item = String> {
        let blocked = self.blocked.iter().map(Blocked::to_string);
        blocked
            .chain(self.denied.iter().map(Denied::to_string))
            .chain(self.ignored.iter().map(Ignored::to_string))
    }

    /// Whether `scc trust` would be the next step for anything.
    pub fn await_approval(&self) -> bool {
        self.denied
            .iter()
            .any(|denied| denied.reason == Denial::Unapproved)
            || self
                .ignored
                .iter()
                .any(|ignored| ignored.reason == Denial::Unapproved)
    }
}

/// A value in force.
#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    pub field: String,
    pub value: Value,
    pub reason: String,
    pub source: Layer,
    /// What the reason says beyond who set it.
    #[serde(skip)]
    pub note: Option<String>,
}

impl Decision {
    pub fn new(
        field: String,
        value: &impl Serialize,
        source: &Layer,
        note: Option<String>,
    ) -> Self {
        let who = match source {
            Layer::BuiltIn => "no layer sets it".into(),
            Layer::EarlierProject => {
                "the project's file set it, and its change is not approved".into()
            }
            layer => format!("set by {layer}"),
        };
        let reason = note.iter().fold(who, |who, note| format!("{who}, {note}"));
        Self {
            field,
            value: serde_json::json!(value),
            reason,
            source: source.clone(),
            note,
        }
    }
}

/// An item that a security rule keeps out, whoever asks.
#[derive(Clone, Debug, Serialize)]
pub struct Blocked {
    pub item: String,
    /// The pattern or the setting.
    pub blocked_by: String,
    /// Whose rule it is.
    pub source: Layer,
    pub requested_by: Layer,
    pub target_type: Target,
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            item,
            blocked_by,
            source,
            requested_by,
            target_type,
        } = self;
        write!(
            f,
            "{target_type} `{item}` from {requested_by} is blocked by `{blocked_by}` in {source}"
        )
    }
}

/// An item that its layer may not add.
#[derive(Clone, Debug, Serialize)]
pub struct Denied {
    pub item: String,
    #[serde(serialize_with = "without_team_name")]
    pub requested_by: Layer,
    pub reason: Denial,
    pub target_type: Target,
}

/// Scripts written for scc-cli compare this with plain `team`.
fn without_team_name<S: Serializer>(layer: &Layer, serializer: S) -> Result<S::Ok, S::Error> {
    if matches!(layer, Layer::Team(_)) {
        serializer.serialize_str("team")
    } else {
        layer.serialize(serializer)
    }
}

impl fmt::Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} `{}` from {} is denied: {}",
            self.target_type, self.item, self.requested_by, self.reason
        )
    }
}

/// A setting that was ignored, because its layer may not give it that value.
#[derive(Clone, Debug, Serialize)]
pub struct Ignored {
    pub field: String,
    pub requested_value: Value,
    pub effective_value: Value,
    pub source: Layer,
    pub reason: Denial,
}

impl fmt::Display for Ignored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            field,
            requested_value,
            effective_value,
            source,
            reason,
        } = self;
        write!(
            f,
            "`{field}` is {effective_value}, not {requested_value} as {source} asks: {reason}"
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    /// The key of `delegation` that does not grant it.
    NotDelegated(&'static str),
    /// The allow list that does not hold it.
    NotListed(&'static str),
    Unapproved,
    Looser(Layer),
    AlreadySet(Layer),
    AmbiguousPlugin,
    HiddenMarketplace,
    OnlyForProjects,
}

impl Denial {
    pub fn yields_to_exception(&self) -> bool {
        matches!(self, Self::NotDelegated(_) | Self::NotListed(_))
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotDelegated(key) => write!(f, "`{key}` does not allow it"),
            Self::NotListed(key) => write!(f, "it is not in `{key}`"),
            Self::Unapproved => {
                f.write_str("the project's file is not approved; review it with `scc trust`")
            }
            Self::Looser(layer) => write!(f, "it cannot loosen the {layer} setting"),
            Self::AlreadySet(layer) => write!(f, "{layer} has already set it"),
            Self::AmbiguousPlugin => {
                f.write_str("there are several marketplaces, so write `name@marketplace`")
            }
            Self::OnlyForProjects => f.write_str("only a project's `.scc.yaml` can name one"),
            Self::HiddenMarketplace => {
                f.write_str("`trust.inherit_org_marketplaces` hides its marketplace")
            }
        }
    }
}

impl Serialize for Denial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
