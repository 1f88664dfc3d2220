//! JSON Schemas, generated from the types that parse the files.

use scc_protocol::policy::NetworkMode;
use schemars::schema_for;
use serde::Deserialize;
use serde_json::{Value, json};

use super::format::{OrgFile, ProjectFile, TeamFile, UserFile};

/// Names from earlier versions of the format. `schemars` leaves aliases out.
const OLD_NETWORK_NAMES: [&str; 4] = ["unrestricted", "corp-proxy-only", "corp-proxy", "isolated"];

#[derive(Clone, Copy, Debug)]
pub enum FileKind {
    Org,
    Team,
    Project,
    User,
}

impl FileKind {
    pub const ALL: [Self; 4] = [Self::Org, Self::Team, Self::Project, Self::User];

    pub fn id(self) -> &'static str {
        match self {
            Self::Org => "org",
            Self::Team => "team",
            Self::Project => "project",
            Self::User => "user",
        }
    }
}

pub fn schema(kind: FileKind) -> Value {
    let mut schema = match kind {
        FileKind::Org => schema_for!(OrgFile),
        FileKind::Team => schema_for!(TeamFile),
        FileKind::Project => schema_for!(ProjectFile),
        FileKind::User => schema_for!(UserFile),
    }
    .to_value();
    if let Some(Value::Array(names)) = schema.pointer_mut("/$defs/NetworkMode/oneOf") {
        names.extend(OLD_NETWORK_NAMES.iter().filter_map(|old| {
            let now = NetworkMode::deserialize(json!(old)).ok()?;
            Some(json!({ "description": format!("An older name for `{now}`."), "type": "string", "const": old }))
        }));
    }
    schema
}
