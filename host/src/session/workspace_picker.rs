//! Lets the user choose among recent workspaces and their other projects.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use scc_base::error::Result;
use scc_base::output::{self, Prompter};
use scc_base::store::Paths;
use scc_base::workspace::Workspace;

use super::history::History;

const QUESTION: &str = "Which workspace?";
const OTHERWISE: &str = "run scc in a git repository, or name the workspace: `scc start PATH`";

pub fn pick(paths: &Paths, prompter: Prompter) -> Result<Workspace> {
    let candidates = candidates(paths)?;
    let shown = |path: &PathBuf| {
        path.strip_prefix(&paths.home)
            .map_or(path.clone(), |rest| Path::new("~").join(rest))
    };
    let mut labels: Vec<String> = candidates
        .iter()
        .map(|path| shown(path).display().to_string())
        .collect();
    labels.push("Another directory…".to_owned());
    loop {
        let path = match candidates.get_index(prompter.select(QUESTION, &labels, OTHERWISE)?) {
            Some(path) => path.clone(),
            None => in_home(paths, Path::new(prompter.text("Path:", OTHERWISE)?.trim())),
        };
        match Workspace::locate(paths, Some(&path)) {
            Ok(workspace) => return Ok(workspace),
            Err(error) => output::note(error.to_string()),
        }
    }
}

fn candidates(paths: &Paths) -> Result<IndexSet<PathBuf>> {
    let base = scc_config::user::read(paths, &output::warn)?
        .overrides
        .workspace_base;
    let base = in_home(paths, base.as_deref().unwrap_or(Path::new("~/projects")));
    let mut projects: Vec<PathBuf> = fs::read_dir(base)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    projects.retain(|project| project.join(".git").exists());
    projects.sort();

    let here = Workspace::locate(paths, None)
        .ok()
        .filter(|here| here.require_safe(paths, false).is_ok());
    let all = History::new(paths)
        .workspaces()?
        .into_iter()
        .chain(here.map(|here| here.root().to_owned()))
        .chain(projects);
    Ok(all.filter_map(|path| path.canonicalize().ok()).collect())
}

/// Fills in a leading `~`.
fn in_home(paths: &Paths, path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .map_or_else(|_| path.into(), |rest| paths.home.join(rest))
}
