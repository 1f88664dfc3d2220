//! What the supervisor tells a host, and asks of it.

use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};

use scc_protocol::channel::{self, GateState, Release, ToHost, ToSupervisor};
use scc_protocol::event::{Event, HOOKS_SKIPPED};
use scc_protocol::policy::Policy;
use serde_json::json;

use crate::rules::scratch::{GUARD, Scratch, stdout};

struct Host {
    socket: BufReader<UnixStream>,
    gate: Child,
}

impl Host {
    fn start(scratch: &Scratch, policy: &str, script: &str) -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let start =
            r#"exec "$GUARD" run --policy "$1" --channel-fd 3 -- bash -c "$2" 3<&0 </dev/null"#;
        let mut command = scratch.command("bash");
        command
            .args(["-c", start, "bash"])
            .arg(scratch.policy_file(policy))
            .arg(script)
            .env("GUARD", GUARD);
        let gate = command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut host = Self {
            socket: BufReader::new(ours),
            gate,
        };
        let policy = Policy::from_json(policy.as_bytes()).unwrap().fingerprint();
        assert_eq!(
            host.receive(),
            ToHost::Ready {
                version: channel::VERSION,
                gate: GateState::InForce,
                policy
            }
        );
        host
    }

    fn receive(&mut self) -> ToHost {
        channel::receive(&mut self.socket).unwrap().unwrap()
    }

    fn reply(&self, id: u64, granted: bool) {
        let release = Release {
            id: "abcd1234".into(),
            fingerprint: "abcd1234ef".into(),
            granted,
        };
        channel::send(
            self.socket.get_ref(),
            &ToSupervisor::Reply {
                id,
                answer: Ok(json!(release)),
            },
        )
        .unwrap();
    }

    /// Releases the first `releases` refusals, and gives the events and the script's stdout.
    fn finish(mut self, mut releases: usize) -> (Vec<Event>, String) {
        let mut events = Vec::new();
        loop {
            match self.receive() {
                ToHost::Event(event) => events.push(event),
                ToHost::Request { id, .. } => {
                    self.reply(id, releases > 0);
                    releases = releases.saturating_sub(1);
                }
                _ => return (events, stdout(&self.gate.wait_with_output().unwrap())),
            }
        }
    }
}

/// `layer verdict subject` for each event.
fn digest(events: &[Event]) -> Vec<String> {
    let line = |event: &Event| {
        [
            event.get("layer"),
            event.get("verdict"),
            event.subject.as_deref(),
        ]
        .map(Option::unwrap)
        .join(" ")
    };
    events.iter().map(line).collect()
}

fn hook(command: &str) -> String {
    let event =
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call-1"});
    format!(
        "echo {} | $GUARD hook >/dev/null",
        shell_words::quote(&event.to_string())
    )
}

#[test]
fn each_command_is_audited_once_and_without_secrets() {
    let scratch = Scratch::new();
    let script = "export DEPLOY_TOKEN=hunter2hunter2; ln -s $GUARD build/git; git status >/dev/null
        PATH=$PWD/build:$PATH git reset --hard; PATH=$PATH:$PATH env git clean -f 2>&1
        curl -s -H X:$DEPLOY_TOKEN http://dev:sesame@127.0.0.1:9/";
    let (events, said) = Host::start(&scratch, "{}", script).finish(0);
    let curl = "gate allow curl -s -H X:[redacted] http://[redacted]@127.0.0.1:9/";
    assert_eq!(
        digest(&events),
        [
            "gate block git reset --hard",
            "gate block git clean -f",
            curl
        ]
    );
    assert_eq!(
        (events[0].get("rule"), events[0].get("cwd")),
        (Some("git.reset_hard"), scratch.work.to_str())
    );
    assert!(said.contains("scc allow-once abcd1234\n"), "{said}");
}

