//! Makes git in a sandbox run the hooks that it runs on the host, or says why one cannot run.
//!
//! A hook in the workspace runs in place. One elsewhere is copied in, read-only, and no directory
//! of the host is mounted for it. Nothing on the host changes: a setting that only the sandbox has
//! points git at the copies.

mod copy;
mod needs;
mod reach;
mod script;

use std::fs;
use std::path::{Path, PathBuf};

use copy::CopiedHook;
pub use needs::HookNeeds;
use reach::{Location, Reach};
use scc_base::checkout::Checkout;
use scc_base::store::Paths;
use scc_base::{git_config, output};
use scc_sandbox::{FILES_DIRECTORY, PlanDraft, SandboxFile};
use script::Script;

pub const PATH_KEY: &str = "core.hookspath";

/// Below [`FILES_DIRECTORY`]: the hooks that git starts, and the file that makes it do so.
const HOOKS_DIRECTORY: &str = "git-hooks";
const SETTINGS_FILE: &str = "git-hooks.config";

/// The hooks that git runs in a repository that has a working tree and receives no push.
const HOOK_NAMES: &str = "applypatch-msg commit-msg post-applypatch post-checkout post-commit post-index-change \
    post-merge post-rewrite pre-applypatch pre-auto-gc pre-commit pre-merge-commit pre-push pre-rebase \
    prepare-commit-msg reference-transaction sendemail-validate";

/// Whether the repository's own value of a git setting matters here.
pub fn is_about_hooks(key: &str) -> bool {
    key == PATH_KEY || matches!(git_config::parts(key), ("hook", Some(_), "command"))
}

/// Call it once the plan has its mounts and git settings. `settings` are the host's, in git's
/// order. Returns what the hooks need of the sandbox, which can be checked only once that runs.
pub fn add_to(plan: &mut PlanDraft, paths: &Paths, settings: &[(String, String)]) -> HookNeeds {
    let Some(checkout) = Checkout::at(&plan.workspace_root) else {
        return HookNeeds::default();
    };
    for (key, _) in settings
        .iter()
        .filter(|(key, _)| key != PATH_KEY && is_about_hooks(key))
    {
        output::warn(format!(
            "the git hook that `{key}` sets is not carried into the sandbox; install it as a file"
        ));
    }
    let configured = settings
        .iter()
        .rfind(|(key, _)| key == PATH_KEY)
        .map(|(_, value)| value.as_str());
    let Some(directory) = hooks_directory(paths, &checkout, configured) else {
        return HookNeeds::default();
    };

    let reach = Reach::new(paths, &checkout, &plan.mounts);
    let mut hooks = Hooks::new(&reach);
    HOOK_NAMES
        .split_whitespace()
        .for_each(|name| hooks.add(name, &directory.join(name)));
    let Hooks {
        launchers,
        copies,
        needs,
        all_run_in_place,
        ..
    } = hooks;

    if !all_run_in_place {
        plan.files.extend(launchers.into_iter().chain(copies));
        point_git_at(
            plan,
            &checkout,
            &format!("{FILES_DIRECTORY}/{HOOKS_DIRECTORY}"),
        );
    } else if let Some(configured) = configured {
        // The file that sets it may be one that the sandbox lacks, and `~` means another directory
        // there.
        let path = if configured.starts_with('~') {
            directory.to_string_lossy()
        } else {
            configured.into()
        };
        point_git_at(plan, &checkout, &path);
    }
    needs
}

fn hooks_directory(
    paths: &Paths,
    checkout: &Checkout,
    configured: Option<&str>,
) -> Option<PathBuf> {
    let Some(configured) = configured else {
        return Some(checkout.common_dir.join("hooks"));
    };
    if let Some(in_home) = configured.strip_prefix("~/") {
        return Some(paths.home.join(in_home));
    }
    if configured.starts_with('~') || configured.starts_with("%(prefix)") {
        output::warn(format!(
            "git hooks will not run in the sandbox: `core.hooksPath` is `{configured}`; write it as an absolute path"
        ));
        return None;
    }
    let directory = checkout.path.join(configured);
    let main_checkout = if checkout.is_linked() {
        checkout.common_dir.parent()
    } else {
        None
    };
    if !directory.exists() && main_checkout.is_some_and(|main| main.join(configured).is_dir()) {
        output::warn(format!(
            "git hooks will not run in this worktree, which lacks `{configured}`; \
             install them here as you did in the main checkout"
        ));
    }
    Some(directory)
}

