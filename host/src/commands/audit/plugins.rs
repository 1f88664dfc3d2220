use scc_base::error::{Error, Kind, Result};
use scc_base::output::{Report, count, one_line};
use scc_config::Provider;
use scc_config::explain::section;
use serde_json::json;

use crate::agent::{self, Variables};
use crate::commands::Context;
use crate::commands::scope::ScopeArgs;
use crate::marketplace::{self, AuditedPlugin, PluginOrigin};

pub fn run(scope: &ScopeArgs, context: &Context) -> Result<Report> {
    let claude_home = agent::of(Provider::Claude)
        .profile()
        .directory_in(&context.paths.home, &Variables::of_this_process());
    let plugins = marketplace::audit(
        &context.paths,
        &scope.load(context)?,
        scope.offline,
        &claude_home,
    )?;
    let those =
        |test: fn(&AuditedPlugin) -> bool| plugins.iter().filter(|plugin| test(plugin)).count();
    let problems = those(|plugin| !plugin.contents.problems.is_empty());
    let summary = json!({
        "total": plugins.len(),
        "clean": those(|plugin| findings(plugin).is_empty()),
        "parsed": those(|plugin| !plugin.contents.hooks.is_empty() || !plugin.contents.mcp_servers.is_empty()),
        "problems": problems,
        "blocked": those(AuditedPlugin::hits_a_block),
        "unavailable": those(|plugin| plugin.unavailable.is_some()),
    });
    let warnings: Vec<&String> = plugins
        .iter()
        .filter_map(|plugin| plugin.unavailable.as_ref())
        .collect();
    let data =
        json!({ "schemaVersion": 1, "summary": summary, "plugins": plugins, "warnings": warnings });

    let described: Vec<String> = plugins.iter().map(describe).collect();
    let text = if plugins.is_empty() {
        "No plugins are enabled or installed.".into()
    } else {
        described.join("\n")
    };
    let report = Report::new("PluginAudit", data, text)?;
    let failure = Error::new(
        Kind::General,
        format!("cannot read the manifests of {}", count(problems, "plugin")),
    );
    Ok(if problems == 0 {
        report
    } else {
        report.failed(failure)
    })
}

fn describe(plugin: &AuditedPlugin) -> String {
    let place = if plugin.origin == PluginOrigin::Host {
        " (installed on the host, outside any sandbox)"
    } else {
        ""
    };
    let title = format!("{}{place}", one_line(&plugin.name));
    section(&title, findings(plugin)).unwrap_or_else(|| format!("{title}: no hooks or MCP servers"))
}

fn findings(plugin: &AuditedPlugin) -> Vec<String> {
    let blocked = |rule: &String| format!("blocked by `{rule}`");
    let contents = &plugin.contents;
    let hooks = contents
        .hooks
        .iter()
        .map(|hook| format!("hook on {}: {}", hook.event, hook.runs));
    let servers = contents.mcp_servers.iter().map(|it| {
        format!(
            "MCP server {} ({}): {}",
            it.server.name,
            it.server.target(),
            it.blocked_by.as_ref().map_or("allowed".into(), blocked)
        )
    });
    let troubles = plugin
        .unavailable
        .iter()
        .chain(&contents.problems)
        .map(|trouble| format!("not checked: {trouble}"));
    plugin
        .blocked_by
        .iter()
        .map(blocked)
        .chain(hooks)
        .chain(servers)
        .chain(troubles)
        .collect()
}
