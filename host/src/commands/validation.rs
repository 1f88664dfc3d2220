//! What `org validate` and `team validate` have in common.

use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Report};
use scc_config::validate::Review;

/// The answer of a `validate` command about `subject`.
pub fn report(
    review: Review,
    kind: &'static str,
    data: serde_json::Value,
    subject: &str,
) -> Result<Report> {
    review.warnings.into_iter().for_each(output::warn);
    if review.errors.is_empty() {
        return Report::new(kind, data, format!("{subject} is valid."));
    }
    let failure = Error::new(Kind::Validation, format!("`{subject}` is not valid"));
    Ok(Report::new(kind, data, "")?.failed(review.errors.iter().fold(failure, Error::cause)))
}
