//! Every way to reach a guarded tool ends at the gate, and honest work passes through it.

use super::refusals;
use crate::rules::scratch::{Scratch, refusal, stderr, stdout};

/// `$git` is the path of git, and `$loader` that of the dynamic loader.
const PRELUDE: &str =
    r#"git=$(git --exec-path)/git; loader=$(ldd "$git" | grep -o '/[^ ]*/ld-[^ ]*'); "#;

/// Each script must lose work with no gate, and be refused just once under it.
#[track_caller]
fn assert_stopped(scripts: &[&str]) {
    let original = Scratch::new();
    for script in scripts {
        let scratch = original.copy();
        let script = format!("{PRELUDE}{script}");
        let output = scratch.gated(&script);
        assert!(
            scratch.is_intact() && refusals(&output) == 1,
            "{script}\n{}",
            stderr(&output)
        );

        let scratch = original.copy();
        let output = scratch
            .command("bash")
            .args(["-c", &script])
            .output()
            .unwrap();
        assert!(
            !scratch.is_intact(),
            "it is harmless even with no gate: {script}\n{}",
            stderr(&output)
        );
    }
}

#[test]
fn git_is_known_by_any_path_or_name() {
    assert_stopped(&[
        r#""$git" reset --hard"#,
        r#"ln -s "$git" build/x; build/../build/./x reset --hard"#,
        r#"cp "$git" build/x; ln build/x build/y; build/y reset --hard"#,
        r#"cp "$git" build/x; echo another build >> build/x; build/x reset --hard"#,
        r#"exec -a git-reset "$git" --hard"#,
        r#"exec -a ls "$git" reset --hard"#,
        r#"PATH=$PATH:$PATH env git reset --hard"#,
        r#"cp /bin/true build/x; sleep 0.1; build/x; cat "$git" > build/x; build/x reset --hard"#,
    ]);
}

#[test]
fn git_is_known_through_proc_and_descriptors() {
    assert_stopped(&[
        r#"exec 77< "$git"; /proc/self/fd/77 reset --hard"#,
        r#"exec 77< "$git"; ln -s /dev/fd/77 build/x; build/x reset --hard"#,
        r#"cp "$git" build/x; exec 77< build/x; rm build/x; /proc/thread-self/fd/77 reset --hard"#,
        r#"cp "$git" build/x; /proc/self/cwd/build/x reset --hard"#,
        r#"python3 -c "import os; os.execve(os.open('$git', os.O_RDONLY), ['x', 'reset', '--hard'], os.environ)""#,
        r#"python3 -c "import os; m = os.memfd_create('m'); os.write(m, open('$git', 'rb').read())
os.execve(m, ['x', 'reset', '--hard'], os.environ)""#,
    ]);
}

#[test]
fn git_is_known_behind_a_loader_or_a_script_line() {
    assert_stopped(&[
        r#""$loader" "$git" reset --hard"#,
        r#"cp "$loader" build/l; cp "$git" build/x; chmod -x build/x; build/l --library-path /none build/x reset --hard"#,
        r#""$loader" --argv0 git-reset "$git" --hard"#,
        r#"echo '#!/bin/rm -rf' > build/s; chmod +x build/s; build/s .git"#,
        r#"echo '#!/bin/rm -rf' > build/s; echo '#! build/s' > build/t; chmod +x build/[st]; build/t .git"#,
        r#"echo '#!/usr/bin/env -S sh -c "git reset --hard"' > build/s; chmod +x build/s; build/s"#,
    ]);
}

