use std::path::{Path, PathBuf};

use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Report};
use scc_config::fetch::{Refresh, read_file, team_file};
use scc_config::format::TeamFile;
use scc_config::profile;
use scc_config::setup::Membership;
use scc_config::validate::Review;
use serde_json::json;

use crate::commands::{Context, validation};

/// Check a team, or a team file before it is published
#[derive(Args)]
pub struct ValidateArgs {
    /// The team whose limits apply [default: the selected one; with --file, none]
    name: Option<String>,
    /// A team file to check in place of the published one
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Also list the plugins that the file asks for
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(args: &ValidateArgs, context: &Context) -> Result<Report> {
    let given = args.file.as_deref().map(read).transpose()?;
    let (team, file, review) = match (&args.name, given) {
        (None, Some(file)) => {
            let review = file
                .as_ref()
                .err()
                .map(Review::of_failure)
                .unwrap_or_default();
            (None, file.ok(), review)
        }
        (name, given) => against_org(context, name.as_deref(), given)?,
    };
    if args.verbose {
        for plugin in file.iter().flat_map(|file| &file.enabled_plugins) {
            output::note(format!("it asks for {plugin}"));
        }
    }
    let subject = args
        .file
        .as_ref()
        .map(|path| path.display().to_string())
        .or(team.clone())
        .unwrap_or_default();
    let data = json!({ "team": team, "file": args.file, "valid": review.errors.is_empty(), "errors": review.errors, "warnings": review.warnings });
    validation::report(review, "TeamValidate", data, &subject)
}

/// The outer failure is a file that cannot be read; the inner, one that is not valid.
fn read(path: &Path) -> Result<Result<TeamFile>> {
    Ok(TeamFile::parse(
        &path.display().to_string(),
        &read_file(path)?,
    ))
}

fn against_org(
    context: &Context,
    name: Option<&str>,
    given: Option<Result<TeamFile>>,
) -> Result<(Option<String>, Option<TeamFile>, Review)> {
    let membership = Membership::read(&context.paths, &output::warn)?;
    let org = membership.require_org(&context.paths, Refresh::WhenExpired, &output::warn)?;
    let unnamed =
        || Error::new(Kind::Usage, "no team is selected").hint("name a team, or pass `--file`");
    let team = name.or(membership.team(&org)).ok_or_else(unnamed)?;
    let profile = profile(&org, team)?;
    let file = match given {
        Some(file) => {
            file.and_then(|file| file.check_against(&org, team, profile).map(|()| Some(file)))
        }
        None => team_file(&context.paths, &org, team, Refresh::Now, &output::warn),
    };
    Ok(match file {
        Ok(file) => (
            Some(team.into()),
            file.clone(),
            Review::of_team(&org, team, file.as_ref()),
        ),
        Err(error) => (Some(team.into()), None, Review::of_failure(&error)),
    })
}
