//! What must hold for every policy and every refusal.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use scc_protocol::policy::{
    Action, BranchPattern, CustomRule, NetworkMode, NetworkPolicy, Policy, PolicySettings, Rule,
    shipped_rules,
};
use scc_protocol::verdict::Verdict;
use scc_rules::{Context, Subject, explain, judge};
use serde_json::Value;

use super::scratch::{Scratch, fixtures, outcome};
use super::survival;

/// The commands of every fixture, each with the policy of its directory.
fn fixture_commands() -> Vec<(Policy, String)> {
    let entries = |directory| {
        fs::read_dir(directory)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    let mut commands = Vec::new();
    for file in entries(fixtures())
        .flat_map(entries)
        .filter(|file| file.extension() == Some("jsonl".as_ref()))
    {
        let policy = scc_protocol::policy::read(&file.with_file_name("policy.json")).unwrap();
        for line in fs::read_to_string(&file).unwrap().lines() {
            commands.push((
                policy.clone(),
                line.parse::<Value>().unwrap()["command"]
                    .as_str()
                    .unwrap()
                    .to_owned(),
            ));
        }
    }
    commands.sort_by(|a, b| a.1.cmp(&b.1));
    commands
}

fn policies(custom_rules: Vec<CustomRule>) -> impl Strategy<Value = Policy> {
    let action = || select(vec![Action::Allow, Action::Warn, Action::Block]);
    let families = [
        "git.*",
        "files.*",
        "network.*",
        "shell.*",
        "terraform.*",
        "block_clean",
        "block_stash_destructive",
    ];
    let keys: Vec<String> = Rule::ALL
        .iter()
        .map(|rule| rule.id())
        .chain(families)
        .map(str::to_owned)
        .collect();
    let hosts = [
        "api.example",
        "*.docs.example",
        "*.example",
        "other.example:443",
        "build.example:2222",
    ];
    let hosts = move || subsequence(hosts.map(|host| host.parse().unwrap()).to_vec(), 0..=3);
    let branches = || {
        subsequence(
            ["main", "feature/*", "*", "topic"]
                .map(|it| it.parse::<BranchPattern>().unwrap())
                .to_vec(),
            0..=2,
        )
    };
    let network = (select(NetworkMode::ALL.to_vec()), hosts(), hosts()).prop_map(
        |(mode, allowed_hosts, blocked_hosts)| NetworkPolicy {
            mode,
            allowed_hosts,
            blocked_hosts,
        },
    );

    let rules = prop::collection::vec((select(keys), action()), 0..12);
    (
        action(),
        rules,
        subsequence(custom_rules, 0..=2),
        branches(),
        branches(),
        network,
        prop::bool::weighted(0.1),
    )
        .prop_map(
            |(
                action,
                rules,
                custom_rules,
                protected_branches,
                lease_branches,
                network,
                refuse_network_tools,
            )| {
                Policy::new(PolicySettings {
                    action,
                    rules: rules.into_iter().collect(),
                    custom_rules,
                    protected_branches,
                    lease_branches,
                    network,
                    refuse_network_tools,
                    ..PolicySettings::default()
                })
                .unwrap()
            },
        )
}

#[test]
fn a_stricter_policy_never_allows_more() {
    let scratch = Scratch::new();
    let commands: Vec<String> = fixture_commands()
        .into_iter()
        .map(|(_, command)| command)
        .collect();
    let custom_rules = scc_protocol::policy::read(&fixtures().join("organisation/policy.json"))
        .unwrap()
        .custom_rules
        .clone();
    let inputs = (
        policies(custom_rules.clone()),
        policies(custom_rules),
        subsequence(commands, 1..=3),
        any::<bool>(),
    );

    let config = Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome =
        TestRunner::new(config).run(&inputs, |(first, second, commands, gate_in_force)| {
            let mut stricter = first.clone();
            stricter.tighten(&second);
            prop_assert_eq!(Policy::new(PolicySettings::clone(&stricter)).err(), None);
            let text = commands.join("\n");
            let context = Context {
                gate_in_force,
                ..scratch.context()
            };
            let action = |policy| judge(policy, Subject::Text(&text), &context).action();
            prop_assert!(action(&stricter) >= action(&first).max(action(&second)));
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn every_suggested_alternative_passes() {
    let scratch = Scratch::new();
    let context = scratch.context();
    let survival = ["working-tree.txt", "history.txt", "files.txt"]
        .into_iter()
        .flat_map(survival::cases);
    let harmful = survival
        .filter(|case| case.is_harmful)
        .map(|case| case.command);
    let examples = shipped_rules().flat_map(|rule| rule.examples.must_match.clone());

    let mut rules = BTreeSet::new();
    let mut tried = BTreeSet::new();
    for (policy, text) in harmful
        .chain(examples)
        .map(|text| (Policy::default(), text))
        .chain(fixture_commands())
    {
        let (_, steps) = explain(&policy, Subject::Text(&text), &context);
        for finding in steps
            .iter()
            .flat_map(|step| &step.verdicts)
            .filter_map(Verdict::finding)
        {
            rules.insert(finding.rule.clone());
            for suggestion in finding.alternative.split('`').skip(1).step_by(2) {
                if tried.insert((finding.rule.clone(), suggestion.to_owned())) {
                    assert_eq!(
                        outcome(&policy, suggestion, &context),
                        "allow",
                        "`{suggestion}`, after `{text}`"
                    );
                }
            }
        }
    }
    assert!(
        rules.len() > Rule::ALL.len(),
        "only these rules fired: {rules:?}"
    );
}
