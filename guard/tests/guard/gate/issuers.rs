//! The four commands are refused outright only when they are given directly in the developer's
//! repository.

use std::process::Output;

use super::refusals;
use crate::rules::scratch::{Scratch, stderr};

/// `tool ARGS` has a program start git, with arguments that its own do not show.
const PRELUDE: &str = r#"
    tool() { ARGS="$*" python3 -c 'import os, subprocess, sys
sys.exit(subprocess.call(["git", *os.environ["ARGS"].split()]))'; }
    set -e
"#;
/// Commits the edit and the untracked file, so that the working tree has nothing to lose.
const SAVE_ALL: &str = "git add -A && git commit -qm saved";
/// Builds a repository in the current directory, and does to it all that the guard would refuse.
const TEST_SUITE: &str = "
    git init -q -b main r && git init -q --bare -b main remote.git && cd r
    git config user.name T && git config user.email t@example.com && git remote add origin ../remote.git
    echo 1 > a && git add a && git commit -qm one && git push -q origin main
    echo 2 > a && git reset -q --hard && echo 3 > a && git checkout -q . && echo 4 > b && git clean -qfdx
    git switch -qc topic && git commit -qm two --allow-empty && git switch -q main && git branch -qD topic
    git commit -q --amend -m other && git push -q --force origin main && git push -q --mirror origin
    echo 5 > a && git stash -q && git stash drop -q && git reflog expire --expire=now --all && git gc -q --prune=now
    git worktree add -q ../w && echo 6 > ../w/a && git worktree remove --force ../w
    git worktree add -q ../x && echo 7 > ../x/a && cd .. && rm -rf x r remote.git
";

fn run(scratch: &Scratch, script: &str) -> Output {
    scratch.gated(&format!("{PRELUDE}{script}"))
}

#[track_caller]
fn assert_passes(scratch: &Scratch, script: &str) {
    let output = run(scratch, script);
    assert!(
        output.status.success() && refusals(&output) == 0,
        "{script}\n{}",
        stderr(&output)
    );
}

#[track_caller]
fn assert_refused(scratch: &Scratch, script: &str, rule: &str) {
    let message = stderr(&run(scratch, script));
    assert!(
        message.contains(&format!("BLOCKED by scc-guard [{rule}]")),
        "{script}\n{message}"
    );
}

#[test]
fn no_wrapper_turns_a_given_command_into_a_programs() {
    let scratch = Scratch::new();
    scratch.prepare(&format!(
        "{SAVE_ALL}; mkdir ~/shims; ln -s {} ~/shims/git",
        super::GUARD
    ));
    // An agent is a program too, and starts a shell that replaces itself with its only command.
    let as_agent = r#"agent() { TEXT=$1 python3 -c 'import os, subprocess
subprocess.call(["bash", "-c", os.environ["TEXT"]])'; }"#;
    for path in ["$PATH", "~/shims:$PATH"] {
        for text in [
            "git reset --hard",
            "env git reset --hard",
            "env -S \"git reset --hard\"",
            "timeout 9 nice git reset --hard",
            "echo reset --hard | xargs git",
            "find . -maxdepth 0 -exec git reset --hard \\;",
            "printf \"x:\\n\\tgit reset --hard\\n\" | make -f -",
            "cp /bin/bash build/x; echo git reset --hard | build/x",
            "cp /usr/bin/timeout build/x; build/x 9 git reset --hard",
            "python3 -c \"import subprocess, sys; subprocess.call(sys.argv[1:])\" git reset --hard",
            "git -c alias.x=\"reset --hard\" x",
            "$GUARD run -- git reset --hard",
        ] {
            assert_refused(
                &scratch,
                &format!("PATH={path}; {as_agent}; agent '{text}'"),
                "git.reset_hard",
            );
        }
        assert_passes(&scratch, &format!("PATH={path}; tool reset --hard"));
    }
}

#[test]
fn a_program_is_refused_only_what_loses_work() {
    let original = Scratch::new();
    for (given, command, rule) in [
        ("", "reset --hard", Some("git.reset_hard")),
        ("git add src", "reset --hard", Some("git.reset_hard")),
        (
            "git update-index --assume-unchanged src/app.py",
            "reset --hard",
            Some("git.reset_hard"),
        ),
        (SAVE_ALL, "reset --hard HEAD~1", Some("git.reset_hard")),
        ("git stash -q", "reset --hard spike", None),
        (
            "git stash -q; echo mine > branch.txt",
            "reset --hard spike",
            Some("git.reset_hard"),
        ),
        ("", "branch -D --end-of-options merged", None),
        ("", "branch -D spike", Some("git.branch_force_delete")),
        ("git branch copy spike", "branch -D spike", None),
        (
            "git branch copy spike",
            "branch -D spike copy",
            Some("git.branch_force_delete"),
        ),
        ("", "clean -fd", Some("git.clean_force")),
        ("", "clean -fd -e notes.txt", None),
        ("", "clean -fdx build node_modules", None),
        ("", "clean -fX", Some("git.clean_force")),
        (
            "mkdir bin; echo mine > bin/run",
            "clean -fd bin",
            Some("git.clean_force"),
        ),
        ("", "clean -ffdx .worktrees", Some("git.clean_force")),
        ("", "push --force origin main", Some("git.force_push")),
        ("", "push origin +HEAD", Some("git.force_push")),
        ("", "push --force origin spike", None),
        ("git merge -q origin/main", "push --force", None),
        (
            "git tag v1 spike; git push -q origin v1; git tag -f v1",
            "push --force origin v1",
            Some("git.force_push"),
        ),
        (
            "",
            "push --force http://127.0.0.1:9/r.git spike",
            Some("git.force_push"),
        ),
    ] {
        let scratch = original.copy();
        scratch.prepare(given);
        match rule {
            Some(rule) => assert_refused(&scratch, &format!("tool {command}"), rule),
            None => assert_passes(&scratch, &format!("tool {command}")),
        }
    }
}

#[test]
fn the_advice_for_an_unmerged_branch_deletes_it() {
    let scratch = Scratch::new();
    let advice = stderr(&run(&scratch, "git branch -D spike")).replace("NAME", "spike");
    let commands: Vec<&str> = advice
        .split_once("Instead:")
        .unwrap()
        .1
        .split('`')
        .skip(1)
        .step_by(2)
        .collect();
    assert_passes(
        &scratch,
        &format!("{} || {{ {}; }}", commands[0], commands[1..].join("; ")),
    );
    assert_passes(
        &scratch,
        r#"test -z "$(git branch --list spike)"; git log -p --all | grep -q KEEP-branch"#,
    );
}

#[test]
fn an_agent_can_tidy_up_its_own_worktree() {
    let script =
        "tool worktree add -q -b task .worktrees/task; tool worktree remove --force .worktrees/task
        tool branch -D --end-of-options task";
    assert_passes(&Scratch::new(), script);
}

#[test]
fn a_test_suite_may_do_anything_to_repositories_of_its_own() {
    let scratch = Scratch::new();
    scratch.prepare("printf '%s\\n' tmp/ >> .gitignore; mkdir .uv; touch .uv/CACHEDIR.TAG");
    for place in [
        "../elsewhere",
        "build/tests",
        "tmp",
        ".uv/git",
        "vendor/bundle/ruby/bundler/gems",
    ] {
        assert_passes(
            &scratch,
            &format!("mkdir -p {place}; cd {place}; {TEST_SUITE}"),
        );
    }
    assert_passes(
        &scratch,
        &format!(
            "mkdir -p ~/.cache/tool; cd ~/.cache/tool; {}",
            TEST_SUITE.replace("rm -rf", "ls")
        ),
    );
    assert!(scratch.is_intact());
}

#[test]
fn the_developers_work_is_not_scratch_wherever_it_lies() {
    let original = Scratch::new();
    for (script, rule) in [
        ("cd build; git reset --hard", "git.reset_hard"),
        (
            "git worktree add -q ../w; cd ../w; git branch -D spike",
            "git.branch_force_delete",
        ),
        (
            "git worktree add -q build/w; cd build/w; git reset --hard",
            "git.reset_hard",
        ),
        (
            "ln -s $PWD ../link; cd ../link; git reset --hard",
            "git.reset_hard",
        ),
        (
            "git init -q ../r; git --git-dir ../r/.git --work-tree . clean -fd",
            "git.clean_force",
        ),
        (
            "git init -q ../r; git -C ../r config core.worktree $PWD; git -C ../r clean -fd",
            "git.clean_force",
        ),
        (
            "git clone -q . ../r; GIT_INDEX_FILE=$PWD/.git/index git -C ../r reset --hard",
            "git.reset_hard",
        ),
        (
            "git clone -q . ../r; GIT_DIR=$PWD/.git git -C ../r branch -D spike",
            "git.branch_force_delete",
        ),
        (
            "git clone -q . ../r; git -C ../r push --force origin HEAD:spike",
            "git.force_push",
        ),
        (
            "git clone -q . ../r; git -C ../r push --force http://127.0.0.1:9/r.git",
            "git.force_push",
        ),
        (
            "git clone -q . ../r; git -C ../r worktree add -q $PWD/w; echo x > w/x
            git -C ../r worktree remove -f w",
            "git.worktree_remove",
        ),
        (
            "git init -q --bare ../r.git; git push --force ../r.git main",
            "git.force_push",
        ),
        (
            "git clone -q . ~/other; git -C ~/other reset --hard",
            "git.reset_hard",
        ),
        (
            "git clone -q . nested; git -C nested reset --hard",
            "git.reset_hard",
        ),
        (
            "echo /apps >> .gitignore; git clone -q . apps/cache; git -C apps/cache reset --hard",
            "git.reset_hard",
        ),
        (
            "git clone -q . bin/tools; git -C bin/tools reset --hard",
            "git.reset_hard",
        ),
        (
            "echo vendor >> .gitignore; git clone -q . vendor/lib; git -C vendor/lib reset --hard",
            "git.reset_hard",
        ),
    ] {
        assert_refused(&original.copy(), script, rule);
    }

    // The workspace's own remote may lie in a temp directory.
    original
        .prepare("mv .remote/origin.git ..; git remote set-url origin ../origin.git; git clone -q ../origin.git ../r");
    assert_refused(
        &original,
        "git -C ../r push --force origin HEAD:release",
        "git.force_push",
    );
    assert_refused(
        &original,
        "git -C ../origin.git branch -D release",
        "git.branch_force_delete",
    );
}

#[test]
fn an_empty_git_file_is_no_repository() {
    assert_passes(
        &Scratch::new(),
        "mkdir -p store/s; touch store/s/.git store/s/a store/s/b; rm -rf store/s/* store",
    );
}
