//! The command line. Each subcommand has a file: arguments in, a report out.

mod agent;
mod allow_once;
mod audit;
mod checkpoint;
mod choices;
mod completion;
mod config;
mod dev;
mod diff;
mod doctor;
mod exception;
mod exec;
mod guard;
mod handoff;
mod help;
mod init;
mod janitor;
mod launching;
mod list;
mod login;
mod manual;
mod network;
mod org;
mod provider;
mod prune;
mod remote;
mod reset;
mod sclaude;
mod scope;
mod sessions;
mod setup;
mod shell;
mod spelling;
mod start;
mod stop;
mod support;
mod team;
mod trust;
mod under_gate;
mod undo;
mod validation;
mod worktree;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use scc_base::error::{Error, Kind, Result};
use scc_base::output;
use scc_base::output::{Format, Prompter, Report};
use scc_base::store::Paths;
use scc_checkpoints::quarantine::Quarantine;
use scc_config::Provider;
use scc_sandbox::Janitor;

/// Run Claude Code and Codex unattended, without losing work or reaching what they should not.
#[derive(Parser)]
#[command(name = "scc", version, disable_version_flag = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct GlobalArgs {
    /// Print one JSON envelope on stdout, for errors too; never prompt
    #[arg(long, global = true)]
    json: bool,
    /// Like --json, indented
    #[arg(long, global = true)]
    pretty: bool,
    /// Fail with exit 2 instead of prompting
    #[arg(long, global = true, alias = "no-interactive")]
    non_interactive: bool,
}

// Only the chosen subcommand is built, since building them all takes longer than most take to run.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    Start(start::StartArgs),
    Claude(agent::ClaudeArgs),
    Codex(agent::CodexArgs),
    Exec(exec::ExecArgs),
    Shell(shell::ShellArgs),
    List(list::ListArgs),
    Stop(stop::StopArgs),
    #[command(alias = "session")]
    Sessions(sessions::SessionsArgs),
    Handoff(handoff::HandoffArgs),
    Prune(prune::PruneArgs),
    Login(login::LoginArgs),
    Logout(login::LogoutArgs),
    Provider(provider::ProviderArgs),
    #[command(name = Janitor::SUBCOMMAND, hide = true)]
    Janitor(janitor::JanitorArgs),
    Diff(diff::DiffArgs),
    Undo(undo::UndoArgs),
    Checkpoint(checkpoint::CheckpointArgs),
    Worktree(worktree::WorktreeArgs),
    Remote(remote::RemoteArgs),
    Dev(dev::DevArgs),
    AllowOnce(allow_once::AllowOnceArgs),
    Audit(audit::AuditArgs),
    Guard(guard::GuardArgs),
    #[command(subcommand)]
    Sclaude(sclaude::link::SclaudeCommand),
    Support(support::SupportArgs),
    Doctor(doctor::DoctorArgs),
    #[command(subcommand)]
    Network(network::NetworkCommand),
    Setup(setup::SetupArgs),
    Init(init::InitArgs),
    Trust(trust::TrustArgs),
    #[command(subcommand)]
    Config(config::ConfigCommand),
    #[command(subcommand)]
    Team(team::TeamCommand),
    #[command(subcommand)]
    Org(org::OrgCommand),
    #[command(subcommand, alias = "exceptions")]
    Exception(exception::ExceptionCommand),
    Unblock(exception::UnblockArgs),
    Reset(reset::ResetArgs),
    Completion(completion::CompletionArgs),
    Manual(manual::ManualArgs),
}

