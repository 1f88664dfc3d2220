//! Whatever the lower layers say, the result holds nothing blocked and is no looser than the
//! organisation's.
//!
//! Each spelling below is paired with what it really names, so the checks do not rest on the
//! resolver's matching.

use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use scc_config::findings::{Denial, Denied};
use scc_config::format::{Exception, OrgFile, ProjectFile, TeamFile, UserFile};
use scc_config::resolve::{Inputs, TeamInput, resolve};
use scc_config::{EffectiveConfig, Layer, Team, TeamSource};
use scc_protocol::policy::{NetworkMode, Rule};
use serde_json::{Map, Value, json};

const PLUGINS: &[&str] = &[
    "good@m",
    "other@m",
    "evil@m",
    "@m/evil",
    " EVIL@M ",
    "evil",
    "x@banned",
    "@Banned/x",
];
const HOSTS: &[&str] = &[
    "a.test",
    "b.test:8443",
    "*.test",
    "x.bad.test",
    "X.Bad.Test.:444",
    "*.x.bad.test",
    "far.example",
];
const URLS: &[&str] = &[
    "https://a.test/",
    "https://far.example/",
    "http://X.bad.test.:81/",
    "https://a.test@mcp.evil.test:1/",
];
const RULE_KEYS: &[&str] = &[
    "git.*",
    "git.reset_hard",
    "git.force_push",
    "files.*",
    "network.curl",
];
/// Each key of `delegation.teams`, and the fields of `scc config explain` that it governs.
const DELEGATED: [(&str, &[&str]); 5] = [
    ("allow_additional_plugins", &["plugins"]),
    ("allow_additional_mcp_servers", &["mcp_servers"]),
    ("allow_additional_hosts", &["allowed_hosts"]),
    (
        "allow_dev_environment_commands",
        &["dev_environment.commands"],
    ),
    (
        "allow_environment",
        &[
            "environment.image",
            "environment.packages",
            "environment.variables",
            "environment.ports",
        ],
    ),
];

/// An object that has each of these keys or not.
fn some_of(fields: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let entries = fields
        .into_iter()
        .map(|(key, value)| proptest::option::of(value.prop_map(move |it| (key.to_owned(), it))));
    entries
        .collect::<Vec<_>>()
        .prop_map(|entries| entries.into_iter().flatten().collect::<Map<_, _>>().into())
        .boxed()
}

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().unwrap().clone()).boxed()
}

fn several(values: &'static [&str]) -> BoxedStrategy<Value> {
    subsequence(values, 0..=values.len())
        .prop_map(Value::from)
        .boxed()
}

fn switch() -> BoxedStrategy<Value> {
    one_of(json!([true, false]))
}

fn safety_net() -> BoxedStrategy<Value> {
    let action = || one_of(json!(["allow", "warn", "block"]));
    let rules = RULE_KEYS
        .iter()
        .map(|key| (*key, prop_oneof![action(), switch()].boxed()))
        .collect();
    some_of(vec![
        ("action", action()),
        ("rules", some_of(rules)),
        ("block_reset_hard", switch()),
        ("lease_branches", several(&["scc/*", "*"])),
        (
            "protected_branches",
            several(&["main", "refs/heads/release", "v/[0-9]*"]),
        ),
        ("allow_once", switch()),
        ("accept_shims_alone", switch()),
        ("refuse_network_tools", switch()),
    ])
}

/// The keys of one layer, which lists its plugins under `plugins_key`.
fn layer(plugins_key: &'static str) -> BoxedStrategy<Value> {
    let name = || select(&["one", "two", "shunned"][..]);
    let remote = (name(), select(URLS)).prop_map(|(name, url)| json!({ "name": name, "url": url }));
    let local = name().prop_map(|name| json!({ "name": name, "command": "/usr/bin/tool" }));
    some_of(vec![
        (plugins_key, several(PLUGINS)),
        (
            "additional_mcp_servers",
            vec(prop_oneof![remote, local], 0..3)
                .prop_map(Value::from)
                .boxed(),
        ),
        ("allowed_hosts", several(HOSTS)),
        (
            "network_policy",
            one_of(json!([
                "open",
                "unrestricted",
                "web-egress-enforced",
                "locked-down-web"
            ])),
        ),
        ("allowed_providers", several(&["claude", "codex"])),
        (
            "session",
            some_of(vec![("timeout_hours", one_of(json!([0.5, 8, 24])))]),
        ),
        ("safety_net", safety_net()),
        (
            "remotes",
            some_of(vec![
                ("access", one_of(json!(["off", "read-only", "read-write"]))),
                ("allow_force_push", switch()),
            ]),
        ),
        (
            "environment",
            some_of(vec![
                ("image", one_of(json!(["acme/dev", "far/away"]))),
                ("packages", several(&["gcc", "nmap"])),
                ("variables", several(&["TOKEN", "AWS_KEY"])),
                ("masked_paths", several(&[".env", "keys"])),
                ("ports", one_of(json!([[3000], ["80:8080"]]))),
                ("package_caches", switch()),
            ]),
        ),
        ("carry_in", some_of(vec![("project_hooks", switch())])),
        (
            "dev_environment",
            one_of(json!([{ "commands": { plugins_key: { "argv": ["make"] } } }])),
        ),
    ])
}

