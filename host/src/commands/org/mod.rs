mod init;
mod status;
mod update;
mod validate;

use clap::Subcommand;
use scc_base::error::Result;
use scc_base::output::{Prompter, Report};
use scc_config::schema::{FileKind, schema};
use serde_json::json;

use super::setup::{self, AuthArgs};
use super::{Context, choices};

/// Write, check and fetch the organisation's file
#[derive(Subcommand)]
#[command(defer = true)]
pub enum OrgCommand {
    /// Check a file before it is published, and warn of surprises
    Validate {
        /// An HTTPS URL, a GitHub or GitLab shorthand, or a path [default: the one that is set up]
        source: Option<String>,
        #[command(flatten)]
        auth: AuthArgs,
    },
    Update(update::UpdateArgs),
    /// Show the organisation, the team and the age of the cached copy
    Status,
    /// Print a JSON Schema
    Schema {
        /// The kind of file
        #[arg(default_value = "org", value_parser = choices::file_kind())]
        file: FileKind,
    },
    Init(init::InitArgs),
    /// The same as `scc setup --org SOURCE`, asking nothing
    Import {
        /// An HTTPS URL, a GitHub or GitLab shorthand, or a path
        source: String,
        /// Only check it
        #[arg(short, long)]
        preview: bool,
        #[command(flatten)]
        auth: AuthArgs,
    },
}

pub fn run(command: OrgCommand, context: &Context) -> Result<Report> {
    match command {
        OrgCommand::Validate { source, auth } => validate::run(source.as_deref(), &auth, context),
        OrgCommand::Update(args) => update::run(&args, context),
        OrgCommand::Status => status::run(context),
        OrgCommand::Schema { file } => {
            let schema = schema(file);
            Report::new(
                "OrgSchema",
                json!({ "schema_version": "1.0.0", "schema": schema }),
                format!("{schema:#}"),
            )
        }
        OrgCommand::Init(args) => init::run(&args),
        OrgCommand::Import {
            source,
            preview: true,
            auth,
        } => validate::run(Some(&source), &auth, context),
        OrgCommand::Import {
            source,
            preview: false,
            auth,
        } => setup::connect(
            context,
            auth.origin(context, &source)?,
            None,
            Prompter::new(false),
        ),
    }
}
