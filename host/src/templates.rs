//! Files to start from. They are the project's own examples.

use std::fs::Permissions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use clap::ValueEnum;
use scc_base::error::{Describe, Error, Kind, Result};
use scc_config::format::OrgFile;
use scc_protocol::policy::HostPattern;
use serde_json::{Value, json};

/// A `.scc.yaml` that sets nothing, and shows the usual keys.
pub const PROJECT: &str = include_str!("../../examples/project-template.scc.yaml");

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum OrgTemplate {
    /// One team, the safety net, and an allowlist for the network
    #[default]
    Minimal,
    /// Several teams with delegation, one of them federated
    Teams,
    /// Nothing but what the organisation lists
    Strict,
    /// Every key
    Reference,
}

impl OrgTemplate {
    pub fn render(self, name: &str, domain: &str) -> Result<String> {
        let example = match self {
            Self::Minimal => include_str!("../../examples/org-minimal.json"),
            Self::Teams => include_str!("../../examples/org-teams.json"),
            Self::Strict => include_str!("../../examples/org-strict.json"),
            Self::Reference => include_str!("../../examples/org-reference.json"),
        };
        domain
            .parse::<HostPattern>()
            .map_err(|problem| Error::new(Kind::Usage, problem))?;
        let mut file: Value = serde_json::from_str(&example.replace("example.com", domain))
            .describe("the template is not valid")?;
        let words = name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let id =
            Some(words.collect::<Vec<_>>().join("-").to_lowercase()).filter(|id| !id.is_empty());
        file["organization"]["name"] = json!(name);
        file["organization"]["id"] = json!(id.as_deref().unwrap_or("org"));
        // That path leads to the schema only from the examples' own directory.
        file.as_object_mut()
            .map(|keys| keys.shift_remove("$schema"));
        let text = format!("{file:#}\n");
        OrgFile::parse("the new file", text.as_bytes())?;
        Ok(text)
    }
}

/// Writes a file that is meant to be committed. A link at that path is replaced, never followed.
pub fn write(path: &Path, text: &str, replace: bool) -> Result<()> {
    let directory = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory);
    let mut draft = draft.cannot("write", path)?;
    draft.write_all(text.as_bytes()).cannot("write", path)?;
    match if replace {
        draft.persist(path)
    } else {
        draft.persist_noclobber(path)
    } {
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Err(Error::new(
            Kind::Validation,
            format!("`{}` already exists", path.display()),
        )
        .hint("pass `--force` to replace it")),
        outcome => outcome.map(drop).cannot("write", path),
    }
}
