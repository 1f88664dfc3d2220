//! The supervisor as a parent, and as a target.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{as_nobody, refusals};
use crate::rules::scratch::{GUARD, Scratch, refusal, stderr, stdout, succeed, with_input};

#[test]
fn streams_and_exit_status_pass_through() {
    let scratch = Scratch::new();
    let output = with_input(
        &mut scratch.gate_command("cat; echo err >&2; exit 7"),
        "in\n",
    );
    assert_eq!(
        (stdout(&output).as_str(), stderr(&output).as_str()),
        ("in\n", "err\n")
    );
    assert_eq!(output.status.code(), Some(7));
    let descriptors = "ls /proc/self/fd";
    assert_eq!(
        stdout(&scratch.gated(descriptors)),
        succeed(scratch.command("bash").args(["-c", descriptors]))
    );
    assert_eq!(
        scratch.gated("kill -INT $$").status.signal(),
        Some(libc::SIGINT)
    );
    assert_eq!(scratch.gated("kill -40 $$").status.code(), Some(128 + 40));

    let run = |command: &[&str]| {
        scratch
            .command(GUARD)
            .args(["run", "--"])
            .args(command)
            .output()
            .unwrap()
    };
    assert_eq!(
        refusal(&run(&["git", "reset", "--hard"])).as_deref(),
        Some("git.reset_hard")
    );
    assert_eq!(run(&["no-such-program"]).status.code(), Some(127));
    assert_eq!(run(&["./notes.txt"]).status.code(), Some(126));
}

#[test]
fn a_refusal_reaches_the_callers_own_stderr() {
    let scratch = Scratch::new();
    let output = scratch
        .gated("(echo before; git reset --hard; echo after $?) > build/log 2>&1; cat build/log");
    let log = stdout(&output);
    assert!(
        log.starts_with("before\nBLOCKED") && log.ends_with("Permission denied\nafter 126\n"),
        "{log}"
    );
    assert_eq!(stderr(&output), "");
}

#[test]
fn a_shim_turns_the_gates_refusal_into_exit_2() {
    let output =
        Scratch::new().gated("ln -s $GUARD build/git; PATH=$PWD/build:$PATH git reset --hard");
    assert_eq!(
        (refusal(&output).as_deref(), refusals(&output)),
        (Some("git.reset_hard"), 1)
    );
}

