//! What a new exception would, and would not, let through.

use scc_base::error::{Error, Kind, Result};

use super::effective::EffectiveConfig;
use super::findings::Target;
use super::format::{Pattern, PluginRef, Targets};

pub fn targets(plugins: Vec<String>, mcp_servers: Vec<String>) -> Result<Targets> {
    let all = || plugins.iter().chain(&mcp_servers);
    if all().next().is_none() || all().any(|target| target.trim().is_empty()) {
        return Err(
            Error::new(Kind::General, "an exception needs something to allow")
                .hint("pass `--allow-plugin PLUGIN` or `--allow-mcp SERVER`"),
        );
    }
    let patterns = |texts: Vec<String>| texts.into_iter().map(Pattern::from).collect();
    Ok(Targets {
        plugins: patterns(plugins),
        mcp_servers: patterns(mcp_servers),
    })
}

/// For each item that the exception will not let through in this workspace, gives the reason.
pub fn caveats(config: &EffectiveConfig, allow: &Targets) -> Result<Vec<String>> {
    require_exceptions_allowed(config)?;
    let plugins = allow
        .plugins
        .iter()
        .map(|pattern| (Target::Plugin, pattern));
    let targets = plugins.chain(
        allow
            .mcp_servers
            .iter()
            .map(|pattern| (Target::McpServer, pattern)),
    );
    Ok(targets
        .filter_map(|(kind, pattern)| liftable(config, kind, pattern).err())
        .map(|error| error.to_string())
        .collect())
}

/// The one item of that name that is denied now.
pub fn denied_target(config: &EffectiveConfig, name: &str) -> Result<Targets> {
    require_exceptions_allowed(config)?;
    let pattern = Pattern::from(name.to_owned());
    match (
        liftable(config, Target::Plugin, &pattern),
        liftable(config, Target::McpServer, &pattern),
    ) {
        (Ok(plugin), _) => targets(vec![plugin.into()], Vec::new()),
        (_, Ok(server)) => targets(Vec::new(), vec![server.into()]),
        (Err(of_plugin), Err(of_server)) => Err(if of_server.kind == Kind::Governance {
            of_server
        } else {
            of_plugin
        }),
    }
}

/// The first denied item that the pattern would let through.
fn liftable<'a>(config: &'a EffectiveConfig, kind: Target, pattern: &Pattern) -> Result<&'a str> {
    let id = |text: &str| {
        PluginRef::try_from(text.to_owned())
            .ok()?
            .normalise(config.marketplaces.keys())
    };
    let covers = |item_kind: Target, item: &str| match kind {
        _ if item_kind != kind => false,
        Target::Plugin => id(item).is_some_and(|id| id.first_match([pattern]).is_some()),
        _ => pattern.matches(item),
    };
    let denied = config
        .findings
        .denied
        .iter()
        .filter(|denied| denied.reason.yields_to_exception());
    if let Some(denied) = denied
        .into_iter()
        .find(|denied| covers(denied.target_type, &denied.item))
    {
        return Ok(&denied.item);
    }
    let blocked = config
        .findings
        .blocked
        .iter()
        .find(|blocked| covers(blocked.target_type, &blocked.item));
    let unrequested = || {
        if kind == Target::Plugin {
            config.blocks.plugin(&id(pattern.as_str())?)
        } else {
            None
        }
    };
    Err(match blocked.map(|blocked| blocked.blocked_by.clone()).or_else(|| unrequested().map(|block| block.value)) {
        Some(rule) => Error::new(
            Kind::Governance,
            format!("`{pattern}` is blocked by `{rule}`, and no exception lifts a security block"),
        ),
        None => Error::new(Kind::General, format!("nothing that matches `{pattern}` is denied here"))
            .cause("an exception lets through only what a team, `.scc.yaml` or your own config asks for"),
    })
}

fn require_exceptions_allowed(config: &EffectiveConfig) -> Result<()> {
    match config.blocks.local_exceptions() {
        Some(rule) => Err(Error::new(Kind::Governance, "local exceptions are not allowed")
            .cause(format!("{} sets `{}`", rule.source, rule.value))
            .hint("make one with `--policy --id ID`, and ask the organisation's admin to publish it")),
        None => Ok(()),
    }
}
