//! Direct writes into git's own data or the guard's configuration.

use std::path::{Path, PathBuf};

use scc_protocol::policy::{Rule, SANDBOX_DIRECTORY};
use scc_shell::{Access, Input, Invocation, Redirection, Word};

use super::case::Case;
use super::files::new_paths;
use super::options::Grammar;
use super::places::{holds_history, resolve};
use super::words;

const SYSTEM_CONFIGURATION: [&str; 4] = [
    "/etc/scc",
    "/etc/claude-code",
    "/etc/codex",
    SANDBOX_DIRECTORY,
];
/// Outside a sandbox, these are where the hook is installed and where it can be switched off.
const AGENT_SETTINGS: [&str; 4] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
];

const PATCH_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

/// The files that one of Codex's patches touches.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    let path = |line| {
        PATCH_HEADERS
            .iter()
            .find_map(|header| str::trim(line).strip_prefix(header))
    };
    patch.lines().filter_map(path).map(str::trim)
}

pub fn check_edit(case: &mut Case, written: &Path) {
    let path = resolve(written);
    // Some filesystems ignore case.
    let is_in_git = path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
        || case
            .places()
            .git_directory
            .as_ref()
            .is_some_and(|own| path.starts_with(own));
    if is_in_git {
        report_git_data(case, &path);
    }
    check_configuration(case, written, &path);
}

/// Codex applies such a patch itself, so no exec follows.
pub fn check_patch_command(case: &mut Case, invocation: &Invocation) {
    let piped = if let Input::Text(patch) = &invocation.stdin {
        Some(patch)
    } else {
        None
    };
    let directory = invocation
        .directory
        .as_deref()
        .unwrap_or(case.context.directory);
    for patch in invocation.args().iter().chain(piped) {
        patched_files(&patch.to_string()).for_each(|file| check_edit(case, &directory.join(file)));
    }
}

pub fn check_redirection(case: &mut Case, redirection: &Redirection) {
    let Redirection {
        access,
        path,
        directory,
    } = redirection;
    check_write(case, *access, path, directory.as_deref());
}

/// The files that the usual tools write, which count as if a redirection wrote them.
pub fn check_program(case: &mut Case, invocation: &Invocation, program: &str) {
    let directory = invocation.directory.as_deref();
    let mut check = |access, path: &Word| check_write(case, access, path, directory);
    match program {
        "tee" => {
            let args = Grammar("a|append").parse(invocation.args());
            let access = if args.has("append") {
                Access::Append
            } else {
                Access::Truncate
            };
            args.operands.iter().for_each(|path| check(access, path));
        }
        "truncate" => {
            let args = Grammar("s|size= r|reference=").parse(invocation.args());
            args.operands
                .iter()
                .for_each(|path| check(Access::Truncate, path));
        }
        "dd" => {
            let outputs = invocation
                .args()
                .iter()
                .filter(|arg| arg.prefix().starts_with("of="));
            outputs.for_each(|output| {
                check(Access::Truncate, &words::without_start(output, "of=".len()))
            });
        }
        "sed" => {
            let args = Grammar("i|in-place? e|expression= f|file=").parse(invocation.args());
            let script = usize::from(!args.has_any(&["expression", "file"]));
            if args.has("in-place") {
                args.operands
                    .iter()
                    .skip(script)
                    .for_each(|path| check(Access::Truncate, path));
            }
        }
        "cp" | "mv" | "ln" => {
            for destination in new_paths(invocation) {
                check(
                    Access::Truncate,
                    &Word::Known(destination.to_string_lossy().into_owned()),
                );
            }
        }
        _ => {}
    }
}

/// Unlike an edit tool, a shell may write hooks and `info/exclude`, and add to the configuration.
fn check_write(case: &mut Case, access: Access, path: &Word, directory: Option<&Path>) {
    let is_device = |path: &str| matches!(path.rsplit_once('/'), Some(("/dev" | "/dev/fd", _)));
    if access == Access::Read || path.known().is_some_and(is_device) {
        return;
    }
    case.prior.note_any_change();
    case.prior.rewrote_config |= ["gitconfig", "git/config"]
        .iter()
        .any(|name| path.suffix().ends_with(name));

    let Some(path) = path.known() else { return };
    let directory = directory.unwrap_or(case.context.directory);
    let written = directory.join(path);
    // A write follows a final link, as a path that ends in a slash does.
    let behind_links =
        case.prior
            .rearranged
            .behind_links(case.tree, directory, &format!("{path}/"));
    for path in behind_links
        .into_iter()
        .flatten()
        .chain([resolve(&written)])
    {
        let relative = case
            .places()
            .git_directory
            .as_ref()
            .and_then(|own| path.strip_prefix(own).ok());
        if access == Access::Truncate && relative.is_some_and(holds_history) {
            report_git_data(case, &path);
        }
        check_configuration(case, &written, &path);
    }
}

fn report_git_data(case: &mut Case, path: &Path) {
    let reason = format!(
        "{} is git's own data, where a direct write can lose history",
        case.places().show(path)
    );
    case.report(
        Rule::ProtectedWrite,
        reason,
        "make the change through git, as in `git config KEY VALUE`",
    );
}

/// Settings are often links into a dotfiles repository, so both spellings of the path count.
fn check_configuration(case: &mut Case, written: &Path, path: &Path) {
    let context = case.context;
    let user_configuration = context
        .variable("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .into_iter();
    let user_configuration =
        user_configuration.chain(case.places().home.as_ref().map(|home| home.join(".config")));
    let mut protected = SYSTEM_CONFIGURATION
        .into_iter()
        .map(PathBuf::from)
        .chain(user_configuration.map(|directory| directory.join("scc")))
        .chain(context.policy_path.map(Path::to_owned));

    let is_named = |name: &str| path.ends_with(name) || written.ends_with(name);
    if is_named(".scc.yaml")
        || !context.in_sandbox && AGENT_SETTINGS.into_iter().any(is_named)
        || protected.any(|protected| {
            protected.exists() && path.starts_with(resolve(&protected))
                || path.starts_with(protected)
        })
    {
        let reason = format!(
            "{} configures the guard or its hook",
            case.places().show(path)
        );
        case.report(
            Rule::ProtectedWrite,
            reason,
            "tell the developer what you would change there, and why",
        );
    }
}
