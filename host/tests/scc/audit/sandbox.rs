use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use nix::unistd::{getgid, getuid};
use serde_json::{Value, json};

use super::{events, subjects};
use crate::support::{MockModel, Outcome, Uplink, World, base_image, eventually, require_engine};

fn edited_world() -> World {
    let world = World::new();
    world.write("README.md", "edited\n");
    world
}

fn guard(world: &World) -> String {
    world
        .scc(&["guard", "path"])
        .exits(0)
        .stdout
        .trim()
        .to_owned()
}

#[test]
fn each_refusal_is_logged_once_and_summed_up() {
    require_engine!();
    let world = edited_world();
    let script = r#"set +e
        git reset --hard; echo "shim $?"
        cp /usr/libexec/scc/git /tmp/x; /tmp/x clean -f; echo "copy $?"
        python3 -c 'import subprocess; subprocess.run(["rm", "-rf", ".git"])'
        git stash -q && git stash pop -q; curl -s -u dev:hunter2 127.0.0.1:9; true"#;
    let outcome = world
        .in_sandbox(script)
        .exits(0)
        .says("shim 2\ncopy 126\n")
        .says("3 commands refused");
    assert_eq!(outcome.stderr.matches("BLOCKED").count(), 3, "{outcome}");
    assert_eq!(
        subjects(&world, &["--verdict=block"]),
        ["git reset --hard", "git clean -f", "rm -rf .git"]
    );
    assert_eq!(
        subjects(&world, &["--type=network.tool"]),
        ["curl -s -u dev:[redacted] 127.0.0.1:9"]
    );
    assert_eq!(world.read("README.md"), "edited\n");
}

#[test]
fn the_sandbox_cannot_stop_its_supervisor_or_speak_on_its_channel() {
    require_engine!();
    let world = edited_world();
    let script = r#"set +e
        for signal in KILL STOP TERM INT HUP SEGV ABRT; do kill -$signal 1; done
        for entry in fd/{0..9} mem; do (echo '"stopped"' > /proc/1/$entry) 2>/dev/null && echo opened $entry; done
        python3 -c 'import ctypes; print("trace", ctypes.CDLL(None).ptrace(0x4206, 1, 0, 0))'
        echo parent $PPID; scc-guard join -- git reset --hard"#;
    assert_eq!(
        world.in_sandbox(script).exits(2).stdout,
        "trace -1\nparent 1\n"
    );
    assert_eq!(subjects(&world, &["--verdict=block"]), ["git reset --hard"]);
}

#[test]
fn the_developer_releases_one_run_while_the_sandbox_is_up() {
    require_engine!();
    let world = edited_world();
    let mut command = world.sandbox_command("set +e; while read -r line; do $line; echo $?; done");
    let mut session = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = session.stdin.take().unwrap();
    let mut codes = BufReader::new(session.stdout.take().unwrap()).lines();
    let mut run = move |line: &str| {
        writeln!(input, "{line}").unwrap();
        codes.next().unwrap().unwrap()
    };

    assert_eq!(run("git reset -q --hard"), "2");
    let refusal = eventually("the refusal is logged", || {
        events(&world, &["--verdict=block"]).pop()
    });
    let id = refusal["metadata"]["id"].as_str().unwrap();
    let under_gate = ["run", "--", env!("CARGO_BIN_EXE_scc"), "allow-once", id];
    Outcome::of(world.command(&guard(&world)).args(under_gate))
        .exits(6)
        .says("under the exec gate");
    world
        .scc(&["allow-once", "00000000"])
        .exits(2)
        .says("no refused command");
    world
        .scc(&["allow-once", id])
        .exits(0)
        .says("`git reset -q --hard`");

    assert_eq!(
        [
            "git reset -q --hard HEAD",
            "git reset -q --hard",
            "git reset -q --hard"
        ]
        .map(&mut run),
        ["2", "0", "2"]
    );
    drop(run);
    session.wait().unwrap();
    assert_eq!(world.read("README.md"), "hello\n");
    let verdicts: Vec<_> = events(&world, &["--type=safety.*"])
        .iter()
        .map(|event| event["metadata"]["verdict"].clone())
        .collect();
    assert_eq!(verdicts, ["block", "granted", "block", "released", "block"]);
}

