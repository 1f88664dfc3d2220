//! `cd`, `pushd` and `popd`.

use std::path::{Component, Path, PathBuf};

use super::{States, Walked, Walker};
use crate::gap::{self, UNKNOWN};
use crate::limits::Budget;
use crate::options::Options;
use crate::state::{State, Status, Value};
use crate::step::{Invocation, Step, Word};

/// The longest path that a kernel accepts.
const PATH_MAX: usize = 4096;
/// How far back to look for a command that makes or removes a directory.
const STEPS_RECALLED: usize = 64;
/// The directories that `pushd` has left, kept as an array under a name that no text can use.
const STACK: &str = "directory stack";

impl Walker<'_> {
    /// A `cd` that may fail leaves two states, so that `cd missing; rm -rf *` is seen for what it
    /// is.
    pub(super) fn change_directory(
        &mut self,
        builtin: &str,
        args: &[String],
        state: State,
    ) -> Walked<States> {
        // A trap may fire at any moment, so also while the shell is still here.
        self.run_traps(&state, |_| true)?;
        let (options, operands) = Options::parse(args, "");
        let mut stack = state
            .variables
            .get(STACK)
            .map(|stack| stack.value.elements())
            .unwrap_or_default();
        let target = match (builtin, operands) {
            ("popd", []) if args.is_empty() => match stack.pop() {
                Some(previous) => previous,
                None => return Ok(vec![state.with_status(Status::Failure)]),
            },
            ("cd", []) => self.scalar("HOME", &state),
            ("cd", [_, _, ..]) if !operands.iter().any(|operand| gap::has_gap(operand)) => {
                return Ok(vec![state.with_status(Status::Failure)]);
            }
            ("cd" | "pushd", [dash]) if dash == "-" => self.scalar("OLDPWD", &state),
            ("cd", [path]) => self.searched(path, &state),
            ("pushd", [path]) if !path.starts_with('+') && !options.has("-n") => {
                self.searched(path, &state)
            }
            _ => UNKNOWN.to_string(),
        };

        let directory = if options.has("-P") {
            self.physical(&target, &state)
        } else {
            self.resolve(&target, &state)
        };
        let is_certain = match &directory {
            Some(directory) => self.will_exist(directory)?,
            None => false,
        };

        let mut moved = state.clone().with_status(Status::Success);
        moved.directory = directory_text(directory).into();
        moved.variables.put("PWD", None, self.budget);
        self.store(
            "OLDPWD",
            Value::Text(state.directory.to_string()),
            &mut moved,
        )?;
        moved.exported.put("OLDPWD", None, self.budget);
        if builtin != "cd" {
            stack.extend((builtin == "pushd").then(|| state.directory.to_string()));
            self.store(STACK, Value::list(stack), &mut moved)?;
        }
        if builtin != "cd" || target != *operands.first().unwrap_or(&target) {
            moved.print(&UNKNOWN.to_string(), self.budget);
        }
        Ok([moved]
            .into_iter()
            .chain((!is_certain).then(|| state.with_status(Status::Failure)))
            .collect())
    }

    /// With a `CDPATH`, a bare name may be anywhere.
    fn searched(&self, path: &str, state: &State) -> String {
        let is_searched = !path.starts_with(['/', '.'])
            && self
                .assigned_text("CDPATH", state)
                .is_some_and(|list| !list.is_empty());
        if is_searched {
            UNKNOWN.to_string()
        } else {
            path.to_owned()
        }
    }

    /// The absolute form of `path`, if it is known. Like `cd`, it takes `..` before any symbolic
    /// link.
    pub(super) fn resolve(&self, path: &str, state: &State) -> Option<PathBuf> {
        let base = if path.starts_with('/') {
            "/"
        } else {
            &state.directory
        };
        self.budget.note(base.len() + path.len());
        let is_known =
            !gap::has_gap(path) && !gap::has_gap(base) && base.len() + path.len() < PATH_MAX;
        is_known.then(|| normalised(&joined(base, path)))
    }

    /// As `resolve`, but through symbolic links, where the path exists.
    pub(super) fn physical(&self, path: &str, state: &State) -> Option<PathBuf> {
        self.budget.note(16 * Budget::ITEM);
        let logical = self.resolve(path, state)?;
        Some(
            joined(&state.directory, path)
                .canonicalize()
                .unwrap_or(logical),
        )
    }

    /// Moves a program, not the shell, as `env -C` does.
    pub(super) fn enter(&self, path: &str, state: &mut State) {
        state.directory = directory_text(self.physical(path, state)).into();
    }

    fn will_exist(&self, directory: &Path) -> Walked<bool> {
        for step in self.steps.iter().rev().take(STEPS_RECALLED) {
            let Step::Run(invocation) = step else {
                continue;
            };
            let makes = match invocation.program() {
                Some("mkdir") => true,
                Some("rm" | "rmdir" | "mv") => false,
                _ => continue,
            };
            for path in paths_of(invocation) {
                self.budget.spend(Budget::ITEM + path.as_os_str().len())?;
                if if makes {
                    path.starts_with(directory)
                } else {
                    directory.starts_with(path)
                } {
                    return Ok(makes);
                }
            }
        }
        self.budget.spend(4 * Budget::ITEM)?;
        // What `mktemp` makes is known by its template.
        Ok(directory.is_dir()
            || directory
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains("XXX")))
    }
}

fn joined(base: &str, path: &str) -> PathBuf {
    Path::new(&gap::to_outside(base)).join(gap::to_outside(path))
}

fn directory_text(directory: Option<PathBuf>) -> String {
    let text = directory.as_deref().and_then(Path::to_str);
    text.map_or_else(
        || UNKNOWN.to_string(),
        |text| gap::from_outside(text).into_owned(),
    )
}

fn paths_of(invocation: &Invocation) -> impl Iterator<Item = PathBuf> {
    let directory = invocation.directory.as_deref().unwrap_or(Path::new(""));
    invocation
        .args()
        .iter()
        .filter_map(Word::known)
        .map(|arg| normalised(&directory.join(arg)))
}

fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            _ = normal.pop()
        } else {
            normal.push(component)
        }
    }
    normal
}
