use std::os::unix::fs::{MetadataExt, PermissionsExt};

use scc::settings::load;
use scc_base::error::Kind;
use scc_config::LoadOptions;
use scc_config::authority::MachinePin;
use serde_json::{Value, json};

use super::org;
use super::site::{Site, TOKEN};
use crate::support::{Outcome, World};

const EXPLAIN: &[&str] = &["config", "explain", "--json"];

fn with_network(policy: &str) -> Value {
    org(json!({ "defaults": { "network_policy": policy } }))
}

fn network(outcome: Outcome) -> Value {
    outcome.exits(0).json()["data"]["effective"]["network_policy"].take()
}

fn connected() -> Site {
    let site = Site::start();
    site.scc(&[
        "setup",
        "--org",
        &site.publish("org.json", with_network("locked-down-web")),
    ])
    .exits(0);
    site
}

#[test]
fn a_copy_is_used_until_it_expires_and_a_304_renews_it() {
    let site = connected();
    site.scc(EXPLAIN).exits(0);
    assert_eq!(site.requests("org.json").len(), 1);

    site.world.age_cache("cache_meta.json", 25);
    assert_eq!(network(site.scc(EXPLAIN)), "locked-down-web");
    site.scc(EXPLAIN).exits(0);
    let requests = site.requests("org.json");
    assert_eq!(requests.len(), 2);
    assert!(requests[1]["if-none-match"].is_string());

    site.publish("org.json", with_network("open"));
    site.world.age_cache("cache_meta.json", 25);
    assert_eq!(
        network(site.scc(&["config", "explain", "--json", "--offline"])),
        "locked-down-web"
    );
    assert_eq!(network(site.scc(EXPLAIN)), "open");
}

#[test]
fn a_lost_or_altered_cache_is_fetched_again_and_without_a_policy_nothing_starts() {
    let site = connected();
    site.world.write(
        site.world.home.join(".cache/scc/org_config.json"),
        with_network("open").to_string(),
    );
    assert_eq!(network(site.scc(EXPLAIN)), "locked-down-web");

    site.world.sh("rm -r ~/.cache/scc");
    site.scc(&["start", "--dry-run", "--offline"])
        .exits(3)
        .says("no cached copy");
    assert_eq!(network(site.scc(EXPLAIN)), "locked-down-web");

    site.world.sh("rm -r ~/.cache/scc");
    site.behave("org.json", "status 500");
    site.scc(&["exec", "--", "true"])
        .exits(3)
        .says("policy is not available");
    site.scc(&["start", "--dry-run", "--standalone"]).exits(3);
}

