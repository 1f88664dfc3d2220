//! The developer's settings by dotted key, for `scc config show`, `get`, `set` and `unset`.

use scc_base::error::{Error, Kind, Result};
use scc_base::store::Paths;
use serde_json::{Map, Value, json};

use super::fetch::Refresh;
use super::format::{Secret, nearest, shown_arguments, shown_url};
use super::load::profile;
use super::schema::{FileKind, schema};
use super::setup::{self, Membership};
use super::user;
use super::warnings::Warn;

/// The settings as written, without the secrets that they may hold.
pub fn shown(paths: &Paths) -> Result<Value> {
    let mut content = user::read_raw(paths)?;
    hide_secrets("", &mut content);
    Ok(content)
}

fn hide_secrets(key: &str, value: &mut Value) {
    match (key, value) {
        ("headers" | "env", Value::Object(entries)) => {
            entries
                .values_mut()
                .for_each(|it| *it = json!(Secret::from(it.as_str().unwrap_or_default())));
        }
        ("url", Value::String(url)) => *url = shown_url(url),
        ("args", args @ Value::Array(_)) => {
            let words: Vec<String> = serde_json::from_value(args.take()).unwrap_or_default();
            *args = json!(shown_arguments(&words));
        }
        ("auth", Value::String(spec)) => *spec = scc_protocol::event::redact(spec),
        (_, Value::Object(entries)) => entries
            .iter_mut()
            .for_each(|(key, value)| hide_secrets(key, value)),
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| hide_secrets(key, item)),
        _ => {}
    }
}

/// Null for a key that is known and not set.
pub fn get(paths: &Paths, key: &str) -> Result<Value> {
    match key
        .split('.')
        .try_fold(&shown(paths)?, |parent, segment| parent.get(segment))
    {
        Some(value) => Ok(value.clone()),
        None => require_known(key).map(|()| Value::Null),
    }
}

/// The text is read as JSON where the key takes that, and as a string otherwise.
pub fn set(paths: &Paths, key: &str, text: &str, warn: Warn<'_>) -> Result<()> {
    require_known(key)?;
    let value = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
    match (key, &value) {
        ("organization_source" | "standalone", Value::Null | Value::Bool(true)) => {
            setup::require_free_to_leave(paths, warn)?
        }
        ("organization_source.url", _) | ("organization_source", _) => {
            return Err(Error::new(Kind::Usage, "the organisation is not set this way")
                .cause("its file must be checked first, and a token must not follow to another host")
                .hint("run `scc setup --org URL`"));
        }
        _ if matches!(
            key.split('.').next(),
            Some("cache" | "hooks" | "onboarding_seen")
        ) =>
        {
            return Err(Error::new(
                Kind::Config,
                format!("`{key}` is a setting of scc-cli, and has no effect"),
            )
            .hint("`scc org schema user` lists the keys"));
        }
        ("selected_profile", Value::String(team)) => {
            profile(
                &Membership::read(paths, warn)?.require_org(paths, Refresh::WhenExpired, warn)?,
                team,
            )?;
        }
        _ => {}
    }
    user::set(paths, key, value)
        .or_else(|error| user::set(paths, key, json!(text)).map_err(|_| error))
}

pub fn unset(paths: &Paths, key: &str, warn: Warn<'_>) -> Result<()> {
    get(paths, key)?;
    if key == "organization_source" {
        setup::require_free_to_leave(paths, warn)?;
    }
    let (parents, last) = key.rsplit_once('.').unwrap_or(("", key));
    user::update(paths, |content| {
        let parent = parents
            .split_terminator('.')
            .try_fold(content, |parent, segment| parent.get_mut(segment));
        parent
            .and_then(Value::as_object_mut)
            .map(|entries| entries.shift_remove(last));
        Ok(())
    })
}

/// Checks each segment, down to a map whose names are the user's to choose.
fn require_known(key: &str) -> Result<()> {
    let schema = schema(FileKind::User);
    let segments: Vec<&str> = key.split('.').collect();
    let mut node = &schema;
    for (depth, segment) in segments.iter().enumerate() {
        let Some(keys) = keys_of(&schema, node) else {
            break;
        };
        node = keys.get(*segment).ok_or_else(|| {
            let among = |keys: &Map<_, _>| {
                nearest(segment, keys.keys().map(String::as_str)).map(String::from)
            };
            let in_section = |section| {
                Some(format!(
                    "{section}.{}",
                    among(keys_of(&schema, keys.get(section)?)?)?
                ))
            };
            let meant =
                among(keys).or_else(|| ["defaults", "security"].into_iter().find_map(in_section));
            let hint = meant.map_or("`scc org schema user` lists the keys".into(), |meant| {
                format!(
                    "did you mean `{}`?",
                    [&segments[..depth], &[&meant], &segments[depth + 1..]]
                        .concat()
                        .join(".")
                )
            });
            Error::new(Kind::Config, format!("there is no setting `{key}`")).hint(hint)
        })?;
    }
    Ok(())
}

/// The keys that a node of the schema names. It may be optional, and defined elsewhere.
fn keys_of<'a>(schema: &'a Value, node: &'a Value) -> Option<&'a Map<String, Value>> {
    let node = node.pointer("/anyOf/0").unwrap_or(node);
    let definition = node["$ref"]
        .as_str()
        .and_then(|reference| schema.pointer(reference.strip_prefix('#')?));
    definition.unwrap_or(node)["properties"].as_object()
}
