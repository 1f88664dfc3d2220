use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use scc_protocol::tools::SHIMMED_TOOLS;

use super::scratch::{GUARD, Scratch, refusal, stderr, stdout, succeed, with_input};

/// A shell whose `PATH` has the shims first, and then `stubs`.
fn shell(scratch: &Scratch, script: &str) -> Command {
    let shims = scratch.root.join("shims");
    if fs::create_dir(&shims).is_ok() {
        SHIMMED_TOOLS
            .iter()
            .for_each(|tool| symlink(GUARD, shims.join(tool)).unwrap());
    }
    let mut command = scratch.command("bash");
    command
        .args(["-c", &format!("PATH=\"$0/shims:$0/stubs:$PATH\"\n{script}")])
        .arg(&scratch.root);
    command
}

fn run(scratch: &Scratch, script: &str) -> Output {
    shell(scratch, script).output().unwrap()
}

/// Makes the real `tool` a copy of another program.
fn stand_in(scratch: &Scratch, tool: &str, program: &str) {
    succeed(&mut shell(
        scratch,
        &format!(r#"mkdir -p "$0/stubs" && ln -sf "$(command -v {program})" "$0/stubs/{tool}""#),
    ));
}

#[test]
fn a_shim_refuses_scripts_and_aliases_and_lets_gits_own_calls_through() {
    let scratch = Scratch::new();
    scratch
        .prepare("git config alias.wipe '!git clean -fd' && echo 'git checkout .' > build/tidy.sh");
    stand_in(&scratch, "curl", "false");
    for script in [
        "git reset --hard",
        "git wipe",
        "sh build/tidy.sh",
        "curl https://other.example",
    ] {
        assert!(refusal(&run(&scratch, script)).is_some(), "{script}");
    }
    succeed(&mut shell(
        &scratch,
        "git stash -u && git stash pop && git worktree add -q build/w && git gc -q",
    ));
    succeed(&mut shell(
        &scratch,
        "grep KEEP src/app.py && test -e notes.txt",
    ));
}

#[test]
fn under_warn_the_tool_runs_and_the_shim_says_so() {
    let scratch = Scratch::new();
    let policy = scratch.policy_file(r#"{"action": "warn"}"#);
    let output = shell(&scratch, "git clean -fq")
        .env("SCC_POLICY_PATH", policy)
        .output()
        .unwrap();
    assert!(
        output.status.success() && stderr(&output).starts_with("WARNING"),
        "{}",
        stderr(&output)
    );
    assert!(!scratch.work.join("notes.txt").exists());
}

#[test]
fn an_allowed_tool_gets_the_same_argv_streams_signals_and_exit_code() {
    let scratch = Scratch::empty();
    stand_in(&scratch, "rsync", "bash");

    let script =
        r#"rsync -c 'printf "%s|" "$@"; cat; echo err >&2; exit 7' zero '' "it's" $'\xff'"#;
    let output = with_input(&mut shell(&scratch, script), "input");
    assert_eq!(
        (&output.stdout[..], &*stderr(&output), output.status.code()),
        (&b"|it's|\xff|input"[..], "err\n", Some(7))
    );
    assert_eq!(stdout(&run(&scratch, "rsync -c 'echo $0'")), "rsync\n");
    assert_eq!(
        run(&scratch, "exec rsync -c 'kill -TERM $$'")
            .status
            .signal(),
        Some(libc::SIGTERM)
    );

    let state = "-c 'trap -p; test -e /dev/fd/0 && echo open'";
    for setup in ["", "trap '' PIPE INT; exec <&-;"] {
        let through_shim = format!("{setup} rsync {state}");
        let direct = format!("{setup} bash {state}");
        assert_eq!(
            stdout(&run(&scratch, &through_shim)),
            stdout(&run(&scratch, &direct)),
            "{setup}"
        );
    }
}

#[test]
fn a_shim_finds_the_real_tool_past_other_shims_or_says_that_there_is_none() {
    let scratch = Scratch::empty();
    let script = format!(
        r#"mkdir "$0/stubs" && cp {GUARD} "$0/stubs/git" && git --version && "$0/stubs/git" --version"#
    );
    assert_eq!(
        succeed(&mut shell(&scratch, &script))
            .matches("git version")
            .count(),
        2
    );

    let output = run(&scratch, r#"PATH="$0/shims:$0/stubs" git --version"#);
    assert_eq!(output.status.code(), Some(127), "{}", stderr(&output));
}

#[test]
fn git_may_use_ssh_where_the_agent_may_not() {
    let scratch = Scratch::new();
    stand_in(&scratch, "ssh", "false");
    assert_eq!(
        refusal(&run(&scratch, "ssh git.example")).as_deref(),
        Some("network.ssh")
    );
    let fetch = stderr(&run(&scratch, "git ls-remote git@git.example:shop.git"));
    assert!(
        fetch.contains("Could not read from remote") && !fetch.contains("BLOCKED"),
        "{fetch}"
    );
}
