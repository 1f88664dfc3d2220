//! What `start`, `exec` and `shell` have in common.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Format, Report, one_line};
use scc_base::workspace::Workspace;
use scc_config::{EffectiveConfig, LoadOptions, Threshold, overlooked};
use scc_protocol::policy::NetworkMode;
use scc_sandbox::{Mount, Streams};

use super::Context;
use crate::init;
use crate::launch::{AgentTask, Launch, Mode, NoContainerLaunch, NoContainerPlan, Request, Task};
use crate::settings::settle_differing_teams;
use crate::worktree::{NewWorktree, Repository};

#[derive(Args, Default)]
pub struct LaunchArgs {
    /// The project, or a directory in it [default: the current directory]
    pub workspace: Option<PathBuf>,
    /// Work in the worktree of this name, which is created if need be
    #[arg(short, long, value_name = "NAME")]
    worktree: Option<String>,
    /// open, web-egress-enforced or locked-down-web, within the organisation's policy
    #[arg(long, value_name = "POLICY")]
    network: Option<NetworkMode>,
    /// The team profile to use
    #[arg(short, long)]
    team: Option<String>,
    /// Ignore the organisation's config, if it allows that
    #[arg(long)]
    standalone: bool,
    /// Use the cached organisation config, and fetch nothing
    #[arg(long)]
    offline: bool,
    /// Show the plan and start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Accept Desktop, Documents, Downloads or Library as the workspace
    #[arg(long)]
    allow_suspicious_workspace: bool,
    #[arg(skip)]
    pub threshold: Option<Threshold>,
    #[arg(skip)]
    pub no_container: bool,
}

#[derive(Args, Default)]
pub struct HandoffArgs {
    /// Hand off to a fresh conversation when the context is this full [default: 0.7]
    #[arg(long, value_name = "FRACTION")]
    pub threshold: Option<Threshold>,
    /// Write the hand-off and show a banner, but keep the conversation
    #[arg(long)]
    pub no_auto_handoff: bool,
}

impl LaunchArgs {
    pub fn without_container(threshold: Option<Threshold>) -> Self {
        Self {
            threshold,
            no_container: true,
            ..Self::default()
        }
    }

    pub fn locate_workspace(&self, context: &Context) -> Result<Workspace> {
        Workspace::locate(&context.paths, self.named_directory(context)?.as_deref())
    }

    /// The worktree that `-w` names, or else the path that was given.
    pub fn named_directory(&self, context: &Context) -> Result<Option<PathBuf>> {
        let Some(name) = &self.worktree else {
            return Ok(self.workspace.clone());
        };
        let repository = Repository::locate(&context.paths, self.workspace.as_deref())?;
        let checkout = match repository.existing(name)? {
            Some(checkout) => checkout,
            None if self.dry_run => {
                let new = NewWorktree::named(&repository, name)?.path;
                output::warn(format!(
                    "a launch would first create `{}`, and start there instead",
                    new.display()
                ));
                repository.current
            }
            None => repository.create(&context.paths, name, None)?,
        };
        Ok(Some(checkout.path))
    }

    pub fn prepare(&self, context: &Context, workspace: Workspace, task: Task) -> Result<Launch> {
        let config = self.configure(context, &workspace)?;
        Launch::prepare(
            &context.paths,
            Request {
                workspace,
                config,
                task,
                options: self.options(),
                mode: self.mode(),
            },
        )
    }

    /// At a project's first launch on a terminal, proposes its environment. Says whether it asked.
    pub fn offer_setup(&self, context: &Context, workspace: &Workspace) -> Result<bool> {
        workspace.require_safe(&context.paths, self.allow_suspicious_workspace)?;
        overlooked::require_none(workspace.root(), workspace.entry())?;
        init::offer(
            &context.paths,
            context.prompter,
            workspace.root(),
            &self.options(),
        )
    }

    pub fn configure(&self, context: &Context, workspace: &Workspace) -> Result<EffectiveConfig> {
        let mut options = self.options();
        if !self.dry_run && options.team.is_none() && !options.standalone {
            options.team =
                settle_differing_teams(&context.paths, workspace.root(), context.prompter)?;
        }
        Launch::configure(
            &context.paths,
            workspace,
            &options,
            self.mode(),
            self.allow_suspicious_workspace,
        )
    }

    pub fn mode(&self) -> Mode {
        if self.dry_run {
            Mode::DryRun
        } else {
            Mode::Run
        }
    }

    pub fn options(&self) -> LoadOptions {
        LoadOptions {
            team: self.team.clone(),
            standalone: self.standalone,
            offline: self.offline,
            network: self.network,
            threshold: self.threshold,
            no_container: self.no_container,
            ..LoadOptions::default()
        }
    }

