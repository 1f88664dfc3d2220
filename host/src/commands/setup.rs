use clap::Args;
use scc_base::error::{Error, Kind, Result};
use scc_base::output::{self, Prompter, Report};
use scc_config::fetch::{Origin, may_need_token};
use scc_config::format::{Auth, OrgFile, Organization};
use scc_config::setup::{self, Membership};
use scc_config::validate::Review;
use serde_json::json;

use super::Context;
use crate::settings;

/// Connect to an organisation and choose a team, or run on your own config
#[derive(Args, Default)]
pub struct SetupArgs {
    /// The organisation's file: an HTTPS URL, github:OWNER/REPO:PATH, gitlab:GROUP/REPO:PATH or a path
    #[arg(long, alias = "org-url", value_name = "SOURCE")]
    org: Option<String>,
    /// The team to work in
    #[arg(short, long, short_alias = 'p', alias = "profile")]
    team: Option<String>,
    #[command(flatten)]
    auth: AuthArgs,
    /// Use no organisation
    #[arg(long, conflicts_with_all = ["org", "team", "auth"])]
    standalone: bool,
    /// Set your present settings aside first
    #[arg(long)]
    reset: bool,
    /// Ask nothing that has a default
    #[arg(short, long)]
    quick: bool,
}

#[derive(Args, Default)]
pub struct AuthArgs {
    /// Where the token for a private file is: env:VARIABLE or command:PROGRAM
    #[arg(long, value_name = "SPEC")]
    auth: Option<String>,
    /// The header that carries the token [default: Authorization, or PRIVATE-TOKEN for GitLab]
    #[arg(long, value_name = "NAME", requires = "auth")]
    auth_header: Option<String>,
}

impl AuthArgs {
    pub fn origin(&self, context: &Context, address: &str) -> Result<Origin> {
        // Parsed here because clap would print a value that it refuses, and this one may be a
        // token.
        let auth = self.auth.clone().map(Auth::try_from).transpose();
        let auth =
            auth.map_err(|fix| Error::new(Kind::Usage, "`--auth` is not valid").hint(fix))?;
        setup::origin(&context.paths, address, auth, self.auth_header.clone())
    }
}

pub fn run(mut args: SetupArgs, context: &Context) -> Result<Report> {
    if args.reset {
        let aside = setup::reset(&context.paths, &output::warn)?;
        let text = aside
            .as_ref()
            .map_or("There were no settings to reset.".into(), |it| {
                format!("Your settings are kept as {}.", it.display())
            });
        if args.org.is_none() && !args.standalone {
            return Report::new("Setup", json!({ "reset": true, "backup": aside }), text);
        }
        output::note(text);
    }
    let address = match args.org.take() {
        None if !args.standalone => address_unless_standalone(context, &mut args)?,
        given => given,
    };
    let Some(address) = address else {
        setup::go_standalone(&context.paths, &output::warn)?;
        return Report::new(
            "Setup",
            json!({ "standalone": true }),
            "Set up standalone. Run `scc` in a project to start.",
        );
    };
    let prompter = if args.quick {
        Prompter::new(false)
    } else {
        context.prompter
    };
    connect(
        context,
        args.auth.origin(context, &address)?,
        args.team.as_deref(),
        prompter,
    )
}

/// The present organisation where the flags or a pin imply it, and otherwise what the user answers.
fn address_unless_standalone(context: &Context, args: &mut SetupArgs) -> Result<Option<String>> {
    let authority = Membership::read(&context.paths, &output::warn)?.authority;
    let keeps_org = authority.is_pinned() || args.team.is_some() || args.auth.auth.is_some();
    if keeps_org && let Some(origin) = authority.origin {
        return Ok(Some(origin.source.url));
    }
    let question = "URL of your organisation's config (or `standalone`):";
    let answer = context
        .prompter
        .text(question, "pass `--org SOURCE` or `--standalone`")?;
    match answer.trim() {
        "standalone" => Ok(None),
        "" => Err(Error::cancelled()),
        address => {
            if args.auth.auth.is_none() && !args.quick && needs_token(context, address)? {
                let question = "It needs a token. Where is that (env:VARIABLE or command:PROGRAM)?";
                args.auth.auth = Some(context.prompter.text(question, "pass `--auth SPEC`")?);
            }
            Ok(Some(address.into()))
        }
    }
}

fn needs_token(context: &Context, address: &str) -> Result<bool> {
    let outcome = setup::origin(&context.paths, address, None, None)?.content(&output::warn);
    Ok(outcome.is_err_and(|error| may_need_token(&error)))
}

pub fn connect(
    context: &Context,
    origin: Origin,
    team: Option<&str>,
    prompter: Prompter,
) -> Result<Report> {
    let source = origin.location.to_string();
    let settle_team =
        |org: &OrgFile, earlier: Option<&str>| settings::settle_team(org, team, earlier, prompter);
    let (org, team) = setup::connect(&context.paths, origin, settle_team, &output::warn)?;
    let team = team.as_deref().or(org.default_profile());
    team.into_iter()
        .flat_map(|team| Review::of_team(&org, team, None).errors)
        .for_each(output::warn);

    let organization = org.organization().unwrap_or_else(Organization::unnamed);
    let next = match team {
        Some(team) => format!(", team {team}. Run `scc` in a project to start."),
        None if org.profiles.is_empty() => ". Run `scc` in a project to start.".into(),
        None => ". Only its defaults apply until you choose a team with `scc team switch`.".into(),
    };
    let text = format!("Connected to {}{next}", organization.name);
    Report::new(
        "Setup",
        json!({ "standalone": false, "source": source, "organization": organization, "team": team }),
        text,
    )
}
