//! Verdicts that depend on the repository or the policy, beyond what the survival cases show.

use std::fs;
use std::time::Duration;

use scc_protocol::policy::{Policy, PolicySettings};
use scc_rules::Context;
use scc_rules::tools::find_real;
use serde_json::json;

use super::scratch::{Scratch, outcome, refusal};

/// Names a program that leaves a marker under every key through which git may start one.
const PLANT_PROGRAMS: &str = r#"
    printf '#!/bin/sh\ntouch "%s"\ncat\n' "$HOME/marker" > ~/planted && chmod +x ~/planted
    git clone -q . nested && git -c protocol.file.allow=always submodule -q add "$PWD" lib && git stash apply -q
    for repository in . nested lib; do (
        cd $repository
        for key in core.fsmonitor core.pager core.editor core.askPass core.sshCommand core.alternateRefsCommand \
            gpg.program diff.external diff.d.command diff.d.textconv merge.d.driver \
            filter.d.clean filter.d.smudge 'filter.a=b.clean' filter.p.process remote.origin.uploadPack; do
            git config "$key" ~/planted
        done
        git config pager.status ~/planted && git config log.showSignature true && git config core.hooksPath ~/hooks
        printf '%s\n' '* filter=d diff=d merge=d' '*.md filter=a=b' 'util.py filter=p' '.gitignore filter=g' > .gitattributes
        touch -t 200101010000 .gitignore docs/guide.md src/*.py
    ) done
    git config --global filter.g.clean ~/planted
    mkdir ~/hooks && for hook in post-index-change reference-transaction post-checkout; do ln -s ~/planted ~/hooks/$hook; done
"#;

#[test]
fn asking_a_repository_runs_nothing_that_it_configures() {
    let scratch = Scratch::new();
    scratch.prepare(PLANT_PROGRAMS);
    let marker = scratch.home.join("marker");
    let index = fs::read(scratch.work.join(".git/index")).unwrap();

    let traced = format!(
        "GIT_TRACE={} git -c filter.d.clean=~/planted restore .",
        marker.display()
    );
    let questions = [
        "git checkout -f spike",
        "git checkout --recurse-submodules HEAD -- .",
        "git reset --merge",
        "git mv -f docs/guide.md notes.txt",
        "git stash clear",
        "git branch -f spike",
        "git push origin :release",
        "git reflog delete HEAD@{1}",
        "git worktree remove -f side",
        "git submodule deinit -f lib",
        "git prune",
        "rm -rf nested src",
        &traced,
    ];
    for text in questions {
        let answer = scratch.hook("Bash", json!({"command": text}));
        assert!(
            refusal(&answer).is_some() || answer.status.success(),
            "{text}"
        );
        assert!(!marker.exists(), "{text}");
    }
    assert_eq!(fs::read(scratch.work.join(".git/index")).unwrap(), index);

    scratch.command("git").arg("status").output().unwrap();
    assert!(marker.exists(), "git itself runs what was planted");
}

#[test]
fn a_repository_that_cannot_answer_is_no_reason_to_allow() {
    let scratch = Scratch::new();
    let ask = |text, context: &Context| outcome(&Policy::default(), text, context);
    assert_eq!(ask("git restore docs", &scratch.context()), "allow");
    assert_eq!(
        ask(
            "git restore docs",
            &Context {
                git: Some("/missing".as_ref()),
                ..scratch.context()
            }
        ),
        "git.restore_worktree"
    );
    scratch.prepare("echo garbage > .git/index");
    assert_eq!(
        ask("git restore docs", &scratch.context()),
        "git.restore_worktree"
    );
}

#[test]
fn a_named_pipe_in_place_of_a_git_file_ends_in_a_refusal() {
    let original = Scratch::new();
    for (file, text) in [
        ("config", "git unknown-alias"),
        ("HEAD", "git switch spike"),
        ("index", "git restore docs"),
        ("packed-refs", "git branch -f merged; git tag -d a b c"),
    ] {
        let scratch = original.copy();
        let hurried = Context {
            query_time_limit: Duration::from_secs(2),
            ..scratch.context()
        };
        assert_eq!(
            outcome(&Policy::default(), text, &scratch.context()),
            "allow",
            "{text}"
        );
        scratch.prepare(&format!("rm -f .git/{file} && mkfifo .git/{file}"));
        assert!(
            outcome(&Policy::default(), text, &hurried).starts_with("git."),
            "{file}"
        );
    }
}

#[test]
fn the_commands_of_newer_git_are_judged_like_their_older_kin() {
    let scratch = Scratch::new();
    scratch.prepare(
        "git stash -q && git sparse-checkout set src && mkdir docs && echo draft > docs/new.md",
    );
    for (text, expected) in [
        ("git refs delete refs/heads/spike", "git.ref_overwrite"),
        ("git refs delete --message=x refs/stash", "git.stash_clear"),
        ("git refs update refs/heads/spike main", "git.ref_overwrite"),
        (
            "git refs rename refs/heads/spike refs/attic/spike",
            "git.ref_overwrite",
        ),
        (
            "git refs migrate --ref-format=reftable --no-reflog",
            "git.stash_clear",
        ),
        (
            "git replay --onto main --ref refs/heads/spike main..side",
            "git.ref_overwrite",
        ),
        ("git sparse-checkout clean -f", "git.clean_force"),
        ("git sparse-checkout clean --dry-run", "allow"),
        ("git refs delete refs/heads/merged", "allow"),
        ("git refs update refs/heads/merged spike", "allow"),
        ("git refs rename refs/heads/spike refs/heads/other", "allow"),
        ("git refs migrate --ref-format=reftable", "allow"),
        ("git branch --delete-merged 'origin/*'", "allow"),
    ] {
        assert_eq!(
            outcome(&Policy::default(), text, &scratch.context()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn characters_of_the_last_plane_are_text_like_any_other() {
    let scratch = Scratch::new();
    scratch.prepare("git init -q \u{100000} && echo work > \u{100000}/\u{100002}");
    let ask = |text| outcome(&Policy::default(), text, &scratch.context());
    for text in [
        "rm -rf \u{100000}",
        r"rm -rf $'\xf4\x80\x80\x80'",
        "rm -rf ?",
        "cd \u{100000} && rm -rf ../?",
    ] {
        assert_eq!(ask(text), "files.delete_repository", "{text}");
    }
    assert_eq!(ask("rm -rf \u{100001}"), "allow");
}

#[test]
fn only_a_gate_takes_over_what_an_earlier_command_may_change() {
    let scratch = Scratch::new();
    let gated = Context {
        gate_in_force: true,
        ..scratch.context()
    };
    let ask = |text, context: &Context| outcome(&Policy::default(), text, context);
    assert_eq!(
        ask("git stash; git restore .", &scratch.context()),
        "git.restore_worktree"
    );
    assert_eq!(ask("git stash; git restore .", &gated), "allow");
    assert_eq!(
        ask("cd src && git status && git restore .", &gated),
        "git.restore_worktree"
    );
    assert_eq!(
        ask("git stash && git reset --hard", &gated),
        "git.reset_hard"
    );
}

#[test]
fn text_may_reset_a_scratch_repository_that_it_makes_or_finds() {
    let scratch = Scratch::new();
    scratch.prepare(
        "git clone -q . ../old && echo x >> ../old/src/app.py && git worktree add -q ../linked",
    );
    let gated = Context {
        gate_in_force: true,
        ..scratch.context()
    };
    let ask = |text, context: &Context| outcome(&Policy::default(), text, context);
    for text in [
        "git -C ../old reset --hard",
        "cd ../old && git checkout . && git clean -fd",
        "cd $(mktemp -d) && git init; git commit -m x; git reset --hard",
        "git clone . ../new && git -C ../new branch -D main",
        "git init build/r && cd build/r && git clean -fd",
    ] {
        assert_eq!(
            (ask(text, &scratch.context()), ask(text, &gated)),
            ("allow".into(), "allow".into()),
            "{text}"
        );
    }
    for text in [
        "mkdir build/r && cd build/r && git reset --hard",
        "mkdir build/r; false && git init build/r; git -C build/r reset --hard",
        "ln -s $PWD ../new && cd ../new && git init && git reset --hard",
        "git worktree add ../new && cd ../new && git init && git reset --hard",
        "git -C ../old config core.worktree $PWD && git -C ../old reset --hard",
        "git -C \"$unknown\" reset --hard",
    ] {
        assert_eq!(
            (ask(text, &scratch.context()), ask(text, &gated)),
            ("git.reset_hard".into(), "allow".into()),
            "{text}"
        );
    }
    assert_eq!(
        ask("git -C ../linked reset --hard", &gated),
        "git.reset_hard"
    );

    scratch.prepare("git clone -q ../old ../young");
    assert_eq!(
        ask("cd ../young && git push -f", &scratch.context()),
        "allow"
    );
    let redirected = "cd ../young && git remote set-url origin ../work && git push -f";
    assert_eq!(ask(redirected, &scratch.context()), "git.force_push");

    // All that a sandbox has beside its workspace is its own.
    scratch.prepare("git clone -q . ~/other");
    let git = find_real("git", false);
    let sandbox = Context {
        in_sandbox: true,
        git: git.as_deref(),
        ..scratch.context()
    };
    assert_eq!(
        ask("git -C ~/other reset --hard", &scratch.context()),
        "git.reset_hard"
    );
    assert_eq!(ask("git -C ~/other reset --hard", &sandbox), "allow");
    assert_eq!(
        ask("git -C ../linked reset --hard", &sandbox),
        "git.reset_hard"
    );
}

#[test]
fn a_policy_that_allows_clean_still_keeps_a_bare_repository() {
    let scratch = Scratch::new();
    let policy: Policy =
        serde_json::from_value(json!({"rules": {"git.clean_force": "allow"}})).unwrap();
    let ask = |text| outcome(&policy, text, &scratch.context());
    assert_eq!(ask("git clean -fdx"), "files.delete_repository");
    assert_eq!(ask("git clean -fdx build"), "allow");
    assert_eq!(ask("git clean -fd"), "allow");
}

#[test]
fn protected_and_lease_branches_follow_where_a_push_really_goes() {
    let scratch = Scratch::new();
    let policy = Policy::new(PolicySettings {
        protected_branches: vec!["main".parse().unwrap()],
        lease_branches: vec!["spike".parse().unwrap()],
        ..PolicySettings::default()
    })
    .unwrap();
    for (text, expected) in [
        ("git push", "git.protected_branch"),
        ("git push origin @", "git.protected_branch"),
        ("git push --all", "git.protected_branch"),
        (
            "git push origin \"$(git branch --show-current)\"",
            "git.protected_branch",
        ),
        (
            "b=$(git branch --show-current); git push origin \"$b:$b\"",
            "git.protected_branch",
        ),
        (
            "b=$(git branch --show-current); git push origin \"HEAD:backup/$b\"",
            "allow",
        ),
        ("git checkout missing; git push", "git.protected_branch"),
        (
            "git -c push.default=matching -C .worktrees/side push",
            "git.protected_branch",
        ),
        (
            "git -c remote.origin.push=refs/heads/spike:refs/heads/main push origin spike",
            "git.protected_branch",
        ),
        (
            "git -c push.default=upstream -c branch.spike.merge=refs/heads/main push origin spike",
            "git.protected_branch",
        ),
        (
            "git -C .worktrees/side push --force-with-lease",
            "git.force_push",
        ),
        ("git -C .worktrees/side push", "allow"),
        ("git push --tags", "allow"),
        ("git checkout -t origin/release && git push", "allow"),
        ("git checkout spike && git push --force-with-lease", "allow"),
    ] {
        assert_eq!(
            outcome(&policy, text, &scratch.context()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn what_no_checkpoint_keeps_may_not_be_deleted_outside_generated_directories() {
    let scratch = Scratch::new();
    scratch.prepare(
        "mkdir data && echo '*.db' >> .gitignore && head -c 2000 /dev/zero | tee data/a.db data/a.csv build/a.db",
    );
    fs::File::create(scratch.work.join("huge.csv"))
        .unwrap()
        .set_len(2 << 30)
        .unwrap();
    let policy = Policy::new(PolicySettings {
        largest_kept_file: Some(1000),
        ..PolicySettings::default()
    })
    .unwrap();
    let git = find_real("git", false);
    let sandbox = Context {
        in_sandbox: true,
        git: git.as_deref(),
        ..scratch.context()
    };

    for text in [
        "rm data/a.db",
        "rm -rf data",
        "rm huge.csv",
        "find . -name '*.db' -delete",
    ] {
        assert_eq!(
            outcome(&policy, text, &sandbox),
            "files.delete_large",
            "{text}"
        );
    }
    for text in [
        "rm data/a.csv .env",
        "rm -rf build",
        "rm build/a.db",
        "rm -rf src",
        "mv data/a.db data/b.db",
    ] {
        assert_eq!(outcome(&policy, text, &sandbox), "allow", "{text}");
    }
}

#[test]
fn other_worktrees_keep_their_stashes_and_their_registration() {
    let scratch = Scratch::new();
    let ask = |text, context: &Context| outcome(&Policy::default(), text, context);
    assert_eq!(
        ask("git -C .worktrees/side stash pop", &scratch.context()),
        "git.stash_foreign"
    );
    assert_eq!(
        ask(
            "git -C .worktrees/side stash pop stash@{0}",
            &scratch.context()
        ),
        "allow"
    );

    // A sandbox shows the repository, but not a worktree that lies beside it.
    let git = find_real("git", false);
    let sandbox = Context {
        in_sandbox: true,
        git: git.as_deref(),
        ..scratch.context()
    };
    scratch.prepare("git worktree add -q build/gone && rm -r build/gone");
    assert_eq!(ask("git worktree prune", &sandbox), "allow");
    scratch.prepare("git worktree add -q ~/beside && rm -r ~/beside");
    assert_eq!(ask("git worktree prune", &sandbox), "git.worktree_remove");
    assert_eq!(ask("git worktree prune", &scratch.context()), "allow");
}

#[test]
fn a_dropped_commit_is_not_pruned() {
    let scratch = Scratch::new();
    scratch.prepare("git stash drop -q");
    for text in ["git prune", "git repack -ad"] {
        assert_eq!(
            outcome(&Policy::default(), text, &scratch.context()),
            "git.gc_prune",
            "{text}"
        );
    }
}
