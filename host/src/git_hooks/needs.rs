//! The programs that the hooks start, and the check that a running sandbox has them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use scc_base::{output, program, workspace};
use scc_sandbox::{Container, Execution};

use super::reach::Reach;
use super::script::{Manager, Script, find_lefthook, find_pre_commit, quoted};

/// Every image has these, so a hook that uses no others costs no check.
const BASIC_PROGRAMS: &str = "[ awk basename bash cat cd command cut dirname echo false find git grep head kill mkdir \
    mktemp printf pwd read readlink rm sed sh sort tail tee test touch tr true type uname uniq wc which xargs";
const ADD_TOOL: &str = "add it to `environment.toolchains` or `environment.packages`, or install it in `environment.setup`";
const MAX_NEEDS: usize = 32;

/// By the name of what is needed.
#[derive(Clone, Debug, Default)]
pub struct HookNeeds(BTreeMap<String, Need>);

#[derive(Clone, Debug)]
struct Need {
    hooks: Vec<&'static str>,
    /// Shell text that succeeds in the workspace of a sandbox that has it.
    test: String,
    fix: &'static str,
}

impl HookNeeds {
    /// Warns of each thing that the sandbox lacks.
    pub async fn check(&self, container: &Container, workspace: &Path) {
        if self.0.is_empty() {
            return;
        }
        // Hook managers put the project's own programs on `PATH`.
        let mut script = "PATH=$PATH:node_modules/.bin\n".to_owned();
        for (index, need) in self.0.values().enumerate() {
            script += &format!("({}) >/dev/null 2>&1 || echo {index}\n", need.test);
        }
        let directory = Some(workspace.display().to_string());
        // It fails only if the sandbox has ended, which is reported elsewhere.
        let answer = container
            .output_of(
                Execution {
                    directory,
                    ..Execution::of(&["sh", "-c", &script])
                },
                &[],
            )
            .await;
        for index in String::from_utf8_lossy(&answer.unwrap_or_default()).lines() {
            let Some((name, Need { hooks, fix, .. })) =
                index.parse().ok().and_then(|it| self.0.iter().nth(it))
            else {
                continue;
            };
            let subject = match &hooks[..] {
                [hook] => format!("hook `{hook}` needs"),
                _ => format!("hooks `{}` need", hooks.join("`, `")),
            };
            output::warn(format!(
                "the git {subject} `{name}`, which the sandbox lacks; {fix}"
            ));
        }
    }

    pub(super) fn add_script(&mut self, reach: &Reach, hook: &'static str, script: &Script) {
        match script.manager() {
            Some(Manager::PreCommit { python }) => {
                let test = format!(
                    "command -v pre-commit || ({})",
                    find_pre_commit(&python, reach.workspace())
                );
                return self.add(hook, "pre-commit", test, ADD_TOOL);
            }
            // Where it finds nothing, its hook lets the commit through.
            Some(Manager::Lefthook) => {
                let test = format!(
                    "{}; command -v lefthook || ls -d node_modules/lefthook*/bin \
                     || (command -v go && grep lefthook go.mod) || (command -v bundle && grep lefthook Gemfile.lock)",
                    find_lefthook(reach.workspace())
                );
                return self.add(hook, "lefthook", test, ADD_TOOL);
            }
            None => {}
        }
        if let Some(interpreter) = script.interpreter().filter(|it| !is_basic(it.name())) {
            self.add_program(hook, interpreter.name(), &interpreter.needed());
        }
        // An agent must not learn, by naming them, which files the host has.
        let may_name_files = !reach.is_agent_writable(&script.path);
        let mut search_path = None;
        for word in script
            .command_words()
            .into_iter()
            .filter(|word| !word.is_empty() && !is_basic(word))
        {
            if !word.contains('/') {
                let directories: &Vec<PathBuf> =
                    search_path.get_or_insert_with(program::search_path);
                if directories
                    .iter()
                    .any(|directory| directory.join(word).is_file())
                {
                    self.add_program(hook, word, &[word]);
                }
            } else if may_name_files
                && let Some(path) = host_path(reach, word)
                && path.is_file()
                && !reach.is_shared(&workspace::resolved(&path))
            {
                let fix = "have the hook call a program by its name, or a script beside the hook";
                self.add(
                    hook,
                    &path.to_string_lossy(),
                    format!("test -e {}", quoted(&path)),
                    fix,
                );
            }
        }
    }

    /// For a hook that lies in a directory of which the sandbox has its own.
    pub(super) fn add_file(&mut self, hook: &'static str, path: &Path) {
        let fix = "that directory is private to the sandbox, so install the hook there in `environment.setup`";
        self.add(
            hook,
            &path.to_string_lossy(),
            format!("test -x {}", quoted(path)),
            fix,
        );
    }

    fn add_program(&mut self, hook: &'static str, name: &str, candidates: &[&str]) {
        let tests: Vec<_> = candidates
            .iter()
            .map(|it| format!("command -v -- {}", shell_words::quote(it)))
            .collect();
        self.add(hook, name, tests.join(" || "), ADD_TOOL);
    }

    fn add(&mut self, hook: &'static str, name: &str, test: String, fix: &'static str) {
        if self.0.len() < MAX_NEEDS {
            let need = self.0.entry(name.to_owned()).or_insert(Need {
                hooks: Vec::new(),
                test,
                fix,
            });
            if !need.hooks.contains(&hook) {
                need.hooks.push(hook);
            }
        }
    }
}

fn is_basic(program: &str) -> bool {
    BASIC_PROGRAMS
        .split_whitespace()
        .any(|basic| basic == program)
}

/// The file that a word means on the host, if it means the same from every directory.
fn host_path(reach: &Reach, word: &str) -> Option<PathBuf> {
    let in_home = ["~/", "$HOME/", "${HOME}/"]
        .iter()
        .find_map(|home| word.strip_prefix(home));
    in_home
        .map(|path| reach.home().join(path))
        .or_else(|| word.starts_with('/').then(|| word.into()))
}