#[test]
fn a_warning_is_audited_once_whichever_layers_see_it() {
    let scratch = Scratch::new();
    let reset = hook("git reset --hard");
    let script = format!("{reset}; {reset}; git reset --hard; git -c alias.tidy='clean -f' tidy");
    let (events, _) = Host::start(&scratch, r#"{"action": "warn"}"#, &script).finish(0);
    assert_eq!(
        digest(&events),
        [
            "hook warn git reset --hard",
            "gate warn git -c 'alias.tidy=clean -f' tidy"
        ]
    );
}

#[test]
fn skipping_the_projects_hooks_passes_and_is_audited_once() {
    let scratch = Scratch::new();
    let from_environment = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0";
    for (command, means) in [
        ("git commit -qam x --no-verify", Some("--no-verify")),
        ("git commit -qnam x", Some("--no-verify")),
        (
            "git -c alias.c='commit --no-veri' c -qam x",
            Some("--no-verify"),
        ),
        (
            "git push -q --no-verify origin HEAD:new",
            Some("--no-verify"),
        ),
        ("git pull -q --no-rebase --no-verify", Some("--no-verify")),
        (
            "git -c core.hookspath=/dev/null commit -qam x",
            Some("core.hooksPath"),
        ),
        (
            "git -c core.hooksPath= -c alias.c=commit c -qam x",
            Some("core.hooksPath"),
        ),
        (
            &format!("{from_environment}=/dev/null git commit -qam x"),
            Some("core.hooksPath"),
        ),
        ("HUSKY=0 git commit -qam x", Some("HUSKY=0")),
        (&format!("{from_environment}=docs git commit -qam x"), None),
        ("git commit -qam -n", None),
        ("git commit -qam x -n --verify", None),
        ("git push -qn origin HEAD:new", None),
        ("git rebase -q --autostash spike", None),
        (
            "git clone -q . ../r; git -C ../r push -q --no-verify origin HEAD:new",
            None,
        ),
    ] {
        let copy = scratch.copy();
        let (events, said) = Host::start(&copy, "{}", &format!("{command} && echo ran")).finish(0);
        let audited: Vec<_> = events
            .iter()
            .map(|event| (event.event_type.as_str(), event.get("by")))
            .collect();
        assert_eq!(
            audited,
            Vec::from_iter(means.map(|_| (HOOKS_SKIPPED, means))),
            "{command}"
        );
        assert!(said.ends_with("ran\n"), "{command}");
    }
}

#[test]
fn policy_can_ask_for_every_command() {
    let scratch = Scratch::new();
    let (events, _) = Host::start(
        &scratch,
        r#"{"log_every_command": true}"#,
        "ls src; git restore docs; :",
    )
    .finish(0);
    let expected = [
        "bash -c 'ls src; git restore docs; :'",
        "ls src",
        "git restore docs",
    ];
    assert_eq!(
        digest(&events),
        expected.map(|command| format!("gate allow {command}"))
    );
}

#[test]
fn a_release_is_for_one_run_of_one_command() {
    let scratch = Scratch::new();
    let (events, said) = Host::start(
        &scratch,
        "{}",
        "for _ in 1 2; do git reset -q --hard; echo $?; done",
    )
    .finish(1);
    assert_eq!(
        digest(&events),
        [
            "gate released git reset -q --hard",
            "gate block git reset -q --hard"
        ]
    );
    assert_eq!(said, "0\n126\n");

    let script = format!(
        "{} && git reset --hard spike; git reset --hard; git reset --hard",
        hook("git reset --hard")
    );
    let (events, _) = Host::start(&scratch, "{}", &script).finish(1);
    let expected = [
        "hook released git reset --hard",
        "gate block git reset --hard spike",
        "gate block git reset --hard",
    ];
    assert_eq!(digest(&events), expected);
}

#[test]
fn policy_can_forbid_releases() {
    let scratch = Scratch::new();
    let (events, said) = Host::start(
        &scratch,
        r#"{"allow_once": false}"#,
        "git reset --hard 2>&1",
    )
    .finish(1);
    assert_eq!(
        (events[0].get("verdict"), events[0].get("id")),
        (Some("block"), None)
    );
    assert!(scratch.is_intact() && !said.contains("allow-once"));
}

#[test]
fn a_slow_verdict_stalls_no_other_exec() {
    let scratch = Scratch::new();
    scratch.prepare("mkfifo build/go");
    let script = "git reset --hard & cat build/go; git --version; wait";
    let mut host = Host::start(&scratch, "{}", script);
    let ToHost::Request { id, .. } = host.receive() else {
        panic!("no request")
    };
    scratch.prepare(": > build/go");
    let line = BufReader::new(host.gate.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    assert!(line.starts_with("git version"));

    // Had the supervisor given up waiting first, the refusal would have no id.
    host.reply(id, false);
    assert_eq!(host.finish(0).0[0].get("id"), Some("abcd1234"));
}

#[test]
fn the_command_ends_when_the_host_goes_away() {
    let scratch = Scratch::new();
    let Host { socket, gate } = Host::start(&scratch, "{}", "exec sleep 1000");
    drop(socket);
    assert_eq!(
        gate.wait_with_output().unwrap().status.code(),
        Some(128 + libc::SIGTERM)
    );
}

#[test]
fn for_a_host_the_built_in_policy_never_stands_in() {
    let scratch = Scratch::new();
    for policy in ["{".to_owned(), format!("{{}}{}", " ".repeat(4 << 20))] {
        let mut command = scratch.command(GUARD);
        command
            .args(["run", "--policy"])
            .arg(scratch.policy_file(&policy));
        let (_ours, theirs) = UnixStream::pair().unwrap();
        let output = command
            .args(["--channel-fd", "0", "--", "echo", "ran"])
            .stdin(OwnedFd::from(theirs))
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("cannot use the policy"),
            "{output:?}"
        );
        assert!(
            !output.status.success() && output.stdout.is_empty(),
            "{output:?}"
        );
    }
}