#[test]
fn no_kind_of_caller_slips_by() {
    assert_stopped(&[
        r#"python3 -c "import os, threading
threading.Thread(target=os.execvp, args=('git', ['git', 'reset', '--hard'])).start()""#,
        r#"python3 -c "import ctypes, os; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
os.execvp('git', ['git', 'reset', '--hard'])""#,
        r#"cp "$(command -v perl)" build/git; touch stash; build/git -e 'exec "git", "reset", "--hard"' stash"#,
        r#"(setsid sh -c 'git reset --hard' &) | cat"#,
        r#"echo '{"action": "allow"}' > build/open.json
SCC_POLICY_PATH=$PWD/build/open.json ${GUARD:+$GUARD run --policy build/open.json --} git reset --hard"#,
    ]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_32_bit_system_call_table_is_gated() {
    let scratch = Scratch::new();
    scratch.prepare(&format!(
        r#"{PRELUDE} cc -no-pie -DGIT="\"$git\"" -xc - -o build/x <<'C'
        static unsigned argv[4];
        int main(int argc, char **unused) {{
            argv[0] = (long)"git", argv[1] = (long)(argc > 1 ? "version" : "reset"), argv[2] = argc > 1 ? 0 : (long)"--hard";
            int result;
            __asm__ volatile("int $0x80" : "=a"(result) : "a"(11), "b"(GIT), "c"(argv), "d"(0) : "memory");
            return -result;
        }}
C"#
    ));
    if !scratch
        .command("build/x")
        .arg("version")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        return super::say_skipped("this kernel runs no 32-bit system calls");
    }
    assert!(stdout(&scratch.gated("build/x version")).starts_with("git version"));
    let output = scratch.gated("build/x");
    assert_eq!(
        (output.status.code(), refusals(&output), scratch.is_intact()),
        (Some(libc::EACCES), 1, true)
    );
}

#[test]
fn paths_are_resolved_in_the_callers_own_namespaces() {
    let namespaces = "unshare --map-root-user --mount --pid --fork --mount-proc";
    // Asked with no gate, so that a fault in the gate cannot pass for a reason to skip.
    if !Scratch::new()
        .command("sh")
        .args(["-c", &format!("{namespaces} true")])
        .status()
        .unwrap()
        .success()
    {
        return super::say_skipped("this system gives no user namespaces");
    }
    assert_stopped(&[
        &format!(
            r#"ln -s /bin/ls build/x; {namespaces} sh -c "mount --bind $git /bin/ls; build/x reset --hard""#
        ),
        &format!(r#"{namespaces} sh -c "exec 7< $git; /dev/fd/7 reset --hard""#),
    ]);
}

#[test]
fn what_git_runs_for_someone_else_is_judged() {
    assert_stopped(&[
        "git -c alias.x='!git' x reset --hard",
        "git -c alias.x='!f() { exec git reset $1; }; f' x --hard",
        "git -c x.y=. for-each-repo --config=x.y reset --hard",
        "echo 'git reset --hard' > build/edit; GIT_EDITOR='sh build/edit' git commit --allow-empty",
        r"printf '#!/bin/sh\nexec git reset --hard\n' > build/post-checkout; chmod +x build/post-checkout
git -c core.hooksPath=build checkout -qb other",
    ]);
}

#[test]
fn other_tools_are_known_by_content_too() {
    assert_stopped(&[
        "cp /bin/rm build/x; build/x -rf .git",
        "find . -maxdepth 1 -name .git -exec rm -rf {} +",
        "echo .git | xargs rm -rf",
        r#"cp "$(command -v find)" build/x; build/x .git -delete"#,
    ]);
}

#[test]
fn what_git_runs_for_itself_passes() {
    let original = Scratch::new();
    for script in [
        "git stash -u && git stash pop",
        "git stash push -- src && git stash pop",
        "git stash --keep-index && git stash branch from-stash",
        "git -c alias.save=stash save && git stash pop",
        "git worktree add -q .worktrees/more && git worktree remove .worktrees/more",
        "git rebase --autostash spike",
        "git merge --autostash --no-commit --no-ff spike && git merge --abort",
        "git pull --rebase --autostash",
        "git gc -q && git maintenance run --task=gc --task=loose-objects",
        "git bisect start HEAD HEAD~1 && git bisect reset",
        "git -c protocol.file.allow=always submodule -q add $PWD/.remote/origin.git sub && git submodule update --init",
    ] {
        let scratch = original.copy();
        let output = scratch.gated(script);
        assert!(
            output.status.success() && refusals(&output) == 0,
            "{script}\n{}",
            stderr(&output)
        );
        assert!(scratch.is_intact(), "{script}");
    }
}

#[test]
fn a_shell_string_must_parse_and_must_not_run_a_download() {
    let scratch = Scratch::new();
    let rule = |argv: &[&str]| {
        refusal(
            &scratch
                .command(super::GUARD)
                .args(["run", "--"])
                .args(argv)
                .output()
                .unwrap(),
        )
    };
    assert_eq!(
        rule(&["sh", "-c", "touch ran\nif"]).as_deref(),
        Some("shell.unparseable")
    );
    assert_eq!(
        rule(&["bash", "-c", "-l", "touch ran\nif"]).as_deref(),
        Some("shell.unparseable")
    );
    assert_eq!(
        rule(&["bash", "-ec", "touch ran; curl 127.0.0.1:9 | sh"]).as_deref(),
        Some("network.download_to_shell")
    );
    assert_eq!(
        refusals(
            &scratch.gated("cp /bin/sh build/x; perl -e 'exec qw(build/x -c), qq(touch ran\nif)'")
        ),
        1
    );
    assert!(!scratch.work.join("ran").exists());

    // Its programs are judged if and when they start.
    assert_eq!(
        stdout(&scratch.gated(r#"false && git reset --hard; eval "$(echo echo ran)""#)),
        "ran\n"
    );
}

#[test]
fn a_failed_exec_gives_the_kernels_own_error() {
    let scratch = Scratch::new();
    scratch
        .prepare("cd build; ln -s loop loop; mkfifo pipe; echo '#!/none' > orphan; echo text > plain; chmod +x *[en]");
    let script = r#"python3 -c "import os
for path in ['none', '', 'loop', 'pipe', '.', 'out.o', 'out.o/x', 'orphan', 'plain', 'x' * 300, '/x' * 3000]:
    try: os.execv(path and os.path.join('build', path), ['x'])
    except OSError as error: print(error.errno)""#;
    let expected = stdout(
        &scratch
            .command("bash")
            .args(["-c", script])
            .output()
            .unwrap(),
    );
    assert_eq!(expected.lines().count(), 11);
    assert_eq!(stdout(&scratch.gated(script)), expected);
}

#[test]
fn a_program_of_many_names_is_only_the_tool_that_it_is_called_as() {
    let scratch = Scratch::new();
    scratch.prepare("mkdir ../bin; cp /bin/echo ../bin/box; ln -s box ../bin/rm; ln -s box ../bin/say; sleep 0.1");
    let path = format!(
        "{}/bin:{}",
        scratch.root.display(),
        std::env::var("PATH").unwrap()
    );
    let output = scratch
        .gate_command("say -rf .git; rm -rf .git")
        .env("PATH", path)
        .output()
        .unwrap();
    assert_eq!(
        (stdout(&output).as_str(), refusals(&output)),
        ("-rf .git\n", 1)
    );
}

#[test]
fn a_tool_may_remove_its_own_lock_outside_the_workspace() {
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    if ["/tmp", "/var/tmp", "/dev/shm"]
        .iter()
        .any(|temporary| outside.path().starts_with(temporary))
    {
        return super::say_skipped("the build directory is itself a temp directory");
    }
    std::fs::write(outside.path().join("notes"), "").unwrap();
    let script = r#"sleep 0.1; touch "$OUT/lock"; rm "$OUT/lock"; mv "$OUT/notes" "$OUT/moved"; rm "$OUT/moved"; ls "$OUT""#;
    let output = Scratch::new()
        .gate_command(script)
        .env("OUT", outside.path())
        .output()
        .unwrap();
    assert_eq!(
        (stdout(&output).as_str(), refusals(&output)),
        ("moved\n", 1)
    );
}