    /// Runs the launch, or shows it. An `interactive` command wants a terminal above all.
    pub fn run_or_preview(
        &self,
        context: &Context,
        launch: Launch,
        interactive: bool,
    ) -> Result<Report> {
        if self.dry_run {
            return Report::new("StartDryRun", launch.preview(), describe(&launch));
        }
        let outcome = launch.run(streams(context, interactive))?;
        Ok(Report::new("Session", &outcome, "")?.with_exit_code(outcome.exit_code))
    }

    /// Runs an agent with no container, or shows how it would.
    pub fn run_or_preview_no_container(
        &self,
        context: &Context,
        workspace: Workspace,
        config: EffectiveConfig,
        task: AgentTask,
    ) -> Result<Report> {
        let launch = NoContainerLaunch::prepare(&context.paths, workspace, config, task)?;
        if self.dry_run {
            return Report::new(
                "StartDryRun",
                &launch.plan,
                describe_no_container(&launch.plan),
            );
        }
        let outcome = launch.run(streams(context, true))?;
        Ok(Report::new("Session", &outcome, "")?.with_exit_code(outcome.exit_code))
    }
}

pub fn streams(context: &Context, interactive: bool) -> Streams {
    if context.format == Format::Text {
        Streams::detect(interactive)
    } else {
        Streams::PipesToStderr
    }
}

fn describe(launch: &Launch) -> String {
    let plan = &launch.plan;
    let preview = launch.preview();
    let network = &plan.policy.network;
    let mount = |mount: &Mount| match mount {
        Mount::Bind { path, read_only } => {
            format!(
                "{}{}",
                plan.mount_source(path).display(),
                if *read_only { " (read-only)" } else { "" }
            )
        }
        Mount::Volume { name, target } => format!("{} (volume {name})", target.display()),
        Mount::Kept { target } => format!("{} (the sandbox's own, kept)", target.display()),
        Mount::Mask { path, .. } => format!("{} (masked)", path.display()),
    };
    let enforced = if network.mode == NetworkMode::WebEgressEnforced {
        &network.allowed_hosts[..]
    } else {
        &[]
    };
    let rows: [(&str, Vec<String>); _] = [
        ("Workspace", vec![plan.workspace_root.display().to_string()]),
        (
            "Directory",
            vec![plan.container_workdir.display().to_string()],
        ),
        (
            "Team",
            launch
                .config
                .team_name()
                .map(String::from)
                .into_iter()
                .collect(),
        ),
        ("Command", vec![shell_words::join(&plan.command)]),
        ("Image", vec![preview.image]),
        (
            "Tools",
            plan.tools.iter().map(|tool| tool.title.clone()).collect(),
        ),
        (
            "Set-up",
            launch
                .config
                .environment
                .setup
                .iter()
                .map(ToString::to_string)
                .collect(),
        ),
        (
            "User",
            vec![format!(
                "{}:{}, no capabilities",
                plan.user.uid, plan.user.gid
            )],
        ),
        (
            "Limits",
            vec![format!(
                "{} MB, {} processes",
                plan.limits.memory_mb, plan.limits.processes
            )],
        ),
        ("Mounts", plan.mounts.iter().map(mount).collect()),
        ("Network", vec![network.mode.to_string()]),
        ("Hosts", enforced.iter().map(ToString::to_string).collect()),
        (
            "Ports",
            plan.published_ports
                .iter()
                .map(|port| format!("127.0.0.1:{}:{}", port.host, port.sandbox))
                .collect(),
        ),
        ("Variables", plan.passed_environment().into_keys().collect()),
        ("Plugins", launch.config.plugin_ids()),
        ("Blocked", preview.config.blocked_items),
    ];
    labelled(rows)
}

fn describe_no_container(plan: &NoContainerPlan) -> String {
    labelled([
        ("Workspace", vec![plan.workspace_root.display().to_string()]),
        ("Directory", vec![plan.entry_dir.display().to_string()]),
        ("Command", vec![shell_words::join(&plan.command)]),
        (
            "Isolation",
            vec!["none; the hook, the exec gate and checkpoints apply".to_owned()],
        ),
        (
            "Read-only",
            plan.protected
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
        ),
    ])
}

fn labelled<const N: usize>(rows: [(&str, Vec<String>); N]) -> String {
    let mut text = String::new();
    for (label, values) in rows {
        for (index, value) in values.iter().enumerate() {
            let _ = writeln!(
                text,
                "{:11}{}",
                if index == 0 { label } else { "" },
                one_line(value)
            );
        }
    }
    text
}
