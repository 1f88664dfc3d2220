use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use scc::audit::{AuditLog, Event, Severity, Trail};
use serde_json::{Value, json};

use super::{events, paths, subjects};
use crate::support::World;

fn finding(verdict: &str, rule: &str, command: &str) -> Event {
    Event::new("safety.check", Severity::Error, "why")
        .about(command)
        .with("verdict", verdict)
        .with("rule", rule)
}

/// Makes the current file large enough to be rotated by the next event.
fn fill(log: &AuditLog) {
    let padding = json!({"event_type": "x", "message": "", "severity": "info", "subject": "padding",
        "occurred_at": "2020-01-01T00:00:00Z"});
    let mut file = File::options().append(true).open(log.path()).unwrap();
    file.write_all(format!("{}{padding}\n", " ".repeat(16 << 20)).as_bytes())
        .unwrap();
}

#[test]
fn filters_select_and_totals_add_up() {
    let world = World::new();
    world
        .scc(&["audit", "log"])
        .exits(0)
        .says("No event matches");
    let log = AuditLog::new(&paths(&world));
    let trail = Trail::start(log.clone(), "first", &world.workspace);
    trail.record(finding("block", "git.reset_hard", "git reset --hard"));
    trail.record(finding("warn", "files.delete_git", "rm -rf .git"));
    trail.host_denied("example.com", 443, "CONNECT");
    trail.finish();
    log.append(finding("block", "git.clean_force", "git clean -f"))
        .unwrap();

    assert_eq!(
        subjects(&world, &["--rule=git.*"]),
        ["git reset --hard", "git clean -f"]
    );
    assert_eq!(
        subjects(&world, &["--verdict=block", "--session=first"]),
        ["git reset --hard"]
    );
    assert_eq!(
        subjects(&world, &["--type=network.*", "--workspace=.", "--since=2d"]),
        ["example.com"]
    );
    assert_eq!(events(&world, &["--since=2999-01-01"]).len(), 0);
    world
        .scc(&["audit", "log", "--since=soon"])
        .exits(2)
        .says("expected a date");
    assert_eq!(
        world
            .scc(&["audit", "log", "-n1"])
            .says("git clean -f  [git.clean_force]")
            .stdout
            .lines()
            .count(),
        1
    );

    let totals = &world
        .scc(&["support", "safety-audit", "--limit=1", "--json"])
        .exits(0)
        .json()["data"];
    assert_eq!(
        [
            &totals["blocked_count"],
            &totals["warned_count"],
            &totals["by_host"]["example.com"]
        ],
        [2, 1, 1]
    );
    assert_eq!(totals["recent_events"].as_array().unwrap().len(), 1);
}

#[test]
fn the_log_is_private_and_holds_no_secret_or_terminal_control() {
    let world = World::new();
    let log = AuditLog::new(&paths(&world));
    log.append(finding(
        "block",
        "network.curl",
        "curl -u dev:hunter2 x\x1b[2J\nforged line",
    ))
    .unwrap();
    assert!(!world.read(log.path()).contains("hunter2"));
    assert_eq!(
        fs::metadata(log.path()).unwrap().permissions().mode() & 0o777,
        0o600
    );
    let shown = world.scc(&["audit", "log"]).stdout;
    assert!(
        shown.lines().count() == 1 && !shown.contains('\x1b'),
        "{shown}"
    );
}

#[test]
fn a_torn_line_and_parallel_writers_lose_nothing() {
    let world = World::new();
    let log = AuditLog::new(&paths(&world));
    world.write(log.path(), r#"{"event_type": "cut off by a cra"#);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                log.append_all(vec![finding("block", "r", &"x".repeat(1000)); 50])
                    .unwrap()
            });
        }
    });
    assert_eq!(events(&world, &[]).len(), 400);
    world
        .scc(&["audit", "log", "-n0"])
        .says("skipped 1 malformed line");
}

#[test]
fn the_latest_events_are_read_without_the_rest() {
    let world = World::new();
    let log = AuditLog::new(&paths(&world));
    world.write(log.path(), "a line that earns a warning if it is read\n");
    let commands: Vec<String> = (0..1000)
        .map(|number| format!("{number} {}", "x".repeat(number)))
        .collect();
    log.append_all(
        commands
            .iter()
            .map(|command| finding("block", "r", command)),
    )
    .unwrap();

    let latest = world.scc(&["audit", "log", "--json", "-n300"]).exits(0);
    let shown = latest.json()["data"]["events"].take();
    assert!(
        shown
            .as_array()
            .unwrap()
            .iter()
            .map(|event| &event["subject"])
            .eq(&commands[700..])
    );
    assert_eq!(latest.stderr, "");
    assert_eq!(subjects(&world, &[]), commands);
}

#[test]
fn reading_and_following_cross_a_rotation() {
    let world = World::new();
    let log = AuditLog::new(&paths(&world));
    let expired = log.path().with_file_name("launch-events.1.jsonl");
    world.write(&expired, "");
    log.append(finding("block", "r", "one")).unwrap();

    let mut follow = world.scc_command(&["audit", "log", "--follow", "--json", "--verdict=block"]);
    let mut follower = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = || {
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["subject"].clone()
    };
    assert_eq!(next(), "one");
    log.append(finding("block", "r", "two")).unwrap();
    fill(&log);
    log.append(finding("block", "r", "three")).unwrap();
    assert_eq!([next(), next()], ["two", "three"]);
    follower.kill().and_then(|()| follower.wait()).unwrap();

    assert_eq!(world.read(log.path()).lines().count(), 1);
    assert_eq!(
        subjects(&world, &["--verdict=block"]),
        ["one", "two", "three"]
    );
    assert!(!expired.exists());
}

#[test]
fn a_flood_is_counted_and_the_summary_stays_short() {
    let world = World::new();
    let trail = Trail::start(AuditLog::new(&paths(&world)), "session", &world.workspace);
    (0..5000)
        .for_each(|number| trail.host_denied(&format!("host{number}.example"), 8443, "CONNECT"));
    trail.record(finding("block", "git.reset_hard", "git reset --hard").with("id", "abcd1234"));
    let lines = trail.finish().lines().join("\n");
    assert!(
        lines.contains("5000 connections denied") && lines.contains("host0.example:8443"),
        "{lines}"
    );
    assert!(
        lines.contains("scc allow-once abcd1234") && lines.lines().count() < 10,
        "{lines}"
    );

    let totals = &world.scc(&["support", "safety-audit", "--json"]).json()["data"];
    let [stored, counted] =
        ["denied_count", "counted_only"].map(|key| totals[key].as_u64().unwrap());
    assert!(
        stored < 300 && stored + counted == 5000 && totals["blocked_count"] == 1,
        "{stored} + {counted}"
    );
}