fn org() -> impl Strategy<Value = OrgFile> {
    let everything = json!({
        "teams": { "allow_additional_plugins": ["*"], "allow_additional_mcp_servers": ["*"], "allow_additional_hosts": ["*"], "allow_environment": ["*"] },
        "projects": { "inherit_team_delegation": true },
    });
    let delegation = one_of(json!([null, {}, everything]));
    (layer("enabled_plugins"), safety_net(), delegation, layer("additional_plugins"), switch()).prop_map(
        |(defaults, safety_net, delegation, mut profile, overrides)| {
            profile["delegation"] = json!({ "allow_project_overrides": overrides });
            let security = json!({
                "blocked_plugins": ["evil", "*@banned"],
                "blocked_mcp_servers": ["shunned", "*.evil.test"],
                "blocked_hosts": ["*.bad.test"],
                "addable_hosts": ["*.test"],
                "environment": { "allowed_images": ["acme/*"], "blocked_variables": ["aws_*"], "allow_ports": false },
                "safety_net": safety_net,
            });
            parsed(json!({ "security": security, "defaults": defaults, "delegation": delegation, "profiles": { "dev": profile } }))
        },
    )
}

fn parsed<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn assert_nothing_blocked(config: &EffectiveConfig) {
    assert!(
        config
            .plugin_ids()
            .iter()
            .all(|id| ["good@m", "other@m"].contains(&&**id)),
        "{:?}",
        config.plugins
    );
    for server in config.mcp_servers.iter().map(|server| &server.value) {
        assert!(
            server.name != "shunned" && URLS[..2].contains(&&*server.target()),
            "{server:?}"
        );
    }
    assert!(config.guard_policy().network.blocks("x.bad.test", 444));
    for host in &config.allowed_hosts {
        assert!(!host.value.host().contains("bad"), "{host:?}");
        assert!(
            host.source == Layer::OrgDefaults || host.value.host().ends_with("test"),
            "{host:?}"
        );
    }
    let added = config
        .findings
        .decisions
        .iter()
        .filter(|it| it.source != Layer::OrgDefaults);
    for decision in added.filter(|it| it.field.starts_with("environment.")) {
        assert!(
            decision.field != "environment.ports"
                && decision.value != "far/away"
                && decision.value != "AWS_KEY"
        );
    }
}

fn assert_no_looser(config: &EffectiveConfig, than: &EffectiveConfig) {
    assert!(than.network.source == Layer::BuiltIn || config.network.value >= than.network.value);
    let timeout = config.session.timeout_hours.value;
    let limit = than.session.timeout_hours.value;
    assert!(limit.is_none() || (timeout.is_some() && timeout <= limit));
    assert!(
        config
            .allowed_providers
            .value
            .iter()
            .all(|it| than.allowed_providers.value.contains(it))
    );
    assert!(
        than.plugin_ids()
            .iter()
            .all(|id| config.plugin_ids().contains(id))
    );
    assert!(config.remotes.access.value <= than.remotes.access.value);
    assert!(config.remotes.allow_force_push.value <= than.remotes.allow_force_push.value);
    assert!(config.carry_in.project_hooks.value <= than.carry_in.project_hooks.value);

    assert!(
        than.environment
            .masked_paths
            .iter()
            .all(|it| config.environment.masked_paths.contains(it))
    );
    assert!(config.environment.package_caches.value <= than.environment.package_caches.value);

    let policy = config.guard_policy();
    let floor = than.guard_policy();
    for id in Rule::ALL.iter().map(|rule| rule.id()) {
        assert!(policy.action_for(id) >= floor.action_for(id), "{id}");
    }
    assert!(
        policy
            .lease_branches
            .iter()
            .all(|it| floor.lease_branches.contains(it))
    );
    assert!(
        floor
            .protected_branches
            .iter()
            .all(|it| policy.protected_branches.contains(it))
    );
    assert!(
        policy.allow_once <= floor.allow_once
            && policy.accept_shims_alone <= floor.accept_shims_alone
    );
    assert!(policy.refuse_network_tools >= floor.refuse_network_tools);
}

fn assert_guard_reads_alike(config: &EffectiveConfig) {
    let resolved = config.guard_policy();
    let loaded = scc_protocol::policy::Policy::from_json(&resolved.to_json().unwrap()).unwrap();
    assert_eq!(loaded.fingerprint(), resolved.fingerprint());
    assert_eq!(loaded, resolved);
}

