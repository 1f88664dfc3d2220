//! A scripted model that the real Claude Code and Codex can talk to.
//!
//! A script is a list of steps, one for each request, or a map from cues to such lists. A request
//! follows the cue that comes last in it, or else the cue `""`. After the last step, it says
//! `done`.
//!
//! | Step | What the model does |
//! |---|---|
//! | `{"shell": COMMAND}` | Runs a command |
//! | `{"write": PATH, "content": TEXT}` | Writes a file with the agent's own tool |
//! | `{"type": TEXT}` | Types into the latest running command (Codex) |
//! | `{"tool": NAME, "input": {…}}` | Calls any tool |
//! | `{"say": TEXT}` | Ends its turn |
//! | `{"fail": STATUS}` | Answers with an HTTP error |
//!
//! Any step may add `"tokens": N`, the size of the context that it reports, and `"until": PATH`, a
//! file to wait for. One with `"unless": PATH` repeats until that file exists, and is then left
//! out. A list in which a step has `"aside": true` also answers requests that offer no tools.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Server, Uplink, eventually};

const PROGRAM: &str = include_str!("mock_model.py");
pub const API_KEY: &str = "sk-test-0123456789abcdefghij";

pub struct MockModel {
    url: String,
    place: Place,
}

enum Place {
    Container(Server),
    Loopback(LoopbackServer),
}

#[derive(Debug, Deserialize)]
pub struct ModelRequest {
    /// A request for a title or the like, which uses up no step.
    pub aside: bool,
    /// With names in lower case.
    pub headers: Value,
    pub body: Value,
}

impl MockModel {
    /// For an agent in a sandbox whose proxy has this uplink.
    pub fn on_uplink(uplink: &Uplink, script: Value) -> Self {
        let argv = [
            "python3",
            "-c",
            PROGRAM,
            "0.0.0.0",
            "8000",
            &with_cues(script),
        ];
        Self {
            url: "http://model.test:8000".into(),
            place: Place::Container(uplink.server(&["model.test"], 8000, &[], &argv)),
        }
    }

    /// On the loopback of a network namespace that has nothing else.
    pub fn in_namespace(script: Value) -> Self {
        let mut unshare = Command::new("unshare");
        let enter = r#"PATH=$PATH:/usr/sbin ip link set lo up && exec python3 "$@""#;
        unshare.args(["--map-root-user", "--net", "sh", "-c", enter, "sh"]);
        let server =
            LoopbackServer::start_with(unshare, PROGRAM, &["127.0.0.1", "0", &with_cues(script)]);
        Self {
            url: server.url(),
            place: Place::Loopback(server),
        }
    }

    /// What `nsenter` needs to join that namespace.
    pub fn namespace(&self) -> [String; 4] {
        let Place::Loopback(server) = &self.place else {
            panic!("the model is in a container")
        };
        [
            "--user",
            "--net",
            "--preserve-credentials",
            &format!("--target={}", server.process.id()),
        ]
        .map(String::from)
    }

    /// The base URLs of both agents.
    pub fn base_urls(&self) -> [(&'static str, String); 2] {
        [
            ("ANTHROPIC_BASE_URL", self.url.clone()),
            ("OPENAI_BASE_URL", format!("{}/v1", self.url)),
        ]
    }

    /// Gives `scc` the base URLs and a key for both agents.
    pub fn serve<'a>(&self, scc: &'a mut Command) -> &'a mut Command {
        scc.envs(self.base_urls())
            .env("ANTHROPIC_API_KEY", API_KEY)
            .env("OPENAI_API_KEY", API_KEY)
    }

    /// The requests that used up a step, in order.
    pub fn requests(&self) -> Vec<ModelRequest> {
        let log = match &self.place {
            Place::Container(server) => server.output(),
            Place::Loopback(server) => server.output(),
        };
        log.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter(|request: &ModelRequest| !request.aside)
            .collect()
    }

    /// Waits for a request that holds `text`, and returns the latest that does.
    #[track_caller]
    pub fn request_with(&self, text: &str) -> ModelRequest {
        eventually(&format!("the model gets `{text}`"), || {
            self.requests()
                .into_iter()
                .rfind(|request| request.holds(text))
        })
    }
}

impl ModelRequest {
    pub fn holds(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    /// What each of the conversation's tool calls gave back, as JSON text.
    pub fn tool_results(&self) -> Vec<String> {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let blocks = items(&self.body["messages"])
            .into_iter()
            .flat_map(|message| items(&message["content"]));
        let from_claude = blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|block| block["content"].to_string());
        let from_codex = items(&self.body["input"])
            .into_iter()
            .filter_map(|item| Some(item.get("output")?.to_string()));
        from_claude.chain(from_codex).collect()
    }
}

fn with_cues(script: Value) -> String {
    if script.is_array() {
        json!({ "": script })
    } else {
        script
    }
    .to_string()
}

/// A Python program that prints its port and then serves on loopback.
pub struct LoopbackServer {
    process: Child,
    log: NamedTempFile,
}

impl LoopbackServer {
    pub fn start(program: &str, args: &[&str]) -> Self {
        Self::start_with(Command::new("python3"), program, args)
    }

    fn start_with(mut python: Command, program: &str, args: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        python
            .args(["-c", program])
            .args(args)
            .stdin(Stdio::null())
            .stdout(File::create(log.path()).unwrap());
        Self {
            process: python.spawn().unwrap(),
            log,
        }
    }

    pub fn url(&self) -> String {
        eventually("the server listens", || {
            Some(format!(
                "http://127.0.0.1:{}",
                self.output().split_once('\n')?.0
            ))
        })
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for LoopbackServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
