//! The one question that a project's first launch asks.

use std::path::Path;

use scc_base::error::Result;
use scc_base::output::{self, Prompter};
use scc_base::store::{self, Paths, Stored};
use scc_config::LoadOptions;
use scc_config::approval::Proposal;
use scc_config::explain::section;
use scc_config::format::PROJECT_FILE;
use scc_config::trust::{ProjectFiles, Record};
use serde::{Deserialize, Serialize};

use super::Draft;
use crate::settings;

const OTHERWISE: &str = "run `scc init --yes`";

/// Says that the developer has answered no for this workspace.
#[derive(Serialize, Deserialize)]
struct Declined {}

impl Stored for Declined {
    const VERSION: u32 = 1;
}

/// Offers to set a project up, or to approve the `.scc.yaml` that came with its clone.
/// Says whether it asked anything.
pub fn offer(
    paths: &Paths,
    prompter: Prompter,
    workspace: &Path,
    options: &LoadOptions,
) -> Result<bool> {
    let declined = paths.workspace_state(workspace).join("init-declined.json");
    // After any launch under a `.scc.yaml`, an agent may have changed it. That is for `scc trust`
    // to show.
    let is_known = Record::read(paths, workspace)?.configs().next().is_some();
    if !prompter.is_interactive() || is_known || store::load::<Declined>(&declined)?.is_some() {
        return Ok(false);
    }
    let answer = match ProjectFiles::read(workspace)?.config {
        Some(_) => offer_approval(paths, prompter, workspace, options)?,
        None => offer_draft(paths, prompter, workspace, options)?,
    };
    if answer == Some(false) {
        store::save(&declined, &Declined {})?;
    }
    Ok(answer.is_some())
}

/// Returns the developer's answer, if there was anything to ask.
fn offer_approval(
    paths: &Paths,
    prompter: Prompter,
    workspace: &Path,
    options: &LoadOptions,
) -> Result<Option<bool>> {
    let proposal = Proposal::read(paths, workspace, options, &output::warn)?;
    if proposal.gained.is_empty() {
        return Ok(None);
    }
    output::note(format!(
        "this project's `{PROJECT_FILE}` needs your approval\n{}",
        proposal.review()
    ));
    let is_agreed = prompter.confirm("Approve it?", "run `scc trust`")?;
    match is_agreed {
        true => settings::approve(paths, &proposal)?,
        false => output::note("going on without it; `scc trust` asks again"),
    }
    Ok(Some(is_agreed))
}

/// Returns the developer's answer, if there was anything to ask.
fn offer_draft(
    paths: &Paths,
    prompter: Prompter,
    workspace: &Path,
    options: &LoadOptions,
) -> Result<Option<bool>> {
    let mut draft = Draft::new(paths, workspace)?;
    if draft.is_empty() {
        return Ok(None);
    }
    let proposal = draft.proposal(paths, workspace, options)?;
    output::note(format!(
        "this project has no `{PROJECT_FILE}`, and seems to need this:\n{}",
        question(&draft, &proposal)
    ));
    if !prompter.confirm("Set it up so?", OTHERWISE)? {
        output::note("going on with a plain sandbox; `scc init` proposes it again");
        return Ok(Some(false));
    }

    let proposed = draft.needs.hosts.clone();
    draft.adopt(paths, proposal, options, &|host| {
        prompter.confirm(
            &format!("The install needs {host}, which may be on your own network. Allow it?"),
            OTHERWISE,
        )
    })?;
    let added = draft
        .needs
        .hosts
        .keys()
        .filter(|host| !proposed.contains_key(host));
    section("the install needs these hosts too", added)
        .into_iter()
        .for_each(output::note);
    output::note(format!("wrote `{PROJECT_FILE}`; commit it to share it"));
    Ok(Some(true))
}

fn question(draft: &Draft, proposal: &Proposal) -> String {
    let mut parts = vec![draft.summary()];
    match draft.devcontainer.is_some() {
        true => parts.push(proposal.review()),
        false => parts.extend(section("Refused by policy", &proposal.still_refused)),
    }
    if !draft.needs.installs.is_empty()
        || !draft.needs.registry_queries.is_empty()
        || draft.devcontainer.is_some()
    {
        parts.push(
            "A first install, which sees only the manifests, adds the other hosts that it needs."
                .to_owned(),
        );
    }
    parts.join("\n")
}
