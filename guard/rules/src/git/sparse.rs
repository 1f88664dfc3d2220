//! `sparse-checkout`, which deletes a directory that leaves the cone together with its ignored
//! files.

use std::path::{Path, PathBuf};

use scc_protocol::policy::Rule;

use super::call::Call;
use crate::case::{Case, PriorEffects};
use crate::options::{Arguments, Grammar};
use crate::repository::Answer;
use crate::words::name_some;

const SPARSE_CHECKOUT: Grammar = Grammar("cone stdin f|force n|dry-run");

pub fn sparse_checkout(case: &mut Case, call: Call) {
    let (Some(action), rest) = call.action() else {
        return;
    };
    let args = SPARSE_CHECKOUT.parse(rest.args);
    let action = match action.known() {
        _ if args.is_rehearsal() || args.setting("cone") == Some(false) => return,
        Some(action @ ("add" | "clean" | "init" | "reapply" | "set")) => action,
        Some(_) => return,
        None => return call.report_hidden_argument(case),
    };
    let rule = if action == "clean" {
        Rule::CleanForce
    } else {
        Rule::OverwriteIgnored
    };
    let alternative = "move the files elsewhere first, or keep their directory: `git sparse-checkout add DIRECTORY`";
    case.ask(rule, alternative, |prior| {
        let Some(cone) = cone_after(call, prior, action, &args)? else {
            return Ok(None);
        };
        let mut lost = Vec::new();
        for file in call.repository.untracked_work(action == "clean")? {
            if let Some(directory) = outermost_outside(&cone, &file)
                && call.repository.has_tracked_files(directory)?
            {
                lost.push(file);
            }
        }
        Ok((!lost.is_empty()).then(|| {
            format!(
                "git would delete {}, of which it has no copy",
                name_some(&lost)
            )
        }))
    });
}

/// The directories that stay, from the top of the working tree. `None` if git will delete none.
fn cone_after(
    call: Call,
    prior: &PriorEffects,
    action: &str,
    args: &Arguments,
) -> Answer<Option<Vec<PathBuf>>> {
    let repository = call.repository;
    let config = repository.config(&prior.settings)?;
    let is_sparse = config.may_be("core.sparsecheckout", true);
    let has_cone = args.has("cone") || !is_sparse || config.may_be("core.sparsecheckoutcone", true);
    if !has_cone || !is_sparse && !matches!(action, "set" | "init") {
        return Ok(None);
    }
    let mut cone = if is_sparse && action != "set" {
        repository.sparse_directories()?
    } else {
        Vec::new()
    };
    let prefix = repository.path_from_top()?;
    // A directory that the text does not show keeps nothing.
    cone.extend(
        args.operands
            .iter()
            .filter_map(|name| Some(prefix.join(name.known()?.trim_start_matches("./")))),
    );
    Ok(Some(cone))
}

/// The directory that git removes with this file in it. The files directly in a parent of the cone
/// stay.
fn outermost_outside<'a>(cone: &[PathBuf], file: &'a str) -> Option<&'a str> {
    let directories = file.match_indices('/').map(|(end, _)| &file[..end]);
    directories
        .take_while(|directory| {
            !cone
                .iter()
                .any(|kept| Path::new(directory).starts_with(kept))
        })
        .find(|directory| !cone.iter().any(|kept| kept.starts_with(directory)))
}
