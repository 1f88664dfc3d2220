//! Wires the guard's hook into an agent that runs outside a sandbox.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::{Lock, Paths, read_if_present, write_atomically};
use scc_config::{LoadOptions, Provider};
use scc_sandbox::guard_binary;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::agent::{self, Variables};
use crate::settings;

const EVENT: &str = "PreToolUse";
const TIMEOUT_SECONDS: u32 = 60;

/// What happened to one agent's settings.
#[derive(Debug, Serialize)]
pub struct Change {
    pub provider: Provider,
    pub settings: PathBuf,
    pub changed: bool,
}

/// The guard and its policy as the hook finds them. They are not in the cache, since a hook that
/// has gone missing refuses every command.
pub struct Installation<'a> {
    paths: &'a Paths,
    directory: PathBuf,
    _lock: Lock,
}

impl<'a> Installation<'a> {
    pub fn open(paths: &'a Paths) -> Result<Self> {
        let directory = paths.state.join("guard");
        Ok(Self {
            paths,
            _lock: Lock::exclusive(&directory.join("lock"))?,
            directory,
        })
    }

    /// The agents that have been used by this user, or else Claude Code.
    pub fn likely_providers(&self) -> Vec<Provider> {
        let is_used = |provider: &Provider| {
            self.settings_path(*provider)
                .parent()
                .is_some_and(Path::is_dir)
        };
        let used: Vec<_> = Provider::ALL.into_iter().filter(is_used).collect();
        if used.is_empty() {
            vec![Provider::Claude]
        } else {
            used
        }
    }

    /// Copies `guard`, or else the embedded one, and today's policy, then hooks each agent.
    pub fn install(&self, providers: &[Provider], guard: Option<&Path>) -> Result<Vec<Change>> {
        let all_settings = self.read_settings(providers)?;
        let program = self.write_guard(guard)?;
        let policy = self.write_policy()?;
        let command = shell_words::join([
            &*program.to_string_lossy(),
            "hook",
            "--policy",
            &policy.to_string_lossy(),
        ]);
        let hook = json!({ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS, "onFailure": "block" });
        let group = json!({ "matcher": "*", "hooks": [hook] });
        all_settings
            .into_iter()
            .map(|settings| settings.replace_our_hook(Some(&group)))
            .collect()
    }

    pub fn uninstall(&self, providers: &[Provider]) -> Result<Vec<Change>> {
        self.read_settings(providers)?
            .into_iter()
            .map(|settings| settings.replace_our_hook(None))
            .collect()
    }

    fn write_guard(&self, guard: Option<&Path>) -> Result<PathBuf> {
        let path = self.directory.join("scc-guard");
        match guard {
            Some(guard) => write_atomically(&path, &fs::read(guard).cannot("read", guard)?)?,
            None if cfg!(target_os = "linux") => write_atomically(&path, guard_binary::CONTENT)?,
            None => {
                return Err(Error::new(
                    Kind::Prerequisite,
                    "the guard inside scc is built for Linux",
                )
                .hint("build one with `cargo install --path guard`, and name it with `--guard`"));
            }
        }
        fs::set_permissions(&path, Permissions::from_mode(0o755))
            .cannot("make executable", &path)?;
        Ok(path)
    }

    /// The organisation's and the user's rules, for any workspace, and with no checkpoints to rely
    /// on.
    fn write_policy(&self) -> Result<PathBuf> {
        let config = settings::load(self.paths, &self.directory, &LoadOptions::default())?;
        let mut policy = config.guard_policy();
        policy.set_workspace(None);
        policy.set_largest_kept_file(None);
        let path = self.directory.join("policy.json");
        write_atomically(
            &path,
            &serde_json::to_vec_pretty(&policy).cannot("encode", &path)?,
        )?;
        Ok(path)
    }

    fn settings_path(&self, provider: Provider) -> PathBuf {
        let file = match provider {
            Provider::Claude => "settings.json",
            Provider::Codex => "hooks.json",
        };
        agent::of(provider)
            .profile()
            .directory_in(&self.paths.home, &Variables::of_this_process())
            .join(file)
    }