#[test]
fn a_warning_leaves_captured_output_alone() {
    let scratch = Scratch::new();
    let policy = scratch.policy_file(r#"{"action": "warn"}"#);
    let output = scratch
        .gate_command("git reset -q --hard 2>&1")
        .env("SCC_POLICY_PATH", policy)
        .output()
        .unwrap();
    assert!(
        stderr(&output).starts_with("WARNING")
            && stdout(&output).is_empty()
            && !scratch.is_intact()
    );
}

#[test]
fn signals_are_forwarded_and_orphans_reaped() {
    let scratch = Scratch::new();
    let script = r#"orphan=$(sh -c 'sleep 0.05 >/dev/null & echo $!')
        while [[ -e /proc/$orphan ]]; do sleep 0.01; done
        trap 'exit 42' TERM; echo ready; while :; do sleep 0.01; done"#;
    let mut gate = scratch
        .gate_command(script)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(
        BufReader::new(gate.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap(),
        "ready"
    );
    kill(Pid::from_raw(gate.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(gate.wait().unwrap().code(), Some(42));
}

#[test]
fn nothing_starts_once_the_supervisor_is_dead() {
    let scratch = Scratch::new();
    // Prints the errors of an exec, and of a try at installing a listener in the supervisor's
    // place.
    let program = format!(
        "import ctypes, os, time
supervisor = os.getppid()
os.kill(supervisor, 9)
while os.getppid() == supervisor: time.sleep(0.01)
try: os.execv('/bin/true', ['true'])
except OSError as error: print(error.errno)
allow = ctypes.c_uint64(0x7fff0000 << 32 | 6)
ctypes.CDLL(None, use_errno=True).syscall({}, 1, 8, (ctypes.c_uint64 * 2)(1, ctypes.addressof(allow)))
print(ctypes.get_errno())",
        libc::SYS_seccomp
    );
    let output = scratch
        .command(GUARD)
        .args(["run", "--", "python3", "-c", &program])
        .output()
        .unwrap();
    assert_eq!(
        stdout(&output),
        format!("{}\n{}\n", libc::ENOSYS, libc::EBUSY),
        "{}",
        stderr(&output)
    );
}

#[test]
fn the_supervisor_cannot_be_traced_or_read() {
    let output = Scratch::new().gated(
        r#"(: < /proc/$PPID/mem) || echo no memory; (: > /proc/$PPID/fd/2) || echo no descriptors
        python3 -c "import ctypes; print(ctypes.CDLL(None).ptrace(0x4206, $PPID, 0, 0))""#,
    );
    assert_eq!(stdout(&output), "no memory\nno descriptors\n-1\n");
}

#[test]
fn it_needs_no_root_and_refuses_what_it_cannot_read() {
    let scratch = Scratch::new();
    scratch.prepare(&format!(
        "cp {GUARD} ../scc-guard; cp $(git --exec-path)/git build/x; chmod 111 build/x"
    ));
    let mut argv = Vec::new();
    if let Some(prefix) = as_nobody() {
        scratch.prepare("chown -R 65534:65534 ..");
        argv.extend(prefix);
    }
    let script =
        "git stash -q && git stash pop -q && echo ran; git checkout .; build/x reset --hard";
    argv.extend(["../scc-guard", "run", "--", "sh", "-c", script]);
    let output = scratch.command(argv[0]).args(&argv[1..]).output().unwrap();
    let said = stderr(&output);
    assert!(
        said.contains("[git.checkout_path]") && said.contains("[gate.unreadable]"),
        "{said}"
    );
    assert!(stdout(&output) == "ran\n" && scratch.is_intact());
}

#[test]
fn a_repository_is_asked_under_the_gate_and_as_the_caller() {
    let scratch = Scratch::new();
    // The supervisor takes this for the real git, so it records each query's user and gate.
    scratch.prepare(
        r#"mkdir ../bin; real=$(command -v git); log=$PWD/../queries; touch "$log"
        printf '#!/bin/sh\necho $(id -u) $(%s clean -f >/dev/null 2>&1; echo $?) >> %s\nexec %s "$@"\n' "$real" "$log" "$real" > ../bin/git
        chmod +x ../bin/git; ln -s "$real" ../real-git"#,
    );
    let prefix = as_nobody()
        .inspect(|_| scratch.prepare("chown -R 65534:65534 .."))
        .unwrap_or(["env"; 4])
        .join(" ");
    let path = format!(
        "{}/bin:{}",
        scratch.root.display(),
        std::env::var("PATH").unwrap()
    );
    let script = format!("{prefix} id -u; {prefix} ../real-git checkout .");
    let output = scratch
        .gate_command(&script)
        .env("PATH", path)
        .output()
        .unwrap();
    assert_eq!(refusals(&output), 1);

    let queries = fs::read_to_string(scratch.root.join("queries")).unwrap();
    let expected = format!("{} 126", stdout(&output).trim());
    assert!(
        !queries.is_empty() && queries.lines().all(|query| query == expected),
        "{queries}"
    );
}

#[test]
fn many_processes_at_once_miss_nothing() {
    let scratch = Scratch::new();
    let worker = "for i in 1 2 3 4 5; do /bin/true && /bin/echo ran; git reset --hard; done";
    let output = scratch.gated(&format!("for _ in {{1..64}}; do ({worker}) & done; wait"));
    assert_eq!(
        (stdout(&output).lines().count(), refusals(&output)),
        (320, 320)
    );
    assert!(scratch.is_intact());
}

#[test]
fn the_hook_leaves_hidden_code_only_to_a_real_gate() {
    let scratch = Scratch::new();
    let event = r#"{"tool_name": "Bash", "tool_input": {"command": "cat notes.txt | sh"}}"#;
    assert!(
        with_input(&mut scratch.gate_command("$GUARD hook"), event)
            .status
            .success()
    );

    let environment = succeed(&mut scratch.gate_command("env -0"));
    let copied = environment
        .split('\0')
        .filter_map(|variable| variable.split_once('='));
    let output = with_input(scratch.command(GUARD).arg("hook").envs(copied), event);
    assert_eq!(refusal(&output).as_deref(), Some("shell.hidden_code"));
}
