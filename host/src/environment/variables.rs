//! The project's variables: those that it takes from the host, and those that its dev container
//! sets.

use std::collections::BTreeMap;

use scc_base::output;
use scc_config::Environment;
use scc_config::format::{Assignment, PathAddition, VariableName};
use scc_sandbox::{LaunchPlan, PassedValue, PlanDraft};

/// Variables for which `scc` only sets a default, which a project may replace.
const DEFAULTS: [&str; 5] = [
    "CGO_ENABLED",
    "LANG",
    "PIP_BREAK_SYSTEM_PACKAGES",
    "POETRY_VIRTUALENVS_IN_PROJECT",
    "UV_LINK_MODE",
];

/// Call it once the plan has scc's own variables, which lead to the proxy and to writable places.
pub(super) fn add_to(plan: &mut PlanDraft, environment: &Environment) {
    plan.passed_variables
        .extend(environment.variables.iter().map(ToString::to_string));
    let (secret, plain): (Vec<_>, Vec<_>) = environment
        .values
        .iter()
        .cloned()
        .partition(Assignment::takes_from_host);
    let is_taken = |it: &Assignment| {
        plan.environment.contains_key(it.name.as_str()) && !DEFAULTS.contains(&it.name.as_str())
    };
    let (taken, passed): (Vec<_>, Vec<_>) = secret.into_iter().partition(is_taken);
    let with_value = |it: &Assignment| PassedValue {
        name: it.name.to_string(),
        value: it.value(),
        shown: it.to_string(),
    };
    plan.passed_values = passed.iter().map(with_value).collect();

    let mut ignored: Vec<&str> = taken.iter().map(|it| it.name.as_str()).collect();
    for assignment in &plain {
        let name = assignment.name.as_str();
        let value = assignment.value();
        match plan
            .environment
            .get_mut(name)
            .filter(|own| **own != value && !DEFAULTS.contains(&name))
        {
            Some(own) if name.ends_with("_OPTS") || name.ends_with("_OPTIONS") => {
                *own = format!("{value} {own}")
            }
            Some(_) => ignored.push(name),
            None => drop(plan.environment.insert(name.to_owned(), value)),
        }
    }
    if !ignored.is_empty() {
        output::note(format!(
            "the dev container's {} gives way to the sandbox's own",
            ignored.join(", ")
        ));
    }

    let directories = |first| {
        let on_that_side = environment
            .search_path
            .iter()
            .filter(move |it| it.is_first == first);
        on_that_side.map(|PathAddition { directory, .. }| directory.clone())
    };
    plan.search_path.before.splice(..0, directories(true));
    plan.search_path.after.extend(directories(false));
}

/// The variables of the host's that a set-up gets. It runs other people's code, so none is an
/// agent's.
pub(super) fn for_setup(plan: &LaunchPlan, environment: &Environment) -> BTreeMap<String, String> {
    let mut variables = plan.passed_environment();
    variables.retain(|name, _| {
        let is_copied = environment
            .variables
            .iter()
            .any(|it| it.as_str() == name && !it.is_an_agents());
        let is_passed = |it: &&Assignment| {
            plan.passed_values
                .iter()
                .any(|passed| passed.shown == it.to_string())
        };
        let mut assignments = environment
            .values
            .iter()
            .filter(|it| it.name.as_str() == name)
            .filter(is_passed);
        is_copied || assignments.any(|it| !it.host_variables().any(VariableName::is_an_agents))
    });
    variables
}