    /// All are read before any is written, so that one bad file changes nothing.
    fn read_settings(&self, providers: &[Provider]) -> Result<Vec<Settings>> {
        providers
            .iter()
            .map(|&provider| Settings::read(provider, self.settings_path(provider)))
            .collect()
    }
}

struct Settings {
    provider: Provider,
    path: PathBuf,
    /// The whole file.
    content: Map<String, Value>,
    /// Its `hooks`.
    events: Map<String, Value>,
    /// Its `hooks.PreToolUse`.
    groups: Vec<Value>,
}

impl Settings {
    fn read(provider: Provider, path: PathBuf) -> Result<Self> {
        let text = read_if_present(&path)?.filter(|text| !text.trim_ascii().is_empty());
        let parse = || -> serde_json::Result<_> {
            let content: Map<_, _> =
                text.map_or_else(|| Ok(Map::new()), |text| serde_json::from_slice(&text))?;
            let events: Map<_, _> =
                serde_json::from_value(content.get("hooks").cloned().unwrap_or(json!({})))?;
            let groups = serde_json::from_value(events.get(EVENT).cloned().unwrap_or(json!([])))?;
            Ok((content, events, groups))
        };
        let (content, events, groups) = parse()
            .describe_as(Kind::Config, || {
                format!("cannot understand `{}`", path.display())
            })
            .map_err(|error| error.hint("correct the file and try again; nothing was changed"))?;
        Ok(Self {
            provider,
            path,
            content,
            events,
            groups,
        })
    }

    fn replace_our_hook(self, wanted: Option<&Value>) -> Result<Change> {
        let Self {
            provider,
            path,
            mut content,
            mut events,
            groups: before,
        } = self;
        let mut groups: Vec<Value> = before
            .iter()
            .cloned()
            .filter_map(without_our_hook)
            .collect();
        groups.extend(wanted.cloned());
        let changed =
            groups.len() != before.len() || groups.iter().any(|group| !before.contains(group));
        if changed {
            set_or_remove(
                &mut events,
                EVENT,
                (!groups.is_empty()).then(|| groups.into()),
            );
            set_or_remove(
                &mut content,
                "hooks",
                (!events.is_empty()).then(|| events.into()),
            );
            overwrite(&path, &format!("{:#}\n", Value::from(content)))?;
        }
        Ok(Change {
            provider,
            settings: path,
            changed,
        })
    }
}

/// `None` if the group held nothing else.
fn without_our_hook(mut group: Value) -> Option<Value> {
    let Some(hooks) = group
        .get_mut("hooks")
        .and_then(Value::as_array_mut)
        .filter(|hooks| hooks.iter().any(is_ours))
    else {
        return Some(group);
    };
    hooks.retain(|hook| !is_ours(hook));
    (!hooks.is_empty()).then_some(group)
}

/// Whether `scc` installed this hook, from any state directory. A hook that the user wrote by hand
/// is left alone.
fn is_ours(hook: &Value) -> bool {
    let words = hook["command"]
        .as_str()
        .and_then(|command| shell_words::split(command).ok())
        .unwrap_or_default();
    matches!(&words[..], [program, subcommand, ..] if program.ends_with("/scc/guard/scc-guard") && subcommand == "hook")
}

fn set_or_remove(object: &mut Map<String, Value>, key: &str, value: Option<Value>) {
    match value {
        Some(value) => object.insert(key.to_owned(), value),
        None => object.shift_remove(key),
    };
}

/// Keeps the file's mode, and a link into the user's dotfiles.
fn overwrite(path: &Path, text: &str) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let before = fs::metadata(&target);
    write_atomically(&target, text.as_bytes())?;
    before.map_or(Ok(()), |file| {
        fs::set_permissions(&target, file.permissions()).cannot("set the mode of", &target)
    })
}
