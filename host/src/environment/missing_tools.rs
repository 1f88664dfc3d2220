//! The programs that a session asked for and its sandbox lacked, and how to get them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use scc_config::format::PROJECT_FILE;
use scc_protocol::session::missing_tool;
use scc_sandbox::{FILES_DIRECTORY, PlanDraft, SandboxFile};

use crate::project::KnownTool;
use crate::supervisor::Services;

const BASH_FILE: &str = "bash-env.sh";
const MAX_LISTED: usize = 8;
const MAX_NAME_BYTES: usize = 40;

/// Has bash report each command that it cannot find.
pub(super) fn add_to(plan: &mut PlanDraft) {
    plan.files.push(SandboxFile::new(
        BASH_FILE,
        include_str!("../../../images/sandbox/bash-env.sh"),
    ));
    plan.environment.insert(
        "BASH_ENV".to_owned(),
        format!("{FILES_DIRECTORY}/{BASH_FILE}"),
    );
}

#[derive(Clone, Default)]
pub struct MissingTools(Arc<Mutex<BTreeSet<String>>>);

impl MissingTools {
    pub fn serve(&self, services: &mut Services) {
        let programs = self.0.clone();
        services.add(missing_tool::SERVICE, move |program: String| {
            let mut programs = programs.lock().unwrap_or_else(PoisonError::into_inner);
            // A toolchain's programs are few, and matter more than a flood of typing errors.
            if KnownTool::providing(&program).is_some()
                || (is_plain_name(&program) && programs.len() < MAX_LISTED)
            {
                programs.insert(program);
            }
            Ok(())
        });
    }

    /// Lines for the exit summary, and none if nothing was missing.
    pub fn lines(&self) -> Vec<String> {
        let programs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if programs.is_empty() {
            return Vec::new();
        }
        let line = |program: &String| match KnownTool::providing(program) {
            Some(known) => format!(
                "  {program}  [add `{}` to `environment.toolchains`]",
                known.name
            ),
            None => format!(
                "  {program}  [add its package to `environment.toolchains` or `environment.packages`]"
            ),
        };
        let heading = format!(
            "the sandbox lacks these tools; after a change to `{PROJECT_FILE}`, run `scc trust`:"
        );
        [heading]
            .into_iter()
            .chain(programs.iter().map(line))
            .collect()
    }
}

/// Whether the text looks like a program's name. It comes from the sandbox, so it is not trusted.
fn is_plain_name(program: &str) -> bool {
    program.len() <= MAX_NAME_BYTES
        && program.starts_with(|c: char| c.is_ascii_alphanumeric())
        && program
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
}
