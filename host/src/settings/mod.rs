//! The configuration as commands use it: with its warnings shown, its questions asked and its
//! changes audited.

mod audited;
mod team;

use std::path::Path;

use jiff::SignedDuration;

pub use audited::{add_exception, approve, remove_exceptions};
pub use team::{pick_team, settle_differing_teams, settle_team};

use scc_base::error::Result;
use scc_base::output;
use scc_base::store::Paths;
use scc_checkpoints::Limits;
use scc_config::format::PROJECT_FILE;
use scc_config::trust::{ProjectFiles, Record};
use scc_config::{EffectiveConfig, LoadOptions};

/// The settings in force in a workspace, given its canonical root, for a command that starts
/// nothing.
pub fn load(paths: &Paths, workspace: &Path, options: &LoadOptions) -> Result<EffectiveConfig> {
    let config = scc_config::load(paths, workspace, options)
        .report(&output::warn)?
        .config;
    if config.findings.await_approval() {
        output::warn(format!(
            "`{PROJECT_FILE}` widens access, which needs your approval; review it with `scc trust`"
        ));
    }
    Ok(config)
}

/// Like [`load`], for project files and approvals that the caller supplies.
pub fn load_with(
    paths: &Paths,
    workspace: &Path,
    options: &LoadOptions,
    files: &ProjectFiles,
    record: &Record,
) -> Result<EffectiveConfig> {
    Ok(
        scc_config::load_with(paths, workspace, options, files, record)
            .report(&output::warn)?
            .config,
    )
}

/// Like [`load`], but says what is left out, and records what the session starts under.
pub fn load_for_launch(
    paths: &Paths,
    workspace: &Path,
    options: &LoadOptions,
) -> Result<EffectiveConfig> {
    let loaded = scc_config::load(paths, workspace, options).report(&output::warn)?;
    let config = &loaded.config;
    if let Some(path) = &config.environment.devcontainer
        && let Some(names) = &loaded.left_out_briefly
    {
        output::note(format!(
            "left out of `{path}`: {}; `scc config explain` says why",
            output::one_line(names)
        ));
    }
    config.findings.refusals().for_each(output::warn);
    for exception in &config.findings.applied_exceptions {
        audited::record_applied(paths, workspace, exception)?;
    }
    loaded.remember_launch(paths)?;
    Ok(loaded.config)
}

pub fn checkpoint_limits(config: &EffectiveConfig) -> Limits {
    let settings = &config.checkpoints;
    let days = u32::try_from(settings.keep_days.value).unwrap_or(u32::MAX);
    Limits {
        age: SignedDuration::from_hours(i64::from(days) * 24),
        store_size: settings.max_store_mb.value.saturating_mul(1 << 20),
        ignored_file: settings.max_file_mb.value.saturating_mul(1 << 20),
    }
}

/// The limits in a workspace, outside a session. Saving work waits for the network only if nothing
/// is cached, and a broken project file, which any agent can leave, does not stop it.
pub fn load_checkpoint_limits(paths: &Paths, workspace: &Path) -> Result<Limits> {
    let record = Record::read(paths, workspace)?;
    let load = |files: &ProjectFiles| {
        let options = |offline| LoadOptions {
            offline,
            grants_nothing: true,
            ..LoadOptions::default()
        };
        let load = |offline| load_with(paths, workspace, &options(offline), files, &record);
        load(true)
            .or_else(|_| load(false))
            .map(|config| checkpoint_limits(&config))
    };
    ProjectFiles::read(workspace)
        .and_then(|files| load(&files))
        .or_else(|broken| {
            load(&record.approved)
                .inspect(|_| output::warn(format!("going on without a project file: {broken}")))
        })
}
