//! The transcripts of workspaces that no longer exist.

use std::collections::BTreeSet;
use std::path::PathBuf;

use scc_base::error::{Error, Kind, Result};
use scc_base::store::Paths;
use scc_config::Provider;
use scc_sandbox::Engine;

use super::history::{History, Session};
use crate::agent;

/// The workspaces that are gone, and have no session left once `forgotten` are.
pub fn abandoned_workspaces(history: &History, forgotten: &[Session]) -> Result<BTreeSet<PathBuf>> {
    let mut workspaces: BTreeSet<PathBuf> = history.workspaces()?.into_iter().collect();
    workspaces.retain(|workspace| workspace.try_exists().is_ok_and(|exists| !exists));
    for kept in history
        .sessions()?
        .iter()
        .filter(|session| !forgotten.contains(session))
    {
        workspaces.remove(&kept.launched.workspace);
    }
    Ok(workspaces)
}

pub fn delete_agent_state(paths: &Paths, workspaces: &BTreeSet<PathBuf>) -> Result<()> {
    if workspaces.is_empty() {
        return Ok(());
    }
    scc_sandbox::block_on(async {
        let engine = Engine::connect().await?;
        for workspace in workspaces {
            for provider in Provider::ALL {
                let volume = agent::of(provider).profile().state_volume(paths, workspace);
                if !scc_sandbox::remove_volume(&engine, &volume).await? {
                    let message =
                        format!("a sandbox of `{}` is still running", workspace.display());
                    return Err(Error::new(Kind::General, message).hint("stop it with `scc stop`"));
                }
            }
        }
        Ok(())
    })
}
