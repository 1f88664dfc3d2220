//! What an agent is told of how to behave, and of what this session's policy refuses.

use scc_base::output::one_line;
use scc_config::{EffectiveConfig, Environment, RemoteAccess};
use scc_protocol::policy::{Action, CustomRule, NetworkMode, Policy, Rule, shipped_rules};

use super::interface::{Place, Request};

const CONDUCT: &str = include_str!("../../../hooks/guardrails.md");
/// How many items a list in the prompt may have, so that a large policy does not fill the agent's
/// context. Each refusal explains itself anyway.
const MAX_LISTED: usize = 40;

pub fn text(request: &Request) -> String {
    let config = request.config;
    let policy = request.config.guard_policy();
    let sections = [
        (
            "This session",
            session_facts(config, &policy, request.place),
        ),
        ("Refused by policy", rules(&policy, Action::Block)),
        (
            "Allowed by policy, with a warning",
            rules(&policy, Action::Warn),
        ),
    ];
    let mut text = CONDUCT.to_owned();
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        text += &format!("\n## {title}\n\n");
        text.extend(lines.iter().map(|line| format!("- {}\n", one_line(line))));
    }
    text
}

fn session_facts(config: &EffectiveConfig, policy: &Policy, place: Place) -> Vec<String> {
    let workspace = config.workspace.display();
    let mut lines = vec![match place {
        Place::Sandbox => {
            format!("You are in a sandbox. Of your files, only those in `{workspace}` outlast it.")
        }
        Place::Host { .. } => {
            format!(
                "You are on the developer's own machine, with no isolation. The workspace is `{workspace}`."
            )
        }
    }];
    lines.push(match policy.network.mode {
        NetworkMode::Open => "The network is open.".to_owned(),
        NetworkMode::LockedDownWeb => "You may reach no host on the network.".to_owned(),
        NetworkMode::WebEgressEnforced => {
            let hosts = listed(&policy.network.allowed_hosts).unwrap_or_else(|| "none".to_owned());
            format!("The hosts that you may reach are: {hosts}. For another, ask the developer to allow it.")
        }
    });
    lines.extend(
        listed(&policy.network.blocked_hosts)
            .map(|hosts| format!("These hosts are blocked: {hosts}.")),
    );
    if policy.refuse_network_tools {
        lines.push(
            "curl, wget, ssh, scp, sftp and rsync are refused, whatever their destination."
                .to_owned(),
        );
    }
    lines.extend(
        listed(&policy.protected_branches)
            .map(|names| format!("These branches are protected: {names}.")),
    );
    lines.extend(
        listed(&policy.lease_branches)
            .map(|names| format!("`--force-with-lease` may push: {names}.")),
    );
    if matches!(place, Place::Sandbox) {
        lines.extend(software(&config.environment));
        lines.push(remotes(config).to_owned());
        if config
            .dev_actions
            .iter()
            .any(|action| action.value.agent_callable)
        {
            lines.push(
                "`scc dev status` lists what you can have the developer's machine run.".to_owned(),
            );
        }
    }
    if policy.allow_once {
        lines.push(
            "The developer can release one refused command with `scc allow-once`. You cannot."
                .to_owned(),
        );
    }
    if config.handoff.enabled.value {
        lines.push(
            "When your context fills, scc writes a hand-off for a new conversation. Write none yourself, and do not \
             hurry to finish: keep your work committed."
                .to_owned(),
        );
    }
    lines
}

/// What the sandbox has, and what to ask for when that is not enough.
fn software(environment: &Environment) -> Vec<String> {
    let setup: Vec<String> = environment
        .setup
        .iter()
        .map(|command| format!("`{command}`"))
        .collect();
    let image = match environment.base_image {
        Some(_) => "The image is the project's own.",
        None => "The image is Debian with git, Python, make, jq and ripgrep.",
    };
    let lines = [
        Some(image.to_owned()),
        listed(&environment.toolchains).map(|names| format!("These toolchains are on `PATH`: {names}.")),
        listed(&environment.packages).map(|names| format!("These Debian packages are installed: {names}.")),
        listed(&setup).map(|commands| format!("Dependencies are installed by {commands}. Run that again if they are missing or change.")),
        listed(&environment.private_directories)
            .map(|names| format!("These directories are the sandbox's own, and can be emptied but not removed: {names}.")),
        Some(
            "You cannot use `sudo`, `apt` or Docker. You can install into `~/.local`. For another tool, ask the developer to \
             add it to `environment.toolchains` (conda-forge) or `environment.packages` (Debian) in `.scc.yaml`."
                .to_owned(),
        ),
    ];
    lines.into_iter().flatten().collect()
}

fn remotes(config: &EffectiveConfig) -> &'static str {
    match config.remotes.access.value {
        RemoteAccess::Off => {
            "You cannot fetch or push. Commit, and leave the rest to the developer."
        }
        RemoteAccess::ReadOnly => {
            "You can fetch, but not push. Commit, and leave the push to the developer."
        }
        RemoteAccess::ReadWrite if config.remotes.allow_protected_branches.value => {
            "You can fetch and push."
        }
        RemoteAccess::ReadWrite => {
            "You can fetch, and push to branches other than the default and protected ones."
        }
    }
}

/// The rules that have this action.
fn rules(policy: &Policy, action: Action) -> Vec<String> {
    let applies = |id: &str| policy.action_for(id) == action;
    let built_in =
        Rule::ALL
            .iter()
            .filter(|rule| applies(rule.id()))
            .map(|&rule| match alternative(rule) {
                Some(alternative) => format!("{}. Instead: {alternative}.", rule.summary()),
                None => format!("{}.", rule.summary()),
            });
    let describe = |rule: &CustomRule| {
        let command = format!(
            "{} {}",
            rule.program.names().join("|"),
            rule.subcommands.join("|")
        );
        format!(
            "`{}`: {}. Instead: {}.",
            command.trim_end(),
            rule.reason,
            rule.alternative
        )
    };
    let custom = policy
        .custom_rules
        .iter()
        .filter(|rule| applies(&rule.id))
        .take(MAX_LISTED)
        .map(describe);

    let mut programs: Vec<_> = shipped_rules()
        .filter(|rule| applies(&rule.id))
        .filter_map(|rule| rule.program.names().first())
        .collect();
    programs.sort();
    programs.dedup();
    let shipped =
        listed(&programs).map(|programs| format!("Destroying data or resources with {programs}."));
    built_in.chain(custom).chain(shipped).collect()
}

/// What the agent should do instead, for the rules that ordinary work often meets.
fn alternative(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::ForcePush | Rule::ProtectedBranch => "push to a new branch",
        Rule::ResetHard | Rule::CheckoutPath | Rule::CheckoutForce | Rule::RestoreWorktree => {
            "`git stash push` first"
        }
        Rule::BranchForceDelete => "`git branch -d`",
        Rule::CleanForce => "`git stash push --include-untracked`",
        Rule::GitUnresolved | Rule::DeleteUnresolved | Rule::HiddenCode => {
            "write the command out in full"
        }
        Rule::DownloadToShell => "save it, read it, and ask",
        _ => return None,
    })
}

fn listed(items: &[impl ToString]) -> Option<String> {
    let shown: Vec<_> = items
        .iter()
        .take(MAX_LISTED)
        .map(ToString::to_string)
        .collect();
    let more = if items.len() > MAX_LISTED {
        " and others"
    } else {
        ""
    };
    (!shown.is_empty()).then(|| shown.join(", ") + more)
}
