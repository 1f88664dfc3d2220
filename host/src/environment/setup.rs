//! Runs `environment.setup` in a sandbox, and remembers what it ran on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use scc_base::error::Result;
use scc_base::output;
use scc_base::store::{self, Lock, Paths, Stored};
use scc_config::Environment;
use scc_sandbox::{Execution, FittedPlan, Mount, Sandbox};
use serde::{Deserialize, Serialize};

use super::variables;
use crate::project::{self, ProjectTree};

const RECORD_FILE: &str = "setup.json";

/// What the last set-up of a workspace ran on, and what it achieved.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// A digest of the image, the toolchains and the volumes.
    sandbox: String,
    /// The directories that held lock files. A launch looks only there, and so walks no tree.
    directories: BTreeSet<String>,
    /// A digest of each lock file.
    lock_files: BTreeMap<String, String>,
    /// The commands before the first that failed.
    succeeded: Vec<String>,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

pub struct Setup<'a> {
    environment: &'a Environment,
    fitted: &'a FittedPlan<'a>,
    record: PathBuf,
}

impl<'a> Setup<'a> {
    /// `None` if there is nothing to run in this sandbox.
    pub fn pending(
        paths: &Paths,
        environment: &'a Environment,
        fitted: &'a FittedPlan<'a>,
        sandbox: &Sandbox,
    ) -> Result<Option<Self>> {
        let setup = Self {
            environment,
            fitted,
            record: paths
                .workspace_state(&fitted.plan().workspace_root)
                .join(RECORD_FILE),
        };
        if sandbox.has_new_volumes() {
            store::remove_if_present(&setup.record)?;
        }
        if environment.setup.is_empty() {
            return Ok(None);
        }
        Ok((setup.done()? < environment.setup.len()).then_some(setup))
    }

    /// A command that fails is reported and the session goes on, since the sandbox is where it can
    /// be mended.
    pub async fn run(&self, sandbox: &Sandbox) -> Result<()> {
        let _turn = self.wait_for_lock().await?;
        let commands = &self.environment.setup;
        let mut done = self.done()?;
        // An install that is killed leaves half of its files, whatever the lock files say
        // afterwards.
        store::remove_if_present(&self.record)?;
        let mut variables = variables::for_setup(self.fitted.plan(), self.environment);
        // husky would point git at hooks in the workspace, and the quarantine would take that back.
        variables.insert("HUSKY".to_owned(), "0".to_owned());
        // See `images/sandbox/bash-env.sh`.
        variables.insert("SCC_SETUP".to_owned(), "1".to_owned());
        for (index, command) in commands
            .iter()
            .map(|command| command.as_str())
            .enumerate()
            .skip(done)
        {
            output::note(format!("setting up: {}", output::one_line(command)));
            let execution = shell_command(
                command,
                &self.fitted.plan().workspace_root,
                variables.clone(),
            );
            match sandbox
                .container()
                .run_with_progress(execution, command)
                .await
            {
                Ok(()) if index == done => done += 1,
                Ok(()) => {}
                Err(error) => output::warn(
                    error
                        .within("the set-up failed, and runs again at the next launch")
                        .to_string(),
                ),
            }
        }
        let succeeded = commands[..done].iter().map(ToString::to_string).collect();
        // An install may write a lock file, so they are read afterwards.
        let directories =
            project::lock_directories(&ProjectTree::read(&self.fitted.plan().workspace_root)?);
        let lock_files =
            project::lock_file_digests(&self.fitted.plan().workspace_root, &directories);
        store::save(
            &self.record,
            &Record {
                sandbox: self.sandbox_digest(),
                directories,
                lock_files,
                succeeded,
            },
        )
    }

    /// How many commands need not run again. One that runs may undo the work of all that follow it.
    fn done(&self) -> Result<usize> {
        let record: Record = store::load(&self.record)?.unwrap_or_default();
        // With no cache, what an install put there is gone.
        let is_current = self.environment.package_caches.value
            && record.sandbox == self.sandbox_digest()
            && record.lock_files
                == project::lock_file_digests(
                    &self.fitted.plan().workspace_root,
                    &record.directories,
                );
        let pairs = self.environment.setup.iter().zip(&record.succeeded);
        output::debug(if is_current {
            "the last set-up is current"
        } else {
            "the last set-up is out of date"
        });
        Ok(if is_current {
            pairs
                .take_while(|(command, succeeded)| command.as_str() == *succeeded)
                .count()
        } else {
            0
        })
    }

    /// Neither the agent nor the guard's version is part of it, since no install depends on them.
    fn sandbox_digest(&self) -> String {
        let kept: Vec<&Mount> = self
            .fitted
            .plan()
            .mounts
            .iter()
            .filter(|it| matches!(it, Mount::Kept { .. }))
            .collect();
        let image = self.fitted.project_image();
        store::digest(
            serde_json::json!([image.tag(), self.environment.toolchains, kept]).to_string(),
        )
    }

    /// Sandboxes of one workspace share its volumes. It polls, because a wait in `flock` could not
    /// be cancelled.
    async fn wait_for_lock(&self) -> Result<Lock> {
        let mut notice = Some("waiting for another sandbox to finish the set-up");
        loop {
            if let Some(lock) = Lock::try_exclusive(&self.record.with_extension("running"))? {
                return Ok(lock);
            }
            notice.take().into_iter().for_each(output::note);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }
}

/// Text for bash, which stops at the first command that fails.
pub fn shell_command(
    text: &str,
    directory: &Path,
    environment: BTreeMap<String, String>,
) -> Execution {
    Execution {
        directory: Some(directory.display().to_string()),
        environment,
        ..Execution::of(&["bash", "-ec", text])
    }
}
