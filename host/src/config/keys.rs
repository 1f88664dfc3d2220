//! The developer's settings by dotted key, for `scc config show`, `get`, `set` and `unset`.

use serde_json::{Value, json};

use super::fetch::Refresh;
use super::format::{Secret, nearest, shown_arguments, shown_url};
use super::load::profile;
use super::schema::{FileKind, schema};
use super::setup::{self, Membership};
use super::user;
use crate::error::{Error, Kind, Result};
use crate::store::Paths;

/// The settings as written, without the secrets that they may hold.
pub fn shown(paths: &Paths) -> Result<Value> {
    let mut content = user::read_raw(paths)?;
    hide_secrets("", &mut content);
    Ok(content)
}

fn hide_secrets(key: &str, value: &mut Value) {
    match (key, value) {
        ("headers" | "env", Value::Object(entries)) => {
            entries.values_mut().for_each(|it| *it = json!(Secret::from(it.as_str().unwrap_or_default())));
        }
        ("url", Value::String(url)) => *url = shown_url(url),
        ("args", args @ Value::Array(_)) => {
            let words: Vec<String> = serde_json::from_value(args.take()).unwrap_or_default();
            *args = json!(shown_arguments(&words));
        }
        ("auth", Value::String(spec)) => *spec = scc_guard::event::redact(spec),
        (_, Value::Object(entries)) => entries.iter_mut().for_each(|(key, value)| hide_secrets(key, value)),
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| hide_secrets(key, item)),
        _ => {}
    }
}

/// Null for a key that is known and not set.
pub fn get(paths: &Paths, key: &str) -> Result<Value> {
    match key.split('.').try_fold(&shown(paths)?, |parent, segment| parent.get(segment)) {
        Some(value) => Ok(value.clone()),
        None => require_known(key).map(|()| Value::Null),
    }
}

/// The text is read as JSON where the key takes that, and as a string otherwise.
pub fn set(paths: &Paths, key: &str, text: &str) -> Result<()> {
    require_known(key)?;
    let value = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    match (key, &value) {
        ("organization_source" | "standalone", Value::Null | Value::Bool(true)) => setup::require_free_to_leave(paths)?,
        ("organization_source.url", _) | ("organization_source", _) => {
            return Err(Error::new(Kind::Usage, "the organisation is not set this way")
                .cause("its file must be checked first, and a token must not follow to another host")
                .hint("run `scc setup --org URL`"));
        }
        _ if matches!(key.split('.').next(), Some("cache" | "hooks" | "onboarding_seen")) => {
            return Err(Error::new(Kind::Config, format!("`{key}` is a setting of scc-cli, and has no effect"))
                .hint("`scc org schema user` lists the keys"));
        }
        ("selected_profile", Value::String(team)) => {
            profile(&Membership::read(paths)?.require_org(paths, Refresh::WhenExpired)?, team)?;
        }
        _ => {}
    }
    user::set(paths, key, value).or_else(|error| user::set(paths, key, json!(text)).map_err(|_| error))
}

pub fn unset(paths: &Paths, key: &str) -> Result<()> {
    get(paths, key)?;
    if key == "organization_source" {
        setup::require_free_to_leave(paths)?;
    }
    let (parents, last) = key.rsplit_once('.').unwrap_or(("", key));
    user::update(paths, |content| {
        let parent = parents.split_terminator('.').try_fold(content, |parent, segment| parent.get_mut(segment));
        parent.and_then(Value::as_object_mut).map(|entries| entries.shift_remove(last));
        Ok(())
    })
}

/// Checks the first segment. The parser checks the rest.
fn require_known(key: &str) -> Result<()> {
    let schema = schema(FileKind::User);
    let names = |pointer: &str| schema.pointer(pointer).and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
    let first = key.split('.').next().unwrap_or(key);
    if names("/properties").any(|name| name == first) {
        return Ok(());
    }
    let nested = [("defaults", "Defaults"), ("security", "Security")].into_iter().find_map(|(section, definition)| {
        let name = nearest(first, names(&format!("/$defs/{definition}/properties")).map(String::as_str))?;
        Some(format!("{section}.{name}"))
    });
    let meant = nearest(first, names("/properties").map(String::as_str)).map(String::from).or(nested);
    let hint = meant.map_or("`scc org schema user` lists the keys".into(), |meant| {
        format!("did you mean `{meant}{}`?", &key[first.len()..])
    });
    Err(Error::new(Kind::Config, format!("there is no setting `{key}`")).hint(hint))
}
