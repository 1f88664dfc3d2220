//! Commands that move or delete local branches and tags.

use scc_protocol::policy::{Glob, Rule};
use scc_shell::{Input, Word};

use super::call::Call;
use super::ignored::{self, Arrival};
use super::{expiry, stash};
use crate::case::{Case, PriorEffects};
use crate::context::Issuer;
use crate::options::Grammar;
use crate::repository::{Answer, CannotTell};
use crate::words;

const BRANCH: Grammar = Grammar(
    "f|force d|delete D m|move M c|copy C l|list t|track? u|set-upstream-to= set-upstream color? column? abbrev? \
     contains= no-contains= merged= no-merged= points-at= sort= format= delete-merged= forked=",
);
const TAG: Grammar = Grammar(
    "f|force d|delete m|message= F|file= u|local-user= n? trailer= cleanup= contains= no-contains= merged= \
     no-merged= points-at= sort= format=",
);
const UPDATE_REF: Grammar = Grammar("d m= z stdin deref");
const REFS: Grammar = Grammar("message= ref-format= reflog dry-run");
const SYMBOLIC_REF: Grammar = Grammar("d|delete m=");
const REBASE: Grammar =
    Grammar("onto= x|exec= s|strategy= X|strategy-option= C= S? r? whitespace= empty=");
const FETCH: Grammar = Grammar(
    "f|force p|prune prune-tags dry-run all m|multiple refmap= upload-pack= j|jobs= depth= deepen= shallow-since= \
     shallow-exclude= o|server-option= negotiation-tip= filter= s|strategy= X|strategy-option= cleanup= S? r?",
);

const KEEP_FIRST: &str = "give the commits another name first, with `git branch saved COMMIT`";

