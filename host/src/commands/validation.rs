//! What `org validate` and `team validate` have in common.

use crate::config::validate::Review;
use crate::error::{Error, Kind, Result};
use crate::output::{self, Report};

/// The answer of a `validate` command about `subject`.
pub fn report(review: Review, kind: &'static str, data: serde_json::Value, subject: &str) -> Result<Report> {
    review.warnings.into_iter().for_each(output::warn);
    if review.errors.is_empty() {
        return Report::new(kind, data, format!("{subject} is valid."));
    }
    let failure = Error::new(Kind::Validation, format!("`{subject}` is not valid"));
    Ok(Report::new(kind, data, "")?.failed(review.errors.iter().fold(failure, Error::cause)))
}
