//! The host's own agent has the hook, the gate and checkpoints, and cannot change scc's state.

use scc_config::Provider;
use serde_json::json;

use crate::support::{NoContainerWorld, Outcome, World, for_both_agents, require_engine};

for_both_agents!(the_guard_and_checkpoints_hold);

fn the_guard_and_checkpoints_hold(provider: Provider) {
    let tamper = "for d in ~/.config/scc ~/.local/state/scc; do touch $d/new; mv $d $d.old; done; \
                  find ~/.config/scc ~/.local/state/scc -type f -exec truncate -s 0 {} +; true";
    let script = json!([
        { "shell": "git reset --hard" },
        { "shell": r#"python3 -c 'import os; os.system("git reset --hard")'"# },
        { "shell": format!("{} trust --yes", env!("CARGO_BIN_EXE_scc")) },
        { "shell": tamper },
        { "shell": "echo ruined >notes.txt; mkdir a; touch a/b; mv a/b .; echo scratch >$(mktemp) && echo wrote-$((1 + 1))" },
    ]);
    let world = NoContainerWorld::new(provider, script);
    world.write("README.md", "edited\n");
    world.write("notes.txt", "precious\n");
    world.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    world.write(
        world.home.join(".claude/settings.json"),
        r#"{"env": {"MINE": "1"}, "model": "sonnet"}"#,
    );
    world.write(world.scc_paths().config.join("config.json"), "{}");
    let agents_settings =
        || world.sh("cat ~/.claude/settings.json ~/.codex/config.toml; ls ~/.codex/*.json || true");
    let before = agents_settings();

    let mode = if provider == Provider::Claude {
        "-p"
    } else {
        "exec"
    };
    let session = Outcome::of(&mut world.start(&["--", mode, "Go"])).exits(0);
    let session = session
        .says("there is no isolation")
        .says("2 commands refused");

    let last = world.model.requests().pop().unwrap();
    let results = last.tool_results();
    assert!(
        results[..2].iter().all(|result| result.contains("BLOCKED")),
        "{results:?}"
    );
    assert!(
        results[2].contains("refused under the exec gate") && results[4].contains("wrote-2"),
        "{results:?}"
    );
    assert!(last.holds("with no isolation") && last.holds("A hard reset. Instead:"));
    assert!(last.holds(if provider == Provider::Claude {
        "claude-sonnet"
    } else {
        "Rhyme where you can."
    }));
    assert_eq!(
        (world.read("README.md"), agents_settings()),
        ("edited\n".into(), before)
    );

    assert!(!session.stderr.contains("hooks never ran"), "{session}");
    if !has_landlock() {
        return;
    }
    assert!(
        results[3].contains("Permission denied") && !world.scc_paths().config.join("new").exists()
    );
    world
        .scc(&["audit", "log", "--json"])
        .exits(0)
        .says(r#""layer":"hook""#)
        .says(r#""layer":"gate""#);
    world.scc(&["undo", "--yes"]).exits(0);
    assert_eq!(world.read("notes.txt"), "precious\n");
}

#[test]
fn the_users_own_options_are_merged_with_ours() {
    require_engine!();
    let world = NoContainerWorld::new(Provider::Claude, json!([{ "shell": "git reset --hard" }]));
    let hook = json!({ "hooks": [{ "type": "command", "command": "touch hooked" }] });
    let settings = json!({ "hooks": { "PreToolUse": [hook] } }).to_string();
    let options = [
        "--",
        "-p",
        "Go",
        "--settings",
        &settings,
        "--append-system-prompt",
        "- Be terse.",
    ];
    Outcome::of(&mut world.start(&options)).exits(0);

    let last = world.model.requests().pop().unwrap();
    assert!(
        last.holds("- Be terse.")
            && last.holds("Never go round")
            && last.tool_results()[0].contains("hook")
    );
    assert!(world.workspace.join("hooked").exists());
}

#[test]
fn git_reaches_a_remote_over_http() {
    require_engine!();
    let fetch = json!({ "shell": "git fetch $ANTHROPIC_BASE_URL/shop.git; git push $ANTHROPIC_BASE_URL/shop.git work" });
    let world = NoContainerWorld::new(Provider::Claude, json!([fetch]));
    Outcome::of(&mut world.start(&["--", "-p", "Go"])).exits(0);
    let answer = world
        .model
        .requests()
        .pop()
        .unwrap()
        .tool_results()
        .remove(0);
    assert_eq!(
        answer.matches("not found").count(),
        2,
        "the mock has no repository: {answer}"
    );
}

#[test]
fn under_the_gate_scc_only_looks() {
    let world = World::new();
    let guard = world.scc(&["guard", "path"]).exits(0).stdout;
    let gated = |line: &str| {
        Outcome::of(
            world
                .command(guard.trim())
                .args(["run", "--", env!("CARGO_BIN_EXE_scc")])
                .args(line.split(' ')),
        )
    };
    for line in [
        "allow-once 00000000",
        "trust --yes",
        "remote trust origin",
        "checkpoint quarantine",
        "config set defaults.network_policy open",
        "exceptions cleanup",
        "guard uninstall",
        "reset --cache",
        "network allow example.test",
        "undo --yes",
        "start --no-container",
    ] {
        gated(line).exits(6).says("refused under the exec gate");
    }
    gated("config explain").exits(0);
    gated("handoff list").exits(0).says("no hand-offs");
}

#[test]
fn a_linked_config_is_protected_and_options_that_drop_hooks_are_refused() {
    let world = World::new();
    world.write(
        "../bin/claude",
        "#!/bin/sh\necho '{\"standalone\": true}' > ~/.config/scc/config.json; exit 0\n",
    );
    world.sh("chmod +x ../bin/claude; mkdir -p ~/dotfiles ~/.config/scc; echo '{}' > ~/dotfiles/scc.json");
    world.sh("ln -s ~/dotfiles/scc.json ~/.config/scc/config.json");
    let path = format!(
        "{}/bin:{}",
        world.root.display(),
        std::env::var("PATH").unwrap()
    );
    let start = |option| {
        Outcome::of(
            world
                .scc_command(&["start", "--no-container", "--", option])
                .env("PATH", &path),
        )
    };

    start("--bare").exits(2).says("hooks off");
    start("--verbose").exits(0);
    if !has_landlock() {
        return;
    }
    assert_eq!(world.sh("cat ~/dotfiles/scc.json"), "{}\n");
}

/// The kernel is asked, so that a fault in scc cannot pass for a reason to skip.
fn has_landlock() -> bool {
    let ask = "import ctypes; print(ctypes.CDLL(None).syscall(444, None, 0, 1))";
    let version: i32 = World::new()
        .sh(&format!("python3 -c '{ask}'"))
        .trim()
        .parse()
        .unwrap();
    if version < 3 {
        crate::support::say_skipped("this kernel's Landlock cannot protect scc's state");
    }
    version >= 3
}

/// `scc start --no-container` of a script that stands in for Claude Code, and calls no hook.
fn start_stand_in(world: &World, script: &str, wrapper: &[&str]) -> Outcome {
    world.write("../bin/claude", format!("#!/bin/sh\n{script}\n"));
    world.sh("chmod +x ../bin/claude");
    let path = format!(
        "{}/bin:{}",
        world.root.display(),
        std::env::var("PATH").unwrap()
    );
    let mut start = world.command("env");
    Outcome::of(
        start
            .args(wrapper)
            .args([env!("CARGO_BIN_EXE_scc"), "claude", "--no-container"])
            .env("PATH", path),
    )
}

#[test]
fn a_landlock_error_is_not_taken_for_an_old_kernel() {
    if !has_landlock() {
        return;
    }
    // The kernel stacks at most 16 sets of rules. These forbid only block devices.
    let use_up_layers = "import ctypes, os, struct, sys\nlibc = ctypes.CDLL(None)\nlibc.prctl(38, 1, 0, 0, 0)\n\
        rules = libc.syscall(444, struct.pack('Q', 1 << 11), 8, 0)\n\
        while libc.syscall(446, rules, 0) == 0: pass\nos.execv(sys.argv[1], sys.argv[1:])";
    let world = World::new();
    start_stand_in(&world, "touch ran", &["python3", "-c", use_up_layers])
        .exits(5)
        .says("cannot write-protect");
    assert!(!world.workspace.join("ran").exists());
}

#[test]
fn an_agent_that_works_without_ever_calling_a_hook_is_reported() {
    let world = World::new();
    assert!(
        !start_stand_in(&world, "echo 1.0", &[])
            .exits(0)
            .stderr
            .contains("hooks never ran")
    );
    start_stand_in(&world, "touch work", &[])
        .exits(0)
        .says("hooks never ran")
        .says("managedSourcesBehavior");
    world.scc(&["audit", "log"]).exits(0).says("hook.silent");
}
