//! The debug log, which `SCC_LOG=debug` switches on. It goes to stderr.

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::Instant;

use anstyle::Style;
use scc_protocol::event::redact;

use super::{labelled, one_line, warn};

const VARIABLE: &str = "SCC_LOG";

/// When the log started, if there is one.
static STARTED_AT: LazyLock<Option<Instant>> =
    LazyLock::new(|| match std::env::var(VARIABLE).as_deref() {
        Ok("debug") => Some(Instant::now()),
        Ok("") | Err(_) => None,
        Ok(_) => {
            warn(format!("`{VARIABLE}` has no effect unless it is `debug`"));
            None
        }
    });

/// Logs one step. Give it names and never values: a command's arguments, like a variable, can hold
/// a secret.
pub fn debug(step: impl Display) {
    if let Some(started_at) = *STARTED_AT {
        let line = format!(
            "{:.3} s {}",
            started_at.elapsed().as_secs_f64(),
            one_line(&redact(&step.to_string()))
        );
        labelled("debug", Style::new(), &line);
    }
}
