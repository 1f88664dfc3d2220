//! Conversations outlast their sandboxes, and stay within their workspace.

use scc_config::Provider;
use serde_json::json;

use crate::support::{AgentWorld, Outcome, Screen, docker, eventually, for_both_agents};

for_both_agents!(
    resumes_after_its_sandbox_is_gone,
    starts_without_questions_and_resumes_in_a_terminal
);

fn resumes_after_its_sandbox_is_gone(provider: Provider) {
    let plant = "for d in ~/.claude ~/.codex ~; do echo planted >$d/plant; done; true";
    let search = r#"grep -rlE 'pine[a]pple|^plant[e]d$' ~ /tmp; echo "searched $((1 + 1))""#;
    let world = AgentWorld::new(
        provider,
        json!({ "pineapple": [{ "shell": plant }], "Snoop": [{ "shell": search }] }),
    );

    let first =
        Outcome::of(&mut world.headless(&["--json", "--session", "fruit"], "Remember pineapple"))
            .exits(0)
            .json();
    let filter = format!(
        "--filter=name={}",
        first["data"]["sandbox"].as_str().unwrap()
    );
    eventually("the sandbox is gone", || {
        docker(&["ps", "--all", "--quiet", &filter])
            .is_empty()
            .then_some(())
    });

    world.sh("git init -q ../other");
    Outcome::of(&mut world.headless(&["../other"], "Snoop")).exits(0);
    let found = &world.tool_results()[0];
    assert!(
        found.contains("searched 2") && !found.contains("/home/agent/"),
        "{found}"
    );

    Outcome::of(&mut world.headless(&["--resume"], "Which fruit?"))
        .exits(0)
        .says("resuming \"fruit\"");
    assert!(
        world
            .model
            .request_with("Which fruit?")
            .holds("Remember pineapple")
    );

    let listed = world.scc(&["sessions", "--json"]).exits(0).json();
    let sessions = listed["data"]["sessions"].as_array().unwrap();
    let titles: Vec<_> = sessions.iter().map(|session| &session["title"]).collect();
    assert_eq!(titles, ["Remember pineapple", "Snoop"]);
    assert_eq!(
        (&sessions[0]["name"], &sessions[0]["branch"]),
        (&json!("fruit"), &json!("work"))
    );

    let volume = |workspace| {
        scc::agent::of(provider)
            .profile()
            .state_volume(&world.scc_paths(), &world.root.join(workspace))
    };
    let exists = |workspace| docker(&["volume", "ls", "--quiet"]).contains(&volume(workspace));
    world.sh("rm -rf ../other");
    world
        .scc(&["sessions", "prune", "--older-than", "0s", "--yes"])
        .exits(0)
        .says("Forgot 1 session");
    assert!(exists("project") && !exists("other"));
}

fn starts_without_questions_and_resumes_in_a_terminal(provider: Provider) {
    let world = AgentWorld::new(
        provider,
        json!([{ "say": "Noted the mango" }, { "say": "It was a mango" }]),
    );
    world.write("src/lib.rs", "");
    let stop = |screen: &Screen| {
        world.scc(&["stop", "--all", "--yes"]).exits(0);
        screen.shows("[exit ");
    };

    let mut scc = world.connected(&["--provider", provider.id(), "--", "Remember this"]);
    let screen = Screen::run(scc.current_dir(world.workspace.join("src")));
    screen.shows("Noted the mango");
    world.scc(&["sessions"]).says("running");
    world
        .scc(&["start", "--resume", "--dry-run"])
        .exits(1)
        .says("no session to resume");
    stop(&screen);
    // Codex's screen asks GitHub for announcements.
    assert!(
        provider == Provider::Codex || !screen.text().contains("denied"),
        "{}",
        screen.text()
    );
    assert_eq!(
        world.scc(&["sessions", "--json"]).json()["data"]["count"],
        1,
        "a side conversation is no session"
    );

    let screen = Screen::run(&world.connected(&[]));
    screen
        .shows("Quick Resume")
        .shows("Remember this")
        .press(&["Enter"])
        .shows("Noted the mango");
    screen.press(&["Which one?"]).shows("Which one?");
    // An Enter that follows fast typing counts as part of a paste.
    eventually("the prompt is sent", || {
        screen
            .press(&["Enter"])
            .text()
            .contains("It was a mango")
            .then_some(())
    });
    assert!(
        world
            .model
            .request_with("Which one?")
            .holds("Remember this")
    );
    stop(&screen);
}
