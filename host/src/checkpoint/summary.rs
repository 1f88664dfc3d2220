//! What the user is told when a session ends.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::changes::{Changes, Direction, listing};
use super::layout::{Layout, is_under};
use super::quarantine::Quarantined;
use super::undo::Plan;
use crate::output::{self, one_line};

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
        let present =
            plan.steps.iter().filter(|step| step.git_dir.is_none() && step.involves_file() && step.before.is_some());
        let is_run =
            |path: &&PathBuf| is_under(path, hooks) || path.strip_prefix(&layout.workspace).is_ok_and(is_run_unasked);
        let run_by_host_tools =
            present.map(|step| &step.path).filter(is_run).map(|path| layout.display(path)).collect();
        Self { start, changes: Changes::new(plan, layout, Direction::Forward), run_by_host_tools, quarantined }
    }

    /// Says nothing of a session that changed nothing.
    pub fn print(&self) {
        if !self.changes.is_empty() {
            let lines = self.changes.lines(FILES_SHOWN).join("\n  ");
            output::note(format!("the session changed {}\n  {lines}", self.changes.headline()));
            output::note(format!("review with `scc diff`; go back with `scc undo` (checkpoint {})", self.start));
        } else if let Some(lost) = listing(self.changes.lost.iter().map(ToString::to_string).collect(), FILES_SHOWN) {
            output::warn(format!("gone or replaced, and in no checkpoint: {lost}"));
        }
        let files = self.run_by_host_tools.iter().map(|path| one_line(path).into_owned()).collect();
        if let Some(files) = listing(files, usize::MAX) {
            output::warn(format!(
                "tools on this machine run these changed files by themselves, so read them first: {files}"
            ));
        }
        if let Some(changes) = listing(self.quarantined.iter().map(Quarantined::subject).collect(), FILES_SHOWN) {
            output::warn(format!("quarantined: {changes}; `scc checkpoint quarantine` can put your own changes back"));
        }
    }
}

fn is_run_unasked(path: &Path) -> bool {
    let path = PathBuf::from(path.to_string_lossy().to_lowercase());
    let is_named = |name: &str| path.ancestors().any(|ancestor| ancestor.ends_with(name.to_lowercase()));
    RUN_BY_HOST_TOOLS.split_whitespace().any(is_named)
        || path.extension().is_some_and(|ending| ending == "code-workspace")
}