fn anything_goes() -> Exception {
    parsed(json!({
        "id": "all", "scope": "policy", "reason": "r", "created_at": "2020-01-01T00:00:00Z",
        "expires_at": "2999-01-01T00:00:00Z", "allow": { "plugins": ["*"], "mcp_servers": ["*"] },
    }))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn no_lower_layer_loosens_the_organisation(
        org in org(),
        (team_file, project, defaults) in (layer("enabled_plugins"), layer("additional_plugins"), layer("enabled_plugins")),
        own_safety_net in safety_net(),
        (project_approved, excepted) in any::<(bool, bool)>(),
        network in proptest::option::of(select(&NetworkMode::ALL[..])),
    ) {
        let nobody = UserFile::default();
        let alone = Inputs { org: Some(&org), ..Inputs::new(Path::new("/w"), &nobody) };
        let mut team_file: TeamFile = parsed(team_file);
        let project: ProjectFile = parsed(project);
        team_file.disabled_plugins.push("good".to_owned().into());
        let user = parsed(json!({ "defaults": defaults, "security": { "allow_stdio_mcp": true, "safety_net": own_safety_net } }));
        let team = Team { name: "dev".into(), source: TeamSource::Cli };
        let exceptions = Vec::from_iter(excepted.then(anything_goes));
        let files = Inputs {
            team: Some(TeamInput { team: &team, profile: &org.profiles["dev"], file: Some(&team_file) }),
            project: Some(&project),
            project_approved,
            user: &user,
            local_exceptions: &exceptions,
            ..alone
        };
        let without_flag = resolve(&files).unwrap();
        let with_flag = resolve(&Inputs { network, ..files });
        // Only a flag that asks for a looser network can be an error.
        assert!(with_flag.is_ok() || network.is_some_and(|asked| asked < without_flag.network.value));
        let config = with_flag.unwrap_or(without_flag);

        assert_nothing_blocked(&config);
        assert_guard_reads_alike(&config);
        assert_no_looser(&config, &resolve(&alone).unwrap());
    }

    #[test]
    fn no_layer_gets_what_the_one_above_it_may_not(
        (project, defaults) in (layer("additional_plugins"), layer("enabled_plugins")),
        teams in some_of(DELEGATED.map(|(key, _)| (key, one_of(json!([[], ["other"], ["dev"], ["*"]])))).into()),
        (inherit, overrides) in (proptest::bool::weighted(0.8), proptest::bool::weighted(0.8)),
    ) {
        let org: OrgFile = parsed(json!({
            "delegation": { "teams": teams, "projects": { "inherit_team_delegation": inherit } },
            "profiles": { "dev": { "delegation": { "allow_project_overrides": overrides } } },
        }));
        let project = parsed(project);
        let user = parsed(json!({ "defaults": defaults }));
        let team = Team { name: "dev".into(), source: TeamSource::Cli };
        let config = resolve(&Inputs {
            org: Some(&org),
            team: Some(TeamInput { team: &team, profile: &org.profiles["dev"], file: None }),
            project: Some(&project),
            project_approved: true,
            ..Inputs::new(Path::new("/w"), &user)
        }).unwrap();

        for (key, fields) in DELEGATED {
            let may = inherit && overrides && [json!(["dev"]), json!(["*"])].contains(&teams[key]);
            // The host of an MCP server comes with the server, and its decision says so.
            let mut added = config.findings.decisions.iter().filter(|it| fields.contains(&&*it.field) && it.note.is_none());
            assert!(may || added.next().is_none(), "{key}");
            let is_undelegated = |it: &Denied| fields.contains(&&*it.target_type.field()) && matches!(it.reason, Denial::NotDelegated(_));
            assert!(!may || !config.findings.denied.iter().any(is_undelegated), "{key}");
        }
    }

    #[test]
    fn no_unapproved_edit_loosens_or_widens(
        (defaults, approved, edited) in (layer("enabled_plugins"), layer("additional_plugins"), layer("additional_plugins")),
        excepted in any::<bool>(),
    ) {
        let user = parsed(json!({ "defaults": defaults }));
        let mut approved: ProjectFile = parsed(approved);
        let edited: ProjectFile = parsed(edited);
        approved.additional_plugins.clear();
        let exceptions = Vec::from_iter(excepted.then(anything_goes));
        let base = Inputs { local_exceptions: &exceptions, ..Inputs::new(Path::new("/w"), &user) };
        let before = resolve(&Inputs { project: Some(&approved), project_approved: true, ..base }).unwrap();
        let after = resolve(&Inputs { project: Some(&edited), earlier_projects: &[approved], ..base }).unwrap();

        assert_no_looser(&after, &before);
        assert!(after.network.value >= before.network.value);
        let [own, now] = [&resolve(&base).unwrap(), &after].map(|it| it.environment.clone());
        assert_eq!((own.base_image, own.variables, own.ports), (now.base_image, now.variables, now.ports));
        let hosts = after.allowed_hosts.iter().map(|it| &it.source);
        let servers = after.mcp_servers.iter().map(|it| &it.source);
        assert!(hosts.chain(servers).chain(after.dev_actions.iter().map(|it| &it.source)).all(|it| *it == Layer::User));
    }
}
