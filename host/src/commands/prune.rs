use clap::Args;
use jiff::SignedDuration;
use scc_base::error::Result;
use scc_base::output::{self, Report};
use scc_config::Provider;
use scc_sandbox::{Engine, Garbage, Image, ImageSources, User};
use serde_json::json;

use super::Context;
use super::scope::ScopeArgs;
use super::sessions::parse_age;
use crate::{agent, environment};

/// Remove leftover containers, and outdated images and tools
#[derive(Args)]
pub struct PruneArgs {
    /// How old an outdated image or tool must be
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = parse_age)]
    older_than: SignedDuration,
    /// Also remove this workspace's package caches and private directories
    #[arg(long)]
    caches: bool,
    /// Also remove all agents and toolchains, so that the next launch fetches the newest that fit
    #[arg(long)]
    tools: bool,
    /// List what would be removed
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: &PruneArgs, context: &Context) -> Result<Report> {
    let config = ScopeArgs::default().load(context)?;
    let User { uid, gid } = User::current();
    let agents = Provider::ALL.map(|provider| agent::of(provider).profile().tool(&config));
    let wanted = environment::toolchains::tools(&config.environment)?
        .into_iter()
        .chain(agents);
    let wanted: Vec<String> = wanted.map(|tool| tool.volume()).collect();
    let mut sources = environment::image_sources(&config.environment);

    scc_sandbox::block_on(async {
        let engine = Engine::connect().await?;
        sources.pin_if_present(&engine).await?;
        let current = [
            Image::sandbox(&ImageSources::default(), uid, gid),
            Image::sandbox(&sources, uid, gid),
            Image::proxy_from(&sources),
        ];
        let mut tools = scc_sandbox::stored_tools(&engine).await?;
        tools.retain(|it| {
            args.tools || (!wanted.contains(&it.volume) && it.is_older_than(args.older_than))
        });
        let mut volumes = scc_sandbox::kept_volumes(&engine, &context.paths).await?;
        volumes.retain(|it| {
            !it.workspace.exists() || (args.caches && it.workspace == config.workspace)
        });
        let garbage = Garbage::find(&engine).await;
        let mut leftovers = [
            garbage.names(),
            volumes.iter().map(|it| it.name.clone()).collect(),
        ]
        .concat();
        leftovers.extend(tools.iter().map(|tool| tool.volume.clone()));
        let mut images = scc_sandbox::outdated_images(&engine, &current, args.older_than).await?;

        let text = if leftovers.is_empty() && images.is_empty() {
            "Nothing to remove.".to_owned()
        } else if args.dry_run {
            format!("Would remove:{}", list(&leftovers, &images))
        } else {
            context.prompter.agree(
                args.yes,
                &format!("Remove these?{}\n", list(&leftovers, &images)),
            )?;
            garbage.remove(&engine).await;
            let mut stays = |name: &str| {
                output::note(format!("`{name}` is in use, and stays"));
                leftovers.retain(|leftover| leftover != name);
            };
            for volume in &volumes {
                if !scc_sandbox::remove_volume(&engine, &volume.name).await? {
                    stays(&volume.name);
                }
            }
            for tool in &tools {
                if !tool.remove(&engine).await? {
                    stays(&tool.volume);
                }
            }
            for tag in std::mem::take(&mut images) {
                match scc_sandbox::remove_image(&engine, &tag).await? {
                    true => images.push(tag),
                    false => stays(&tag),
                }
            }
            format!("Removed:{}", list(&leftovers, &images))
        };
        Report::new(
            "Prune",
            json!({ "dry_run": args.dry_run, "leftovers": leftovers, "images": images }),
            text,
        )
    })
}

fn list(leftovers: &[String], images: &[String]) -> String {
    leftovers
        .iter()
        .chain(images)
        .map(|name| format!("\n  {name}"))
        .collect()
}
