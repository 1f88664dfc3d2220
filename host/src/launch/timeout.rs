//! The session's time limit: a warning, then a stop from which the session can be resumed.

use std::time::Duration;

use jiff::SignedDuration;
use scc_base::output;
use scc_config::{EffectiveConfig, Sourced};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::interrupts::Interrupt;
use crate::audit::{Event, Severity, Trail};

const MAX_WARNING_LEAD: Duration = Duration::from_mins(10);

/// Starts the clock, which stops when the returned value is dropped.
pub(super) fn enforce(
    config: &EffectiveConfig,
    trail: &Trail,
    interrupts: UnboundedSender<Interrupt>,
) -> JoinSet<()> {
    let mut clock = JoinSet::new();
    let Sourced {
        value: Some(hours),
        source,
    } = config.session.timeout_hours.clone()
    else {
        return clock;
    };
    let trail = trail.clone();
    let notice = MAX_WARNING_LEAD.min(hours.duration() / 4);
    clock.spawn(async move {
        sleep(hours.duration() - notice).await;
        let left = SignedDuration::from_secs(notice.as_secs().max(1).cast_signed());
        output::warn(format!(
            "this session stops in {left:#}, at the limit of {hours} that {source} sets"
        ));
        sleep(notice).await;
        trail.record(
            Event::new(
                "launch.timed_out",
                Severity::Warning,
                "the session reached its limit",
            )
            .with("limit", hours),
        );
        let reason = format!(
            "the session has reached its limit of {hours}; go on with `scc start --resume`"
        );
        // If nobody listens, the session is over already.
        let _ = interrupts.send(Interrupt::Stop(reason));
    });
    clock
}
