//! Signals that would reach the agent itself or, outside a sandbox, other people's processes.
//!
//! The real `pgrep` says which processes a pattern covers, so the guard reads patterns as `pkill`
//! does.

use std::collections::BTreeSet;
use std::process::Command;

use nix::unistd::Pid;
use scc_protocol::policy::Rule;
use scc_shell::{Invocation, Word, runs_given_commands};

use super::case::{Case, Stage};
use super::options::Grammar;
use super::words::{self, name_some};
use crate::process_stat::{Stat, lineage};
use crate::tools::find_real;

pub const PROGRAMS: [&str; 4] = ["kill", "killall", "killall5", "pkill"];

const KILLALL: Grammar = Grammar(
    "r|regexp I|ignore-case l|list u|user= s|signal= o|older-than= y|younger-than= n|ns= Z|context=",
);
const GREP: Grammar = Grammar("v|invert-match i|ignore-case e|regexp= m|max-count=");
const SIGNALS: &str = "abrt alrm cont hup int kill pipe quit segv stop term tstp usr1 usr2 winch";
/// These signals neither end nor stop a process.
const HARMLESS_SIGNALS: [&str; 3] = ["0", "cont", "winch"];
/// How the name of a supervisor's process starts.
const SUPERVISOR: &str = "scc-guard";

const NAME_THE_PROCESS: &str =
    "find the process that you started with `pgrep -af PATTERN`, and name it: `kill PID`";

pub fn check(case: &mut Case, invocation: &Invocation, program: &str) {
    let (signal, args) = split_signal(invocation.args());
    let only_lists = matches!(
        args.first().and_then(Word::known),
        Some("-l" | "-L" | "--help" | "--version")
    );
    if only_lists
        || HARMLESS_SIGNALS.contains(&signal.as_str())
        || !case.cares_about(Rule::BroadKill)
    {
        return;
    }
    if program == "killall5"
        || program == "kill" && args.iter().any(|arg| arg.known() == Some("-1"))
    {
        let reason = "this signals every process of the user, the agent among them";
        return case.report(Rule::BroadKill, reason, NAME_THE_PROCESS);
    }
    let matched = match program {
        "pkill" => pgrep(case, &args),
        "killall" => named_by_killall(case, &args),
        _ => args
            .iter()
            .filter_map(words::source)
            .flat_map(|source| listed_by(case, source))
            .collect(),
    };
    // A number is a deliberate choice of someone's process, and a script may well signal its
    // parent.
    let numbers = if program == "kill" && case.stage == Stage::Text {
        &args[..]
    } else {
        &[]
    };
    let numbered = numbers
        .iter()
        .filter_map(|arg| arg.known()?.trim_start_matches('-').parse().ok())
        .map(Pid::from_raw);
    let targets: BTreeSet<Pid> = numbered.chain(matched.iter().copied()).collect();
    if targets.is_empty() {
        return;
    }

    let above = processes_above(case);
    if let Some((id, stat)) = above
        .iter()
        .find(|(id, stat)| targets.contains(id) && !is_passing_shell(stat))
    {
        let reason = format!(
            "this signals {} (process {id}), which is the agent or runs this command",
            stat.name
        );
        case.report(Rule::BroadKill, reason, NAME_THE_PROCESS);
    } else if !case.context.in_sandbox {
        let others = of_other_people(case, &above, &matched);
        if !others.is_empty() {
            let reason = format!(
                "this also signals {}, which this session did not start",
                name_some(&others)
            );
            case.report(Rule::BroadKill, reason, NAME_THE_PROCESS);
        }
    }
}

/// The process that starts the shell for a text, and so is that shell's `$PPID`.
pub fn agent(case: &Case) -> Option<Pid> {
    processes_above(case)
        .iter()
        .find(|(_, stat)| !is_passing_shell(stat))
        .map(|&(id, _)| id)
}

/// The nearest comes first.
fn processes_above(case: &Case) -> Vec<(Pid, Stat)> {
    case.context
        .process
        .into_iter()
        .flat_map(|process| lineage(process).skip(1))
        .collect()
}

/// Whether it is only a shell or a wrapper on the way to the command.
fn is_passing_shell(process: &Stat) -> bool {
    runs_given_commands(&process.name) && !process.name.starts_with(SUPERVISOR)
}

