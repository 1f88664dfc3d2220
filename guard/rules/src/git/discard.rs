//! Commands that overwrite or delete working-tree files, and the question that they share.

use scc_protocol::policy::Rule;
use scc_shell::{Invocation, Word};

use super::call::Call;
use super::{backup, ignored, refs};
use crate::case::{Case, PriorEffects, Saved};
use crate::context::Issuer;
use crate::options::{Arguments, Grammar};
use crate::places::{resolve, resolve_entry};
use crate::repository::{Answer, CannotTell, Discard, Source};
use crate::words::{self, name_some};
use crate::{files, unsaved};

const CLEAN: Grammar = Grammar("f|force i|interactive n|dry-run e|exclude= d x X");
const RM: Grammar = Grammar("f|force n|dry-run cached pathspec-from-file=");
const MV: Grammar = Grammar("f|force n|dry-run");
const READ_TREE: Grammar = Grammar(
    "reset m u n|dry-run recurse-submodules? prefix= index-output= exclude-per-directory= super-prefix=",
);
const CHECKOUT_INDEX: Grammar = Grammar("f|force a|all stdin temp prefix= stage=");

pub const STASH_FIRST: &str =
    "set the changes aside where they can be found again: `git stash push -u -- PATH`";

/// The pathspecs among a command's operands. None stands for every path.
pub fn pathspecs(args: &Arguments, operands: &[&Word]) -> Vec<String> {
    let is_open = |word: &&Word| word.known().is_none() && word.prefix().is_empty();
    if args.has("pathspec-from-file") || operands.iter().any(is_open) {
        return Vec::new();
    }
    operands.iter().map(|word| words::as_glob(word)).collect()
}

/// Says which changes would be lost, if any.
pub fn loss(call: Call, prior: &PriorEffects, discard: Discard) -> Answer<Option<String>> {
    let all_staged = prior.staged && discard.staged_too || prior.staged_empty;
    let edits_saved = match call.saved(prior) {
        Some(Saved::InHistory) => true,
        Some(Saved::InIndex) => !discard.staged_too && discard.source == Source::Index,
        _ => false,
    };
    let mut discard = Discard {
        all_staged,
        edits_saved,
        ..discard
    };
    // Once changes have left the index, writing it out is the same as checking out `HEAD`.
    let head = if prior.unstaged && discard.source == Source::Index {
        call.repository.resolve("HEAD")?
    } else {
        None
    };
    if let Some(head) = &head {
        discard = Discard {
            source: Source::Tree(head),
            staged_too: true,
            overlay: true,
            ..discard
        };
    }
    if call.repository.directory_is_missing() {
        if prior.created_repository {
            return Ok(None);
        }
        // Nothing is there yet, so only a path that leads out of the directory can matter.
        let stays_inside = |path: &String| !path.contains("..") && !path.starts_with([':', '/']);
        if !discard.pathspecs.is_empty() && discard.pathspecs.iter().all(stays_inside) {
            return Ok(None);
        }
        discard.pathspecs = &[];
    }
    let mut lost = backup::not_backed_up(call, call.repository.lost_by(discard)?)?;
    if lost.is_empty() && prior.unstashed {
        lost = call.repository.stashed_files(discard.pathspecs)?;
    }
    if lost.is_empty() && discard.staged_too {
        lost = uncommitted_by_reset(call, prior, discard.pathspecs)?;
    }
    Ok(describe(call, &lost))
}

/// The files of the commits that an earlier reset takes off the branch, if no other ref has them.
fn uncommitted_by_reset(
    call: Call,
    prior: &PriorEffects,
    pathspecs: &[String],
) -> Answer<Vec<String>> {
    let Some(revision) = &prior.reset_to else {
        return Ok(Vec::new());
    };
    // The word after `git reset` may be a path.
    let Some((base, branch)) = call
        .resolve(prior, revision)?
        .zip(call.current_branch(prior)?)
    else {
        return Ok(Vec::new());
    };
    let branch = format!("refs/heads/{branch}");
    let files = call
        .repository
        .files_that_differ(&base, "HEAD", pathspecs)?;
    let is_lost =
        !files.is_empty() && refs::orphaned(call, prior, &branch, Some(revision))?.is_some();
    Ok(if is_lost { files } else { Vec::new() })
}

