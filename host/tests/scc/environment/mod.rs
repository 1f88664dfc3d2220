//! A project's own environment, hosts that are allowed later, and `scc doctor`.

mod detection;
mod devcontainer;
mod doctor;
mod first_launch;
mod hosts;
mod images;
mod masks;
mod projects;
mod settings;
mod setup;
mod toolchains;

use std::process::Command;

use serde_json::Value;

use crate::support::{Server, Uplink, World, docker};

impl World {
    /// Writes `.scc.yaml` and approves it.
    fn trusting(&self, project: Value) {
        self.write(".scc.yaml", project.to_string());
        self.scc(&["trust", "--yes"]).exits(0);
    }

    fn with_files(files: &[(&str, &str)]) -> Self {
        let world = Self::new();
        files
            .iter()
            .for_each(|(name, content)| world.write(name, content));
        world
    }

    fn plan(&self) -> Value {
        self.scc(&["exec", "--dry-run", "--json", "--", "true"])
            .exits(0)
            .json()["data"]
            .take()
    }

    fn govern(&self, keys: Value) {
        self.write("../org.json", keys.to_string());
        self.scc(&["setup", "--org", "../org.json"]).exits(0);
    }

    fn remove_kept_volumes(&self) {
        let filter = format!("--filter=label=scc.workspace={}", self.workspace.display());
        crate::support::eventually("the volumes are gone", || {
            let left = docker(&["volume", "ls", "--quiet", &filter]);
            let _ = Command::new("docker")
                .args(["volume", "rm"])
                .args(left.lines())
                .output();
            left.is_empty().then_some(())
        });
    }
}

/// A company's registry at `registry.test`, with a CA of its own, and its proxy at `proxy.test`.
struct Company {
    server: Server,
    uplink: Uplink,
}

impl Company {
    fn new(world: &World) -> Self {
        Self::on(Uplink::public(), world)
    }

    fn on(uplink: Uplink, world: &World) -> Self {
        let argv = ["python3", "-u", "-c", include_str!("registry.py")];
        let server = uplink.server(
            &["registry.test", "files.test", "proxy.test"],
            3128,
            &[],
            &argv,
        );
        world.write(
            "../company.pem",
            docker(&["exec", &server.name, "cat", "/tmp/ca.pem"]) + "\n",
        );
        Self { server, uplink }
    }

    fn connect<'a>(&self, world: &World, scc: &'a mut Command) -> &'a mut Command {
        self.uplink
            .serve_as_uplink(scc)
            .env("SSL_CERT_FILE", world.root.join("company.pem"))
    }
}
