//! What `scc` needs to know of an agent.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use scc_base::error::Result;
use scc_base::store::{Paths, short_digest};
use scc_config::{EffectiveConfig, Provider};
use scc_protocol::policy::HostPattern;
use scc_sandbox::{FILES_DIRECTORY, HOME, PlanDraft, SandboxFile, Tool, ToolSource, guard_binary};
use serde_json::Value;

use super::extensions::Extensions;
use super::variables::{Variables, public_host};

/// Where an agent finds its login. It goes with the sandbox.
pub const LOGIN_DIRECTORY: &str = "/tmp/scc-login";
/// Brings the credentials file to the start script, which stores it and unsets the variable.
pub const LOGIN_VARIABLE: &str = "SCC_LOGIN";

const AGENT_DIRECTORY: &str = "/opt/agent";

/// The name of the managed script that readies the state directory and then runs its arguments.
pub(super) const START_SCRIPT: &str = "start.sh";

pub trait Agent: Sync {
    fn profile(&self) -> &'static Profile;

    /// The agent's own command lines, with no permission prompts.
    fn commands(&self, request: &Request) -> Result<Commands>;

    /// Variables that hold no secret.
    fn environment(&self) -> BTreeMap<String, String>;

    /// The names of the variables that the agent gets from `scc`'s own environment.
    fn passed_variables(&self, request: &Request) -> BTreeSet<String>;

    /// Whether the variables give the agent access to its model, so that it needs no login.
    fn has_key(&self, variables: &Variables) -> bool;

    /// Where the agent reaches its model, with an account from `scc login` or else a key.
    fn hosts(&self, variables: &Variables, uses_account: bool) -> Result<Vec<HostPattern>>;

    /// Settings that outrank the user's and the repository's, relative to the managed directory.
    fn managed_files(&self, request: &Request, extensions: &Extensions)
    -> Result<Vec<SandboxFile>>;

    /// What the developer or the repository has configured for this agent that will not apply.
    fn ignored_configuration(&self, request: &Request) -> Vec<String>;

    /// When the access token in a credentials file lapses, if it does.
    fn expiry(&self, credentials: &Value) -> Option<Timestamp>;

    /// Where the refresh token in a credentials file is accepted.
    fn token_url(&self, credentials: &Value) -> String;

    /// Stores what a token endpoint's answer holds besides the access and refresh tokens.
    fn note_renewal(&self, credentials: &mut Value, answer: &Value, now: Timestamp);
}

/// One start of an agent.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub config: &'a EffectiveConfig,
    pub workspace: &'a Path,
    /// Where the agent starts.
    pub directory: &'a Path,
    pub place: Place<'a>,
    /// The developer's home on the host.
    pub home: &'a Path,
    pub variables: &'a Variables,
    /// What followed `--`.
    pub arguments: &'a [String],
    /// The conversation to continue.
    pub conversation: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Sandbox,
    /// With no container there are no managed settings, so the command line brings scc's own.
    Host {
        guard: &'a Path,
        directory: &'a Path,
    },
}

impl Place<'_> {
    /// Where the agent finds [`Commands::files`].
    pub(super) fn directory(&self) -> &Path {
        match self {
            Self::Sandbox => Path::new(FILES_DIRECTORY),
            Self::Host { directory, .. } => directory,
        }
    }
}

pub struct Commands {
    pub first: Vec<String>,
    /// Starts a fresh conversation with the same options, given its prompt. Some options rule that
    /// out.
    pub successor: Option<Vec<String>>,
    /// Answers the prompt on its stdin, on the same login.
    pub summariser: Vec<String>,
    /// Whether the agent exits when its turn ends.
    pub headless: bool,
    /// The files to which the command lines refer.
    pub files: Vec<SandboxFile>,
}

/// The facts about an agent that never change.
pub struct Profile {
    pub provider: Provider,
    pub title: &'static str,
    pub package: Package,
    /// The name of the directory in `/etc` where the agent looks for managed settings.
    pub managed_directory: &'static str,
    /// The name of the directory in the home that holds conversations.
    pub state_directory: &'static str,
    /// The variable that moves that directory.
    pub state_variable: &'static str,
    pub personal: &'static [Personal],
    pub sign_in: SignIn,
}

impl Profile {
    pub fn state_path(&self) -> PathBuf {
        Path::new(HOME).join(self.state_directory)
    }

    /// The developer's own directory for this agent, on the host.
    pub fn host_directory(&self, request: &Request) -> PathBuf {
        self.directory_in(request.home, request.variables)
    }

    pub fn directory_in(&self, home: &Path, variables: &Variables) -> PathBuf {
        variables
            .get(self.state_variable)
            .map_or_else(|| home.join(self.state_directory), PathBuf::from)
    }

    /// Wraps a command line, so that it finds the sandbox's home ready.
    pub fn in_sandbox(&self, command: Vec<String>) -> Vec<String> {
        std::iter::once(format!("/etc/{}/{START_SCRIPT}", self.managed_directory))
            .chain(command)
            .collect()
    }

