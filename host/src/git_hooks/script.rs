//! Reads a hook's text: what interprets it, what it starts, and whether it holds a credential.

use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use scc_base::folder::Folder;
use scc_protocol::event::redact;

const MAX_BYTES: u64 = 1 << 20;
const SHELLS: [&str; 5] = ["bash", "dash", "ksh", "sh", "zsh"];
/// Every image that can be a sandbox has these at these paths.
const UNIVERSAL_INTERPRETERS: [&str; 3] = ["/bin/bash", "/bin/sh", "/usr/bin/env"];
/// Words after which a command's name is still to come.
const LEADING_WORDS: [&str; 13] = [
    "!", ".", "do", "elif", "else", "env", "exec", "if", "source", "then", "time", "until", "while",
];
/// Where pre-commit's hook names the Python that installed it.
const INSTALL_PYTHON: &str = "INSTALL_PYTHON=";
const VIRTUAL_ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
const MIN_SECRET_LENGTH: usize = 6;

#[derive(Clone)]
pub(super) struct Script {
    /// Canonical.
    pub path: PathBuf,
    pub text: String,
}

/// A program that writes its own hooks, which look for it in several places.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Manager {
    PreCommit { python: String },
    Lefthook,
}

/// A `#!` line.
pub(super) struct Interpreter<'a> {
    path: &'a str,
    /// The kernel passes the rest of the line as one argument.
    argument: &'a str,
}

impl Script {
    /// `None` for anything but text. No link is followed, so that none can be swapped in after a
    /// check.
    pub fn read(real: &Path) -> Option<Self> {
        let bytes = Folder::open(real.parent()?)
            .ok()?
            .read(real.file_name()?.as_ref(), MAX_BYTES)
            .ok()?;
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'))?;
        Some(Self {
            path: real.to_owned(),
            text,
        })
    }

