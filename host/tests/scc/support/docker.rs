//! The container engine, and networks and servers of the tests' own.

use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use scc_sandbox::{Engine, Image, block_on};

use super::{Outcome, World};

/// Returns from a test if there is no engine, saying so. In CI, it fails the test instead.
macro_rules! require_engine {
    () => {
        if !$crate::support::has_engine() {
            return;
        }
    };
}
pub(crate) use require_engine;

/// Returns from a test that only root can run, saying so.
macro_rules! require_root {
    () => {
        if !nix::unistd::geteuid().is_root() {
            return $crate::support::say_skipped("only root can run this test");
        }
    };
}
pub(crate) use require_root;

/// Written directly, because the harness hides what a passing test prints. In CI, it fails the test
/// instead.
#[track_caller]
pub fn say_skipped(reason: &str) {
    assert!(
        std::env::var_os("CI").is_none(),
        "nothing may be skipped in CI: {reason}"
    );
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("SKIPPED: {reason}\n").as_bytes(),
    );
}

pub fn has_engine() -> bool {
    static PROBLEM: LazyLock<Option<String>> =
        LazyLock::new(|| block_on(Engine::connect()).err().map(|e| e.to_string()));
    let Some(problem) = &*PROBLEM else {
        return true;
    };
    say_skipped(problem);
    false
}

/// Stdout of a `docker` command that must succeed.
#[track_caller]
pub fn docker(args: &[&str]) -> String {
    Outcome::of(Command::new("docker").args(args))
        .exits(0)
        .stdout
        .trim()
        .to_owned()
}

/// Polls until `check` gives a value. The deadline allows for a build on a busy machine.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(600);
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// The tag of scc's base image, which is built if need be.
pub fn base_image() -> &'static str {
    static BASE: LazyLock<Image> = LazyLock::new(|| {
        let base = Image::base();
        block_on(async { base.ensure(&Engine::connect().await?).await }).unwrap();
        base
    });
    BASE.tag()
}

/// Removes the tools that a dry run's plan names, which only that test uses.
pub fn remove_tools(plan: &serde_json::Value) {
    for volume in plan["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["volume"].as_str().unwrap())
    {
        let remove = || {
            Outcome::of(Command::new("docker").args([
                "volume",
                "rm",
                "--force",
                volume,
                &format!("{volume}-complete"),
            ]))
        };
        eventually("no sandbox uses the tool", || {
            (remove().code == Some(0)).then_some(())
        });
    }
}

impl World {
    /// `scc exec` of a bash script, with no network.
    pub fn sandbox_command(&self, script: &str) -> Command {
        self.scc_command(&[
            "exec",
            "--network",
            "locked-down-web",
            "--",
            "bash",
            "-ec",
            script,
        ])
    }

    pub fn in_sandbox(&self, script: &str) -> Outcome {
        Outcome::of(&mut self.sandbox_command(script))
    }
}

/// A network with no route out, for a sandbox's proxy to use as its uplink.
pub struct Uplink {
    pub name: String,
}

impl Uplink {
    /// Its addresses are private, so a host on it is allowed only together with its port.
    pub fn new() -> Self {
        Self::create(&[]).expect("the engine creates a network")
    }

    /// Its addresses are from a range reserved for documentation, which the proxy takes as public.
    pub fn public() -> Self {
        let mut subnets = (0..16).map(|slot| format!("--subnet=203.0.113.{}/28", slot * 16));
        subnets
            .find_map(|subnet| Self::create(&[&subnet]))
            .expect("a subnet is free")
    }

    fn create(options: &[&str]) -> Option<Self> {
        let name = unique_name("uplink");
        let mut docker = Command::new("docker");
        docker.args([
            "network",
            "create",
            "--internal",
            "--opt=com.docker.network.bridge.inhibit_ipv4=true",
        ]);
        (Outcome::of(docker.args(options).arg(&name)).code == Some(0)).then(|| Self { name })
    }

    /// Makes `scc` use this uplink.
    pub fn serve_as_uplink<'a>(&self, scc: &'a mut Command) -> &'a mut Command {
        scc.env("SCC_UPLINK_NETWORK", &self.name)
            .env("SCC_UPSTREAM_PROXY", "none")
    }

    /// Runs `argv` in the base image under each of `hosts`, and waits until it listens on `port`.
    /// `options` go to `docker run`. Drop the server before the uplink.
    pub fn server(&self, hosts: &[&str], port: u16, options: &[&str], argv: &[&str]) -> Server {
        let name = unique_name("server");
        let mut run = Command::new("docker");
        run.args([
            "run",
            "--interactive",
            "--rm",
            "--name",
            &name,
            "--network",
            &self.name,
            "--dns=127.0.0.1",
        ]);
        run.args(hosts.iter().map(|host| format!("--network-alias={host}")))
            .args(options);
        // The container ends with its stdin, so a test that is killed leaves no server behind.
        run.args([
            base_image(),
            "bash",
            "-c",
            r#""$@" </dev/null & read -r"#,
            "server",
        ])
        .args(argv);
        let process = run
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Server { name, process };

        let probe = format!(
            "for _ in {{1..200}}; do : </dev/tcp/127.0.0.1/{port} && exit; sleep 0.05; done; exit 1"
        );
        let listens = || {
            Outcome::of(Command::new("docker").args(["exec", &server.name, "bash", "-c", &probe]))
                .code
        };
        eventually("the server listens", || {
            (listens() == Some(0)).then_some(())
        });
        server
    }
}

impl Drop for Uplink {
    fn drop(&mut self) {
        // A sandbox that has ended may still be on its way out.
        for _ in 0..100 {
            if Outcome::of(Command::new("docker").args(["network", "rm", &self.name])).code
                == Some(0)
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

pub struct Server {
    pub name: String,
    process: Child,
}

impl Server {
    pub fn address(&self) -> Ipv4Addr {
        address_of(&self.name)
    }

    /// All that it has written to stdout and stderr.
    pub fn output(&self) -> String {
        let logs = Outcome::of(Command::new("docker").args(["logs", &self.name])).exits(0);
        logs.stdout + &logs.stderr
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its stdin first.
        let _ = self.process.wait();
    }
}

/// The address of a container that is on one network.
pub fn address_of(container: &str) -> Ipv4Addr {
    docker(&[
        "inspect",
        "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}",
        container,
    ])
    .parse()
    .unwrap()
}

fn unique_name(role: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!(
        "scc-test-{role}-{}-{}",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    )
}