    /// The volume at [`Self::state_path`]. No two workspaces or users share one.
    pub fn state_volume(&self, paths: &Paths, workspace: &Path) -> String {
        let owner = short_digest(
            paths
                .workspace_state(workspace)
                .as_os_str()
                .as_encoded_bytes(),
        );
        format!("scc-state-{}-{owner}", self.provider)
    }

    /// The environment of a login, which leaves its credentials file in the state directory.
    pub fn sign_in_environment(&self) -> BTreeMap<String, String> {
        owned([(self.state_variable, &self.state_path().to_string_lossy())])
    }

    /// The agent as the configuration has it: prebuilt, pinned, or at the tested version.
    pub fn tool(&self, config: &EffectiveConfig) -> Tool {
        let from_wheel = self.tool_at(config.agent_version(self.provider));
        match config.environment.prebuilt.get(self.provider.id()) {
            Some(image) => Tool {
                title: self.title.into(),
                source: ToolSource::Image(image.to_string()),
                ..from_wheel
            },
            None => from_wheel,
        }
    }

    /// The agent from its wheel, at the tested version unless another is given.
    pub fn tool_at(&self, version: Option<&str>) -> Tool {
        let Package {
            wheel,
            tested_version,
            tree,
            ..
        } = self.package;
        let version = version.unwrap_or(tested_version);
        Tool {
            name: self.provider.id().into(),
            title: format!("{} ({wheel} {version})", self.title),
            directory: AGENT_DIRECTORY.into(),
            source: ToolSource::Wheel {
                package: wheel.into(),
                version: version.into(),
                tree: tree.into(),
                hashes: &[],
            },
        }
    }

    /// Mounts the agent, and puts it on `PATH` ahead of anything that a project could call by its
    /// name.
    pub fn mount(&self, tool: Tool, plan: &mut PlanDraft) {
        let program = tool.directory.join(self.package.program);
        plan.search_path.agent = program
            .parent()
            .map(|directory| directory.display().to_string());
        plan.tools.push(tool);
    }
}

/// The Python wheel in which the provider publishes the agent.
pub struct Package {
    pub wheel: &'static str,
    /// The wheel's version that `scc` is tested with, and installs unless another is pinned.
    pub tested_version: &'static str,
    /// The directory of the wheel that holds the agent.
    pub tree: &'static str,
    /// Relative to the tree.
    pub program: &'static str,
}

/// How an agent logs in, and how its login is renewed.
pub struct SignIn {
    pub(super) command: &'static [&'static str],
    /// What follows the command when the user adds nothing. It must work without a browser.
    pub(super) default_arguments: &'static [&'static str],
    pub(super) hosts: &'static [&'static str],
    /// The name of the credentials file. A login leaves it in the state directory, and a session
    /// reads it from [`LOGIN_DIRECTORY`].
    pub file: &'static str,
    /// JSON pointers into that file.
    pub access_token: &'static str,
    pub refresh_token: &'static str,
    /// The agent's public OAuth client, to which its refresh tokens are bound.
    pub client_id: &'static str,
    /// The variable to suggest in place of a login.
    pub key_variable: &'static str,
}

impl SignIn {
    pub fn command(&self, arguments: &[String]) -> Vec<String> {
        let defaults = if arguments.is_empty() {
            self.default_arguments
        } else {
            &[]
        };
        self.command
            .iter()
            .chain(defaults)
            .map(|&word| word.to_owned())
            .chain(arguments.iter().cloned())
            .collect()
    }

    pub fn hosts(&self) -> Result<Vec<HostPattern>> {
        self.hosts.iter().map(|host| public_host(host)).collect()
    }
}

/// A file or directory of the developer's that is copied into the sandbox.
pub struct Personal {
    pub kind: PersonalKind,
    /// Relative to the agent's directory on the host, unless it starts with `~/`.
    pub source: &'static str,
    /// Relative to the managed directory.
    pub target: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PersonalKind {
    Instructions,
    Skills,
    Commands,
}

pub(super) fn owned<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, String> {
    pairs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// Points the hooks of a template at a guard on the host.
pub(super) fn relocate_guard(template: &mut Value, guard: &Path) {
    match template {
        Value::String(program) if program == guard_binary::IN_SANDBOX => {
            *program = guard.to_string_lossy().into_owned()
        }
        Value::String(script) => {
            *script = script.replace(
                guard_binary::IN_SANDBOX,
                &shell_words::quote(&guard.to_string_lossy()),
            );
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| relocate_guard(item, guard)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| relocate_guard(field, guard)),
        _ => {}
    }
}

pub(super) fn start_script(content: &str) -> SandboxFile {
    SandboxFile {
        executable: true,
        ..SandboxFile::new(START_SCRIPT, content)
    }
}