#[derive(Clone, Copy)]
pub enum Target<'a> {
    CurrentBranch,
    Branch(&'a Word),
    Tag(&'a Word),
    /// It is identified by its full name.
    Ref(&'a str),
}

/// Reports commits that no ref would hold once `target` points at `new`, or is deleted.
pub fn check_move(case: &mut Case, call: Call, target: Target, new: Option<&Word>) {
    check_move_under(Rule::RefOverwrite, case, call, target, new);
}

/// As `check_move`, for a command that has a rule of its own.
pub fn check_move_under(
    rule: Rule,
    case: &mut Case,
    call: Call,
    target: Target,
    new: Option<&Word>,
) {
    let mut released = None;
    case.ask(rule, KEEP_FIRST, |prior| {
        let name = match target {
            Target::CurrentBranch => call
                .current_branch(prior)?
                .map(|branch| format!("refs/heads/{branch}")),
            Target::Branch(name) => Some(format!("refs/heads/{}", branch_name(call, name)?)),
            Target::Tag(name) => Some(format!("refs/tags/{}", words::as_glob(name))),
            Target::Ref(name) => Some(name.to_owned()),
        };
        let Some(name) = name else { return Ok(None) };
        released = Some(name.clone());
        orphaned(call, prior, &name, new)
    });
    case.prior.released_refs.extend(released);
}

fn branch_name(call: Call, name: &Word) -> Answer<String> {
    match name.known() {
        Some(previous) if previous.starts_with("@{") => {
            Ok(call.repository.abbreviate(previous)?.unwrap_or_default())
        }
        _ => Ok(words::as_glob(name)),
    }
}

/// `name` may be a glob.
pub fn orphaned(
    call: Call,
    prior: &PriorEffects,
    name: &str,
    new: Option<&Word>,
) -> Answer<Option<String>> {
    if call.repository.directory_is_missing() && prior.created_repository {
        return Ok(None);
    }
    let stays_put = |grown: &Option<String>| {
        new.and_then(Word::known) == Some("HEAD") && *grown == prior.branch
    };
    for grown in prior
        .grown_branches
        .iter()
        .filter(|grown| !stays_put(grown))
    {
        let grown = match grown {
            Some(branch) => Some(format!("refs/heads/{branch}")),
            None => call.repository.symbolic_target("HEAD")?,
        };
        if grown.as_deref() == Some(name) {
            return Err(CannotTell::because(format!(
                "an earlier command of the same text puts commits on {name}"
            )));
        }
    }

    let kept = match new.map(|new| call.resolve(prior, new)) {
        Some(Ok(Some(id))) => vec![id],
        _ => Vec::new(),
    };
    let released = [&prior.released_refs[..], &[name.to_owned()]].concat();
    let tips = match name.contains('*') {
        true => format!("--glob={name}"),
        false
            if call
                .repository
                .refs(&[name])?
                .iter()
                .any(|existing| existing == name) =>
        {
            name.to_owned()
        }
        false => return Ok(None),
    };
    let Some(commit) = call
        .repository
        .commit_held_only_by(&tips, &released, &kept)?
    else {
        return Ok(None);
    };

    // After a squash or a new message, the work is all there under another id.
    let tree_of = |revision: &str| call.repository.resolve(&format!("{revision}^{{tree}}"));
    if let [new] = &kept[..]
        && tips == name
        && tree_of(new)? == tree_of(name)?
    {
        return Ok(None);
    }
    Ok(Some(format!(
        "no branch or tag but {name} holds commit {commit}"
    )))
}

pub fn branch(case: &mut Case, call: Call) {
    let args = BRANCH.parse(call.args);
    if args.has("help") {
        return;
    }
    if args.has("D") || args.has("delete") && args.has("force") {
        if call.issuer != Issuer::Direct {
            for name in &args.operands {
                check_move_under(
                    Rule::BranchForceDelete,
                    case,
                    call,
                    Target::Branch(name),
                    None,
                );
            }
            return;
        }
        return case.report(
            Rule::BranchForceDelete,
            "`git branch -D` deletes a branch even when no other holds its commits",
            "use `git branch -d NAME`; if git calls it unmerged, keep its commits with `git tag old/NAME NAME`, and \
             then delete it in a separate command: `git update-ref -d refs/heads/NAME`",
        );
    }
    if args.may_hide_option_beside_name() && !args.has("list") {
        return call.report_hidden_argument(case);
    }

    let head = Word::from("HEAD");
    let forced = args.has_any(&["force", "M", "C"]);
    if args.has_any(&["move", "M", "copy", "C"]) {
        let (old, new) = match args.operands[..] {
            [new] => (&head, new),
            [old, new] => (old, new),
            _ => return,
        };
        if forced {
            check_move(case, call, Target::Branch(new), Some(old));
        }
        let prior = &mut case.prior;
        prior.created_branches.push(new.to_string());
        prior.grown_branches.push(Some(new.to_string()));
        if args.has_any(&["move", "M"]) && (*old == head || prior.branch.as_deref() == old.known())
        {
            prior.branch = Some(new.to_string());
        }
    } else if args.has("delete") {
        // Git deletes what is merged into HEAD, though a detached HEAD keeps nothing for long.
        if case.prior.detached || call.repository.symbolic_target("HEAD") == Ok(None) {
            args.operands
                .iter()
                .for_each(|name| check_move(case, call, Target::Branch(name), None));
        }
        case.prior.released_refs.extend(
            args.operands
                .iter()
                .map(|name| format!("refs/heads/{}", words::as_glob(name))),
        );
    } else if let Some(name) = args.operand(0) {
        if forced {
            check_move(
                case,
                call,
                Target::Branch(name),
                Some(args.operand(1).unwrap_or(&head)),
            );
        }
        case.prior.created_branches.push(name.to_string());
    }
}

pub fn tag(case: &mut Case, call: Call) {
    let args = TAG.parse(call.args);
    if args.has("help") {
        return;
    }
    if args.has("delete") {
        args.operands
            .iter()
            .for_each(|name| check_move(case, call, Target::Tag(name), None));
    } else if let Some(name) = args.operand(0)
        && args.has("force")
    {
        check_move(
            case,
            call,
            Target::Tag(name),
            Some(args.operand(1).unwrap_or(&"HEAD".into())),
        );
    }
}

pub fn update_ref(case: &mut Case, call: Call) {
    let args = UPDATE_REF.parse(call.args);
    if args.has("help") {
        return;
    }
    if args.has("d")
        && args.setting("deref") == Some(false)
        && args.operand(0).and_then(Word::known) == Some("HEAD")
    {
        let reason = "without its HEAD file, git no longer recognises the repository";
        return case.report(
            Rule::DeleteGit,
            reason,
            "to leave the branch, use `git switch --detach`",
        );
    }
    if !args.has("stdin") {
        let new = if args.has("d") { None } else { args.operand(1) };
        return args
            .operand(0)
            .into_iter()
            .for_each(|name| check_ref_update(case, call, name, new));
    }
    let script = match call.stdin {
        Input::Text(script) if !args.has("z") => script.known(),
        _ => None,
    };
    let Some(script) = script else {
        let alternative = "update one ref at a time: `git update-ref refs/heads/NAME COMMIT`";
        return case.ask(Rule::RefOverwrite, alternative, |_| {
            Err(CannotTell::hidden("which refs change"))
        });
    };
    for line in script.lines() {
        let words: Vec<Word> = line
            .split_whitespace()
            .map(|word| word.trim_matches('"').into())
            .collect();
        match (words.first().and_then(Word::known), words.get(1)) {
            (Some("update"), Some(name)) => check_ref_update(case, call, name, words.get(2)),
            (Some("delete" | "symref-update"), Some(name)) => {
                check_ref_update(case, call, name, None)
            }
            _ => {}
        }
    }
}

fn check_ref_update(case: &mut Case, call: Call, name: &Word, new: Option<&Word>) {
    let new = new.filter(|new| {
        !new.known()
            .is_some_and(|id| id.bytes().all(|digit| digit == b'0'))
    });
    let pattern = if name.prefix().is_empty() {
        "refs/heads/*".to_owned()
    } else {
        words::as_glob(name)
    };
    match pattern.as_str() {
        "refs/stash" if new.is_none() => stash::check_clear(case, call),
        "HEAD" | "@" if new.is_none() || call.repository.is_bare() == Ok(true) => {
            check_move(case, call, Target::CurrentBranch, new)
        }
        name if name.starts_with("refs/heads/") || name.starts_with("refs/tags/") => {
            // Moving the checked-out branch is a soft reset.
            let is_head = || {
                call.repository
                    .symbolic_target("HEAD")
                    .is_ok_and(|it| it.as_deref() == Some(name))
            };
            if new.is_none() || !is_head() || call.repository.is_bare() != Ok(false) {
                check_move(case, call, Target::Ref(name), new);
            }
        }
        _ => {}
    }
}

pub fn refs(case: &mut Case, call: Call) {
    let (Some(action), rest) = call.action() else {
        return;
    };
    let args = REFS.parse(rest.args);
    match (action.known(), &args.operands[..]) {
        _ if args.is_rehearsal() => {}
        (Some("delete"), [name, ..]) => check_ref_update(case, call, name, None),
        (Some("update"), [name, new, ..]) => check_ref_update(case, call, name, Some(new)),
        // Only a branch or a tag counts as keeping its commits.
        (Some("rename"), [old, new])
            if !["refs/heads/", "refs/tags/"]
                .iter()
                .any(|it| new.prefix().starts_with(it)) =>
        {
            check_ref_update(case, call, old, None);
        }
        (Some("migrate"), _) if args.setting("reflog") == Some(false) => {
            expiry::check_all_reflogs_dropped(case, call)
        }
        (None, _) => call.report_hidden_argument(case),
        _ => {}
    }
}

/// `--ref` points any ref at the result, whatever it held.
pub fn replay(case: &mut Case, call: Call) {
    let args = Grammar("ref= ref-action= onto= advance= revert=").parse(call.args);
    let only_prints =
        args.has("help") || args.value("ref-action").and_then(Word::known) == Some("print");
    if let Some(name) = args.value("ref")
        && !only_prints
    {
        let base = args
            .value("onto")
            .or(args.value("advance"))
            .or(args.value("revert"));
        check_ref_update(case, call, name, base);
    }
}

pub fn symbolic_ref(case: &mut Case, call: Call) {
    let args = SYMBOLIC_REF.parse(call.args);
    if let [name, new] = args.operands[..] {
        check_ref_update(case, call, name, Some(new));
    }
}

pub fn rebase(case: &mut Case, call: Call) {
    let args = REBASE.parse(call.args);
    if args.has("help") {
        return;
    }
    let Some(upstream) = args.operand(0) else {
        return;
    };
    let head = Word::from("HEAD");
    let onto = args.value("onto");
    let branch = args.operand(1).unwrap_or(&head);
    let new_base = onto.unwrap_or(upstream);
    ignored::check_arrival(case, call, Arrival::Switch, new_base);

    // With nothing to replay, or a strategy that empties each commit, a rebase only moves the
    // branch.
    let resolve = |revision| call.resolve(&case.prior, revision).ok().flatten();
    let replays_nothing = || {
        let ends = resolve(branch).zip(resolve(upstream));
        ends.is_some_and(|(tip, upstream)| {
            call.repository.newest_commit(&[&tip, "--not", &upstream]) == Ok(None)
        })
    };
    if args.value("strategy").and_then(Word::known) == Some("ours")
        || onto.is_some() && replays_nothing()
    {
        let target = if *branch == head {
            Target::CurrentBranch
        } else {
            Target::Branch(branch)
        };
        check_move(case, call, target, Some(new_base));
    }
}

/// A refspec can aim at local branches, and then force or prune them.
pub fn fetch(case: &mut Case, call: Call) {
    let args = FETCH.parse(call.args);
    if args.is_rehearsal() || !case.cares_about(Rule::RefOverwrite) {
        return;
    }
    let Some(config) = call.config(case) else {
        return;
    };
    let remote = if args.has_any(&["all", "multiple"]) {
        None
    } else {
        args.operand(0).map(Word::to_string)
    };
    let is_remotes = |key: &str, name: &str| {
        let named = key
            .strip_prefix("remote.")
            .and_then(|key| key.strip_suffix(name));
        named.is_some_and(|named| remote.as_ref().is_none_or(|remote| remote == named))
    };
    let configured = config
        .entries()
        .filter(|(key, _)| is_remotes(key, ".fetch"))
        .map(|(_, refspec)| refspec);
    let prunes = args.setting("prune").unwrap_or_else(|| {
        config.entries().any(|(key, _)| {
            (key == "fetch.prune" || is_remotes(key, ".prune")) && config.may_be(key, true)
        })
    });

    for refspec in args
        .operands
        .iter()
        .skip(1)
        .copied()
        .chain(args.values("refmap"))
        .chain(configured)
    {
        let refspec = words::as_glob(refspec);
        let Some((source, destination)) = refspec.split_once(':') else {
            continue;
        };
        let overwrites =
            source.starts_with('+') || args.has("force") || prunes && destination.contains('*');
        let branch = match destination
            .strip_prefix("refs/heads/")
            .or(destination.strip_prefix("heads/"))
        {
            Some(branch) => branch,
            None if Glob::matches_without_classes(destination, "refs/heads/any") => "*",
            None if ["refs/", "tags/", "remotes/"]
                .iter()
                .any(|other| destination.starts_with(other)) =>
            {
                continue;
            }
            None => destination,
        };
        // Package managers keep bare clones, whose branches are copies.
        let is_mirror = || {
            source.trim_start_matches('+') == destination
                && config.text("remote.origin.url").is_some()
                && call.repository.is_bare() == Ok(true)
        };
        if overwrites && !branch.is_empty() && !is_mirror() {
            let local_source = if remote.as_deref() == Some(".") {
                Some(Word::from(source.trim_start_matches('+')))
            } else {
                None
            };
            check_move(
                case,
                call,
                Target::Branch(&branch.into()),
                local_source.as_ref(),
            );
        }
    }
}

pub fn fast_import(case: &mut Case, call: Call) {
    if Grammar("force").parse(call.args).has("force") {
        let alternative = "use `git fast-import` without force, which loses no commit";
        case.ask(Rule::RefOverwrite, alternative, |prior| {
            orphaned(call, prior, "refs/heads/*", None)
        });
    }
}

pub fn filter_history(case: &mut Case, call: Call) {
    let only_reads = |word: &Word| {
        matches!(
            word.known(),
            Some("-h" | "--help" | "--version" | "--analyze")
        )
    };
    let is_dry_run = call.name == "filter-repo" && call.args.contains(&"--dry-run".into());
    if !call.args.first().is_some_and(only_reads) && !is_dry_run {
        case.report(
            Rule::FilterBranch,
            format!("`git {}` replaces the history of every branch that it touches", call.name),
            "make the change in a new commit, as with `git rm --cached PATH`, and leave a rewrite to the developer",
        );
    }
}
