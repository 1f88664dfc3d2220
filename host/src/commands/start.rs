use std::cell::Cell;

use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Prompter, Report};
use scc_config::Provider;

use super::launching::{HandoffArgs, LaunchArgs};
use super::{Context, choices};
use crate::launch::{self, AgentTask, Launch, Request, Task};
use crate::session::{self, Resume, Start, StartOptions};

/// Start an agent in a sandbox (also what `scc` alone does)
#[derive(Args, Default)]
pub struct StartArgs {
    #[command(flatten)]
    pub launch: LaunchArgs,
    /// The agent to start
    #[arg(long, value_parser = choices::provider())]
    pub provider: Option<Provider>,
    /// Choose the workspace from a list, whatever the current directory
    #[arg(short, long, conflicts_with_all = ["workspace", "worktree"])]
    interactive: bool,
    /// Resume the latest session
    #[arg(
        short,
        long,
        visible_alias = "continue",
        visible_short_alias = 'c',
        group = "conversation"
    )]
    resume: bool,
    /// Choose a session to resume
    #[arg(short, long, group = "conversation")]
    select: bool,
    /// Start a new session, without Quick Resume
    #[arg(long, group = "conversation")]
    fresh: bool,
    /// A name for the new session; with --resume, the name or id of the one to resume
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// Run your own installed agent under the guard and checkpoints, with no isolation
    #[arg(long)]
    no_container: bool,
    #[command(flatten)]
    handoff: HandoffArgs,
    /// Passed to the agent
    #[arg(last = true, value_name = "AGENT_ARGS")]
    args: Vec<String>,
}

impl StartArgs {
    /// `scc start --select`
    pub fn selecting() -> Self {
        Self {
            select: true,
            ..Self::default()
        }
    }

    fn start_options(&self) -> StartOptions<'_> {
        let resume = match self {
            Self { resume: true, .. } => Resume::Latest,
            Self { select: true, .. } => Resume::Select,
            // The agent's own arguments may hold a prompt, or choose a conversation.
            _ if self.fresh
                || self.session.is_some()
                || self.launch.dry_run
                || !self.args.is_empty() =>
            {
                Resume::Never
            }
            _ => Resume::Offer,
        };
        StartOptions {
            workspace: self.launch.workspace.as_deref(),
            pick_workspace: self.interactive,
            resume,
            session: self.session.as_deref(),
            provider: self.provider,
            no_container: self.no_container,
        }
    }
}

pub fn run(mut args: StartArgs, context: &Context) -> Result<Report> {
    args.launch.workspace = args.launch.named_directory(context)?;
    args.launch.threshold = args.handoff.threshold;
    args.launch.no_container = args.no_container;
    let Context {
        paths, prompter, ..
    } = context;
    let has_asked = Cell::new(false);
    let start = session::choose(paths, *prompter, &args.start_options(), |workspace| {
        if !args.launch.dry_run && !args.no_container {
            has_asked.set(args.launch.offer_setup(context, workspace)?);
        }
        args.launch.configure(context, workspace)
    })?;
    if args.no_container {
        launch::require_no_container_possible(&start.config, start.provider)?;
    }
    let mut branch = None;
    if !args.launch.dry_run {
        // A first launch asks one question. The agent is told to leave the default branch anyway.
        let prompter = if has_asked.get() {
            Prompter::new(false)
        } else {
            *prompter
        };
        branch = session::settle_branch(&start, prompter)?;
    }
    if !args.launch.dry_run && !args.no_container {
        output::note(start.context_line(branch.as_deref()));
        launch::ensure_access(
            paths,
            &start.config,
            start.provider,
            prompter.is_interactive() && args.args.is_empty(),
        )?;
    }

    let Start {
        workspace,
        config,
        provider,
        resumed,
    } = start;
    let mut task = AgentTask {
        arguments: args.args,
        ..AgentTask::new(&config, provider)
    };
    task.banner_only = args.handoff.no_auto_handoff;
    task.launched.branch = branch;
    match resumed {
        Some(session) => task.conversation = Some(session.id),
        None => task.launched.name = args.session,
    }
    if args.no_container {
        return args
            .launch
            .run_or_preview_no_container(context, workspace, config, task);
    }
    let task = Task::Agent(task);
    let launch = Launch::prepare(
        paths,
        Request {
            workspace,
            config,
            task,
            options: args.launch.options(),
            mode: args.launch.mode(),
        },
    )?;
    args.launch.run_or_preview(context, launch, true)
}
