//! What stands before git's subcommand.

use scc_shell::Word;

use crate::repository::{Location, normalise_key};
use crate::words;

/// Git's own commands, which no alias can replace. Knowing them saves reading the configuration.
const COMMANDS: &str = "add am annotate apply archive bisect blame branch bugreport bundle cat-file check-attr \
    check-ignore check-mailmap check-ref-format checkout checkout-index cherry cherry-pick clean clone column commit \
    commit-graph commit-tree config count-objects credential describe diff diff-files diff-index diff-tree difftool \
    fast-export fast-import fetch fetch-pack filter-branch fmt-merge-msg for-each-ref for-each-repo format-patch fsck \
    gc grep hash-object help index-pack init interpret-trailers log ls-files ls-remote ls-tree mailinfo mailsplit \
    maintenance merge merge-base merge-file merge-tree mergetool mktag mktree multi-pack-index mv name-rev notes \
    pack-objects pack-refs patch-id prune prune-packed pull push range-diff read-tree rebase receive-pack reflog \
    remote repack replace rerere reset restore rev-list rev-parse revert rm send-pack shortlog show show-branch \
    show-index show-ref sparse-checkout stage stash status stripspace submodule submodule--helper switch symbolic-ref \
    tag unpack-objects update-index update-ref update-server-info upload-archive upload-pack var verify-commit \
    verify-pack verify-tag version worktree write-tree";

pub fn is_git_command(command: &str) -> bool {
    COMMANDS.split(' ').any(|own| own == command)
}

/// Reads global options into `location`, and returns the subcommand with its arguments. Returns
/// nothing when git would only print help or a path.
pub fn read_global_options<'a>(
    mut args: &'a [Word],
    location: &mut Location,
    variable: impl Fn(&str) -> Option<Word>,
) -> &'a [Word] {
    while let Some((word, rest)) = args
        .split_first()
        .filter(|(word, _)| word.prefix().starts_with('-'))
    {
        let (option, attached) = match word.prefix().split_once('=') {
            Some((option, _)) => (option, Some(words::without_start(word, option.len() + 1))),
            None if word.known().is_some() => (word.prefix(), None),
            None => return args,
        };
        args = rest;
        let mut value = || {
            attached
                .clone()
                .or_else(|| args.split_off_first().cloned())
                .unwrap_or_else(|| "".into())
        };
        match option {
            "-C" => change_directory(location, &value()),
            "-c" => match split_setting(&value()) {
                Some(setting) => location.settings.push(setting),
                None => location.is_partial = true,
            },
            "--config-env" => match value().known().and_then(|setting| setting.rsplit_once('=')) {
                Some((key, name)) => {
                    location.settings.push((
                        normalise_key(key),
                        variable(name).unwrap_or_else(Word::unknown),
                    ));
                }
                None => location.is_partial = true,
            },
            "--git-dir" | "--work-tree" => match value().known() {
                Some(path) => location.options.push(format!("{option}={path}")),
                None => location.is_partial = true,
            },
            "--namespace" | "--super-prefix" | "--attr-source" | "--shallow-file" => _ = value(),
            "--bare" => location.options.push(option.to_owned()),
            "--literal-pathspecs" => {
                _ = location
                    .variables
                    .insert("GIT_LITERAL_PATHSPECS".to_owned(), "1".into())
            }
            "--icase-pathspecs" => {
                _ = location
                    .variables
                    .insert("GIT_ICASE_PATHSPECS".to_owned(), "1".into())
            }
            "-h" | "--help" | "-v" | "--version" => return &[],
            _ => {}
        }
    }
    args
}

fn change_directory(location: &mut Location, directory: &Word) {
    location.directory = match directory.known() {
        Some(absolute) if absolute.starts_with('/') => Some(absolute.into()),
        Some(relative) => location
            .directory
            .as_ref()
            .map(|current| current.join(relative)),
        None => None,
    };
}

fn split_setting(setting: &Word) -> Option<(String, Word)> {
    match setting.prefix().split_once('=') {
        Some((key, _)) => Some((
            normalise_key(key),
            words::without_start(setting, key.len() + 1),
        )),
        None => Some((normalise_key(setting.known()?), "true".into())),
    }
}