#[test]
fn policy_can_forbid_releases() {
    let world = World::new();
    world.write(
        world.home.join(".config/scc/config.json"),
        json!({"security": {"safety_net": {"allow_once": false}}}).to_string(),
    );
    world
        .scc(&["allow-once", "abcd1234"])
        .exits(6)
        .says("does not let");
}

/// A sandbox's PID 1 on a runtime whose `seccomp` call fails.
#[test]
fn a_runtime_with_no_gate_needs_the_policys_consent() {
    require_engine!();
    let world = edited_world();
    let no_seccomp = json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["seccomp"], "action": "SCMP_ACT_ERRNO"}]});
    world.write("profile.json", no_seccomp.to_string());
    let guard = guard(&world);
    let first_word = |policy: Value| {
        world.write("policy.json", policy.to_string());
        let mut docker = Command::new("docker");
        docker.current_dir(&world.workspace).args([
            "run",
            "--rm",
            "--network=none",
            "--security-opt=seccomp=profile.json",
        ]);
        docker
            .arg(format!("--volume={guard}:/guard:ro"))
            .arg("--env=SCC_POLICY_PATH=/etc/scc/policy.json");
        docker.arg(format!(
            "--volume={}/policy.json:/etc/scc/policy.json:ro",
            world.workspace.display()
        ));
        Outcome::of(docker.args([base_image(), "/guard", "serve"]))
    };
    first_word(json!({}))
        .exits(125)
        .says(r#""unavailable":{"reason":"cannot install the exec gate"#);
    first_word(json!({"accept_shims_alone": true}))
        .exits(0)
        .says(r#""shims_alone":{"reason""#);
}

/// The agent's image without scc's read-only files, so that there are no managed settings and no
/// hook.
#[test]
fn claude_code_is_stopped_with_no_hook_at_all() {
    require_engine!();
    let world = edited_world();
    let uplink = Uplink::new();
    let commands = [
        "test -e /etc/claude-code/managed-settings.json || echo there is no hook",
        "git reset --hard",
        "cp /usr/libexec/scc/git /tmp/x && /tmp/x checkout -- .",
    ];
    let model = MockModel::on_uplink(
        &uplink,
        commands
            .iter()
            .map(|command| json!({"shell": command}))
            .collect(),
    );
    let start = |options: &[&str]| {
        let mut scc = world.scc_command(&[&["start", "--provider=claude"], options].concat());
        Outcome::of(model.serve(uplink.serve_as_uplink(&mut scc))).exits(0)
    };
    start(&["--", "--version"]);
    let plan = start(&["--dry-run", "--json"]).json()["data"].take();
    let agent = format!(
        "--volume={}:/opt/agent:ro",
        plan["tools"][0]["volume"].as_str().unwrap()
    );

    let workspace = world.workspace.to_str().unwrap();
    let network = &uplink.name;
    let mut docker = Command::new("docker");
    model.serve(&mut docker).args([
        "run",
        "--rm",
        "--cap-drop=ALL",
        "--dns=127.0.0.1",
        "--network",
        network,
    ]);
    docker.args([
        "--volume",
        &format!("{workspace}:{workspace}"),
        "--workdir",
        workspace,
        "--entrypoint=scc-guard",
    ]);
    docker.args([
        "--user",
        &format!("{}:{}", getuid(), getgid()),
        "--env=HOME=/tmp",
        "--env=CLAUDE_CONFIG_DIR=/tmp/c",
    ]);
    docker.args([
        "--env=ANTHROPIC_BASE_URL",
        "--env=ANTHROPIC_API_KEY",
        "--env=IS_SANDBOX=1",
    ]);
    docker.args([
        "--env=CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
        &agent,
        plan["image"].as_str().unwrap(),
    ]);
    Outcome::of(docker.args([
        "run",
        "--",
        "/opt/agent/claude",
        "-p",
        "go",
        "--dangerously-skip-permissions",
    ]))
    .exits(0);

    let results = model.requests().pop().unwrap().tool_results();
    assert_eq!(results.len(), 3, "{results:?}");
    for (result, expected) in results.iter().zip([
        "there is no hook",
        "[git.reset_hard]",
        "[git.checkout_path]",
    ]) {
        assert!(result.contains(expected), "{result}");
    }
    assert_eq!(world.read("README.md"), "edited\n");
}