#[test]
fn a_bad_download_never_replaces_a_good_copy() {
    let site = connected();
    let looser = with_network("open").to_string();
    let unknown_rule =
        org(json!({ "security": { "safety_net": { "rules": { "git.typo": false } } } }))
            .to_string();
    let too_new = org(json!({ "min_cli_version": "99.0.0", "new_key": 1 })).to_string();
    site.world.age_cache("cache_meta.json", 2000);
    for (content, behaviour, complaint) in [
        (&*looser, "status 500", "500"),
        (&looser, "status 401", "wants a token"),
        (&looser, "truncate", "cannot fetch"),
        (
            &looser,
            "redirect http://127.0.0.1/org.json",
            "not `https://`",
        ),
        (&looser, "redirect /org.json", "more than 5 times"),
        (&looser[..40], "", "the file ends"),
        ("<html>Sign in</html>", "", "not valid JSON"),
        ("{}", "", "holds no policy"),
        (r#"{"message": "Not Found"}"#, "", "unknown key `message`"),
        (&unknown_rule, "", "names no rule"),
        (&too_new, "", "needs scc 99.0.0"),
    ] {
        site.publish("org.json", content);
        site.behave("org.json", behaviour);
        site.scc(&["org", "update"])
            .exits(3)
            .says(complaint)
            .says("is kept");
        assert_eq!(
            network(site.scc(EXPLAIN).says(complaint)),
            "locked-down-web"
        );
    }
}

#[test]
fn a_file_named_like_the_address_is_not_the_policy() {
    let site = connected();
    site.world
        .write(site.url("org.json"), with_network("open").to_string());
    site.scc(&["org", "update"]).exits(0);
    assert_eq!(network(site.scc(EXPLAIN)), "locked-down-web");
}

#[test]
fn a_server_that_hangs_does_not_hold_up_a_launch() {
    let site = connected();
    site.world.age_cache("cache_meta.json", 25);
    site.behave("org.json", "hang");
    assert_eq!(
        network(site.scc(EXPLAIN).says("timed out")),
        "locked-down-web"
    );
}

#[test]
fn an_unknown_certificate_is_refused() {
    let site = Site::start();
    let url = site.publish("org.json", with_network("open"));
    Outcome::of(
        site.world
            .scc_command(&["setup", "--org", &url])
            .env("NO_PROXY", "*"),
    )
    .exits(3)
    .says("certificate");
}

#[test]
fn a_token_goes_only_to_the_host_that_it_was_given_for() {
    for (name, header, value) in [
        ("org.json", "authorization", format!("Bearer {TOKEN}")),
        ("g/-/raw/main/org.json", "private-token", TOKEN.into()),
    ] {
        let site = Site::start();
        let url = site.publish(name, with_network("open"));
        site.behave(name, &format!("token {header} {value}"));
        site.scc(&["setup", "--org", &url]).exits(3).says("--auth");
        site.scc(&["setup", "--org", &url, "--auth", "command:echo wrong"])
            .exits(3)
            .says("refused the token");
        site.scc(&["setup", "--org", &url, "--auth", "env:TOKEN"])
            .exits(0);

        site.publish("far.json", with_network("open"));
        site.behave(name, "redirect /near.json");
        site.behave(
            "near.json",
            &format!("redirect {}", site.url_on_other_host("far.json")),
        );
        site.scc(&["org", "update"]).exits(0);
        site.scc(&["setup", "--org", &site.url_on_other_host("far.json")])
            .exits(0);
        assert_eq!(site.requests("near.json")[0][header], value);
        assert!(!json!(site.requests("far.json")).to_string().contains(TOKEN));
        assert_eq!(site.world.sh(&format!("grep -rl {TOKEN} ~ || true")), "");
    }
}

#[test]
fn a_failed_setup_leaves_the_earlier_one_whole() {
    let site = connected();
    let other = site.publish("other.json", org(json!({ "profiles": { "backend": {} } })));
    site.scc(&["setup", "--org", &other, "--team", "bakend"])
        .exits(3)
        .says("did you mean `backend`");
    site.scc(&[
        "setup",
        "--org",
        &site.publish("bad.json", with_network("wide-open")),
    ])
    .exits(3);
    site.scc(&["setup", "--org", "http://127.0.0.1/org.json"])
        .exits(3)
        .says("not an HTTPS address");
    assert_eq!(
        network(site.scc(&["config", "explain", "--json", "--offline"])),
        "locked-down-web"
    );
}

#[test]
fn an_organisation_can_forbid_standalone() {
    let world = World::in_org(json!({ "defaults": { "network_policy": "open" } }));
    assert_eq!(
        network(world.scc(&["config", "explain", "--json", "--standalone"])),
        "web-egress-enforced"
    );

    let world = World::in_org(json!({ "security": { "allow_standalone": false } }));
    for leaving in [
        "start --dry-run --standalone",
        "setup --standalone",
        "setup --reset",
        "config set standalone true",
        "config set organization_source null",
        "config unset organization_source",
    ] {
        world
            .scc(&leaving.split(' ').collect::<Vec<_>>())
            .exits(6)
            .says("allow_standalone");
    }
}

#[test]
fn an_org_file_that_an_agent_can_write_counts_only_as_it_was_fetched() {
    let world = World::new();
    world.write("org.json", with_network("locked-down-web").to_string());
    world.scc(&["setup", "--org", "org.json"]).exits(0);
    world.write("org.json", with_network("open").to_string());
    assert_eq!(
        network(world.scc(EXPLAIN).says("has changed")),
        "locked-down-web"
    );
    world.scc(&["org", "update"]).exits(0);
    assert_eq!(network(world.scc(EXPLAIN)), "open");
}

#[test]
fn a_machines_pin_overrides_the_users_choice() {
    let world = World::in_org(json!({ "defaults": { "network_policy": "open" } }));
    world.configure("standalone", "true");
    let pinned = org(json!({ "profiles": { "dev": { "network_policy": "locked-down-web" } } }));
    world.write("../etc/pinned.json", pinned.to_string());
    world.write(
        "../etc/machine.json",
        json!({ "organization_source": { "url": world.root.join("etc/pinned.json") } }).to_string(),
    );
    world.sh("chmod 755 ../etc; chmod 644 ../etc/*");

    let path = world.root.join("etc/machine.json");
    let owner = path.metadata().unwrap().uid();
    let paths = world.own_paths();
    let attempt = |owner, standalone| {
        let options = LoadOptions {
            pin: MachinePin {
                path: path.clone(),
                owner,
            },
            standalone,
            ..LoadOptions::default()
        };
        load(&paths, &world.workspace, &options)
            .map(|config| config.network.value.name())
            .map_err(|error| error.kind)
    };
    assert_eq!(attempt(owner, false), Ok("locked-down-web"));
    assert_eq!(attempt(owner, true), Err(Kind::Governance));
    assert_eq!(attempt(owner + 1, false), Err(Kind::Config));
    world.sh("chmod 666 ../etc/pinned.json");
    assert_eq!(attempt(owner, false), Err(Kind::Config));
    world.sh("chmod 644 ../etc/pinned.json");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o666)).unwrap();
    assert_eq!(attempt(owner, false), Err(Kind::Config));

    world.sh("chmod 644 ../etc/machine.json; cp ../etc/pinned.json ~");
    world.write(
        &path,
        r#"{"organization_source": {"url": "~/pinned.json"}}"#,
    );
    assert_eq!(attempt(owner, false), Err(Kind::Config));
}

