//! Reading and changing the developer's `config.json`.

use std::path::{Path, PathBuf};

use scc_base::error::{Error, Kind, Result};
use scc_base::store::{self, Lock, Paths};
use serde_json::{Value, json};

use super::format::{Document, Syntax, UserFile};
use super::warnings::Warn;

pub fn path(paths: &Paths) -> PathBuf {
    paths.config.join("config.json")
}

/// A file that does not parse is an error: it may be the only thing that names the organisation.
pub fn read(paths: &Paths, warn: Warn<'_>) -> Result<UserFile> {
    let path = path(paths);
    let Some(bytes) = store::read_if_present(&path)? else {
        return Ok(UserFile::default());
    };
    let (mut file, warnings) = UserFile::parse(&path.display().to_string(), &bytes)
        .map_err(|error| error.hint("correct the file, or start again with `scc setup --reset`"))?;
    warnings.into_iter().for_each(warn);
    file.marketplaces
        .values_mut()
        .for_each(|source| source.anchor(&path));
    Ok(file)
}

/// The file as written, with any keys that `scc` does not know.
pub fn read_raw(paths: &Paths) -> Result<Value> {
    let path = path(paths);
    match store::read_if_present(&path)? {
        Some(bytes) => Document::decode(&path.display().to_string(), &bytes, Syntax::Json)?.parse(),
        None => Ok(json!({ "config_version": "1.0.0" })),
    }
}

/// Changes the file under a lock. A change that would leave it invalid is not written.
pub fn update(paths: &Paths, change: impl FnOnce(&mut Value) -> Result<()>) -> Result<()> {
    let path = path(paths);
    let _lock = Lock::exclusive(&path.with_added_extension("lock"))?;
    let mut content = read_raw(paths)?;
    change(&mut content)?;
    let text = format!("{content:#}\n");
    UserFile::parse("the changed config.json", text.as_bytes())?;
    // A dotfiles manager's symlink stays a symlink.
    store::write_atomically(&path.canonicalize().unwrap_or(path), text.as_bytes())
}

/// Sets a dotted key, such as `defaults.network_policy`.
pub fn set(paths: &Paths, key: &str, value: Value) -> Result<()> {
    update(paths, |content| {
        slot(content, key.split('.')).map(|slot| *slot = value)
    })
}

pub fn remember_team(paths: &Paths, workspace: &Path, team: &str) -> Result<()> {
    let key = ["workspace_team_map", &workspace.to_string_lossy()].map(String::from);
    update(paths, |content| {
        slot(content, key.iter().map(String::as_str)).map(|slot| *slot = team.into())
    })
}

/// The place for a key's value, with any missing objects on the way created.
pub fn slot<'a, 'k>(
    content: &'a mut Value,
    key: impl IntoIterator<Item = &'k str>,
) -> Result<&'a mut Value> {
    key.into_iter()
        .try_fold(content, |parent, segment| match parent {
            Value::Null | Value::Object(_) => Ok(&mut parent[segment]),
            _ => Err(Error::new(
                Kind::Config,
                format!("cannot set `{segment}` inside a value that is not an object"),
            )),
        })
}
