//! From what the user asked for to a complete [`LaunchPlan`]. Nothing here touches the engine.

use std::path::PathBuf;

use scc_base::error::Result;
use scc_base::git::{self, Git};
use scc_base::git_config;
use scc_base::store::Paths;
use scc_base::workspace::{FoundBy, Workspace, resolved};
use scc_config::{DryRunFields, EffectiveConfig, LoadOptions, Provider};
use scc_protocol::policy::NetworkMode;
use scc_protocol::session::handoff;
use scc_sandbox::{LaunchPlan, PlanDraft, SandboxFile};
use serde::Serialize;

use super::agent::{self, AgentTask};
use super::host_side;
use crate::environment::{self, Masks};
use crate::git_hooks;
use crate::session;
use crate::settings;

/// The user's git settings that a sandbox gets. None of them can hold a secret or name a program.
const CARRIED_GIT_SETTINGS: [&str; 5] = [
    "user.name",
    "user.email",
    "init.defaultbranch",
    "core.autocrlf",
    "core.eol",
];

#[derive(Clone, Debug)]
pub struct Request {
    pub workspace: Workspace,
    /// From [`Launch::configure`].
    pub config: EffectiveConfig,
    pub task: Task,
    pub options: LoadOptions,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Run,
    /// The plan is only shown, so nothing is recorded and no plugin is fetched.
    DryRun,
}

#[derive(Clone, Debug)]
pub enum Task {
    Agent(AgentTask),
    /// A command in the sandbox that an agent would get, without the agent.
    Command(Vec<String>),
}

pub struct Launch {
    pub paths: Paths,
    pub workspace: Workspace,
    pub task: Task,
    pub config: EffectiveConfig,
    pub provider: Provider,
    pub plan: LaunchPlan,
    pub handoff: Option<handoff::Plan>,
    pub(super) options: LoadOptions,
    pub(super) masks: Masks,
    pub(super) hook_needs: git_hooks::HookNeeds,
}

/// What `--dry-run` shows. The fields outside `plan` are those that scc-cli's scripts read.
#[derive(Serialize)]
pub struct Preview<'a> {
    #[serde(flatten)]
    pub plan: &'a LaunchPlan,
    #[serde(flatten)]
    pub config: DryRunFields,
    pub entry_dir: PathBuf,
    pub mount_root: PathBuf,
    pub runtime_mount_source: PathBuf,
    pub provider_id: &'static str,
    pub resolution_reason: FoundBy,
    pub image: String,
    pub handoff: Option<&'a handoff::Plan>,
}

impl Task {
    pub(super) fn agent(&self) -> Option<&AgentTask> {
        match self {
            Self::Agent(task) => Some(task),
            Self::Command(_) => None,
        }
    }
}

impl Launch {
    /// The settings for a workspace, if an agent may be given it.
    pub fn configure(
        paths: &Paths,
        workspace: &Workspace,
        options: &LoadOptions,
        mode: Mode,
        allow_personal_folder: bool,
    ) -> Result<EffectiveConfig> {
        workspace.require_safe(paths, allow_personal_folder)?;
        scc_config::overlooked::require_none(workspace.root(), workspace.entry())?;
        match mode {
            Mode::Run => settings::load_for_launch(paths, workspace.root(), options),
            Mode::DryRun => settings::load(paths, workspace.root(), options),
        }
    }

    pub fn prepare(paths: &Paths, request: Request) -> Result<Self> {
        let Request {
            workspace,
            config,
            task,
            options,
            mode,
        } = request;
        if let Some(agent) = task.agent() {
            config.require_provider(agent.launched.provider)?;
        }
        let mut draft = PlanDraft::new(
            paths,
            &workspace,
            config.guard_policy(),
            environment::limits(&config.sandbox),
        )?;

        let (provider, handoff) = match &task {
            Task::Command(argv) => {
                draft.title = argv.first().cloned().unwrap_or_default();
                draft.command = argv.clone();
                (session::usual_provider(paths, &config)?, None)
            }
            Task::Agent(task) => (
                task.launched.provider,
                task.add_to(&mut draft, paths, &config, &options, mode)?,
            ),
        };
        // A plain command runs even where no provider is allowed, and then reaches no model.
        if config.require_provider(provider).is_ok() {
            agent::allow_model(&mut draft, paths, &config, provider)?;
        }
        if draft.policy.network.mode != NetworkMode::LockedDownWeb {
            scc_sandbox::share_host_certificates(&mut draft);
        }
        // A dry run names the files and shows no content, so it need not wait for git.
        let git_settings = if mode == Mode::Run {
            git_settings(&workspace)?
        } else {
            Vec::new()
        };
        let masks = environment::add_to(
            &mut draft,
            paths,
            &config,
            &global_ignores(paths, &workspace, &git_settings),
        )?;
        draft.mounts.extend(
            scc_checkpoints::hooks_directory(workspace.root()).map(scc_sandbox::Mount::read_only),
        );
        let carried = git_settings
            .iter()
            .filter(|(key, _)| CARRIED_GIT_SETTINGS.contains(&key.as_str()))
            .cloned();
        let gitconfig = git_config::render(carried.chain([environment::git_setting()]));
        draft.files.push(SandboxFile::new("gitconfig", gitconfig));
        host_side::plan_git(&mut draft);
        let hook_needs = if mode == Mode::Run {
            git_hooks::add_to(&mut draft, paths, &git_settings)
        } else {
            Default::default()
        };
        let plan = LaunchPlan::new(draft);
        Ok(Self {
            paths: paths.clone(),
            workspace,
            task,
            config,
            provider,
            plan,
            handoff,
            options,
            masks,
            hook_needs,
        })
    }

    pub fn preview(&self) -> Preview<'_> {
        let root = self.workspace.root();
        Preview {
            plan: &self.plan,
            config: self.config.dry_run_fields(),
            entry_dir: self.workspace.entry().to_owned(),
            mount_root: root.to_owned(),
            runtime_mount_source: self.plan.mount_source(root),
            provider_id: self.provider.id(),
            resolution_reason: self.workspace.found_by(),
            image: self.plan.image().tag().to_owned(),
            handoff: self.handoff.as_ref(),
        }
    }
}

/// Asked in the workspace, so that an `includeIf` for it applies.
fn git_settings(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    // A damaged repository is no reason to refuse the sandbox that could repair it.
    let in_workspace = git_config::users_own_and(
        &Git::for_settings(workspace.root()),
        git_hooks::is_about_hooks,
    );
    git::optional(in_workspace)?.map_or_else(|| git_config::users_own(&Git::private("/")), Ok)
}

/// Without these, `git add --all` in a sandbox would commit what it leaves alone on the host.
fn global_ignores(
    paths: &Paths,
    workspace: &Workspace,
    git_settings: &[(String, String)],
) -> Vec<u8> {
    let file = match git_settings
        .iter()
        .rfind(|(key, _)| key == "core.excludesfile")
    {
        Some((_, path)) => path
            .strip_prefix("~/")
            .map_or_else(|| path.into(), |path| paths.home.join(path)),
        None => std::env::var_os("XDG_CONFIG_HOME")
            .map_or(paths.home.join(".config"), PathBuf::from)
            .join("git/ignore"),
    };
    // In the workspace, an agent could make it a link to any file of the host's.
    if file.is_relative()
        || file
            .ancestors()
            .any(|step| resolved(step).starts_with(workspace.root()))
    {
        return Vec::new();
    }
    // Git, too, takes a file that it cannot read as empty.
    std::fs::read(file).unwrap_or_default()
}