    pub fn interpreter(&self) -> Option<Interpreter<'_>> {
        let line = self.text.strip_prefix("#!")?.lines().next()?.trim();
        let (path, argument) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        Some(Interpreter {
            path,
            argument: argument.trim(),
        })
    }

    pub fn manager(&self) -> Option<Manager> {
        if self.text.contains("call_lefthook") {
            return Some(Manager::Lefthook);
        }
        let python = shell_words::split(self.python_line()?.strip_prefix(INSTALL_PYTHON)?)
            .ok()?
            .pop()?;
        Some(Manager::PreCommit { python })
    }

    fn python_line(&self) -> Option<&str> {
        if !self.text.contains("hook-impl") {
            return None;
        }
        self.text
            .lines()
            .find(|line| line.starts_with(INSTALL_PYTHON))
    }

    /// Shell text that runs the script at `inside` with the sandbox's tools, if it names the
    /// host's.
    pub fn adapted_command(&self, inside: &Path, workspace: &Path) -> Option<String> {
        let script = quoted(inside);
        match self.manager() {
            Some(Manager::PreCommit { python }) => {
                // With no Python that has it, the hook goes on to look for `pre-commit` on `PATH`.
                let line = format!("{INSTALL_PYTHON}$({})", find_pre_commit(&python, workspace));
                let text = self.text.replacen(self.python_line()?, &line, 1);
                return Some(format!(
                    "exec bash -c {} {script} \"$@\"",
                    shell_words::quote(&text)
                ));
            }
            Some(Manager::Lefthook) => {
                return Some(format!(
                    "{}\nexec {script} \"$@\"",
                    find_lefthook(workspace)
                ));
            }
            None => {}
        }
        let interpreter = self
            .interpreter()
            .filter(|it| !UNIVERSAL_INTERPRETERS.contains(&it.path))?;
        let argument = if interpreter.argument.is_empty() {
            "".into()
        } else {
            shell_words::quote(interpreter.argument)
        };
        Some(format!(
            "for program in {}; do command -v \"$program\" >/dev/null && break; done\n\
             exec \"$program\" {argument} {script} \"$@\"",
            shell_words::join(interpreter.candidates())
        ))
    }

    /// The first word of each command of a shell script. It is a guess, for warnings alone.
    pub fn command_words(&self) -> Vec<&str> {
        if self
            .interpreter()
            .is_some_and(|interpreter| !SHELLS.contains(&interpreter.name()))
        {
            return Vec::new();
        }
        let mut words = Vec::new();
        let mut is_continued = false;
        for line in self
            .text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with('#'))
        {
            let commands = unquoted_split(line)
                .into_iter()
                .skip(usize::from(is_continued));
            words.extend(commands.filter_map(|command| {
                command
                    .split_whitespace()
                    .find(|word| !LEADING_WORDS.contains(word) && !word.contains('='))
            }));
            is_continued = line.ends_with('\\');
        }
        words
            .into_iter()
            .map(|word| word.trim_matches(['"', '\'']))
            .collect()
    }

    /// Whether the text has this path after a directory that it works out, as in `$(dirname
    /// "$0")/lib`, has it as a file's name, or imports it.
    pub fn names_file(&self, name: &str) -> bool {
        let is_name_part = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let starts_path = |before: &str| match before.strip_suffix('/') {
            Some(directory) => {
                let last_word = directory.trim_end_matches(is_name_part);
                directory.ends_with([')', '}', '`'])
                    || directory.ends_with(" .")
                    || last_word.ends_with('$')
            }
            None => name.contains('.') && !before.ends_with(is_name_part),
        };
        let in_path = self
            .text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .any(|line| {
                let line = line
                    .replace("\"/", "/")
                    .replace("$HOME/", "~/")
                    .replace("${HOME}/", "~/");
                let is_whole = |at: usize| {
                    !line[at + name.len()..].starts_with(is_name_part) || name.ends_with('*')
                };
                line.match_indices(name)
                    .any(|(at, _)| starts_path(&line[..at]) && is_whole(at))
            });
        let imports = |line: &str| {
            let mut words = line.split_whitespace();
            matches!(words.next(), Some("from" | "import"))
                && words.next() == name.strip_suffix(".py").or(Some(name))
        };
        in_path || self.text.lines().any(imports)
    }

    /// A hook that looks for secrets names many, so only a literal value counts.
    pub fn holds_secret(&self) -> bool {
        self.text.lines().any(|line| {
            let trimmed = line.trim();
            if trimmed.contains("-----BEGIN") {
                return trimmed.ends_with("PRIVATE KEY-----");
            }
            // Other languages put spaces around `=`.
            let line = line.replace(" = ", "=");
            let redacted = redact(&line);
            let words = line.split(|c: char| c.is_whitespace() || "\"'=:@;,".contains(c));
            words
                .filter(|word| is_literal(word) && !redacted.contains(word))
                .any(|word| {
                    let is_whole_value = [
                        format!("=\"{word}\""),
                        format!("='{word}'"),
                        format!(":{word}@"),
                    ];
                    word.contains(|c: char| c.is_ascii_digit())
                        || line.trim_end().ends_with(&format!("={word}"))
                        || is_whole_value.iter().any(|form| line.contains(form))
                })
        })
    }
}

impl Interpreter<'_> {
    /// The program's name, also behind `env`.
    pub fn name(&self) -> &str {
        let program = if self.path.ends_with("/env") {
            self.argument
                .split_whitespace()
                .find(|word| !word.starts_with('-') && !word.contains('='))
        } else {
            None
        };
        program
            .unwrap_or(self.path)
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }

    /// What may stand in for it, best first: `/opt/bin/python3.12`, `python3.12`, `python3`.
    pub fn candidates(&self) -> Vec<&str> {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        let general = if name.starts_with("python") {
            "python3"
        } else {
            name
        };
        let mut candidates = vec![self.path, name, general];
        candidates.dedup();
        candidates
    }

    /// The programs of which the sandbox must have one.
    pub fn needed(&self) -> Vec<&str> {
        if self.path.ends_with("/env") {
            vec![self.name()]
        } else {
            self.candidates()
        }
    }
}

