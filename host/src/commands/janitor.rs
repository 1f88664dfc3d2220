use clap::Args;

use crate::error::Result;
use crate::output::Report;
use crate::sandbox;

/// Clean up after the launch that holds stdin open
#[derive(Args)]
pub struct JanitorArgs {}

pub fn run() -> Result<Report> {
    sandbox::block_on(sandbox::serve_as_janitor())?;
    Report::new("Janitor", (), "")
}
