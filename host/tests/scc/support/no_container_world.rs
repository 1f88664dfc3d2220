//! A world in which a real agent is installed on the host, and has no network but a scripted model.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use scc_config::Provider;
use scc_sandbox::{Engine, Tool, block_on};
use serde_json::{Value, json};

use super::{API_KEY, MockModel, World, base_image, docker};

pub struct NoContainerWorld {
    pub provider: Provider,
    pub model: MockModel,
    programs: PathBuf,
    world: World,
}

impl NoContainerWorld {
    /// See [`MockModel`] for the script.
    pub fn new(provider: Provider, script: Value) -> Self {
        Self::around(World::new(), provider, script)
    }

    /// The home is that of a developer who has used the agent in the workspace before.
    pub fn around(world: World, provider: Provider, script: Value) -> Self {
        let programs = installed(provider);
        let model = MockModel::in_namespace(script);
        let trusted = json!({ "hasTrustDialogAccepted": true });
        let claude = json!({ "hasCompletedOnboarding": true, "projects": { world.workspace.to_str().unwrap(): trusted } });
        world.write(world.home.join(".claude.json"), claude.to_string());
        let [_, (_, base_url)] = model.base_urls();
        let codex = json!({
            "model_provider": "mock",
            "model_providers": { "mock": { "name": "mock", "base_url": base_url, "env_key": "MOCK_KEY" } },
            "projects": { world.workspace.to_str().unwrap(): { "trust_level": "trusted" } },
            "developer_instructions": "Rhyme where you can.",
            "check_for_update_on_startup": false,
            "features": { "plugins": false },
            "analytics": { "enabled": false },
        });
        world.write(
            world.home.join(".codex/config.toml"),
            toml::to_string(&codex).unwrap(),
        );
        Self {
            provider,
            model,
            programs,
            world,
        }
    }

    /// A program in the model's network namespace, with the agent on its `PATH` and logged in.
    pub fn connected(&self, program: &str, args: &[&str]) -> Command {
        let search_path = [self.programs.clone(), self.home.join(".local/bin")]
            .map(|path| path.display().to_string());
        let mut command = self.command("nsenter");
        command
            .args(self.model.namespace())
            .arg(program)
            .args(args)
            .envs(self.model.base_urls());
        command.env(
            "PATH",
            format!(
                "{}:{}",
                search_path.join(":"),
                std::env::var("PATH").unwrap()
            ),
        );
        command
            .env("ANTHROPIC_AUTH_TOKEN", API_KEY)
            .env("MOCK_KEY", API_KEY)
            .env("SHELL", "/bin/bash");
        // In the namespace the user is root, whom Claude Code otherwise refuses.
        command
            .env("IS_SANDBOX", "1")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        command.env("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
        command
    }

    /// `scc start --no-container`
    pub fn start(&self, args: &[&str]) -> Command {
        let start = ["start", "--no-container", "--provider", self.provider.id()];
        self.connected(env!("CARGO_BIN_EXE_scc"), &[&start, args].concat())
    }
}

impl Deref for NoContainerWorld {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// The directory of the agent's program, which is copied once from the volume that scc fills.
fn installed(provider: Provider) -> PathBuf {
    let profile = scc::agent::of(provider).profile();
    let tree = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("{provider}-{}", profile.package.tested_version));
    let lock = File::create(tree.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !tree.exists() {
        let tools = [profile.tool_at(None)];
        block_on(async {
            Tool::ensure_all(&Engine::connect().await?, &tools, &Default::default()).await
        })
        .unwrap();
        let mount = format!("--volume={}:/opt/agent:ro", tools[0].volume());
        let container = docker(&["create", &mount, base_image(), "true"]);
        let partial = tree.with_added_extension("partial");
        let _ = fs::remove_dir_all(&partial);
        docker(&[
            "cp",
            &format!("{container}:/opt/agent"),
            partial.to_str().unwrap(),
        ]);
        docker(&["rm", &container]);
        fs::rename(partial, &tree).unwrap();
    }
    tree.join(profile.package.program)
        .parent()
        .unwrap()
        .to_owned()
}
