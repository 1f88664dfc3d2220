//! What holds for every subcommand.

use crate::support::{Outcome, World, require_engine};

#[test]
fn a_usage_error_is_an_envelope_under_json() {
    let envelope = World::new()
        .scc(&["completion", "cmd.exe", "--json"])
        .exits(2)
        .json();
    assert_eq!(envelope["apiVersion"], "scc.cli/v1");
    assert_eq!(envelope["kind"], "Error");
    assert_eq!(envelope["status"]["ok"], false);
    assert!(
        envelope["data"]["user_message"]
            .as_str()
            .unwrap()
            .contains("cmd.exe")
    );
}

#[test]
fn bash_loads_the_completions() {
    let world = World::new();
    world.write(
        "scc.bash",
        world.scc(&["completion", "bash"]).exits(0).stdout,
    );
    world.sh(". ./scc.bash; complete -p scc > registered");
    assert!(world.read("registered").contains("_scc"));
}

#[test]
fn help_describes_each_subcommand() {
    let world = World::new();
    world
        .scc(&["--help"])
        .exits(0)
        .says("Stop running sandboxes");
    world
        .scc(&["config", "--help"])
        .exits(0)
        .says("Show where scc keeps its files");
}

#[test]
fn the_version_flag_is_a_small_v() {
    let world = World::new();
    Outcome::of(world.scc_command(&["-v"]).current_dir(&world.root))
        .exits(0)
        .says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn help_lists_the_commands_of_a_first_day_first() {
    let world = World::new();
    for args in [["--help"], ["-h"], ["help"]] {
        let help = world.scc(&args).exits(0).stdout;
        let at = |text: &str| {
            help.find(text)
                .unwrap_or_else(|| panic!("no {text:?} in {help}"))
        };
        let order = [
            "Get started:",
            "\n  start ",
            "\n  undo ",
            "Sandboxes and sessions:",
            "\n  org ",
            "--json",
        ];
        assert!(order.map(at).is_sorted(), "{help}");
        assert!(!help.contains("janitor"), "{help}");
    }
}

#[test]
fn an_agents_name_starts_it_with_its_own_arguments() {
    let world = World::new();
    for (agent, given) in [("claude", ["-p", "Fix it"]), ("codex", ["exec", "Fix it"])] {
        let plan = world
            .scc(&[&[agent, "--json"], &given[..], &["--dry-run"]].concat())
            .exits(0)
            .json();
        assert_eq!(plan["data"]["provider_id"], agent);
        assert!(
            plan["data"]["command"]
                .to_string()
                .ends_with(&format!(r#""{}","Fix it"]"#, given[0])),
            "{plan}"
        );
    }
    world
        .scc(&["claude", "--provider", "codex"])
        .exits(2)
        .says("run `scc codex`");
    world.scc(&["codex", "--help"]).exits(0).says("--network");
}

#[test]
fn continuing_with_no_session_says_so_and_suggests_nothing_unsafe() {
    let world = World::new();
    for args in [&["--continue"][..], &["-c"], &["claude", "--continue"]] {
        let outcome = world
            .scc(args)
            .exits(1)
            .says("there is no session to resume");
        assert!(!outcome.stderr.contains("--no-container"), "{outcome}");
    }
}

#[test]
fn the_debug_log_shows_the_steps_and_no_secret() {
    require_engine!();
    let world = World::new();
    let run = |level: &str| {
        let mut scc = world.sandbox_command("true hunter2");
        Outcome::of(
            scc.env("SCC_LOG", level)
                .env("ANTHROPIC_API_KEY", "hunter2"),
        )
        .exits(0)
    };
    let log = run("debug")
        .says("creating scc-sandbox-")
        .says("event launch.ended");
    assert!(
        log.stdout.is_empty() && !log.stderr.contains("hunter2"),
        "{log}"
    );
    assert!(
        !run("loud")
            .says("no effect unless it is `debug`")
            .stderr
            .contains("creating")
    );
}