/// Sets `core.hooksPath` above the repository's own value, and for no other repository: a test
/// suite that makes its own must not get the project's hooks.
fn point_git_at(plan: &mut PlanDraft, checkout: &Checkout, directory: &str) {
    plan.files.push(SandboxFile::new(
        SETTINGS_FILE,
        git_config::render([(PATH_KEY, directory)]),
    ));
    let literal = |c: char| {
        if "\\*?[".contains(c) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    let repository: String = checkout
        .common_dir
        .to_string_lossy()
        .chars()
        .map(literal)
        .collect();
    let include = |below: &str| {
        (
            format!("includeIf.gitdir:{repository}{below}.path"),
            format!("{FILES_DIRECTORY}/{SETTINGS_FILE}"),
        )
    };
    let earlier = plan
        .environment
        .get(git_config::COUNT_VARIABLE)
        .and_then(|count| count.parse().ok());
    plan.environment.extend(git_config::as_variables(
        &["", "/worktrees/*"].map(include),
        earlier.unwrap_or(0),
    ));
}

struct Hooks<'a> {
    reach: &'a Reach<'a>,
    /// For each hook, a script that starts it. They are used only if some hook cannot run in place.
    launchers: Vec<SandboxFile>,
    copies: Vec<SandboxFile>,
    needs: HookNeeds,
    all_run_in_place: bool,
}

impl<'a> Hooks<'a> {
    fn new(reach: &'a Reach<'a>) -> Self {
        Self {
            reach,
            launchers: Vec::new(),
            copies: Vec::new(),
            needs: HookNeeds::default(),
            all_run_in_place: true,
        }
    }

    fn add(&mut self, name: &'static str, path: &Path) {
        // Git passes over anything else.
        if !fs::metadata(path).is_ok_and(|file| file.is_file() && script::is_executable(&file)) {
            return;
        }
        if let Err(reason) = self.try_add(name, path) {
            output::warn(format!(
                "the git hook `{name}` will not run in the sandbox: {reason}"
            ));
        }
    }

    fn try_add(&mut self, name: &'static str, path: &Path) -> Result<(), String> {
        let location = self.reach.locate(path)?;
        let script = Script::read(location.real());
        let inside = match &location {
            Location::Shared { .. } => path.to_owned(),
            Location::SharedElsewhere { real } | Location::Private { real } => real.clone(),
            Location::HostOnly { real } => {
                let copied = CopiedHook::new(self.reach, name, path, real)?;
                self.copies.extend(copied.files());
                copied
                    .scripts()
                    .for_each(|script| self.needs.add_script(self.reach, name, script));
                copied.path_in_sandbox()
            }
        };
        if matches!(location, Location::Private { .. }) {
            self.needs.add_file(name, &inside);
        }
        if let Some(script) = &script {
            self.needs.add_script(self.reach, name, script);
        }
        // Husky's generated hook runs the project's script of the same name, one directory up.
        if path.parent().is_some_and(|it| it.ends_with("_"))
            && let Some(husky) = path.ancestors().nth(2)
            && let Ok(Location::Shared { real }) = self.reach.locate(&husky.join(name))
            && let Some(script) = Script::read(&real)
        {
            self.needs.add_script(self.reach, name, &script);
        }

        let adapted =
            script.and_then(|script| script.adapted_command(&inside, self.reach.workspace()));
        self.all_run_in_place &= adapted.is_none() && inside == path;
        let command = adapted.unwrap_or_else(|| format!("exec {} \"$@\"", script::quoted(&inside)));
        let launcher = SandboxFile::new(
            Path::new(HOOKS_DIRECTORY).join(name),
            format!("#!/bin/sh\n{command}\n"),
        );
        self.launchers.push(SandboxFile {
            executable: true,
            ..launcher
        });
        Ok(())
    }
}
