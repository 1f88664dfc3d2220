//! From what a user types to a worktree's name, and back.

use super::Worktree;

pub const BRANCH_PREFIX: &str = "scc/";

/// `Feat/Auth_x` becomes `feat-authx`.
pub fn clean(name: &str) -> String {
    let lower = name.to_lowercase();
    let words = lower
        .split(['/', '\\', ' ', '-'])
        .map(|word| word.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    /// For commands that delete: a typing mistake must not select a similar name.
    WholeName,
    Fuzzy,
}

/// The worktrees that match best: whole names before prefixes, and prefixes before substrings.
pub fn find<'a>(worktrees: &'a [Worktree], query: &str, exactness: Exactness) -> Vec<&'a Worktree> {
    let rank = |worktree: &Worktree| {
        rank(
            worktree.branch.as_deref(),
            &worktree.name(),
            query,
            exactness,
        )
    };
    let best = worktrees.iter().filter_map(rank).min();
    worktrees
        .iter()
        .filter(|worktree| best.is_some() && rank(worktree) == best)
        .collect()
}

fn rank(branch: Option<&str>, directory: &str, query: &str, exactness: Exactness) -> Option<usize> {
    let without_prefix = |name: &str| clean(name.strip_prefix(BRANCH_PREFIX).unwrap_or(name));
    let lower_branch = branch.map(str::to_lowercase);
    let lower_query = query.to_lowercase();
    let fragment = without_prefix(&lower_query);
    let short_branch = without_prefix(lower_branch.as_deref().unwrap_or(""));
    let short_directory = clean(directory);
    let fuzzy = exactness == Exactness::Fuzzy && !fragment.is_empty();
    let tiers = [
        branch == Some(query),
        lower_branch.as_ref() == Some(&lower_query),
        lower_branch == Some(format!("{BRANCH_PREFIX}{}", clean(query))),
        directory.to_lowercase() == lower_query,
        fuzzy && short_branch.starts_with(&fragment),
        fuzzy && short_directory.starts_with(&fragment),
        fuzzy && short_branch.contains(&fragment),
        fuzzy && short_directory.contains(&fragment),
    ];
    tiers.into_iter().position(|matches| matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_cleaned() {
        for (name, cleaned) in [
            ("Feat/Auth_x", "feat-authx"),
            (" a -_- b\\", "a-b"),
            ("../..", ""),
            ("AE-12", "ae-12"),
        ] {
            assert_eq!(clean(name), cleaned);
        }
    }

    #[test]
    fn a_closer_match_ranks_first() {
        let rank = |branch, directory| rank(Some(branch), directory, "Auth", Exactness::Fuzzy);
        let ranks = [
            rank("auth", "x"),
            rank("scc/auth", "x"),
            rank("x", "auth"),
            rank("scc/auth-ui", "x"),
            rank("x", "auth-ui"),
            rank("fix/oauth", "x"),
            rank("x", "oauth"),
        ];
        assert!(
            ranks[0].is_some() && ranks.is_sorted_by(|a, b| a < b),
            "{ranks:?}"
        );
    }

    #[test]
    fn the_branch_prefix_and_punctuation_match_nothing() {
        for query in ["scc", "scc/", "???"] {
            assert_eq!(
                rank(Some("scc/auth"), "auth", query, Exactness::Fuzzy),
                None,
                "{query}"
            );
        }
    }
}
