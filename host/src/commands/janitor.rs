use clap::Args;
use scc_base::error::Result;
use scc_base::output::Report;

/// Clean up after the launch that holds stdin open
#[derive(Args)]
pub struct JanitorArgs {}

pub fn run() -> Result<Report> {
    scc_sandbox::block_on(scc_sandbox::serve_as_janitor())?;
    Report::new("Janitor", (), "")
}
