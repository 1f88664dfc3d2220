//! The command line that `scc` takes under the name `sclaude`: Claude Code, with no container.

pub mod link;
mod prune;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use scc_base::error::Result;
use scc_base::output::Report;
use scc_base::workspace::Workspace;
use scc_config::{LoadOptions, Provider};

use super::Context;
use super::launching::{HandoffArgs, LaunchArgs};
use crate::launch::{AgentTask, require_no_container_possible};
use crate::settings;
use crate::worktree::Repository;

pub const PROGRAM: &str = "sclaude";

/// Run Claude Code for days, with hand-offs, guardrails and checkpoints, and with no container.
///
/// `sclaude` alone is `sclaude run`, and `sclaude NAME` is `sclaude worktree NAME`.
#[derive(Parser)]
#[command(name = PROGRAM, version)]
pub struct Sclaude {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start Claude Code in the current directory
    Run {
        /// Start in this directory instead
        #[arg(long, value_name = "PATH")]
        cwd: Option<PathBuf>,
        #[command(flatten)]
        session: SessionArgs,
    },
    /// Start Claude Code in a worktree, which is created if need be
    Worktree {
        /// Names the worktree and its branch
        name: String,
        /// Where the worktree goes [default: .worktrees/NAME in the repository]
        #[arg(long)]
        path: Option<PathBuf>,
        /// Its branch [default: NAME]
        #[arg(long)]
        branch: Option<String>,
        /// Where a new branch starts [default: origin/main, origin/master, main or master]
        #[arg(long, value_name = "REF")]
        base: Option<String>,
        /// The repository [default: the one around the current directory]
        #[arg(long, value_name = "PATH")]
        project_root: Option<PathBuf>,
        #[command(flatten)]
        session: SessionArgs,
    },
    Prune(prune::PruneArgs),
}

#[derive(Args)]
struct SessionArgs {
    #[command(flatten)]
    handoff: HandoffArgs,
    /// Passed to Claude Code
    #[arg(allow_hyphen_values = true, value_name = "CLAUDE_ARGS")]
    args: Vec<String>,
}

impl Sclaude {
    pub fn read(argv: Vec<OsString>) -> Self {
        Self::parse_from(in_full(argv))
    }

    pub fn run(self, context: &Context) -> Result<Report> {
        match self.command {
            Command::Run { cwd, session } => session.start(context, cwd.as_deref()),
            Command::Worktree {
                name,
                path,
                branch,
                base,
                project_root,
                session,
            } => {
                // No worktree is left behind by a launch that cannot happen.
                let repository = Repository::locate(&context.paths, project_root.as_deref())?;
                let config = settings::load(
                    &context.paths,
                    &repository.current.path,
                    &LoadOptions::default(),
                )?;
                require_no_container_possible(&config, Provider::Claude)?;
                let checkout =
                    repository.open_nested(&context.paths, &name, path, branch, base.as_deref())?;
                session.start(context, Some(&checkout.path))
            }
            Command::Prune(args) => prune::run(&args, context),
        }
    }
}

impl SessionArgs {
    fn start(self, context: &Context, directory: Option<&Path>) -> Result<Report> {
        let launch = LaunchArgs::without_container(self.handoff.threshold);
        let workspace = Workspace::locate(&context.paths, directory)?;
        let config = launch.configure(context, &workspace)?;
        let mut task = AgentTask {
            arguments: self.args,
            ..AgentTask::new(&config, Provider::Claude)
        };
        task.banner_only = self.handoff.no_auto_handoff;
        launch.run_or_preview_no_container(context, workspace, config, task)
    }
}

/// Names the subcommand, and moves sclaude's own options ahead of those for Claude Code.
fn in_full(mut argv: Vec<OsString>) -> Vec<OsString> {
    const WITH_VALUE: [&str; 7] = [
        "--threshold",
        "--cwd",
        "--path",
        "--branch",
        "--base",
        "--project-root",
        "--main-ref",
    ];
    let mut words = argv.split_off(argv.len().min(1)).into_iter();
    let mut own = Vec::new();
    let mut others = Vec::<OsString>::new();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        if WITH_VALUE.contains(&&*text) {
            own.extend([word].into_iter().chain(words.next()));
        } else if text == "--no-auto-handoff"
            || text
                .split_once('=')
                .is_some_and(|(name, _)| WITH_VALUE.contains(&name))
        {
            own.push(word);
        } else {
            others.push(word);
            others.extend(
                words
                    .by_ref()
                    .take(if text == "--" { usize::MAX } else { 0 }),
            );
        }
    }
    match others.first().map(|word| word.to_string_lossy()).as_deref() {
        Some("run" | "worktree" | "prune" | "help" | "-h" | "--help" | "-V" | "--version") => {
            argv.push(others.remove(0))
        }
        Some(word) if !word.starts_with('-') => argv.push("worktree".into()),
        _ => argv.push("run".into()),
    }
    [argv, own, others].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subcommand_is_inferred_and_options_go_to_their_owners() {
        for (given, meant) in [
            ("sclaude", "sclaude run"),
            (
                "sclaude --resume x --threshold 0.5",
                "sclaude run --threshold 0.5 --resume x",
            ),
            (
                "sclaude --base=dev AE-1 -c",
                "sclaude worktree --base=dev AE-1 -c",
            ),
            ("sclaude run -- --path x", "sclaude run -- --path x"),
        ] {
            let words = |line: &str| line.split(' ').map(OsString::from).collect::<Vec<_>>();
            assert_eq!(in_full(words(given)), words(meant));
        }
    }
}
