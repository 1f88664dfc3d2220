//! The programs that delete files, and what each would delete.

mod deletion;
mod find;
mod find_expression;
mod find_predicates;

use std::path::{Path, PathBuf};

pub use deletion::check_git_directory;
use deletion::{NAME_WHAT_GOES, entries};
use find_expression::Selecting;

use super::case::{Case, Stage};
use super::options::Grammar;
use super::places::{resolve, resolve_entry};
use super::tree::Tree;
use super::words::{self, Printed};
use scc_protocol::generated::is_generated_directory;
use scc_protocol::policy::{Glob, Rule};
use scc_shell::{Invocation, Word};

pub const PROGRAMS: [&str; 6] = ["rm", "unlink", "shred", "rimraf", "mv", "find"];

// `--help` excuses nothing here, since a BSD or POSIX `rm` takes it for one more file.
const RM: Grammar = Grammar("r|recursive R");
const SHRED: Grammar = Grammar("n|iterations= s|size= random-source=");
const TRANSFER: Grammar =
    Grammar("t|target-directory= T|no-target-directory S|suffix= s|symbolic r|relative");

pub fn check(case: &mut Case, invocation: &Invocation, program: &str) {
    match program {
        "find" => check_find(case, invocation),
        "mv" => check_move(case, invocation),
        _ => check_removal(case, invocation, program),
    }
}

fn check_removal(case: &mut Case, invocation: &Invocation, program: &str) {
    let args = if program == "shred" { SHRED } else { RM }.parse(invocation.args());
    let recursive = program == "rimraf" || args.has_any(&["recursive", "R"]);
    // With two or more operands, a hidden one may be the `-r` for the others.
    let may_recurse = args.hides_options && args.operands.len() > 1 && !case.gate_follows();
    let targets = resolve_targets(case, invocation, &args.operands, recursive);
    if recursive || may_recurse {
        deletion::check_trees(case, &targets);
    } else {
        deletion::check_files(case, &targets);
    }
}

fn check_find(case: &mut Case, invocation: &Invocation) {
    let args = invocation.args();
    if args.contains(&"-delete".into()) {
        find::check(case, invocation, Selecting::Delete, false);
    }
    // In text, the `rm` is a step of its own. The gate would see it only one file at a time.
    for clause in args.split(|word| matches!(word.known(), Some(";" | "+"))) {
        let command = clause.splitn(2, is_exec_action).nth(1);
        if let Some([program, rm_args @ ..]) = command
            && case.stage == Stage::Exec
            && Path::new(program.prefix()).ends_with("rm")
            && rm_args.contains(&"{}".into())
        {
            find::check(
                case,
                invocation,
                Selecting::Output,
                RM.parse(rm_args).has_any(&["recursive", "R"]),
            );
        }
    }
}

/// For `rsync --delete`, which may empty the directory that it writes to.
pub fn check_emptied(case: &mut Case, invocation: &Invocation, directory: &Word) {
    // It follows a final link too.
    let inside = directory
        .known()
        .filter(|path| !path.is_empty())
        .map(|path| Word::Known(format!("{path}/")));
    for target in resolve_targets(
        case,
        invocation,
        &[inside.as_ref().unwrap_or(directory)],
        true,
    ) {
        deletion::check_trees(case, &[resolve(&target)]);
    }
}

/// Moving the workspace or its git directory away is judged like deleting it.
fn check_move(case: &mut Case, invocation: &Invocation) {
    let (sources, _) = sources_and_destination(invocation);
    let known = sources
        .iter()
        .filter_map(|source| base(invocation, source).zip(source.known()));
    for source in known
        .flat_map(|(directory, path)| entries(case, directory, path, false))
        .collect::<Vec<_>>()
    {
        deletion::check_root(case, &source);
        if case
            .places()
            .git_directory
            .as_ref()
            .is_some_and(|own| source.starts_with(own))
        {
            deletion::check_git_data(case, &source);
        }
    }
    note_moves(case, invocation);
}

/// Remembers what `mv` moves, for the later steps of the text.
pub fn note_moves(case: &mut Case, invocation: &Invocation) {
    if case.stage == Stage::Exec {
        return;
    }
    let (sources, destination) = sources_and_destination(invocation);
    let Some(destination) = destination.and_then(|word| known_entry(invocation, &word)) else {
        return;
    };
    let may_rename = sources.len() == 1
        && (!destination.is_dir() || TRANSFER.parse(invocation.args()).has("no-target-directory"));
    // What is no directory now may be one by then, or a link to one.
    let behind_links = case
        .prior
        .rearranged
        .behind_links(case.tree, &destination, "");
    let directories: Vec<_> = behind_links
        .into_iter()
        .flatten()
        .chain([resolve(&destination)])
        .collect();
    for from in sources
        .iter()
        .filter_map(|source| known_entry(invocation, source))
    {
        let inside = directories
            .iter()
            .filter_map(|directory| Some(directory.join(from.file_name()?)));
        case.prior
            .rearranged
            .note_move(&from, inside.chain(may_rename.then(|| destination.clone())));
    }
}

