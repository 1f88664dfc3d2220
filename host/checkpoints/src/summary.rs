//! What the user is told when a session ends.

use std::path::{Path, PathBuf};

use scc_base::folder::is_under;
use scc_base::output::{self, one_line};
use serde::Serialize;

use super::changes::{Changes, Direction, listing};
use super::layout::Layout;
use super::plan::Plan;
use crate::quarantine::Quarantined;

const FILES_SHOWN: usize = 10;

/// Files and directories that editors, shells, hook managers, agents and CI act on unasked.
const RUN_BY_HOST_TOOLS: &str = "
    .vscode .idea .zed .run .devcontainer .devcontainer.json .dir-locals.el .exrc .nvim.lua .nvimrc .vimrc .lazy.lua
    .envrc .autoenv .mise.toml mise.toml .mise.local.toml mise.local.toml .mise .rtx.toml .rvmrc
    .husky .githooks .lefthook .pre-commit-config.yaml .pre-commit-config.yml .overcommit.yml lefthook.yml lefthook.yaml
    lefthook.toml lefthook.json .lefthook.yml .lefthook.yaml lefthook-local.yml .huskyrc .simple-git-hooks.json
    .lintstagedrc .lintstagedrc.json lint-staged.config.js .npmrc .yarnrc.yml .pnpmfile.cjs .cargo
    .claude .codex .cursor .gemini .mcp.json .scc.yaml
    .github/workflows .github/actions .gitlab-ci.yml .circleci .buildkite .forgejo .gitea .woodpecker .woodpecker.yml
    .drone.yml .travis.yml Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml";

/// `git rebase --continue` runs its `exec` lines.
const REBASE_SCRIPT: &str = "rebase-merge/git-rebase-todo";

#[derive(Debug, Serialize)]
pub struct Summary {
    /// The checkpoint that the session began from.
    pub start: u64,
    pub changes: Changes,
    /// Added or changed files that tools on the host run by themselves.
    pub run_by_host_tools: Vec<String>,
    pub quarantined: Vec<Quarantined>,
}

impl Summary {
    pub(super) fn new(
        start: u64,
        plan: &Plan,
        layout: &Layout,
        hooks: &[PathBuf],
        quarantined: Vec<Quarantined>,
    ) -> Self {
        let present = plan
            .steps
            .iter()
            .filter(|step| step.involves_file() && step.before.is_some());
        let (in_git, in_project): (Vec<_>, Vec<_>) =
            present.partition(|step| step.git_dir.is_some());
        let is_run = |path: &&PathBuf| {
            is_under(path, hooks)
                || path
                    .strip_prefix(&layout.workspace)
                    .is_ok_and(is_run_unasked)
        };
        let not_kept = plan.left.iter().map(|(path, _)| path);
        let in_project = in_project
            .into_iter()
            .map(|step| &step.path)
            .chain(not_kept)
            .filter(is_run);
        let in_git = in_git
            .into_iter()
            .map(|step| &step.path)
            .filter(|path| path.ends_with(REBASE_SCRIPT));
        let run_by_host_tools = in_project
            .chain(in_git)
            .map(|path| layout.display(path))
            .collect();
        Self {
            start,
            changes: Changes::new(plan, layout, Direction::Forward),
            run_by_host_tools,
            quarantined,
        }
    }

    /// Says nothing of a session that changed nothing.
    pub fn print(&self) {
        if !self.changes.is_empty() {
            let lines = self.changes.lines(FILES_SHOWN).join("\n  ");
            output::note(format!(
                "the session changed {}\n  {lines}",
                self.changes.headline()
            ));
            output::note(format!(
                "review with `scc diff`; go back with `scc undo` (checkpoint {})",
                self.start
            ));
        } else {
            for (what, unkept) in [
                ("gone or replaced", &self.changes.lost),
                ("new", &self.changes.not_kept),
            ] {
                let work = unkept
                    .iter()
                    .filter(|unkept| unkept.reason.may_be_work())
                    .map(ToString::to_string);
                if let Some(work) = listing(work.collect(), FILES_SHOWN) {
                    output::warn(format!("{what}, and in no checkpoint: {work}"));
                }
            }
        }
        let files = self
            .run_by_host_tools
            .iter()
            .map(|path| one_line(path).into_owned())
            .collect();
        if let Some(files) = listing(files, usize::MAX) {
            output::warn(format!(
                "tools on this machine run these changed files by themselves, so read them first: {files}"
            ));
        }
        if let Some(changes) = listing(
            self.quarantined.iter().map(Quarantined::subject).collect(),
            FILES_SHOWN,
        ) {
            output::warn(format!(
                "quarantined: {changes}; `scc checkpoint quarantine` can put your own changes back"
            ));
        }
    }
}

fn is_run_unasked(path: &Path) -> bool {
    let path = PathBuf::from(path.to_string_lossy().to_lowercase());
    let is_named = |name: &str| {
        path.ancestors()
            .any(|ancestor| ancestor.ends_with(name.to_lowercase()))
    };
    RUN_BY_HOST_TOOLS.split_whitespace().any(is_named)
        || path
            .extension()
            .is_some_and(|ending| ending == "code-workspace")
}
