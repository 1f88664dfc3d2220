//! A second Docker daemon, which one test has to itself and may kill.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Outcome, World, docker, eventually};

/// Runs each line of its stdin. With namespaces of its own, the daemon has no route out, cannot
/// disturb the machine's engine, and takes its containers and mounts with it when that stdin
/// closes.
const MACHINE: &str = r#"mount -t tmpfs none /run; while read -r line; do eval "$line"; done"#;

pub struct OwnEngine {
    machine: Child,
    config: PathBuf,
    endpoint: String,
}

impl OwnEngine {
    /// Has the image for [`World::sandbox_command`]. Only root can start one.
    pub fn start(world: &World) -> Self {
        let config = world.root.join("daemon.json");
        let endpoint = format!("unix://{}/own.sock", world.root.display());
        let settings = json!({
            "hosts": [endpoint],
            "data-root": world.root.join("engine"),
            "storage-driver": docker(&["info", "--format={{.Driver}}"]),
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "iptables": false,
        });
        world.write(&config, settings.to_string());
        let mut machine = Command::new("unshare");
        machine.args([
            "--net",
            "--mount-proc",
            "--pid",
            "--fork",
            "bash",
            "-c",
            MACHINE,
        ]);
        let machine = machine
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let engine = Self {
            machine,
            config,
            endpoint,
        };
        engine.restart();

        world.in_sandbox("true").exits(0);
        let plan = world
            .scc(&["exec", "--dry-run", "--json", "--", "true"])
            .exits(0)
            .json();
        let image = plan["data"]["image"].as_str().unwrap();
        world.sh(&format!(
            "docker save {image} | docker --host {} load",
            engine.endpoint
        ));
        engine
    }

    /// Sends `scc` to this engine, with nothing kept warm.
    pub fn route<'a>(&self, scc: &'a mut Command) -> &'a mut Command {
        scc.env("DOCKER_HOST", &self.endpoint)
            .env("SCC_WARM_SECONDS", "0")
    }

    /// Kills the daemon alone, as a crash does. Its containers go on.
    pub fn kill(&self) {
        self.order("kill -KILL $!; wait");
    }

    pub fn restart(&self) {
        self.order(&format!(
            "PATH=$PATH:/usr/sbin dockerd --config-file {} &",
            self.config.display()
        ));
        eventually("the engine answers", || {
            (self.ask(&["version"]).code == Some(0)).then_some(())
        });
    }

    pub fn is_empty(&self) -> bool {
        [["ps", "--all", "--quiet"], ["volume", "ls", "--quiet"]]
            .iter()
            .all(|list| self.ask(list).exits(0).stdout.is_empty())
    }

    fn ask(&self, args: &[&str]) -> Outcome {
        Outcome::of(
            Command::new("docker")
                .args(["--host", &self.endpoint])
                .args(args),
        )
    }

    fn order(&self, line: &str) {
        writeln!(self.machine.stdin.as_ref().unwrap(), "{line}").unwrap();
    }
}

impl Drop for OwnEngine {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.machine.wait();
        let _ = std::fs::remove_dir_all(super::fixtures::runtime_directory(&self.endpoint));
    }
}
