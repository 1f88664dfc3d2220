//! How this module tells of problems that do not stop it. It prints nothing itself.

use std::sync::{Mutex, PoisonError};

use scc_base::error::Result;

/// Receives each warning, possibly from several threads.
pub type Warn<'a> = &'a (dyn Fn(String) + Sync);

/// An outcome and the warnings that led up to it. A failure has them too, since one may explain it.
#[must_use]
pub struct WithWarnings<T> {
    pub outcome: Result<T>,
    pub warnings: Vec<String>,
}

impl<T> WithWarnings<T> {
    pub(super) fn collect(work: impl FnOnce(Warn<'_>) -> Result<T>) -> Self {
        let warnings = Mutex::new(Vec::new());
        let outcome = work(&|warning| {
            warnings
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(warning)
        });
        Self {
            outcome,
            warnings: warnings
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// Passes the warnings on, and returns the outcome.
    pub fn report(self, warn: Warn<'_>) -> Result<T> {
        self.warnings.into_iter().for_each(warn);
        self.outcome
    }
}