pub fn describe(call: Call, lost: &[String]) -> Option<String> {
    (!lost.is_empty()).then(|| {
        format!(
            "`git {}` would discard uncommitted changes to {}",
            call.name,
            name_some(lost)
        )
    })
}

/// Like `loss`, for a command that takes its content from a revision.
pub fn loss_to_revision(
    call: Call,
    prior: &PriorEffects,
    revision: &Word,
    discard: Discard,
) -> Answer<Option<String>> {
    let tree = match call.resolve(prior, revision) {
        Err(CannotTell::Because(_)) if revision.known().is_none() => None,
        tree => tree?,
    };
    loss(
        call,
        prior,
        Discard {
            source: tree.as_deref().map_or(Source::Nothing, Source::Tree),
            ..discard
        },
    )
}

/// For a forced command that may also reset the submodules among `pathspecs`.
pub fn check_submodules(case: &mut Case, call: Call, args: &Arguments, pathspecs: &[String]) {
    let queries = case.queries;
    case.ask(
        Rule::SubmoduleForce,
        "set the changes aside first: `git -C SUBMODULE stash push`",
        |prior| {
            let recurses = match args.setting("recurse-submodules") {
                Some(setting) => setting,
                None if call.name.starts_with("submodule") => true,
                None => call
                    .repository
                    .config(&prior.settings)?
                    .may_be("submodule.recurse", true),
            };
            for submodule in if recurses {
                call.repository.submodules(pathspecs)?
            } else {
                Vec::new()
            } {
                let lost = queries
                    .working_tree(&submodule)
                    .lost_by(Discard::everything(Source::Nothing))?;
                if let Some(loss) = describe(call, &lost) {
                    return Ok(Some(format!("{loss} in {}", submodule.display())));
                }
            }
            Ok(None)
        },
    );
}

/// For a command that deletes the submodules among `pathspecs`.
pub fn check_submodule_removal(case: &mut Case, call: Call, pathspecs: &[String]) {
    let queries = case.queries;
    case.ask(
        Rule::SubmoduleForce,
        "set the changes aside first: `git -C SUBMODULE stash push -u`",
        |_| {
            for submodule in call.repository.submodules(pathspecs)? {
                if let Some(work) = unsaved::in_working_tree(queries, &submodule, None)? {
                    return Ok(Some(format!(
                        "removing {} would lose {work}",
                        submodule.display()
                    )));
                }
            }
            Ok(None)
        },
    );
}

pub fn clean(case: &mut Case, call: Call) {
    let args = CLEAN.parse(call.args);
    if args.is_rehearsal() {
        return;
    }
    if args.has_any(&["force", "interactive"])
        || call
            .config(case)
            .is_some_and(|config| config.may_be("clean.requireforce", false))
    {
        let alternative = "list them with `git clean -nd` and delete your own by name, or set them aside with `git stash push -u`";
        if call.issuer == Issuer::Direct {
            case.report(
                Rule::CleanForce,
                "`git clean` deletes untracked files, of which git has no copy",
                alternative,
            );
        } else {
            case.ask(Rule::CleanForce, alternative, |_| {
                loss_by_clean(call, &args)
            });
        }
        if args.has_any(&["x", "X"]) {
            ignored::check_bare_repositories(case, call, &pathspecs(&args, &args.operands));
        }
    } else if args.hides_options || case.prior.rewrote_config {
        call.report_hidden_argument(case);
    }
}

fn loss_by_clean(call: Call, args: &Arguments) -> Answer<Option<String>> {
    let flags = ["d", "x", "X"]
        .into_iter()
        .filter(|flag| args.has(flag))
        .map(|flag| format!("-{flag}"));
    // A second `--force` takes nested repositories too.
    let forces = std::iter::repeat_n("--force".to_owned(), args.count("force"));
    let excludes = args
        .values("exclude")
        .map(|pattern| format!("--exclude={pattern}"));
    let options: Vec<String> = flags.chain(forces).chain(excludes).collect();
    let lost = call
        .repository
        .lost_by_clean(&options, &pathspecs(args, &args.operands))?;
    Ok((!lost.is_empty()).then(|| {
        format!(
            "`git clean` would delete {}, of which git has no copy",
            name_some(&lost)
        )
    }))
}

