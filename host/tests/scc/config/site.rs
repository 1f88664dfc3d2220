//! An HTTPS server of our own, and a developer who trusts its certificate.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::{Outcome, World};

/// The value of the variable `TOKEN`.
pub const TOKEN: &str = "t0ken-of-the-developer";

pub struct Site {
    pub world: World,
    root: PathBuf,
    ports: Vec<String>,
    process: Child,
}

impl Site {
    pub fn start() -> Self {
        let world = World::new();
        let root = world.root.join("site");
        world.write(root.join("requests.jsonl"), "");
        let mut python = world.command("python3");
        python
            .args(["-c", include_str!("https_server.py")])
            .arg(&root);
        let mut process = python
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let ports = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            world,
            root,
            ports: ports.split(' ').map(String::from).collect(),
            process,
        }
    }

    pub fn url(&self, name: &str) -> String {
        format!("https://127.0.0.1:{}/{name}", self.ports[0])
    }

    pub fn url_on_other_host(&self, name: &str) -> String {
        format!("https://127.0.0.1:{}/{name}", self.ports[1])
    }

    /// Returns its address.
    pub fn publish(&self, name: &str, content: impl ToString) -> String {
        self.world.write(self.root.join(name), content.to_string());
        self.url(name)
    }

    pub fn behave(&self, name: &str, behaviour: &str) {
        self.publish(&format!("{name}.behaviour"), behaviour);
    }

    /// The headers of each request for this name.
    pub fn requests(&self, name: &str) -> Vec<Value> {
        let log = self.world.read(self.root.join("requests.jsonl"));
        let all = log
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        all.filter(|request| request["name"] == name)
            .map(|request| request["headers"].clone())
            .collect()
    }

    pub fn scc(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.scc_command(args))
    }

    pub fn scc_command(&self, args: &[&str]) -> Command {
        let mut scc = self.world.scc_command(args);
        scc.env("SSL_CERT_FILE", self.root.join("ca.pem"))
            .env_remove("SSL_CERT_DIR");
        scc.env("NO_PROXY", "*")
            .env("no_proxy", "*")
            .env("TOKEN", TOKEN);
        scc
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}
