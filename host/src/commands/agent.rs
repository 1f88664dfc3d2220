//! `scc claude` and `scc codex`: `scc start` for one agent, which takes that agent's own arguments
//! too.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, Args, Command};
use scc_base::error::{Error, Kind, Result};
use scc_base::output::Report;
use scc_config::Provider;

use super::start::{self, StartArgs};
use super::{Context, GlobalArgs};

/// Options that an agent has too. After one of the agent's own arguments, they are the agent's.
const SHARED_OPTIONS: [&str; 5] = ["--continue", "--help", "--json", "--resume", "--worktree"];
/// The agents' subcommands that a project may well have a directory of the same name for.
const AGENT_SUBCOMMANDS: [&str; 5] = ["agents", "exec", "mcp", "plugin", "review"];

/// Start Claude Code in a sandbox; other arguments go to it
#[derive(Args)]
pub struct ClaudeArgs {
    #[command(flatten)]
    pub start: StartArgs,
}

/// Start Codex in a sandbox; other arguments go to it
#[derive(Args)]
pub struct CodexArgs {
    #[command(flatten)]
    pub start: StartArgs,
}

pub fn run(provider: Provider, mut args: StartArgs, context: &Context) -> Result<Report> {
    if let Some(other) = args
        .provider
        .replace(provider)
        .filter(|named| *named != provider)
    {
        return Err(Error::new(
            Kind::Usage,
            format!("`scc {provider}` cannot take `--provider {other}`"),
        )
        .hint(format!("run `scc {other}`")));
    }
    start::run(args, context)
}

/// Rewrites what follows `scc AGENT`, so that all that is not `scc`'s stands after a `--`.
pub fn separate_arguments(provider: Provider, given: &[OsString]) -> Vec<OsString> {
    let syntax = GlobalArgs::augment_args(StartArgs::augment_args(Command::new("start")));
    let mut own = Vec::new();
    let mut agents = Vec::new();
    let mut has_workspace = false;
    let mut words = given.iter().cloned().peekable();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let is_leading = agents.is_empty();
        let name = text.split('=').next().unwrap_or_default();
        let may_be_own = is_leading || (name.starts_with("--") && !SHARED_OPTIONS.contains(&name));
        if text == "--" {
            // After the agent's own arguments, it ends the agent's options.
            agents.extend((!is_leading).then_some(word).into_iter().chain(&mut words));
        } else if is_leading && matches!(name, "-h" | "--help") {
            own.push(word);
        } else if is_leading && let Some(id) = text.strip_prefix("--resume=") {
            own.extend(["--resume".into(), format!("--session={id}").into()]);
        } else if may_be_own && let Some(option) = own_option(&syntax, provider, name) {
            own.push(word);
            if option.get_action().takes_values() && name == text {
                own.extend(words.next());
            } else if matches!(name, "-r" | "--resume")
                && let Some(id) = words.next_if(|next| is_operand(next) && !is_workspace(next))
            {
                own.extend(["--session".into(), id]);
            }
        } else if is_leading && !has_workspace && is_workspace(&word) {
            has_workspace = true;
            own.push(word);
        } else {
            agents.push(word);
        }
    }
    own.push("--".into());
    own.extend(agents);
    own
}

fn own_option<'a>(syntax: &'a Command, provider: Provider, name: &str) -> Option<&'a Arg> {
    // Codex has its own meanings for these letters.
    if provider == Provider::Codex && matches!(name, "-c" | "-i" | "-s") {
        return None;
    }
    syntax.get_arguments().find(|option| {
        let mut longs = option
            .get_long()
            .into_iter()
            .chain(option.get_all_aliases().unwrap_or_default());
        let mut shorts = option
            .get_short()
            .into_iter()
            .chain(option.get_all_short_aliases().unwrap_or_default());
        longs.any(|long| name == format!("--{long}"))
            || shorts.any(|short| name == format!("-{short}"))
    })
}

fn is_operand(word: &OsStr) -> bool {
    !word.as_encoded_bytes().starts_with(b"-")
}

fn is_workspace(word: &OsStr) -> bool {
    is_operand(word)
        && !AGENT_SUBCOMMANDS.iter().any(|name| word == *name)
        && Path::new(word).is_dir()
}