/// Shell text that prints the first Python that has pre-commit, and fails if none does.
pub(super) fn find_pre_commit(installer: &str, workspace: &Path) -> String {
    let in_project =
        VIRTUAL_ENVIRONMENTS.map(|name| quoted(&workspace.join(name).join("bin/python")));
    format!(
        "for python in {} {} python3; do \"$python\" -I -c 'import pre_commit' 2>/dev/null \
         && command -v \"$python\" && exit; done; exit 1",
        shell_words::quote(installer),
        in_project.join(" ")
    )
}

/// Shell text that lets lefthook's hook find one that pip has installed for the project.
pub(super) fn find_lefthook(workspace: &Path) -> String {
    let in_project = VIRTUAL_ENVIRONMENTS.map(|name| quoted(&workspace.join(name).join("bin")));
    format!("PATH=$PATH:{}", in_project.join(":"))
}

pub(super) fn is_executable(file: &Metadata) -> bool {
    file.permissions().mode() & 0o111 != 0
}

pub(super) fn quoted(path: &Path) -> String {
    shell_words::quote(&path.to_string_lossy()).into_owned()
}

fn is_literal(word: &str) -> bool {
    word.len() >= MIN_SECRET_LENGTH
        && word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !word.contains(|c: char| "$`()[]{}|*\\<>".contains(c))
}

/// Cuts a line at each operator that is not in quotes, and drops a comment at its end.
fn unquoted_split(line: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut quote = None;
    for (at, c) in line.char_indices() {
        match (quote, c) {
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '#') if line[..at].ends_with(' ') => {
                return [parts, vec![&line[start..at]]].concat();
            }
            (None, ';' | '&' | '|' | '(' | '`') => {
                parts.push(&line[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&line[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(text: &str) -> Script {
        Script {
            path: "/hook".into(),
            text: text.into(),
        }
    }

    #[test]
    fn a_literal_credential_is_a_secret_and_a_search_for_one_is_not() {
        for line in [
            "export API_TOKEN=abcdef",
            "PASSWORD='correct-horse' check",
            "api_key = \"0123456789abcdef\"",
            "curl -H 'Authorization: Bearer a1b2c3d4e5' https://ci.test",
            "curl https://me:swordfish@ci.test",
            "scan ghp_0123456789abcdefghijklmnop",
            "KEY='-----BEGIN RSA PRIVATE KEY-----",
        ] {
            assert!(script(line).holds_secret(), "{line}");
        }
        for line in [
            "SECRETS=$(git diff --cached | grep -E 'AKIA[0-9A-Z]{16}')",
            "echo \"Found a secret: remove it before committing\"",
            "TOKEN=\"$CI_TOKEN\"; KEY=~/.ssh/id; HAS_SECRET=false",
            "grep -l -- '-----BEGIN RSA PRIVATE KEY-----' \"$@\"",
            "token = os.environ['TOKEN']",
        ] {
            assert!(!script(line).holds_secret(), "{line}");
        }
    }

    #[test]
    fn only_a_path_from_the_scripts_own_directory_names_a_file_beside_it() {
        let text = ". \"$(dirname \"$0\")\"/lib/a.sh >/dev/null; $HERE/../b; cat $HOME/c; for f in ${0%/*}/parts/*; do";
        for (name, is_named) in [
            ("lib", true),
            ("lib/a.sh", true),
            ("../b", true),
            ("parts/*", true),
        ]
        .into_iter()
        .chain(["dev", "a.sh", "li", "c", "cat"].map(|name| (name, false)))
        {
            assert_eq!(script(text).names_file(name), is_named, "{name}");
        }
    }

    #[test]
    fn commands_are_found_outside_quotes_and_comments() {
        let text = "#!/bin/sh\n# npm test\nif A=1 npx lint; then echo 'a; b' | \"$HOME/bin/x\" \\\n  go # c; d\nfi";
        assert_eq!(
            script(text).command_words(),
            ["npx", "echo", "$HOME/bin/x", "fi"]
        );
        assert_eq!(
            script("#!/usr/bin/env python3\nimport os").command_words(),
            [""; 0]
        );
    }
}