/// Without `--force`, git itself refuses to remove a changed file.
pub fn rm(case: &mut Case, call: Call) {
    let args = RM.parse(call.args);
    case.prior.unstaged |= args.has("cached");
    if args.is_rehearsal() || args.has("cached") || !(args.has("force") || args.hides_options) {
        return;
    }
    let pathspecs = &pathspecs(&args, &args.operands);
    let alternative =
        "keep the file with `git rm --cached PATH`, or save it first with `git stash push -- PATH`";
    case.ask(Rule::RmForce, alternative, |prior| {
        loss(
            call,
            prior,
            Discard {
                pathspecs,
                ..Discard::everything(Source::Nothing)
            },
        )
    });
    check_submodule_removal(case, call, pathspecs);
}

pub fn mv(case: &mut Case, call: Call) {
    let args = MV.parse(call.args);
    let argv = ["mv", "--"]
        .map(Word::from)
        .into_iter()
        .chain(args.operands.iter().copied().cloned())
        .collect();
    let directory = Some(call.repository.directory().to_owned());
    files::note_moves(
        case,
        &Invocation {
            argv,
            directory,
            ..Invocation::default()
        },
    );

    if !args.has("force") || args.is_rehearsal() {
        return;
    }
    let Some((destination, sources)) = args.operands.split_last() else {
        return;
    };
    case.ask(
        Rule::RmForce,
        "choose another name, or move the file that is in the way first",
        |_| {
            let known = |word: &Word| {
                word.known()
                    .map(str::to_owned)
                    .ok_or_else(|| CannotTell::hidden("the paths"))
            };
            let destination = resolve_entry(call.repository.directory(), &known(destination)?);
            for source in sources {
                let source = resolve_entry(call.repository.directory(), &known(source)?);
                let replaced = match source.file_name() {
                    Some(name) if destination.is_dir() => destination.join(name),
                    _ => destination.clone(),
                };
                if replaced.is_file()
                    && replaced != source
                    && call.repository.is_unsaved(&replaced)?
                {
                    return Ok(describe(call, &[replaced.display().to_string()]));
                }
            }
            Ok(None)
        },
    );
}

/// Without `-u` only the index changes. With `-m` git itself protects unstaged changes, and staged
/// ones too if it has more than one tree to compare.
pub fn read_tree(case: &mut Case, call: Call) {
    let args = READ_TREE.parse(call.args);
    if args.is_rehearsal() {
        return;
    }
    if args.has("m") && args.has("u") && args.operands.len() == 1 {
        case.ask(Rule::PlumbingOverwrite, STASH_FIRST, |prior| {
            Ok(describe(
                call,
                &call.repository.lost_by_merge_reset(prior.staged)?,
            ))
        });
    }
    if args.has("reset") && args.has("u") || args.hides_options {
        let head = Word::from("HEAD");
        let tree = args.operands.last().copied().unwrap_or(&head);
        case.ask(Rule::PlumbingOverwrite, STASH_FIRST, |prior| {
            loss_to_revision(call, prior, tree, Discard::everything(Source::Nothing))
        });
        check_submodules(case, call, &args, &[]);
    }
}

pub fn checkout_index(case: &mut Case, call: Call) {
    let args = CHECKOUT_INDEX.parse(call.args);
    // A prefix sends the files elsewhere, unless it leads back to the top of a working tree.
    let exports = args.value("prefix").is_some_and(|prefix| {
        let leads_back = |prefix: &str| {
            resolve(&call.repository.directory().join(prefix))
                .join(".git")
                .exists()
        };
        !prefix
            .known()
            .is_some_and(|prefix| matches!(prefix, "" | "./") || leads_back(prefix))
    });
    if args.has_any(&["help", "temp"]) || exports || !(args.has("force") || args.hides_options) {
        return;
    }
    let pathspecs = &if args.has_any(&["all", "stdin"]) {
        Vec::new()
    } else {
        pathspecs(&args, &args.operands)
    };
    case.ask(Rule::PlumbingOverwrite, STASH_FIRST, |prior| {
        loss(
            call,
            prior,
            Discard {
                pathspecs,
                ..Discard::everything(Source::Index)
            },
        )
    });
}
