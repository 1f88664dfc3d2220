//! Removes what `scc` has stored, one kind at a time.
//!
//! The audit log, projects' restrictions, the record of remotes and the quarantine cannot be reset,
//! because each of them records or limits what agents do.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use scc_base::error::{Error, Kind, Result};
use scc_base::output;
use scc_base::store::{self, Paths};
use scc_checkpoints::quarantine::Quarantine;
use scc_config::exceptions::Store;
use scc_config::{Provider, setup, trust, workspace_hosts};
use scc_sandbox::Engine;
use serde::Serialize;

use crate::login::Login;
use crate::session::History;
use crate::settings;
use crate::supervisor::Releases;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Config,
    Cache,
    Exceptions,
    Approvals,
    Sessions,
    Checkpoints,
    Logins,
    Containers,
}

/// Stops at the first target that cannot be removed.
pub fn remove(paths: &Paths, targets: &[Target]) -> Result<()> {
    if Quarantine::new(paths).has_running_session()? {
        return Err(
            Error::new(Kind::General, "cannot reset while a session is running")
                .hint("end it first; `scc stop --all` stops every sandbox"),
        );
    }
    for target in targets {
        target
            .remove(paths)
            .map_err(|error| error.within(format!("cannot remove {}", target.description())))?;
    }
    Ok(())
}

impl Target {
    pub fn description(self) -> &'static str {
        match self {
            Self::Config => "your settings",
            Self::Cache => "the cache",
            Self::Exceptions => "your exceptions",
            Self::Approvals => {
                "what you allowed in each workspace: hosts, project files and refused commands"
            }
            Self::Sessions => "the list of sessions",
            Self::Checkpoints => "all checkpoints, and with them every way to undo a past session",
            Self::Logins => "the agents' logins",
            Self::Containers => "what ended sandboxes left behind",
        }
    }

    fn remove(self, paths: &Paths) -> Result<()> {
        match self {
            Self::Config => {
                if let Some(copy) = setup::reset(paths, &output::warn)? {
                    output::note(format!("your settings are kept as `{}`", copy.display()));
                }
                Ok(())
            }
            Self::Cache => store::remove_directory_if_present(&paths.cache),
            Self::Exceptions => settings::remove_exceptions(paths, Store::User, |_| true).map(drop),
            Self::Approvals => {
                workspace_hosts::remove_everywhere(paths)?;
                trust::revoke_everywhere(paths)?;
                Releases::new(paths).withdraw_all()
            }
            Self::Sessions => {
                let history = History::new(paths);
                history.forget(&history.stale(SignedDuration::ZERO, 0)?, &BTreeSet::new())
            }
            Self::Checkpoints => scc_checkpoints::Timeline::erase_all(paths),
            Self::Logins => Provider::ALL
                .into_iter()
                .try_for_each(|provider| Login::of(paths, provider).forget()),
            Self::Containers => scc_sandbox::block_on(async {
                // Someone who runs agents with no container has no engine, and nothing left in one.
                match Engine::connect().await {
                    Ok(engine) => scc_sandbox::collect_garbage(&engine).await,
                    Err(error) => output::warn(format!("no container was removed: {error}")),
                }
                Ok(())
            }),
        }
    }
}
