use clap::Args;
use scc_base::error::Result;
use scc_base::output::{self, Report, table};
use scc_checkpoints::quarantine::{Quarantine, Quarantined, Whereabouts};
use serde_json::json;

use super::{Context, Place, local_time};

/// List the changes to git's metadata that were taken out, or put one back
#[derive(Args)]
pub struct QuarantineArgs {
    /// Show this change, then put it back and trust it
    #[arg(long, value_name = "ID")]
    restore: Option<String>,
    /// Do not ask first
    #[arg(short, long, requires = "restore")]
    yes: bool,
}

pub fn run(args: &QuarantineArgs, place: &Place, context: &Context) -> Result<Report> {
    if let Some(id) = &args.restore {
        let restored = Quarantine::new(&context.paths).restore(id, |change, content| {
            output::note(format!(
                "the change to {} is:\n{}",
                change.subject(),
                content.trim_end()
            ));
            context.prompter.agree(
                args.yes,
                "Git on this machine may run what it names. Put it back?",
            )
        })?;
        return Report::new(
            "QuarantineRestored",
            &restored,
            format!("Restored {}.", restored.subject()),
        );
    }
    let changes = place.timeline(context)?.quarantined()?;
    let row = |change: &Quarantined| {
        let (Whereabouts::Id(id) | Whereabouts::RenamedTo(id)) = &change.whereabouts;
        [id.clone(), local_time(change.time), change.subject()]
    };
    let text = match changes.is_empty() {
        true => "Nothing is quarantined.".into(),
        false => table(["ID", "TIME", "CHANGE"], changes.iter().map(row)),
    };
    Report::new("QuarantineList", json!({ "changes": changes }), text)
}
