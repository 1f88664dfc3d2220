//! A world in which a real agent talks to a scripted model, through the real proxy.

use std::ops::Deref;
use std::process::Command;

use scc::session::History;
use scc_base::store::Paths;
use scc_config::Provider;
use serde_json::Value;

use super::{MockModel, Outcome, Uplink, World};

/// Makes a test for each agent out of a function that takes a [`Provider`].
macro_rules! for_both_agents {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn claude() {
                $crate::support::require_engine!();
                super::$test(scc_config::Provider::Claude);
            }

            #[test]
            fn codex() {
                $crate::support::require_engine!();
                super::$test(scc_config::Provider::Codex);
            }
        }
    )+};
}
pub(crate) use for_both_agents;

pub struct AgentWorld {
    pub provider: Provider,
    pub model: MockModel,
    pub uplink: Uplink,
    world: World,
}

impl AgentWorld {
    /// See [`MockModel`] for the script.
    pub fn new(provider: Provider, script: Value) -> Self {
        Self::around(World::new(), Uplink::new(), provider, script)
    }

    pub fn around(world: World, uplink: Uplink, provider: Provider, script: Value) -> Self {
        Self {
            provider,
            model: MockModel::on_uplink(&uplink, script),
            uplink,
            world,
        }
    }

    /// `scc` with the uplink, the model's address and a key.
    pub fn connected(&self, args: &[&str]) -> Command {
        let mut scc = self.scc_command(args);
        self.model.serve(self.uplink.serve_as_uplink(&mut scc));
        scc
    }

    /// `scc start` of one turn with no terminal.
    pub fn headless(&self, options: &[&str], prompt: &str) -> Command {
        let mode = if self.provider == Provider::Claude {
            "-p"
        } else {
            "exec"
        };
        self.connected(
            &[
                &["start", "--provider", self.provider.id()],
                options,
                &["--", mode, prompt],
            ]
            .concat(),
        )
    }

    /// One turn that must succeed.
    #[track_caller]
    pub fn ask(&self, prompt: &str) -> Outcome {
        Outcome::of(&mut self.headless(&[], prompt)).exits(0)
    }

    /// What each tool call of the latest conversation gave back.
    pub fn tool_results(&self) -> Vec<String> {
        self.model
            .requests()
            .pop()
            .expect("the model got a request")
            .tool_results()
    }
}

impl Deref for AgentWorld {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl World {
    pub fn scc_paths(&self) -> Paths {
        let [config, cache, state] =
            [".config/scc", ".cache/scc", ".local/state/scc"].map(|path| self.home.join(path));
        Paths {
            home: self.home.clone(),
            config,
            cache,
            state,
        }
    }
}

/// The volumes that hold conversations outlast their sandboxes.
impl Drop for AgentWorld {
    fn drop(&mut self) {
        let paths = self.scc_paths();
        for workspace in History::new(&paths).workspaces().unwrap_or_default() {
            let volume = scc::agent::of(self.provider)
                .profile()
                .state_volume(&paths, &workspace);
            for _ in 0..100 {
                if Outcome::of(Command::new("docker").args(["volume", "rm", "--force", &volume]))
                    .code
                    == Some(0)
                {
                    break;
                }
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
        }
    }
}
