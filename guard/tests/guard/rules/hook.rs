use serde_json::{Value, json};

use super::scratch::{GUARD, Scratch, refusal, stderr, with_input};

#[test]
fn edit_tools_stay_out_of_git_and_the_guards_configuration() {
    let scratch = Scratch::new();
    scratch.prepare("ln -s .git/hooks hooks && ln -s .git/new dangling");
    let policy = scratch.policy_file("{}");
    let rule = |tool, input| {
        refusal(&scratch.hook_with(&["--policy".as_ref(), policy.as_ref()], tool, input))
    };

    let protected = [
        ".git/config",
        "src/../.git/HEAD",
        "hooks/pre-push",
        "dangling",
        ".worktrees/side/.git",
        ".scc.yaml",
    ];
    let configuration = [
        "../policy.json",
        "../home/.config/scc/config.json",
        "../home/.claude/settings.json",
    ];
    for path in protected.into_iter().chain(configuration) {
        let patch = format!(
            "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Update File: {path}\n*** End Patch"
        );
        let calls = [
            (
                "Write",
                json!({"file_path": scratch.work.join(path), "content": ""}),
            ),
            ("Edit", json!({"file_path": path})),
            ("NotebookEdit", json!({"notebook_path": path})),
            ("apply_patch", json!({"command": patch})),
        ];
        for (tool, input) in calls {
            assert_eq!(
                rule(tool, input).as_deref(),
                Some("files.protected_write"),
                "{tool} {path}"
            );
        }
    }
    for path in [
        "src/app.py",
        ".gitignore",
        ".github/ci.yml",
        ".worktrees/side/new/file",
        "docs/.git.md",
    ] {
        assert_eq!(
            rule(
                "Write",
                json!({"file_path": path, "content": "git reset --hard"})
            ),
            None,
            "{path}"
        );
    }
}

#[test]
fn other_tools_pass_silently_and_monitor_is_a_shell() {
    let scratch = Scratch::empty();
    for (tool, input) in [
        ("Read", json!({"file_path": ".git/config"})),
        ("mcp__x__y", json!({"command": [1]})),
    ] {
        let output = scratch.hook(tool, input);
        assert!(
            output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
            "{tool}"
        );
    }
    assert!(refusal(&scratch.hook("Monitor", json!({"command": "git reset --hard"}))).is_some());
}

#[test]
fn an_event_that_cannot_be_read_is_refused() {
    let scratch = Scratch::empty();
    let without_command = [
        json!({"tool_name": "Bash"}),
        json!({"tool_name": "Bash", "tool_input": {"command": 1}}),
    ];
    for event in ["", "{", "{}", "7"]
        .map(str::to_owned)
        .into_iter()
        .chain(without_command.map(|it| it.to_string()))
    {
        let output = with_input(scratch.command(GUARD).arg("hook"), &event);
        assert_eq!(
            refusal(&output).as_deref(),
            Some("guard.failure"),
            "{event}"
        );
    }
}

#[test]
fn a_warning_reaches_the_user_and_the_model_and_decides_nothing() {
    let scratch = Scratch::empty();
    let policy = scratch.policy_file(r#"{"action": "warn"}"#);
    let output = scratch.hook_with(
        &["--policy".as_ref(), policy.as_ref()],
        "Bash",
        json!({"command": "git push -f"}),
    );
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success());
    assert!(
        reply["systemMessage"]
            .as_str()
            .unwrap()
            .contains("git.force_push")
    );
    let for_model =
        json!({"hookEventName": "PreToolUse", "additionalContext": reply["systemMessage"]});
    assert_eq!(reply["hookSpecificOutput"], for_model);
}

#[test]
fn a_refusal_names_what_would_be_lost_without_its_control_characters() {
    let scratch = Scratch::new();
    scratch.prepare(r"f=$'a\e[2J'; echo 1 > $f && git add $f && git commit -qm odd && echo 2 > $f");
    let message = stderr(&scratch.hook("Bash", json!({"command": "git restore ."})));
    assert!(
        message.contains("src/app.py") && message.contains("[2J") && !message.contains('\x1b'),
        "{message}"
    );
}
