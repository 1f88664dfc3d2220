use std::path::Path;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{Report, count};
use scc_protocol::policy::HostPattern;
use serde_json::json;

use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::network::{self, Reach};

#[derive(Args)]
pub struct HostArgs {
    /// `host`, `*.domain` or `host:port`; a host with a private address needs its port
    #[arg(required = true, value_name = "HOST")]
    pub(super) hosts: Vec<HostPattern>,
    /// For all workspaces, in your own config
    #[arg(short, long)]
    pub(super) global: bool,
    #[command(flatten)]
    pub(super) scope: ScopeArgs,
}

pub fn run(args: &HostArgs, context: &Context) -> Result<Report> {
    let workspace = args.scope.workspace(context)?;
    network::allow(
        &context.paths,
        workspace.root(),
        &args.scope.options(),
        &args.hosts,
        args.reach(),
    )?;
    args.announce(context, workspace.root(), "NetworkAllow", "Allowed")
}

pub fn remove(args: &HostArgs, context: &Context) -> Result<Report> {
    let workspace = args.scope.workspace(context)?;
    network::remove(&context.paths, workspace.root(), &args.hosts, args.reach())?;
    args.announce(context, workspace.root(), "NetworkRemove", "Removed")
}

impl HostArgs {
    fn reach(&self) -> Reach {
        if self.global {
            Reach::AllWorkspaces
        } else {
            Reach::Workspace
        }
    }

    fn announce(
        &self,
        context: &Context,
        workspace: &Path,
        kind: &'static str,
        verb: &str,
    ) -> Result<Report> {
        let only = if self.global { None } else { Some(workspace) };
        let sandboxes = scc_sandbox::block_on(network::announce(&context.paths, only))?;
        let hosts: Vec<String> = self.hosts.iter().map(ToString::to_string).collect();
        let place = only.map_or("all workspaces".to_owned(), |workspace| {
            workspace.display().to_string()
        });
        let mut text = format!("{verb} {} for {place}.", hosts.join(", "));
        if !sandboxes.is_empty() {
            text += &format!(" {} followed.", count(sandboxes.len(), "running session"));
        }
        let data = json!({ "hosts": hosts, "reach": self.reach(), "workspace": workspace, "sandboxes": sandboxes });
        Report::new(kind, data, text)
    }
}
