//! The configuration that an agent may change: keys that name no program and no other file.

use scc_base::git_config::{Setting, split_key};

/// `section.name`, or `section.*.name` for any subsection. A last `*` stands for any name.
const HARMLESS: &str = "
    advice.* apply.whitespace author.* color.* color.*.* column.* committer.*
    branch.autosetupmerge branch.autosetuprebase branch.sort
    branch.*.description branch.*.gh-merge-base branch.*.github-pr-base-branch branch.*.github-pr-owner-number
    branch.*.merge branch.*.rebase branch.*.vscode-merge-base
    checkout.defaultremote commit.cleanup commit.verbose
    core.abbrev core.autocrlf core.bare core.commentchar core.commitgraph core.compression core.eol core.filemode
    core.ignorecase core.logallrefupdates core.longpaths core.precomposeunicode core.preloadindex core.quotepath
    core.repositoryformatversion core.safecrlf core.sparsecheckout core.sparsecheckoutcone core.splitindex
    core.symlinks core.untrackedcache core.whitespace
    diff.algorithm diff.colormoved diff.context diff.mnemonicprefix diff.noprefix diff.renamelimit diff.renames
    extensions.objectformat extensions.refstorage extensions.relativeworktrees extensions.worktreeconfig
    feature.manyfiles fetch.prune gc.auto gc.autodetach grep.linenumber i18n.* index.sparse index.version
    init.defaultbranch lfs.repositoryformatversion lfs.*.access lfs.*.locksverify log.date log.decorate
    maintenance.auto merge.conflictstyle merge.ff merge.renamelimit pull.ff pull.rebase
    push.autosetupremote push.default push.followtags rebase.autosquash rebase.autostash rebase.updaterefs
    remote.*.fetch remote.*.gh-resolved remote.*.partialclonefilter remote.*.prune remote.*.tagopt
    rerere.autoupdate rerere.enabled status.branch status.short status.showuntrackedfiles
    submodule.active submodule.*.active submodule.*.branch submodule.*.ignore tag.sort user.email user.name";

/// Keys that hold a remote's name or address.
const ADDRESSES: &str = "branch.*.pushremote branch.*.remote remote.pushdefault remote.*.pushurl remote.*.url submodule.*.url";

const SCHEMES: [&str; 5] = ["file", "git", "http", "https", "ssh"];

/// Whether a key may be given these settings, or none.
pub fn is_harmless(key: &[u8], settings: &[&Setting]) -> bool {
    let values = || {
        settings
            .iter()
            .map(|setting| String::from_utf8_lossy(setting.value.as_deref().unwrap_or_default()))
    };
    is_listed(key, HARMLESS)
        || (is_listed(key, ADDRESSES) && values().all(|address| needs_no_helper(&address)))
        || (is_listed(key, "submodule.*.update") && values().all(|mode| !mode.contains('!')))
}

fn is_listed(key: &[u8], patterns: &str) -> bool {
    let (section, subsection, name) = split_key(key);
    patterns.split_whitespace().any(|pattern| {
        let (wanted_section, any_subsection, wanted_name) = split_key(pattern.as_bytes());
        wanted_section == section
            && any_subsection.is_some() == subsection.is_some()
            && (wanted_name == b"*" || wanted_name == name)
    })
}

/// `NAME::…` and `NAME://…` make git run `git-remote-NAME`.
fn needs_no_helper(address: &str) -> bool {
    let names_helper = address.split_once(':').is_some_and(|(scheme, rest)| {
        rest.starts_with(':') || (rest.starts_with("//") && !SCHEMES.contains(&scheme))
    });
    !names_helper && !address.starts_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(key: &str, value: &str) -> bool {
        is_harmless(
            key.as_bytes(),
            &[&Setting {
                key: key.into(),
                value: Some(value.into()),
            }],
        )
    }

    #[test]
    fn an_address_is_harmless_unless_it_names_a_helper() {
        for address in [
            "origin",
            "../mirror.git",
            "git@example.com:a/b.git",
            "https://[::1]/a.git",
        ] {
            assert!(allows("remote.a.b.url", address), "{address}");
        }
        for address in ["ext::sh -c x", "fd::3", "own://x", "-oProxyCommand=x"] {
            assert!(
                !allows("remote.a.url", address) && !allows("branch.a.remote", address),
                "{address}"
            );
        }
    }

    #[test]
    fn a_subsection_cannot_imitate_a_harmless_key() {
        assert!(allows("user.name", "x") && allows("submodule.a.update", "rebase"));
        for key in [
            "remote.a.url.uploadpack",
            "filter.user.name.clean",
            "advice.x.command",
            "include.path",
        ] {
            assert!(!allows(key, "x"), "{key}");
        }
        assert!(!allows("submodule.a.update", "!x"));
    }
}