impl Command {
    fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Start(args) => start::run(args, context),
            Self::Claude(args) => agent::run(Provider::Claude, args.start, context),
            Self::Codex(args) => agent::run(Provider::Codex, args.start, context),
            Self::Exec(args) => exec::run(args, context),
            Self::Shell(args) => shell::run(args, context),
            Self::List(_) => list::run(context),
            Self::Stop(args) => stop::run(&args, context),
            Self::Sessions(args) => sessions::run(args, context),
            Self::Handoff(args) => handoff::run(&args, context),
            Self::Prune(args) => prune::run(&args, context),
            Self::Login(args) => login::run(&args, context),
            Self::Logout(args) => login::log_out(&args, context),
            Self::Provider(args) => provider::run(args, context),
            Self::Janitor(_) => janitor::run(),
            Self::Diff(args) => diff::run(&args, context),
            Self::Undo(args) => undo::run(&args, context),
            Self::Checkpoint(args) => checkpoint::run(&args, context),
            Self::Worktree(args) => worktree::run(&args, context),
            Self::Remote(args) => remote::run(&args, context),
            Self::Dev(args) => dev::run(&args, context),
            Self::AllowOnce(args) => allow_once::run(&args, context),
            Self::Audit(args) => audit::run(&args, context),
            Self::Guard(args) => guard::run(&args, context),
            Self::Sclaude(command) => sclaude::link::run(command, context),
            Self::Support(args) => support::run(&args, context),
            Self::Doctor(args) => doctor::run(&args, context),
            Self::Network(command) => network::run(command, context),
            Self::Setup(args) => setup::run(args, context),
            Self::Init(args) => init::run(&args, context),
            Self::Trust(args) => trust::run(args, context),
            Self::Config(command) => config::run(command, context),
            Self::Team(command) => team::run(command, context),
            Self::Org(command) => org::run(command, context),
            Self::Exception(command) => exception::run(command, context),
            Self::Unblock(args) => exception::unblock(&args, context),
            Self::Reset(args) => reset::run(&args, context),
            Self::Completion(args) => completion::run(&args),
            Self::Manual(args) => manual::run(&args),
        }
    }
}

/// What every subcommand is given.
pub struct Context {
    pub paths: Paths,
    pub prompter: Prompter,
    pub format: Format,
}

/// Runs a command line, and turns its outcome into output and an exit code.
pub fn main(argv: Vec<OsString>) -> ExitCode {
    if argv
        .first()
        .is_some_and(|program| Path::new(program).ends_with(sclaude::PROGRAM))
    {
        let command = sclaude::Sclaude::read(argv);
        let under_gate = || Err(under_gate::refusal(sclaude::PROGRAM));
        return conclude(Format::Text, true, under_gate, |context| {
            command.run(context)
        });
    }
    let argv = spelling::canonical(argv);
    let parsed = Cli::command().try_get_matches_from(&argv).or_else(|_| {
        // Help describes the other subcommands too.
        let mut whole = Cli::command();
        whole.build();
        help::with_groups(whole).try_get_matches_from(&argv)
    });
    let (cli, matches) =
        match parsed.and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches))) {
            Ok(parsed) => parsed,
            Err(error) => return usage_failure(&error, &argv),
        };
    let format = format(cli.global.json, cli.global.pretty);
    output::debug(format_args!(
        "scc {} {}",
        env!("CARGO_PKG_VERSION"),
        matches.subcommand_name().unwrap_or("start")
    ));
    let may_prompt = format == Format::Text && !cli.global.non_interactive;
    conclude(
        format,
        may_prompt,
        || under_gate::require_read_only(&matches),
        |context| cli.command.run(context),
    )
}

/// `under_gate` says whether the command may run where an agent could have started it.
fn conclude(
    format: Format,
    may_prompt: bool,
    under_gate: impl FnOnce() -> Result<()>,
    run: impl FnOnce(&Context) -> Result<Report>,
) -> ExitCode {
    let outcome = Paths::discover().and_then(|paths| {
        if scc_gate::client::in_force() {
            under_gate()?;
        } else {
            // Whatever the command, it may be the first since a session crashed.
            Quarantine::new(&paths).recover();
        }
        run(&Context {
            paths,
            prompter: Prompter::new(may_prompt),
            format,
        })
    });
    outcome.unwrap_or_else(Report::from).print(format)
}

fn format(json: bool, pretty: bool) -> Format {
    match (json, pretty) {
        (_, true) => Format::PrettyJson,
        (true, false) => Format::Json,
        (false, false) => Format::Text,
    }
}

/// A command line that does not parse still gets the envelope that it asked for.
fn usage_failure(error: &clap::Error, argv: &[OsString]) -> ExitCode {
    let given = |flag: &str| {
        argv.iter()
            .take_while(|arg| *arg != "--")
            .any(|arg| arg == flag)
    };
    let format = format(given("--json"), given("--pretty"));
    if format == Format::Text || !error.use_stderr() {
        error.exit();
    }
    let rendered = error.to_string();
    let message = rendered
        .trim_start_matches("error: ")
        .split("\n\n")
        .next()
        .unwrap_or_default();
    Report::from(Error::new(Kind::Usage, message).hint("add `--help` to see the options"))
        .print(format)
}
