use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::output::{self, Report};
use scc_base::program;
use scc_config::{keys, user};
use serde_json::{Value, json};

use crate::commands::Context;

pub fn show(context: &Context) -> Result<Report> {
    let settings = keys::shown(&context.paths)?;
    Report::new("ConfigShow", &settings, format!("{settings:#}"))
}

pub fn get(key: &str, context: &Context) -> Result<Report> {
    let value = keys::get(&context.paths, key)?;
    let text = value
        .as_str()
        .map_or_else(|| format!("{value:#}"), String::from);
    Report::new("ConfigGet", json!({ "key": key, "value": value }), text)
}

pub fn set(key: &str, value: &str, context: &Context) -> Result<Report> {
    keys::set(&context.paths, key, value, &output::warn)?;
    let value = keys::get(&context.paths, key)?;
    Report::new(
        "ConfigSet",
        json!({ "key": key, "value": value }),
        format!("{key} = {value}"),
    )
}

pub fn unset(key: &str, context: &Context) -> Result<Report> {
    keys::unset(&context.paths, key, &output::warn)?;
    Report::new(
        "ConfigSet",
        json!({ "key": key, "value": Value::Null }),
        format!("{key} is not set."),
    )
}

pub fn edit(context: &Context) -> Result<Report> {
    if !context.prompter.is_interactive() {
        return Err(Error::new(
            Kind::Usage,
            "cannot open an editor in a non-interactive run",
        )
        .hint("use `scc config set`"));
    }
    let path = user::path(&context.paths);
    if !path.exists() {
        user::update(&context.paths, |_| Ok(()))?;
    }
    // As with git, the variable may hold arguments too.
    let status = program::command("sh")
        .args(["-c", r#"${VISUAL:-${EDITOR:-vi}} "$1""#, "sh"])
        .arg(&path)
        .status();
    if !status.describe("cannot start the editor")?.success() {
        return Err(Error::new(Kind::General, "the editor failed").hint("set `EDITOR`"));
    }
    user::read(&context.paths, &output::warn)?;
    Report::new(
        "ConfigEdit",
        json!({ "path": path }),
        "Your settings are valid.",
    )
}
