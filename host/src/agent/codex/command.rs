//! Codex's command lines.

use scc_base::error::Result;
use serde_json::Value;

use super::settings;
use crate::agent::arguments::{Argument, Syntax, words, words_of};
use crate::agent::interface::{Commands, Place, Request};

const SYNTAX: Syntax = Syntax {
    switches: "--all --approve-for-me --dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust \
        --ephemeral -h --help --ignore-rules --ignore-user-config --include-non-interactive --json --last \
        --no-alt-screen --no-daemon --oss --search --skip-git-repo-check --strict-config --trust -V --version \
        --worktree --yolo",
    lists: "-i --image",
};
/// Options that choose or start the first conversation. They are not repeated after a hand-off.
const FIRST_START_ONLY: &str = "--all --include-non-interactive --last -i --image";
/// Options that rule out an automatic hand-off: a second start would work in another directory.
const UNREPEATABLE: &str = "--worktree --remote";
/// Options that can choose the model, or the way to reach it.
const CONNECTION: &str = "-c --config -m --model -p --profile --oss --local-provider";

/// scc's sandbox or gate takes the place of Codex's own.
const NO_PROMPTS: &str = "--dangerously-bypass-approvals-and-sandbox";
const TRUST_HOOKS: &str = "--dangerously-bypass-hook-trust";
/// A daemon that is already running would start the commands outside the gate.
const NO_DAEMON: &str = "--no-daemon";

pub fn commands(request: &Request, users_config: impl FnOnce() -> Value) -> Result<Commands> {
    let mut arguments = SYNTAX.read(request.arguments);
    let first_operand = arguments.iter().position(|it| !it.is_option());
    let exec = first_operand
        .filter(|&at| matches!(arguments[at].words, [word] if word == "exec" || word == "e"));
    let headless = exec.map(|at| arguments.remove(at)).is_some();

    let overrides = match request.place {
        Place::Sandbox => Vec::new(),
        Place::Host { guard, .. } => settings::on_host(request, guard, &users_config())?,
    };
    let on_host = matches!(request.place, Place::Host { .. });
    let switches = [
        (NO_PROMPTS, true),
        (
            TRUST_HOOKS,
            on_host || settings::has_hooks_to_trust(request),
        ),
        (NO_DAEMON, on_host && !headless),
    ];
    let mut program = words(&["codex"]);
    for (switch, _) in switches.into_iter().filter(|(_, is_wanted)| *is_wanted) {
        // Codex refuses a switch that is given twice.
        arguments.retain(|it| !it.is(switch));
        program.push(switch.to_owned());
    }
    program.extend(headless.then(|| "exec".to_owned()));

    // Each subcommand's overrides replace those before it, so ours come last.
    let is_tail = |it: &Argument| it.words.first().is_some_and(|word| word == "--");
    let resume = request
        .conversation
        .map(|id| words(&["resume", id]))
        .unwrap_or_default();
    let given = words_of(&arguments, |it| !is_tail(it));
    let tail = words_of(&arguments, is_tail);
    let lasting = words_of(&arguments, |it| it.is_option() && !it.is(FIRST_START_ONLY));
    let summariser = [
        words(&[
            "codex",
            "exec",
            "--ephemeral",
            "--skip-git-repo-check",
            "--sandbox",
            "read-only",
        ]),
        words(&["--disable", "shell_tool"]),
        words_of(&arguments, |it| it.is(CONNECTION)),
        words(&["-"]),
    ];
    Ok(Commands {
        first: [program.clone(), resume, given, overrides.clone(), tail].concat(),
        successor: (!arguments.iter().any(|it| it.is(UNREPEATABLE)))
            .then(|| [program, lasting, overrides, words(&["--"])].concat()),
        headless,
        summariser: summariser.concat(),
        files: Vec::new(),
    })
}
