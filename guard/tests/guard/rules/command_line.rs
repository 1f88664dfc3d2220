use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::scratch::{GUARD, Scratch, fixtures, refusal, stderr, stdout, succeed, with_input};

#[test]
fn the_policy_fixtures_pass() {
    let report = succeed(Scratch::empty().command(GUARD).arg("test").arg(fixtures()));
    assert!(report.ends_with(": 0 failed\n"), "{report}");
}

#[test]
fn test_names_each_fixture_and_example_that_fails() {
    let scratch = Scratch::empty();
    let rule = json!({"id": "acme.x", "program": "x", "reason": "r", "alternative": "a",
                      "examples": {"must_match": ["y"], "must_not_match": ["x"]}});
    scratch.policy_file(&json!({"custom_rules": [rule]}).to_string());
    let lines = [
        json!({"command": "x", "verdict": "block"}),
        json!({"command": "x", "verdict": "block", "rule": "b"}),
    ];
    fs::write(
        scratch.root.join("cases.jsonl"),
        format!("{}\n{}\nnonsense\n", lines[0], lines[1]),
    )
    .unwrap();

    let output = scratch.command(GUARD).args(["test", "."]).output().unwrap();
    let report = stdout(&output);
    assert_eq!(output.status.code(), Some(1));
    for expected in [
        "must match `y`",
        "must not match `x`",
        "cases.jsonl:2: `x`: expected block by b",
        "jsonl:3",
        "4 failed",
    ] {
        assert!(report.contains(expected), "{expected} in {report}");
    }
}

#[test]
fn check_exits_with_the_verdict_and_runs_nothing() {
    let scratch = Scratch::empty();
    let check = |args: &[&str]| {
        scratch
            .command(GUARD)
            .arg("check")
            .args(args)
            .output()
            .unwrap()
    };

    let allowed = check(&["--", "touch marker"]);
    assert_eq!(
        (allowed.status.code(), stdout(&allowed), stderr(&allowed)),
        (Some(0), "".into(), "".into())
    );
    assert!(!scratch.root.join("marker").exists());
    assert_eq!(
        refusal(&check(&["--", "git", "reset", "--hard"])).unwrap(),
        "git.reset_hard"
    );

    let refused = check(&["--json", "--", "git push -f"]);
    let reply: Value = serde_json::from_slice(&refused.stdout).unwrap();
    assert_eq!(
        (&reply["verdict"], &reply["rule"]),
        (&json!("block"), &json!("git.force_push"))
    );
    assert_eq!(refused.status.code(), Some(2));

    let explanation = stdout(&check(&[
        "--explain",
        "--",
        "ls; sudo git clean -f; git branch -D x",
    ]));
    for expected in [
        "allow  ls\n",
        "block  git clean -f\n",
        "git.branch_force_delete: ",
        "verdict: block\n",
    ] {
        assert!(
            explanation.contains(expected),
            "{expected} in {explanation}"
        );
    }
    for misuse in [
        &[][..],
        &["--jsno", "ls"],
        &["--batch", "ls"],
        &["--policy"],
    ] {
        assert_eq!(check(misuse).status.code(), Some(2), "{misuse:?}");
    }
}

#[test]
fn batch_gives_one_line_for_each_line() {
    let input = "{\"command\": \"ls\"}\nnonsense\n\n{\"command\": \"(\"}\n{\"command\": \"git clean -f\", \"id\": 1}";
    let output = with_input(
        Scratch::empty().command(GUARD).args(["check", "--batch"]),
        input,
    );
    let rules: Vec<Value> = stdout(&output)
        .lines()
        .map(|line| line.parse::<Value>().unwrap()["rule"].take())
        .collect();
    let expected = json!([
        null,
        "guard.failure",
        "guard.failure",
        "shell.unparseable",
        "git.clean_force"
    ]);
    assert_eq!(Value::from(rules), expected);
}

#[test]
fn batch_answers_before_its_input_ends() {
    let scratch = Scratch::empty();
    let mut command = scratch.command(GUARD);
    let mut batch = command
        .args(["check", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    batch
        .stdin
        .as_ref()
        .unwrap()
        .write_all(b"{\"command\": \"ls\"}\n")
        .unwrap();
    let mut reply = String::new();
    BufReader::new(batch.stdout.take().unwrap())
        .read_line(&mut reply)
        .unwrap();
    assert!(reply.contains("allow"));
    assert!(batch.wait().unwrap().success());
}

#[test]
fn the_flag_comes_before_the_variable_and_a_bad_policy_blocks() {
    let scratch = Scratch::empty();
    let lenient = scratch.root.join("lenient.json");
    fs::write(&lenient, r#"{"action": "allow"}"#).unwrap();
    let check = |args: &[&str]| {
        let mut command = scratch.command(GUARD);
        command
            .env("SCC_POLICY_PATH", &lenient)
            .arg("check")
            .args(args)
            .arg("git reset --hard")
            .output()
            .unwrap()
    };
    assert!(check(&[]).status.success());

    for broken in [
        "",
        "{",
        "null",
        r#"{"action": "alow"}"#,
        r#"{"action": "allow", "version": 9}"#,
    ] {
        scratch.policy_file(broken);
        let output = check(&["--policy", "policy.json"]);
        assert!(
            refusal(&output).is_some() && stderr(&output).contains("policy.json"),
            "{broken}"
        );
    }
    for unreadable in ["missing.json", "home", "/dev/zero"] {
        assert!(
            refusal(&check(&["--policy", unreadable])).is_some(),
            "{unreadable}"
        );
    }
}

#[test]
fn rules_lists_every_rule_with_its_action() {
    let policy = fixtures().join("organisation/policy.json");
    let listing = succeed(
        Scratch::empty()
            .command(GUARD)
            .args(["rules", "--json", "--policy"])
            .arg(policy),
    );
    let rules: Vec<Value> = serde_json::from_str(&listing).unwrap();
    let action = |id: &str| rules.iter().find(|rule| rule["id"] == id).unwrap()["action"].clone();
    assert_eq!(
        ["git.reset_hard", "terraform.state", "acme.legacy_build"].map(action),
        ["block", "warn", "warn"]
    );

    let manual = fs::read_to_string(fixtures().join("../docs/guard.md")).unwrap();
    for rule in rules.iter().filter(|rule| rule["origin"] == "built-in") {
        assert!(
            manual.contains(&format!("`{}`", rule["id"].as_str().unwrap())),
            "docs/guard.md lacks {}",
            rule["id"]
        );
    }
}
