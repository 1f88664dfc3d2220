//! What approving a project's files would change.

use std::path::Path;

use scc_base::error::{Describe, Result};
use scc_base::git::Git;
use scc_base::store::Paths;
use serde::Serialize;

use super::effective::EffectiveConfig;
use super::explain::{Explanation, section};
use super::format::{PROJECT_FILE, ProjectFile};
use super::load::{LoadOptions, load_with};
use super::trust::{self, EXCEPTIONS_FILE, ProjectFiles, Record};
use super::warnings::Warn;

/// The project's files as they were read. An approval covers exactly these bytes, even if the files
/// have changed on disk since.
#[derive(Serialize)]
pub struct Proposal<'a> {
    workspace: &'a Path,
    #[serde(skip)]
    files: ProjectFiles,
    /// Whether there is anything to approve.
    pub pending: bool,
    /// Against the files as last approved.
    pub diff: String,
    /// Settings that would come into force.
    pub gained: Vec<String>,
    /// Settings that would stop being in force.
    pub lost: Vec<String>,
    /// What policy refuses even so.
    pub still_refused: Vec<String>,
    /// What the dev container asks for and a sandbox does not give.
    pub left_out: Vec<String>,
}

impl<'a> Proposal<'a> {
    pub fn read(
        paths: &Paths,
        workspace: &'a Path,
        options: &LoadOptions,
        warn: Warn<'_>,
    ) -> Result<Self> {
        Self::new(
            paths,
            workspace,
            options,
            ProjectFiles::read(workspace)?,
            Record::read(paths, workspace)?,
            warn,
        )
    }

    /// For a `.scc.yaml` that `scc` has composed and not yet written. Shared exceptions are no part
    /// of it.
    pub fn of_draft(
        paths: &Paths,
        workspace: &'a Path,
        options: &LoadOptions,
        text: String,
        warn: Warn<'_>,
    ) -> Result<Self> {
        let record = Record::read(paths, workspace)?;
        let exceptions = record.approved.exceptions.clone();
        let files = ProjectFiles {
            exceptions,
            ..ProjectFiles::with_config(workspace, Some(text))?
        };
        Self::new(paths, workspace, options, files, record, warn)
    }

    fn new(
        paths: &Paths,
        workspace: &'a Path,
        options: &LoadOptions,
        files: ProjectFiles,
        record: Record,
        warn: Warn<'_>,
    ) -> Result<Self> {
        let after = load_with(
            paths,
            workspace,
            options,
            &files,
            &Record::approving(files.clone()),
        )
        .report(warn)?
        .config;
        let will_hold = Explanation::new(&after, None)?.lines();
        // The present state may be what is broken, and approving is the way out of it.
        let before = load_with(paths, workspace, options, &files, &record).report(warn);
        let holds = before
            .and_then(|before| Ok(Explanation::new(&before.config, None)?.lines()))
            .unwrap_or_default();
        let only_in = |these: &[String], those: &[String]| {
            these
                .iter()
                .filter(|it| !those.contains(it))
                .cloned()
                .collect()
        };

        // The diff is against the approved text. A text that was only launched under was never
        // reviewed, so it serves as the base only to show a deleted file.
        let deleted = if files.config.is_none() {
            record.configs().next()
        } else {
            None
        };
        let base = record.approved.config.as_deref().or(deleted);
        let mut changes = diff(PROJECT_FILE, base, files.config.as_deref())?
            + &diff(
                EXCEPTIONS_FILE,
                record.approved.exceptions.as_deref(),
                files.exceptions.as_deref(),
            )?;
        let approved = &record.approved;
        for (old, new) in [
            (&approved.build, &files.build),
            (&approved.devcontainer.texts, &files.devcontainer.texts),
        ] {
            for (name, text) in new {
                changes += &plain_diff(name, old.get(name).map_or("", String::as_str), text)?;
            }
            changes.extend(
                old.keys()
                    .filter(|name| !new.contains_key(*name))
                    .map(|name| format!("{name} (no longer used)\n")),
            );
        }
        Ok(Self {
            workspace,
            pending: files != record.approved
                || record
                    .configs()
                    .any(|text| Some(text) != files.config.as_deref()),
            diff: changes,
            gained: only_in(&will_hold, &holds),
            lost: only_in(&holds, &will_hold),
            still_refused: after.findings.refusals().collect(),
            left_out: after.environment.left_out.clone(),
            files,
        })
    }

