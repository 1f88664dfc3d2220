use serde_json::{Value, json};

use super::site::{Site, TOKEN};
use super::{each, org};
use crate::remote::server::Server;
use crate::support::World;

fn team_file(keys: Value) -> String {
    let mut file = keys;
    file["schema_version"] = json!("1.0.0");
    file.to_string()
}

/// Commits the files of `../NAME` to the server's repository of that name.
pub fn push(world: &World, name: &str) {
    world.sh(&format!(
        "git init -q --bare -b main ../server/{name}.git; cd ../{name}; git init -q -b main
         git add -A; git commit -qm change; git push -q ../server/{name}.git main"
    ));
}

#[test]
fn a_teams_file_comes_from_git_and_cannot_remove_a_default() {
    let world = World::new();
    let server = Server::start(&world);
    let file = json!({ "enabled_plugins": ["own@m", "own-old@m", "x-beta@m"], "disabled_plugins": ["base", "*-old"] });
    world.write("../team/scc/team-config.json", team_file(file));
    push(&world, "team");
    world.sh(&format!(
        "git config --global url.{}.insteadOf https://github.com/acme/",
        server.https("", "")
    ));

    for source in [
        json!({ "source": "git", "url": server.https("", "team.git"), "path": "scc" }),
        json!({ "source": "git", "url": server.ssh().replace("app.git", "team.git"), "path": "/scc/team-config.json" }),
        json!({ "source": "github", "owner": "acme", "repo": "team", "branch": "main", "path": "scc/" }),
    ] {
        let file = org(json!({
            "security": { "blocked_plugins": ["*-beta"] },
            "defaults": { "enabled_plugins": ["base@m"] },
            "profiles": { "dev": { "config_source": source, "additional_plugins": ["inline@m"] } },
        }));
        world.write("../org.json", file.to_string());
        world.scc(&["setup", "--org", "../org.json"]).exits(0);
        let explained = world
            .scc(&["config", "explain", "--json", "--offline"])
            .exits(0)
            .json()["data"]
            .take();
        assert_eq!(
            explained["effective"]["plugins"],
            json!(["base@m", "own@m"])
        );
        assert_eq!(each(&explained["blocked_items"], "item"), ["x-beta@m"]);
        assert_eq!(
            each(&explained["ignored_policy_changes"], "field"),
            ["plugins.base@m"]
        );
    }
    world.scc(&["team", "list", "-v"]).exits(0).says("own@m");

    world.write("../team/scc/team-config.json", "{ broken");
    push(&world, "team");
    world
        .scc(&["org", "update", "--all-teams"])
        .exits(3)
        .says("line 1");
    assert_eq!(world.effective()["plugins"], json!(["base@m", "own@m"]));
}

fn federated(trust: Value, file: Value) -> Site {
    let site = Site::start();
    let url = site.publish("team.json", team_file(file));
    site.behave("team.json", &format!("token Authorization Bearer {TOKEN}"));
    let source =
        json!({ "source": "url", "url": url, "headers": { "Authorization": "Bearer ${TOKEN}" } });
    let file = org(json!({
        "marketplaces": { "shared": { "source": "directory", "path": "/srv/shared" } },
        "profiles": { "dev": { "config_source": source, "trust": trust } },
    }));
    site.world.write("../org.json", file.to_string());
    site.scc(&["setup", "--org", "../org.json"]).exits(0);
    site
}

#[test]
fn an_old_copy_of_a_teams_file_serves_for_a_week() {
    let site = federated(json!({}), json!({ "network_policy": "locked-down-web" }));
    site.behave("team.json", "status 500");
    site.world.age_cache("team_configs/*.meta.json", 6 * 24);
    site.scc(&["config", "explain"])
        .exits(0)
        .says("using the copy")
        .says("locked-down-web");
    site.world.age_cache("team_configs/*.meta.json", 8 * 24);
    site.scc(&["config", "explain"]).exits(3).says("too old");
    site.world
        .scc(&["team", "validate"])
        .exits(4)
        .says("`TOKEN`, which is not set");
}

#[test]
fn one_untrusted_marketplace_rejects_the_whole_file() {
    let trust = json!({ "allow_additional_marketplaces": true, "marketplace_source_patterns": ["git.test/team/**"] });
    let at = |url: &str| json!({ "source": "git", "url": url });
    let site = federated(
        trust,
        json!({ "marketplaces": { "own": at("git@Git.test:team/a/b.git") } }),
    );
    site.scc(&["config", "explain"]).exits(0);

    for (marketplaces, why) in [
        (
            json!({ "own": at("https://git.test/team-evil/a") }),
            "matches none",
        ),
        (
            json!({ "own": at("https://git.test/team/../other/a") }),
            "matches none",
        ),
        (
            json!({ "own": at("https://git.test@evil.test/team/a") }),
            "matches none",
        ),
        (
            json!({ "own": { "source": "directory", "path": "/etc" } }),
            "matches none",
        ),
        (json!({ "Shared": at("https://git.test/team/a") }), "taken"),
        (
            json!({ "claude-plugins-official": at("https://git.test/team/a") }),
            "taken",
        ),
    ] {
        site.publish(
            "team.json",
            team_file(json!({ "marketplaces": marketplaces })),
        );
        site.world.sh("rm -rf ~/.cache/scc/team_configs");
        site.scc(&["config", "explain"]).exits(6).says(why);
    }
}

#[test]
fn a_team_can_be_kept_from_the_organisations_marketplaces() {
    let site = federated(
        json!({ "inherit_org_marketplaces": false }),
        json!({ "enabled_plugins": ["lint@shared"] }),
    );
    site.scc(&["config", "explain", "--field", "denied"])
        .exits(0)
        .says("hides its marketplace");
}
