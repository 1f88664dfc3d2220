use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_config::fetch::Fetchable;
use scc_config::setup::{Membership, no_organisation};
use scc_config::validate::Review;
use serde_json::json;

use crate::commands::setup::AuthArgs;
use crate::commands::{Context, validation};

pub fn run(source: Option<&str>, auth: &AuthArgs, context: &Context) -> Result<Report> {
    let origin = match source {
        Some(address) => auth.origin(context, address)?,
        None => Membership::read(&context.paths, &output::warn)?
            .authority
            .origin
            .ok_or_else(no_organisation)?,
    };
    let parsed = origin.parse(&origin.content(&output::warn)?);
    let review = parsed
        .as_ref()
        .map_or_else(Review::of_failure, Review::of_org);
    let (schema_errors, semantic_errors) = if parsed.is_ok() {
        (&[][..], &review.errors[..])
    } else {
        (&review.errors[..], &[][..])
    };
    let source = origin.location.to_string();
    let data = json!({
        "source": source,
        "schema_version": "1.0.0",
        "valid": review.errors.is_empty(),
        "schema_errors": schema_errors,
        "semantic_errors": semantic_errors,
        "warnings": review.warnings,
    });
    validation::report(review, "OrgValidation", data, &source)
}
