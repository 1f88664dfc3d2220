//! The developer's git settings and variables, without those that lead to what an agent wrote.

use std::env;
use std::path::{Path, PathBuf};

use scc_base::error::Result;
use scc_base::git::Git;
use scc_base::git_config::{self, Sourced, parts};
use scc_base::program;
use scc_base::store::Paths;

use super::known::Endpoint;
use super::settings::is_about_connecting;
use super::tracker::RemoteTracker;

/// Variables that name a program or a certificate for git or ssh.
const VARIABLES: [&str; 9] = [
    "GIT_ASKPASS",
    "GIT_PROXY_COMMAND",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "SSH_ASKPASS",
];

type Entry = (String, String);

#[derive(Debug)]
pub struct OwnSetup {
    /// What the system's and the user's files set, with every include followed.
    pub everywhere: Vec<Entry>,
    /// What the environment sets. It may hold a token that no file does.
    pub inherited: Vec<Entry>,
    /// What is set for this repository alone, which outranks that.
    pub here: Vec<Entry>,
    pub withheld_variables: Vec<&'static str>,
    /// The settings about connecting that were left out, without their subsections, which can hold
    /// a token.
    pub withheld_settings: Vec<String>,
}

impl OwnSetup {
    /// `outside` runs in an empty repository whose remote has the endpoint's URL.
    pub fn read(paths: &Paths, endpoint: Endpoint<'_>, outside: &Git) -> Result<Self> {
        let everywhere = git_config::in_scopes(outside, &["system", "global", "command"])?;
        // With `includeIf`, the developer's files can set more for the workspace: often a work key.
        let mut here = git_config::in_scopes(
            &Git::in_workspace(&endpoint.remote.workspace)?,
            &["system", "global"],
        )?;
        here.retain(|setting| {
            is_about_connecting(&setting.entry.0)
                && !everywhere.iter().any(|it| it.entry == setting.entry)
        });
        here.extend(endpoint.remote.connection.iter().map(|entry| Sourced {
            file: None,
            entry: entry.clone(),
        }));

        let path_check = PathCheck {
            tracker: RemoteTracker::open(paths)?,
            home: &paths.home,
            programs: program::search_path(),
        };
        let mut withheld_settings = Vec::new();
        let mut withheld_variables = Vec::new();
        let mut sift = |settings: Vec<Sourced>| -> Result<Vec<Entry>> {
            let mut kept = Vec::new();
            for Sourced {
                file,
                entry: (key, value),
            } in settings
            {
                let (section, _, name) = parts(&key);
                if matches!(section, "include" | "includeif") {
                    continue;
                }
                let is_being_written = file.map_or(Ok(false), |file| {
                    path_check.tracker.is_agent_writable_now(&file)
                })?;
                if !is_being_written
                    && !path_check.names_an_agents_file(&value, is_program(&key))?
                {
                    kept.push((key, value));
                } else if is_about_connecting(&key) || is_program(&key) {
                    withheld_settings.push(format!("{section}.{name}"));
                }
            }
            Ok(kept)
        };
        let (everywhere, inherited) = everywhere
            .into_iter()
            .partition(|setting| setting.file.is_some());
        let everywhere = sift(everywhere)?;
        let inherited = sift(inherited)?;
        let here = sift(here)?;
        for name in VARIABLES {
            if let Some(value) = env::var_os(name)
                && path_check.names_an_agents_file(&value.to_string_lossy(), true)?
            {
                withheld_variables.push(name);
            }
        }
        Ok(Self {
            everywhere,
            inherited,
            here,
            withheld_variables,
            withheld_settings,
        })
    }
}

fn is_program(key: &str) -> bool {
    matches!(
        parts(key),
        ("credential", _, "helper") | ("core", None, "sshcommand" | "askpass" | "gitproxy")
    )
}

struct PathCheck<'a> {
    tracker: RemoteTracker,
    home: &'a Path,
    /// The directories of `PATH`.
    programs: Vec<PathBuf>,
}

impl PathCheck<'_> {
    fn names_an_agents_file(&self, value: &str, is_command: bool) -> Result<bool> {
        let value = value.replace(['"', '\'', '\\'], "");
        let mut paths = self.paths_in(&value);
        if is_command {
            // `npm link` and its like put a link to a project's script on `PATH`.
            let word = value
                .trim_start_matches('!')
                .split_whitespace()
                .next()
                .unwrap_or_default();
            let names = [word.to_owned(), format!("git-credential-{word}")];
            let found = self
                .programs
                .iter()
                .flat_map(|directory| names.iter().map(|name| directory.join(name)));
            paths.extend(found.filter(|path| path.is_symlink()));
        }
        for path in paths {
            if self.tracker.was_ever_agent_writable(&path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every path that a value may name, which can be a command line. It is not parsed: the first
    /// `/` of each word starts one, which ends with the word or with the value.
    fn paths_in(&self, value: &str) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (before, rest) in value.match_indices('/').map(|(at, _)| value.split_at(at)) {
            if before
                .rsplit(|c: char| c.is_whitespace() || "=:;&|(<>`,".contains(c))
                .next()
                .is_some_and(|word| word.contains('/'))
            {
                continue;
            }
            let variable = before
                .rsplit_once('$')
                .and_then(|(_, name)| env::var_os(name.trim_matches(['{', '}'])));
            let base = if before.ends_with('~') {
                self.home.into()
            } else {
                variable.unwrap_or_else(|| "/".into())
            };
            let tails = [rest, rest.split([' ', ';']).next().unwrap_or(rest)];
            paths.extend(tails.map(|tail| Path::new(&base).join(tail.trim_start_matches('/'))));
        }
        paths.dedup();
        paths
    }
}
