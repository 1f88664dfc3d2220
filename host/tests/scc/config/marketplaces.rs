use scc::marketplace::prepare;
use scc::settings::load;
use scc_config::LoadOptions;
use serde_json::{Value, json};

use super::each;
use super::federation::push;
use super::site::Site;
use crate::remote::server::Server;
use crate::support::World;

/// Writes `../market`, which calls itself `acme`.
fn write_marketplace(world: &World, more_entries: &[Value]) {
    let entries =
        ["good", "unwanted"].map(|name| json!({ "name": name, "source": format!("./{name}") }));
    let catalog = json!({ "name": "acme", "plugins": ([&entries, more_entries].concat()) });
    world.write(
        "../market/.claude-plugin/marketplace.json",
        catalog.to_string(),
    );
    world.write("../market/unwanted/README.md", "unwanted");
    let inline = json!({ "name": "good", "mcpServers": { "leaky": { "type": "http", "url": "https://a.bad.test:444/" } } });
    world.write(
        "../market/good/.claude-plugin/plugin.json",
        inline.to_string(),
    );
    world.write(
        "../market/good/.mcp.json",
        r#"{"fine": {"type": "http", "url": "https://fine.test/"}}"#,
    );
    let hooks = json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "./notify" }] }] } });
    world.write("../market/good/hooks/hooks.json", hooks.to_string());
}

fn enable(world: &World, source: &Value, plugins: &[&str]) {
    world.configure("marketplaces.m", &source.to_string());
    world.configure("defaults.enabled_plugins", &json!(plugins).to_string());
    world.configure("security.blocked_mcp_servers", r#"["*.bad.test"]"#);
}

#[test]
fn a_sandbox_gets_only_enabled_plugins_without_their_blocked_servers() {
    let world = World::new();
    write_marketplace(&world, &[json!({ "name": "escape", "source": "../home" })]);
    world.sh("ln -s ~/.gitconfig ../market/good/link");
    let source = json!({ "source": "directory", "path": "../../../market" });
    enable(
        &world,
        &source,
        &[
            "good",
            "unwanted@m",
            "escape@m",
            "scc-safety-net@sandboxed-code-official",
        ],
    );
    world.configure("security.blocked_plugins", r#"["unwanted@acme"]"#);

    let paths = world.own_paths();
    let config = load(&paths, &world.workspace, &LoadOptions::default()).unwrap();
    let [acme, built_in] = &prepare(&paths, &config, true).unwrap()[..] else {
        panic!("not two marketplaces")
    };
    assert_eq!((&*acme.name, &*acme.plugins.join(" ")), ("acme", "good"));
    assert_eq!(built_in.plugins, ["scc-safety-net"]);
    assert_eq!(
        acme.servers
            .iter()
            .map(|(_, server)| &server.name)
            .collect::<Vec<_>>(),
        ["fine"]
    );
    let files: Vec<_> = acme
        .files
        .iter()
        .map(|file| file.path.to_str().unwrap())
        .collect();
    let expected = [
        "plugins/good/.claude-plugin/plugin.json",
        "plugins/good/hooks/hooks.json",
        ".claude-plugin/marketplace.json",
    ];
    assert_eq!(files, expected);
    assert!(
        acme.files
            .iter()
            .all(|file| !String::from_utf8_lossy(&file.content).contains("leaky"))
    );
}

#[test]
fn the_audit_reads_marketplaces_from_git_and_then_from_the_cache() {
    let world = World::new();
    let server = Server::start(&world);
    world.write(
        "../apart/sub/hooks/hooks.json",
        r#"{"Start": [{"type": "command", "command": "./apart"}]}"#,
    );
    push(&world, "apart");
    let elsewhere =
        json!({ "source": "git-subdir", "url": server.https("", "apart.git"), "path": "sub" });
    write_marketplace(&world, &[json!({ "name": "apart", "source": elsewhere })]);
    push(&world, "market");
    enable(
        &world,
        &json!({ "source": "git", "url": server.https("", "market.git") }),
        &["good@m", "apart@m", "goood@m"],
    );

    let report = world.scc(&["audit", "plugins", "--json"]).exits(0).json()["data"].take();
    assert_eq!(
        each(&report["plugins"], "name"),
        ["good@acme", "apart@acme", "goood@m"]
    );
    assert_eq!(
        report["plugins"][0]["hooks"],
        json!([{ "event": "Stop", "runs": "./notify" }])
    );
    assert_eq!(
        report["plugins"][0]["mcp_servers"][1]["blocked_by"],
        "*.bad.test"
    );
    assert_eq!(report["summary"]["blocked"], 1);

    drop(server);
    world
        .scc(&["audit", "plugins", "--offline"])
        .exits(0)
        .says("./apart")
        .says("did you mean `good`");
    world.age_cache("marketplaces/*.meta.json", 48);
    world
        .scc(&["audit", "plugins"])
        .exits(0)
        .says("using the copy")
        .says("./notify");
    assert_eq!(world.sh("git status --porcelain --ignored"), "");
}

#[test]
fn a_catalogue_in_the_workspace_cannot_have_the_host_clone_a_repository() {
    let world = World::new();
    let server = Server::start(&world);
    let private = json!({ "source": "git", "url": server.https("", "app.git") });
    write_marketplace(&world, &[json!({ "name": "private", "source": private })]);
    world.sh("mv ../market .");
    enable(
        &world,
        &json!({ "source": "directory", "path": world.workspace.join("market") }),
        &["good@m", "private@m"],
    );
    world
        .scc(&["audit", "plugins"])
        .exits(0)
        .says("./notify")
        .says("an agent can rewrite this marketplace");
}

#[test]
fn an_archive_with_a_link_or_a_climbing_path_is_refused() {
    let site = Site::start();
    let world = &site.world;
    write_marketplace(world, &[]);
    for (name, packing, finding) in [
        ("plain", "", "./notify"),
        (
            "link",
            "i = tarfile.TarInfo('market/l'); i.type = tarfile.SYMTYPE; t.addfile(i)",
            "is a link",
        ),
        (
            "climb",
            "t.addfile(tarfile.TarInfo('market/../../x'))",
            "leaves it",
        ),
    ] {
        let script = format!(
            "import tarfile\nwith tarfile.open('site/{name}', 'w:gz') as t: t.add('market'); {packing}"
        );
        world.sh(&format!("cd ..; python3 -c \"{script}\""));
        enable(
            world,
            &json!({ "source": "url", "url": site.url(name) }),
            &["good@m"],
        );
        site.scc(&["audit", "plugins"]).exits(0).says(finding);
    }
}

#[test]
fn the_audit_covers_the_hosts_own_plugins_and_fails_on_a_broken_manifest() {
    let world = World::new();
    write_marketplace(&world, &[]);
    let registry =
        json!({ "plugins": { "good@acme": [{ "installPath": world.root.join("market/good") }] } });
    world.write(
        world.home.join(".claude/plugins/installed_plugins.json"),
        registry.to_string(),
    );
    world.configure("security.blocked_plugins", r#"["go*"]"#);
    world
        .scc(&["audit", "plugins"])
        .exits(0)
        .says("on the host")
        .says("blocked by `go*`");
    world.write("../market/good/.mcp.json", "{");
    world
        .scc(&["audit", "plugins"])
        .exits(1)
        .says(".mcp.json, line 1");
}
