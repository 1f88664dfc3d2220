//! Ignored files. Git takes them for build output, and gives them none of the care that other files
//! get.

use scc_protocol::policy::Rule;
use scc_shell::Word;

use super::call::Call;
use crate::case::{Case, PriorEffects};
use crate::files;
use crate::options::Grammar;
use crate::repository::Answer;
use crate::words::{self, name_some};

const MERGE: Grammar = Grammar(
    "m|message= F|file= s|strategy= X|strategy-option= S? r? into-name= cleanup= abort continue quit dry-run depth= \
     j|jobs= upload-pack= o|server-option=",
);
const CHERRY_PICK: Grammar = Grammar("m|mainline= strategy= X|strategy-option= S? cleanup= empty=");

/// How a revision's files come into the working tree.
#[derive(Clone, Copy)]
pub enum Arrival {
    /// Every file of the revision arrives.
    Switch,
    /// The files arrive that it has added since it left this branch.
    Merge,
    /// Only the files that its own commit adds arrive.
    Pick,
}

/// Reports the ignored files, such as a `.env`, that tracked files of the same name would replace.
pub fn check_arrival(case: &mut Case, call: Call, arrival: Arrival, revision: &Word) {
    let alternative = "move the file aside first, as with `mv FILE FILE.local`";
    case.ask(Rule::OverwriteIgnored, alternative, |prior| {
        // Git itself protects all other work from these commands, so they need not wait for an
        // answer.
        let lost = replaced_files(call, prior, arrival, revision).unwrap_or_default();
        Ok((!lost.is_empty()).then(|| {
            format!(
                "{revision} tracks {}, which is ignored here and would be replaced",
                name_some(&lost)
            )
        }))
    });
}

fn replaced_files(
    call: Call,
    prior: &PriorEffects,
    arrival: Arrival,
    revision: &Word,
) -> Answer<Vec<String>> {
    let repository = call.repository;
    let tip = match call.resolve(prior, revision)? {
        // `git switch NAME` makes a branch from a remote's branch of that name.
        None => repository
            .refs(&[&format!("refs/remotes/*/{}", words::as_glob(revision))])?
            .pop(),
        tip => tip,
    };
    let Some(tip) = tip else {
        return Ok(Vec::new());
    };
    let base = match arrival {
        Arrival::Switch => Some("HEAD".to_owned()),
        Arrival::Merge => repository.merge_base(&tip)?,
        Arrival::Pick => Some(format!("{tip}^")),
    };
    repository.ignored_files_added(base.as_deref().unwrap_or("HEAD"), &tip)
}

/// A pull is judged by what was last fetched.
pub fn merge(case: &mut Case, call: Call) {
    let args = MERGE.parse(call.args);
    if args.is_rehearsal() || args.has_any(&["abort", "continue", "quit"]) {
        return;
    }
    let revisions: Vec<Word> = match (call.name, &args.operands[..]) {
        (_, []) | ("pull", [_]) => vec!["@{upstream}".into()],
        ("pull", [remote, branches @ ..]) if remote.known() != Some(".") => branches
            .iter()
            .map(|branch| Word::Known(format!("refs/remotes/{remote}/{branch}")))
            .collect(),
        ("pull", [_, revisions @ ..]) | (_, revisions) => {
            revisions.iter().copied().cloned().collect()
        }
    };
    revisions
        .iter()
        .for_each(|revision| check_arrival(case, call, Arrival::Merge, revision));
}

pub fn cherry_pick(case: &mut Case, call: Call) {
    let args = CHERRY_PICK.parse(call.args);
    if !args.has("help") {
        for commit in &args.operands {
            check_arrival(case, call, Arrival::Pick, commit);
        }
    }
}

/// For `git clean -x`, which spares a nested repository by its `.git`. A bare one has none.
pub fn check_bare_repositories(case: &mut Case, call: Call, pathspecs: &[String]) {
    let mut found = Vec::new();
    case.ask(
        Rule::DeleteRepository,
        "list what would go with `git clean -ndx`, and delete it by name",
        |_| {
            found = call.repository.untracked_bare_repositories(pathspecs)?;
            Ok(None)
        },
    );
    found
        .iter()
        .for_each(|path| files::check_git_directory(case, path));
}
