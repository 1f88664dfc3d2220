//! The project's variables: those that it takes from the host, and those that its dev container sets.

use crate::config::Environment;
use crate::config::format::{Assignment, PathAddition};
use crate::output;
use crate::sandbox::LaunchPlan;

/// `scc` sets these only as a matter of taste.
const DEFAULTS: [&str; 4] = ["LANG", "PIP_BREAK_SYSTEM_PACKAGES", "POETRY_VIRTUALENVS_IN_PROJECT", "UV_LINK_MODE"];

/// Call it once the plan has scc's own variables, which lead to the proxy and to writable places.
pub(super) fn add_to(plan: &mut LaunchPlan, environment: &Environment) {
    plan.passed_variables.extend(environment.variables.iter().map(ToString::to_string));
    let (secret, plain): (Vec<_>, Vec<_>) = environment.values.iter().cloned().partition(Assignment::takes_from_host);
    plan.passed_values = secret;

    let mut overruled = Vec::new();
    for assignment in &plain {
        let (name, value) = (assignment.name.as_str(), assignment.value());
        match plan.environment.get_mut(name).filter(|own| **own != value && !DEFAULTS.contains(&name)) {
            Some(own) if name.ends_with("_OPTS") || name.ends_with("_OPTIONS") => *own = format!("{value} {own}"),
            Some(_) => overruled.push(name),
            None => drop(plan.environment.insert(name.to_owned(), value)),
        }
    }
    if !overruled.is_empty() {
        output::note(format!("the dev container's {} gives way to the sandbox's own", overruled.join(", ")));
    }

    let directories = |first| {
        let on_that_side = environment.search_path.iter().filter(move |it| it.is_first == first);
        on_that_side.map(|PathAddition { directory, .. }| directory.clone())
    };
    plan.search_path.before.splice(..0, directories(true));
    plan.search_path.after.extend(directories(false));
}