    /// The changes and their effects, for a person.
    pub fn review(&self) -> String {
        let effects = [
            section("Comes into force", &self.gained),
            section("No longer holds", &self.lost),
            section("Refused by policy even so", &self.still_refused),
            section("Left out of the dev container", &self.left_out),
        ];
        effects
            .into_iter()
            .flatten()
            .fold(self.diff.clone(), |text, effect| {
                format!("{text}\n{effect}\n")
            })
    }

    /// The settings that an approval would put in force.
    pub fn config(
        &self,
        paths: &Paths,
        options: &LoadOptions,
        warn: Warn<'_>,
    ) -> Result<EffectiveConfig> {
        let record = Record::approving(self.files.clone());
        Ok(
            load_with(paths, self.workspace, options, &self.files, &record)
                .report(warn)?
                .config,
        )
    }

    /// Takes a later text of a draft. The other files stay as they were read.
    pub fn replace_draft(&mut self, text: String) {
        self.files.config = Some(text);
    }

    pub fn workspace(&self) -> &Path {
        self.workspace
    }

    pub fn files(&self) -> &ProjectFiles {
        &self.files
    }

    /// Makes these files the approved ones. The caller audits that first.
    pub fn save(&self, paths: &Paths) -> Result<()> {
        trust::replace(paths, self.workspace, Record::approving(self.files.clone()))
    }
}

/// A unified diff, without the values of headers.
fn diff(name: &str, old: Option<&str>, new: Option<&str>) -> Result<String> {
    if old == new {
        return Ok(String::new());
    }
    let title = format!("{name}{}", if new.is_none() { " (deleted)" } else { "" });
    let [old, new] = [old, new].map(|text| without_secrets(text.unwrap_or_default()));
    Ok(format!("{title}\n{}", hunks(&old, &new)?))
}

/// A unified diff that hides nothing, for what a build runs.
fn plain_diff(name: &str, old: &str, new: &str) -> Result<String> {
    Ok(if old == new {
        String::new()
    } else {
        format!("{name}\n{}", hunks(old, new)?)
    })
}

fn hunks(old: &str, new: &str) -> Result<String> {
    let directory = tempfile::tempdir().describe("cannot create a temporary directory")?;
    for (file, text) in [("old", old), ("new", new)] {
        let path = directory.path().join(file);
        std::fs::write(&path, text).cannot("write", &path)?;
    }
    let mut git = Git::private(directory.path()).command();
    git.args([
        "diff",
        "--no-index",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--text",
        "old",
        "new",
    ]);
    let output = git.output().describe("cannot run git")?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text
        .lines()
        .skip_while(|line| !line.starts_with("@@"))
        .map(|line| format!("{line}\n"))
        .collect())
}

/// Masks the secrets in a file's text. A file could declare any of its text a secret to hide it
/// from the review, so the settings gained and lost are listed beside the diff.
fn without_secrets(text: &str) -> String {
    let parsed = ProjectFile::parse(PROJECT_FILE, text.as_bytes());
    let servers = parsed
        .map(|(file, _)| file.additional_mcp_servers)
        .unwrap_or_default();
    let secrets = || {
        servers
            .iter()
            .flat_map(|server| server.secrets().iter())
            .filter(|(_, it)| !it.expose().is_empty())
    };
    let masked = text.split_inclusive('\n').map(|line| {
        // A short value, such as `1`, is masked only beside its name.
        let present =
            secrets().filter(|(name, value)| line.contains(*name) || value.expose().len() >= 8);
        present.fold(line.to_owned(), |line, (_, value)| {
            line.replace(value.expose(), value.shown())
        })
    });
    masked.collect()
}
