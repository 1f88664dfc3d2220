//! All that is particular to Claude Code or Codex, behind [`Agent`].

mod arguments;
mod carry_in;
mod claude;
mod codex;
mod extensions;
mod guardrails;
mod ignored_settings;
mod interface;
mod variables;

use std::path::Path;

pub use interface::{
    Agent, Commands, LOGIN_DIRECTORY, LOGIN_VARIABLE, Package, Place, Profile, Request, SignIn,
};
pub use variables::Variables;

use scc_base::error::Result;
use scc_base::output;
use scc_config::Provider;
use scc_sandbox::SandboxFile;

use crate::marketplace::Marketplace;

pub fn of(provider: Provider) -> &'static dyn Agent {
    match provider {
        Provider::Claude => &claude::Claude,
        Provider::Codex => &codex::Codex,
    }
}

/// Every read-only file that the agent needs in a sandbox. Tells the user what was left out.
pub fn files(
    agent: &dyn Agent,
    request: &Request,
    marketplaces: &[Marketplace],
) -> Result<Vec<SandboxFile>> {
    let profile = agent.profile();
    let extensions = extensions::Extensions::new(request.config, marketplaces);
    let personal = carry_in::collect(profile, request);

    let mut left_out = personal.left_out;
    left_out.extend(agent.ignored_configuration(request));
    for item in left_out {
        output::lasting_note(format!("left out: {item}"));
    }

    let mut managed = agent.managed_files(request, &extensions)?;
    managed.extend(personal.files);
    for file in &mut managed {
        file.path = Path::new(profile.managed_directory).join(&file.path);
    }
    managed.extend(extensions.files());
    Ok(managed)
}