/// The names of the processes that are neither below the supervisor nor, with none, below the
/// agent.
fn of_other_people(case: &Case, above: &[(Pid, Stat)], processes: &BTreeSet<Pid>) -> Vec<String> {
    let supervisor = above
        .iter()
        .rfind(|(_, stat)| stat.name.starts_with(SUPERVISOR));
    let Some((root, root_stat)) =
        supervisor.or_else(|| above.iter().find(|(_, stat)| !is_passing_shell(stat)))
    else {
        return Vec::new();
    };
    // Only a supervisor adopts the servers that an agent leaves in the background.
    let is_left_behind = |process: Pid, stat: &Stat| {
        let directory = std::fs::read_link(format!("/proc/{process}/cwd"));
        supervisor.is_none()
            && stat.started >= root_stat.started
            && directory.is_ok_and(|directory| case.places().in_workspace(&directory).is_some())
    };
    let describe_other = |&process: &Pid| {
        let stat = Stat::of(process).filter(|stat| !stat.is_zombie)?;
        let is_own = lineage(process).any(|(id, _)| id == *root) || is_left_behind(process, &stat);
        (!is_own).then(|| format!("{} (process {process})", stat.name))
    };
    processes.iter().filter_map(describe_other).collect()
}

/// Takes the signal out of the arguments, in lower case and without `SIG`. It is empty if none is
/// named.
fn split_signal(args: &[Word]) -> (String, Vec<Word>) {
    let normalise = |name: &str| {
        name.to_ascii_lowercase()
            .trim_start_matches("sig")
            .to_owned()
    };
    let is_signal = |name: &String| {
        name.parse::<u8>().is_ok() || SIGNALS.split(' ').any(|signal| signal == name)
    };
    for (index, arg) in args
        .iter()
        .enumerate()
        .take_while(|(_, arg)| arg.known() != Some("--"))
    {
        let (name, length) = match arg.prefix() {
            "-s" | "-n" | "--signal" => (args.get(index + 1).map(Word::prefix), 2),
            option => (
                option
                    .strip_prefix("--signal=")
                    .or(option.strip_prefix('-')),
                1,
            ),
        };
        if let Some(signal) = name.map(normalise).filter(is_signal) {
            return (signal, [&args[..index], &args[index + length..]].concat());
        }
    }
    (String::new(), args.to_vec())
}

fn named_by_killall(case: &Case, args: &[Word]) -> BTreeSet<Pid> {
    let args = KILLALL.parse(args);
    let mut options: Vec<Word> = args
        .value("user")
        .into_iter()
        .flat_map(|user| ["-u".into(), user.clone()])
        .collect();
    options.extend(args.has("ignore-case").then(|| "-i".into()));
    if args.operands.is_empty() {
        return pgrep(case, &options);
    }
    options.extend((!args.has("regexp")).then(|| "-x".into()));
    args.operands
        .iter()
        .flat_map(|&name| pgrep(case, &[&options[..], &["--".into(), name.clone()]].concat()))
        .collect()
}

/// The processes whose numbers a pipeline prints, as `pgrep NAME` or `ps aux | grep NAME | awk …`
/// does.
fn listed_by(case: &Case, last: &Invocation) -> BTreeSet<Pid> {
    let stages: Vec<&Invocation> = words::filtered_pipeline(last).collect();
    let Some((first, filters)) = stages.split_last() else {
        return BTreeSet::new();
    };
    match first.program() {
        Some("pgrep") => pgrep(case, first.args()),
        Some("pidof") => named_by_killall(case, first.args()),
        Some("ps") => {
            let mut listed: Option<BTreeSet<Pid>> = None;
            for grep in filters
                .iter()
                .rev()
                .filter(|filter| matches!(filter.program(), Some("grep" | "egrep")))
            {
                let args = GREP.parse(grep.args());
                let Some(pattern) = args.value("regexp").or(args.operand(0)) else {
                    continue;
                };
                let options = if args.has("ignore-case") { "-fi" } else { "-f" };
                let matching = pgrep(case, &[options.into(), "--".into(), pattern.clone()]);
                listed = match (listed, args.has("invert-match")) {
                    (Some(listed), true) => Some(&listed - &matching),
                    (Some(listed), false) => Some(&listed & &matching),
                    (None, true) => None,
                    (None, false) => Some(matching),
                };
            }
            listed.unwrap_or_default()
        }
        _ => BTreeSet::new(),
    }
}

/// Finds nothing for a pattern that the text does not show, or where `pgrep`, and so `pkill`, is
/// missing.
fn pgrep(case: &Case, args: &[Word]) -> BTreeSet<Pid> {
    let only_reports = |arg: &&str| matches!(*arg, "-e" | "--echo" | "-c" | "--count");
    let args: Option<Vec<&str>> = args.iter().map(Word::known).collect();
    let Some((pgrep, args)) = find_real("pgrep", false).zip(args) else {
        return BTreeSet::new();
    };
    let mut command = Command::new(pgrep);
    command
        .env_clear()
        .args(args.into_iter().filter(|arg| !only_reports(arg)));
    let listing = case
        .queries
        .run(command)
        .map(|output| output.stdout)
        .unwrap_or_default();
    let number = |line: &str| line.split(' ').next()?.parse().ok().map(Pid::from_raw);
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(number)
        .collect()
}
