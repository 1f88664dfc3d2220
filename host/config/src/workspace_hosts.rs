//! The hosts that the developer has allowed for one workspace. They count as the user's own config.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use scc_base::error::Result;
use scc_base::store::{self, Paths, Stored};
use scc_protocol::policy::HostPattern;
use serde::{Deserialize, Serialize};

const FILE: &str = "hosts.json";

#[derive(Default, Serialize, Deserialize)]
struct Hosts(BTreeSet<HostPattern>);

impl Stored for Hosts {
    const VERSION: u32 = 1;
}

pub fn read(paths: &Paths, workspace: &Path) -> Result<BTreeSet<HostPattern>> {
    Ok(store::load::<Hosts>(&path(paths, workspace))?
        .unwrap_or_default()
        .0)
}

pub fn update(
    paths: &Paths,
    workspace: &Path,
    change: impl FnOnce(&mut BTreeSet<HostPattern>),
) -> Result<()> {
    store::update(&path(paths, workspace), |Hosts(hosts): &mut Hosts| {
        change(hosts);
        Ok(())
    })
}

pub fn remove_everywhere(paths: &Paths) -> Result<()> {
    paths
        .workspace_states()
        .try_for_each(|state| store::remove_if_present(&state.join(FILE)))
}

fn path(paths: &Paths, workspace: &Path) -> PathBuf {
    paths.workspace_state(workspace).join(FILE)
}
