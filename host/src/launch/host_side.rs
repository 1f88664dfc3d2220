//! What the host does on the agent's behalf during a session: git transfers and dev actions.

use std::os::unix::net::UnixStream;

use scc_base::error::{Describe, Result};
use scc_base::git_config;
use scc_base::store::Paths;
use scc_config::{EffectiveConfig, Provider};
use scc_protocol::session::git_remote::wire;
use scc_protocol::session::relay::{self, BUFFER_SIZE, Invitation};
use scc_sandbox::{Container, PlanDraft, Process, SandboxFile, guard_binary};
use tokio::io::{AsyncWriteExt, BufReader, copy_buf};
use tokio::runtime::Handle;

use crate::audit::Trail;
use crate::bridge::{AgentBridge, Bridge};
use crate::supervisor::Services;
use crate::{remote, worktree};

/// Gives git in the sandbox the repository and the settings that it needs.
pub(super) fn plan_git(plan: &mut PlanDraft) {
    plan.mounts
        .extend(worktree::sandbox_mounts(&plan.workspace_root));
    let mut settings = remote::sandbox_git_settings();
    settings.extend(
        worktree::SANDBOX_GIT_SETTINGS.map(|(key, value)| (key.to_owned(), value.to_owned())),
    );
    plan.environment
        .extend(git_config::as_variables(&settings, 0));
}

/// Drop it only once nothing in the sandbox runs any more.
pub(super) struct HostSide {
    remotes: remote::Session,
    bridge: AgentBridge,
    files: Vec<SandboxFile>,
}

impl HostSide {
    /// It may edit `.git/config`, so it comes before anything that takes that file as a baseline.
    pub fn begin(paths: &Paths, config: &EffectiveConfig, provider: Provider) -> Result<Self> {
        let remotes = remote::Session::begin(paths, &config.workspace)?;
        let bridge = AgentBridge::new(Bridge::new(paths, config.clone(), Some(provider)));
        let mut files = remotes.routing_files();
        files.push(bridge.status_file()?);
        Ok(Self {
            remotes,
            bridge,
            files,
        })
    }

    /// What tells the sandbox of the remotes and the dev actions that it can ask for.
    pub fn files(&self) -> &[SandboxFile] {
        &self.files
    }

    pub fn serve(
        &self,
        config: &EffectiveConfig,
        container: &Container,
        trail: &Trail,
        services: &mut Services,
    ) {
        self.bridge.serve(container.name(), trail, services);
        let transfers = self.remotes.service(config, container.name(), trail);
        let container = container.clone();
        let runtime = Handle::current();
        services.add(wire::SERVICE, move |invitation: Invitation| {
            transfers.serve(&runtime.block_on(connect(&container, &invitation))?)
        });
    }

    pub async fn stop(&self) {
        self.bridge.stop().await;
    }
}

/// A blocking stream to the socket in the sandbox that the invitation names.
async fn connect(container: &Container, invitation: &Invitation) -> Result<UnixStream> {
    const FAILURE: &str = "cannot connect to the sandbox";
    let socket = invitation.socket.to_string_lossy();
    let Process {
        mut stdin, stdout, ..
    } = container
        .spawn(&[guard_binary::IN_SANDBOX, relay::SUBCOMMAND, &socket])
        .await?;
    let (ours, theirs) = tokio::net::UnixStream::pair().describe(FAILURE)?;
    let (from_host, mut to_host) = ours.into_split();
    // Each direction ends its destination when it ends, for whatever reason.
    tokio::spawn(async move {
        copy_buf(
            &mut BufReader::with_capacity(BUFFER_SIZE, stdout),
            &mut to_host,
        )
        .await
    });
    tokio::spawn(async move {
        let copied = copy_buf(
            &mut BufReader::with_capacity(BUFFER_SIZE, from_host),
            &mut stdin,
        )
        .await;
        copied.and(stdin.shutdown().await)
    });
    theirs
        .into_std()
        .and_then(|stream| stream.set_nonblocking(false).map(|()| stream))
        .describe(FAILURE)
}
