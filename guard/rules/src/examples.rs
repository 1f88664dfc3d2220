//! Checks a rule against the examples that its author gave.

use std::path::Path;

use scc_protocol::policy::{CustomRule, Policy, PolicySettings};
use scc_protocol::verdict::Verdict;

use crate::{Context, Subject, explain};

/// Examples are judged in a place that does not exist, so that they give the same verdicts on any
/// machine.
pub const WORKSPACE: &str = "/scc-fixture/home/project";
const HOME: &str = "/scc-fixture/home";

pub fn in_fixture_context<T>(
    gate_in_force: bool,
    in_sandbox: bool,
    act: impl FnOnce(&Context) -> T,
) -> T {
    let environment = [
        ("HOME".into(), HOME.into()),
        ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
    ];
    act(&Context {
        gate_in_force,
        in_sandbox,
        ..Context::new(Path::new(WORKSPACE), &environment)
    })
}

/// A line for each example that fails. An example is about whether its rule fires, whatever the
/// policy then does.
pub fn failures(rule: &CustomRule) -> Vec<String> {
    let custom_rules = vec![CustomRule {
        action: None,
        ..rule.clone()
    }];
    let policy = match Policy::new(PolicySettings {
        custom_rules,
        ..PolicySettings::default()
    }) {
        Ok(policy) => policy,
        Err(problem) => return vec![problem],
    };
    let fires = |example: &str| {
        let (_, steps) = in_fixture_context(false, false, |it| {
            explain(&policy, Subject::Text(example), it)
        });
        steps
            .iter()
            .flat_map(|step| &step.verdicts)
            .filter_map(Verdict::finding)
            .any(|it| it.rule == rule.id)
    };
    let missed = rule
        .examples
        .must_match
        .iter()
        .filter(|it| !fires(it))
        .map(|it| ("must match", it));
    let caught = rule
        .examples
        .must_not_match
        .iter()
        .filter(|it| fires(it))
        .map(|it| ("must not match", it));
    missed
        .chain(caught)
        .map(|(expectation, example)| format!("rule {} {expectation} `{example}`", rule.id))
        .collect()
}
