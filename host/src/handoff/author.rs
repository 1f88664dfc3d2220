//! Completes a hand-off draft from the sandbox with facts that the host has checked.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scc_base::checkout::Checkout;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{one_line, printable};
use scc_base::store::Paths;
use scc_checkpoints::Limits;
use scc_config::Provider;
use scc_protocol::event::redact;
use scc_protocol::session::handoff::{Draft, Filed, MAX_SUMMARY_BYTES, SERVICE};

use super::archive::{Archive, Handoff};
use crate::audit::{Event, Severity, Trail};
use crate::supervisor::Services;

const HOW_TO_CONTINUE: &str = include_str!("../../../hooks/handoff/continue.md");
const MAX_ID_LENGTH: usize = 64;
const MAX_CHANGES_LISTED: usize = 50;
const MAX_FACT_LENGTH: usize = 300;
/// The size limit of a document. It allows for escapes, which can make a summary several times as
/// long.
const MAX_DOCUMENT_BYTES: usize = 120 << 10;

pub struct Author {
    pub paths: Paths,
    pub workspace: PathBuf,
    /// Where the agent starts.
    pub directory: PathBuf,
    pub provider: Provider,
    pub limits: Limits,
}

/// What the repository says. Whatever it cannot say is left out, rather than hold up the hand-off.
#[derive(Default)]
struct Facts {
    lines: Vec<(&'static str, String)>,
    branch: Option<String>,
    changes: Vec<String>,
}

impl Author {
    pub fn serve(self, trail: &Trail, services: &mut Services) {
        let trail = trail.clone();
        services.add(SERVICE, move |draft: Draft| {
            let Handoff {
                id,
                conversation,
                tokens,
                document,
                ..
            } = self.file(draft)?;
            let event = Event::new(
                "handoff.written",
                Severity::Info,
                "a hand-off document was written",
            );
            trail.record(
                event
                    .about(conversation)
                    .with("handoff", id)
                    .with("tokens", tokens),
            );
            Ok(Filed {
                id,
                text: format!("{HOW_TO_CONTINUE}\n{document}"),
            })
        });
    }

    /// The directory that the agent reports is used only if it is in the workspace. Otherwise the
    /// agent could have any repository on the host described to it.
    fn working_directory(&self, claimed: Option<&Path>) -> PathBuf {
        let real = claimed.and_then(|path| path.canonicalize().ok());
        real.filter(|path| path.starts_with(&self.workspace))
            .unwrap_or_else(|| self.directory.clone())
    }

    fn file(
        &self,
        Draft {
            conversation,
            directory,
            tokens,
            window,
            summary,
        }: Draft,
    ) -> Result<Handoff> {
        if summary.len() > MAX_SUMMARY_BYTES || conversation.len() > MAX_ID_LENGTH {
            return Err(Error::new(Kind::Validation, "the hand-off is too long"));
        }
        let checkpoint =
            scc_checkpoints::create(&self.paths, &self.workspace, self.limits, Some("hand-off"));
        let checkpoint = checkpoint.ok().map(|created| created.id);
        let mut facts = Facts::default();
        let directory = self.working_directory(directory.as_deref());
        facts.lines.push(("cwd", directory.display().to_string()));
        let checkout = directory
            .ancestors()
            .take_while(|it| it.starts_with(&self.workspace))
            .find_map(Checkout::at);
        if let Err(error) = checkout.map_or(Ok(()), |checkout| facts.ask(&checkout)) {
            facts.lines.push(("git", error.to_string()));
        }
        facts
            .lines
            .extend(checkpoint.map(|id| ("checkpoint", id.to_string())));

        let mut document = format!(
            "# Handoff\n\n## Ground Truth\n\n{}\n{}",
            facts.text(),
            printable(&redact(&summary))
        );
        document.truncate(document.floor_char_boundary(MAX_DOCUMENT_BYTES));
        Archive::of(&self.paths, &self.workspace).add(|id| Handoff {
            id,
            time: Timestamp::now(),
            provider: self.provider,
            conversation,
            tokens,
            window,
            branch: facts.branch,
            checkpoint,
            document,
        })
    }
}

impl Facts {
    fn ask(&mut self, checkout: &Checkout) -> Result<()> {
        self.lines
            .push(("worktree", checkout.path.display().to_string()));
        if checkout.is_linked() {
            self.lines
                .push(("linked to", checkout.common_dir.display().to_string()));
        }
        let git = checkout.git()?;
        self.branch = git.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"])?;
        self.lines.push((
            "branch",
            self.branch
                .clone()
                .unwrap_or_else(|| "none (detached)".to_owned()),
        ));
        let head = git.ask(&["rev-parse", "--verify", "--quiet", "HEAD"])?;
        self.lines
            .push(("HEAD", head.unwrap_or_else(|| "no commit yet".to_owned())));

        let status = git.text(&[
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=dirty",
        ])?;
        self.changes = status
            .lines()
            .take(MAX_CHANGES_LISTED)
            .map(String::from)
            .collect();
        self.lines
            .push(("uncommitted changes", status.lines().count().to_string()));
        Ok(())
    }

    fn text(&self) -> String {
        let facts = self
            .lines
            .iter()
            .map(|(name, value)| format!("- {name}: {}\n", one_line(value)));
        let abridged = |change: &str| {
            one_line(&change[..change.floor_char_boundary(MAX_FACT_LENGTH)]).into_owned()
        };
        facts
            .chain(
                self.changes
                    .iter()
                    .map(|change| format!("    {}\n", abridged(change))),
            )
            .collect()
    }
}
