//! Why a command could not be put under the gate.

use std::fmt::{self, Display};

/// The exit code when the gate itself fails, as with `env` and `timeout`.
pub const FAILED: u8 = 125;

#[derive(Clone, Debug)]
pub struct Failure(pub String);

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

pub trait OrFail<T> {
    /// Fails with `cannot <attempt>: <cause>`.
    fn cannot(self, attempt: &str) -> Result<T, Failure>;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    fn cannot(self, attempt: &str) -> Result<T, Failure> {
        self.map_err(|cause| Failure(format!("cannot {attempt}: {cause}")))
    }
}