/// Remembers the symbolic links that `ln` makes, for the later steps of the text.
pub fn note_links(case: &mut Case, invocation: &Invocation) {
    let args = TRANSFER.parse(invocation.args());
    if !args.has("symbolic") {
        return;
    }
    let (targets, destination) = match sources_and_destination(invocation) {
        (targets, _) if targets.is_empty() => (args.operands.clone(), Some(".".into())),
        both => both,
    };
    let Some(destination) = destination.and_then(|word| known_entry(invocation, &word)) else {
        return;
    };
    let is_directory = destination
        .symlink_metadata()
        .is_ok_and(|file| file.is_dir());
    for target in targets {
        let leads_to = if args.has("relative") {
            known_entry(invocation, target)
        } else {
            target.known().map(PathBuf::from)
        };
        // What is no directory now may be one by then, or a link to one.
        let inside = Path::new(target.suffix())
            .file_name()
            .map(|name| resolve(&destination).join(name));
        for link in inside
            .into_iter()
            .chain((!is_directory).then(|| destination.clone()))
        {
            case.prior.rearranged.note_link(link, leads_to.clone());
        }
    }
}

/// The path that each source of a `cp`, `mv` or `ln` gets, where the text shows both.
pub fn new_paths(invocation: &Invocation) -> Vec<PathBuf> {
    let (sources, destination) = sources_and_destination(invocation);
    let Some(destination) = destination.and_then(|word| known_entry(invocation, &word)) else {
        return Vec::new();
    };
    let is_directory = destination.is_dir();
    let sources = sources
        .iter()
        .filter_map(|source| known_entry(invocation, source));
    let new_path = |source: PathBuf| match source.file_name() {
        Some(name) if is_directory => destination.join(name),
        _ => destination.clone(),
    };
    sources.map(new_path).collect()
}

fn sources_and_destination(invocation: &Invocation) -> (Vec<&Word>, Option<Word>) {
    let mut args = TRANSFER.parse(invocation.args());
    let destination = args
        .value("target-directory")
        .cloned()
        .or_else(|| args.operands.pop().cloned());
    (args.operands, destination)
}

fn known_entry(invocation: &Invocation, operand: &Word) -> Option<PathBuf> {
    Some(resolve_entry(base(invocation, operand)?, operand.known()?))
}

/// Results that are only printed may be filtered on their way, so the gate knows better what they
/// are.
fn runs_commands(find: &Invocation) -> bool {
    find.args().iter().any(is_exec_action)
}

fn is_exec_action(word: &Word) -> bool {
    matches!(word.known(), Some("-exec" | "-execdir"))
}

/// The directory that an operand is relative to, if the text shows it.
fn base<'a>(invocation: &'a Invocation, operand: &Word) -> Option<&'a Path> {
    if operand.prefix().starts_with('/') {
        Some(Path::new("/"))
    } else {
        invocation.directory.as_deref()
    }
}

/// The paths that the operands may name. Those that cannot be narrowed down are reported.
fn resolve_targets(
    case: &mut Case,
    invocation: &Invocation,
    operands: &[&Word],
    recursive: bool,
) -> Vec<PathBuf> {
    let mut targets = Vec::new();
    for operand in operands
        .iter()
        .filter(|operand| operand.known() != Some(""))
    {
        let finder = words::finder(operand);
        match (base(invocation, operand), operand.known(), finder) {
            (Some(directory), Some(path), _) => {
                targets.extend(entries(case, directory, path, recursive))
            }
            (_, _, Some(finder))
                if operand.pieces().concat().is_empty()
                    && (runs_commands(finder) || !case.gate_follows()) =>
            {
                find::check(case, finder, Selecting::Output, recursive);
            }
            _ if case.gate_follows() => case.defer(Rule::DeleteUnresolved),
            (Some(directory), None, _) if !operand.prefix().is_empty() => {
                targets.extend(possible_targets(case.tree, directory, operand))
            }
            _ => {
                let path = Path::new(operand.suffix());
                let is_generated = path.iter().any(is_generated_directory)
                    && !path.iter().any(|name| name == "..");
                if recursive && !is_generated
                    || words::printed_by_git(operand) == Some(Printed::Paths)
                {
                    let reason = format!("the text does not show what `{invocation}` would delete");
                    case.report_unseen(Rule::DeleteUnresolved, reason, NAME_WHAT_GOES);
                }
            }
        }
    }
    targets
}

/// For `logs/run-$x`, every entry of `logs` that starts with `run-`, and one that stands for those
/// to come.
fn possible_targets(tree: &Tree, directory: &Path, operand: &Word) -> Vec<PathBuf> {
    let known_length = operand.prefix().rfind('/').map_or(0, |slash| slash + 1);
    let parent = resolve(&directory.join(&operand.prefix()[..known_length]));
    let glob = words::as_glob(operand);
    let (name, below) = glob[known_length..]
        .split_once('/')
        .unwrap_or((&glob[known_length..], ""));

    let matches = |child: &PathBuf| {
        Glob::matches_without_classes(
            name,
            &child.file_name().unwrap_or_default().to_string_lossy(),
        )
    };
    let children = tree.children(&parent);
    let entries = children
        .iter()
        .map(|child| child.path.clone())
        .filter(matches)
        .chain([parent.join(name)]);
    // A second gap could be anything below the entry.
    let below = if below.contains('*') { "" } else { below };
    entries
        .map(|entry| {
            if below.is_empty() {
                entry
            } else {
                resolve_entry(&entry, below)
            }
        })
        .collect()
}