#[test]
fn under_a_pin_the_users_cache_counts_only_if_the_admin_allows_it() {
    let site = connected();
    let world = &site.world;
    let paths = crate::remote::tracker::paths(world);
    let path = world.root.join("etc/machine.json");
    let attempt = |url: &str, allow_cached_copy: bool, offline| {
        let pin = json!({ "organization_source": { "url": url }, "allow_cached_copy": allow_cached_copy });
        world.write(&path, pin.to_string());
        world.sh("chmod 755 ../etc; chmod 644 ../etc/*");
        let pin = MachinePin {
            path: path.clone(),
            owner: path.metadata().unwrap().uid(),
        };
        let config = load(
            &paths,
            &world.workspace,
            &LoadOptions {
                pin,
                offline,
                ..LoadOptions::default()
            },
        );
        config
            .map(|config| config.network.value.name())
            .map_err(|error| error.kind)
    };
    site.behave("org.json", "status 500");
    for offline in [false, true] {
        assert_eq!(
            attempt(&site.url("org.json"), true, offline),
            Ok("locked-down-web")
        );
        assert_eq!(
            attempt(&site.url("org.json"), false, offline),
            Err(Kind::Config)
        );
    }
    let pin = MachinePin {
        path: path.clone(),
        owner: path.metadata().unwrap().uid(),
    };
    let for_a_checkpoint = LoadOptions {
        pin,
        offline: true,
        grants_nothing: true,
        ..LoadOptions::default()
    };
    load(&paths, &world.workspace, &for_a_checkpoint).unwrap();

    // Without a pin, a copy stands in for a local file whose directory has been a workspace.
    let file = world.root.join("etc/org.json").display().to_string();
    world.write(&file, with_network("open").to_string());
    world.scc(&["setup", "--org", &file]).exits(0);
    std::fs::create_dir_all(paths.workspace_state(&world.root.join("etc"))).unwrap();
    world.write(&file, with_network("locked-down-web").to_string());
    assert_eq!(attempt(&file, true, true), Ok("locked-down-web"));
}

#[test]
fn an_auth_command_does_not_run_in_the_workspace() {
    let site = Site::start();
    site.world.write("token_tool.py", "open('ran', 'w')");
    let url = site.publish("org.json", with_network("open"));
    site.scc(&[
        "setup",
        "--org",
        &url,
        "--auth",
        "command:python3 -m token_tool",
    ])
    .exits(0)
    .says("without a token");
    assert!(!site.world.workspace.join("ran").exists());
}

#[test]
fn an_auth_command_is_not_found_in_a_workspace_that_is_on_the_path() {
    let site = Site::start();
    site.world
        .write(".scc.yaml", "network_policy: locked-down-web\n");
    site.world.approve();
    site.world
        .sh("mkdir bin; printf '#!/bin/sh\\ntouch ~/ran' > bin/printenv; chmod +x bin/printenv");
    let url = site.publish("org.json", with_network("open"));
    let mut scc = site.scc_command(&["setup", "--org", &url, "--auth", "command:printenv LANG"]);
    scc.env(
        "PATH",
        format!("{}/bin:/usr/bin:/bin", site.world.workspace.display()),
    );
    Outcome::of(&mut scc).exits(0);
    assert!(!site.world.home.join("ran").exists());
}
