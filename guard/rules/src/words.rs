//! What can still be said about a word that the text shows only in part.

use scc_shell::{Input, Invocation, Word};

/// What the git command that fills a word prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printed {
    CurrentBranch,
    Revisions,
    Paths,
    /// The paths that a merge left unresolved.
    Conflicts,
    /// The tracked files that are gone from the working tree.
    Deleted,
}

const LINE_FILTERS: [&str; 10] = [
    "grep", "egrep", "head", "tail", "sort", "uniq", "cut", "tr", "sed", "awk",
];

/// The command, then each one before it in its pipeline, for as long as they only filter lines.
pub fn filtered_pipeline(last: &Invocation) -> impl Iterator<Item = &Invocation> {
    std::iter::successors(Some(last), |command| match &command.stdin {
        Input::Text(input) if LINE_FILTERS.contains(&command.program()?) => source(input),
        _ => None,
    })
}

/// Follows the word back through line filters to a git command that prints names.
pub fn printed_by_git(word: &Word) -> Option<Printed> {
    let (filters, command) = filtered_pipeline(source(word)?).enumerate().last()?;
    let filtered = filters > 0;
    if command.program()? != "git" {
        return None;
    }
    let args: Vec<&str> = command.args().iter().map(Word::prefix).collect();
    let is_whole = word.pieces() == ["", ""];
    match args[..] {
        _ if is_whole && is_filled_by_current_branch(word) => Some(Printed::CurrentBranch),
        ["diff", ..] if args.contains(&"--diff-filter=U") && is_whole => Some(Printed::Conflicts),
        ["ls-files", "-d" | "--deleted"]
        | ["ls-files", "-d" | "--deleted", "-z"]
        | ["ls-files", "-z", "-d" | "--deleted"]
            if !filtered && is_whole =>
        {
            Some(Printed::Deleted)
        }
        [
            "ls-files" | "ls-tree" | "status" | "diff" | "diff-tree" | "diff-files" | "show"
            | "grep",
            ..,
        ] => Some(Printed::Paths),
        [
            "branch" | "describe" | "for-each-ref" | "log" | "merge-base" | "remote" | "rev-list"
            | "rev-parse",
            ..,
        ]
        | ["commit-tree" | "symbolic-ref" | "tag" | "write-tree", ..] => Some(Printed::Revisions),
        _ => None,
    }
}

/// Whether each gap of the word is the name of the branch that is checked out.
pub fn is_filled_by_current_branch(word: &Word) -> bool {
    let Some(git) = source(word).filter(|command| command.program() == Some("git")) else {
        return false;
    };
    let args: Vec<&str> = git
        .args()
        .iter()
        .map(Word::prefix)
        .filter(|arg| !matches!(*arg, "-q" | "--quiet"))
        .collect();
    matches!(
        args[..],
        ["branch", "--show-current"]
            | ["rev-parse", "--abbrev-ref", "HEAD"]
            | ["symbolic-ref", "--short", "HEAD"]
    )
}

pub fn source(word: &Word) -> Option<&Invocation> {
    match word {
        Word::Known(_) => None,
        Word::Partial(partial) => partial.source.as_deref(),
    }
}

/// The `find` that the word is a result of.
pub fn finder(word: &Word) -> Option<&Invocation> {
    source(word).filter(|command| command.program() == Some("find"))
}

/// Whether a word that does not visibly start with a dash may still do so.
pub fn may_be_option(word: &Word) -> bool {
    let Word::Partial(partial) = word else {
        return false;
    };

    word.prefix().is_empty()
        && !partial.numeric
        && finder(word).is_none()
        && printed_by_git(word).is_none()
}

/// Whether the word may become several arguments.
pub fn splits(word: &Word) -> bool {
    matches!(word, Word::Partial(partial) if partial.splits)
}

/// The word with a `*` for each gap.
pub fn as_glob(word: &Word) -> String {
    word.pieces().join("*")
}

/// Drops `length` bytes, which must lie within the word's prefix.
pub fn without_start(word: &Word, length: usize) -> Word {
    let mut word = word.clone();
    let start = match &mut word {
        Word::Known(text) => Some(text),
        Word::Partial(partial) => partial.pieces.first_mut(),
    };
    if let Some(start) = start {
        start.drain(..length);
    }
    word
}

/// Names the first few of a list, for a finding.
pub fn name_some<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
