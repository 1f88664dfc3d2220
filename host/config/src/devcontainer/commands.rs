//! The create commands, as `setup`. They were written for a container with root, and a sandbox has
//! none.

use shell_words::quote;

use super::file::{Command, Commands, File, Scalar};
use super::left_out::{LeftOut, lists};
use super::places::Places;
use super::references::{Piece, Reference};
use super::shell_text::{Quoting, pipelines};
use super::variables::passable;
use crate::format::{EnvironmentSettings, PackageName};

const NEED_ROOT: &str = "sudo su chown apt apt-get add-apt-repository dpkg apk service systemctl";
const NEED_THE_HOST: &str = "docker docker-compose code";
/// Version managers that a dev container gets from a feature. A sandbox has a toolchain instead, so
/// commands that use them are left out.
const VERSION_MANAGERS: &str = "nvm rvm sdk";
/// Without root, these install into the home.
const WORK_WITHOUT_ROOT: &str = "pip pip3 npm";
const HOOK_RUNNERS: &str = "pre-commit pre_commit prek lefthook";
const KEYWORDS: &str = "if then else elif do {";
const SHOWN_WORDS: usize = 3;

pub fn add(
    file: &File,
    places: &Places,
    settings: &mut EnvironmentSettings,
    left_out: &mut LeftOut,
) {
    let in_order = [
        &file.on_create_command,
        &file.update_content_command,
        &file.post_create_command,
    ];
    let commands = in_order
        .into_iter()
        .flatten()
        .flat_map(|commands| match commands {
            Commands::One(command) => vec![command],
            Commands::Named(commands) => commands.values().collect(),
        });
    for command in commands {
        let mut render = |pieces| for_shell(pieces, settings, left_out);
        let script = match command {
            Command::Shell(text) => render(places.pieces(text)),
            Command::Words(words) => words
                .iter()
                .map(|Scalar(word)| render(as_one_word(places.pieces(word))))
                .collect::<Vec<_>>()
                .join(" "),
        };
        let Some(mut script) = without_root(&script, settings, left_out) else {
            continue;
        };
        // An image's own place for npm's global packages is read-only.
        if lists(&script, "npm") && (lists(&script, "-g") || lists(&script, "--global")) {
            script = format!("export npm_config_prefix=~/.local && {script}");
        }
        // `setup` stops at the first command that fails, and a dev container's shell goes on.
        if script.contains([';', '\n']) {
            script = format!("set +e; {script}");
        }
        if !places.working_directory.is_empty() {
            script = format!(
                "cd {} || exit; {script}",
                quote(&format!("./{}", places.working_directory))
            );
        }
        settings
            .setup
            .0
            .extend(left_out.unless("a create command", script.try_into()));
    }
}

fn as_one_word(pieces: Vec<Piece>) -> Vec<Piece> {
    let literal = |piece| {
        if let Piece::Written(text) = piece {
            Piece::Inserted(text)
        } else {
            piece
        }
    };
    if pieces.is_empty() {
        vec![Piece::Inserted(String::new())]
    } else {
        pieces.into_iter().map(literal).collect()
    }
}

/// A variable of the host's is passed to the sandbox and read there, so the command never holds its
/// value.
fn for_shell(
    pieces: Vec<Piece>,
    settings: &mut EnvironmentSettings,
    left_out: &mut LeftOut,
) -> String {
    let mut script = String::new();
    let mut quoting = Quoting::default();
    for piece in pieces {
        if let Piece::Host(Reference { name, .. }) = &piece {
            settings
                .variables
                .extend(left_out.unless(format!("variable {name}"), passable(name)));
        }
        match piece {
            Piece::Written(text) => {
                text.chars().for_each(|c| _ = quoting.read(c));
                script += &text;
            }
            Piece::Inserted(text) => script += &quoting.insert(&quote(&text)),
            Piece::Host(reference) | Piece::Container(reference) => {
                script += &quoting.insert(&expansion(&reference))
            }
        }
    }
    script
}

fn expansion(Reference { name, default }: &Reference) -> String {
    let default = default.as_deref().unwrap_or_default();
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let escaped = |c: char| {
        if "\\\"$`".contains(c) {
            format!("\\{c}")
        } else {
            c.to_string()
        }
    };
    match default.chars().map(escaped).collect::<String>() {
        _ if !is_name => quote(default).into_owned(),
        default if default.is_empty() => format!("\"${{{name}}}\""),
        default => format!("\"${{{name}-\"{default}\"}}\""),
    }
}

/// Puts `true` in place of each pipeline that cannot run. `None` if nothing else is left.
fn without_root(
    script: &str,
    settings: &mut EnvironmentSettings,
    left_out: &mut LeftOut,
) -> Option<String> {
    // The lines of a here-document are not commands.
    let ranges = if script.contains("<<") {
        std::iter::once(0..script.len()).collect()
    } else {
        pipelines(script)
    };
    // A package from a source that the script adds would not be found, and would fail the image's
    // build.
    let takes_packages = !["add-apt-repository", "sources.list"]
        .iter()
        .any(|it| script.contains(it));
    let mut kept = String::new();
    let mut copied = 0;
    let mut does_something = false;
    for range in ranges {
        let mut pipeline = script[range.clone()].trim();
        while let Some((_, rest)) = pipeline
            .split_once(' ')
            .filter(|(first, _)| lists(KEYWORDS, first))
        {
            pipeline = rest.trim_start();
        }
        let end = range.start + script[range].trim_end().len();
        let replacement = adapted(pipeline, takes_packages, settings, left_out);
        does_something |= replacement.is_some_and(|it| !it.is_empty());
        kept += &script[copied..end - pipeline.len()];
        kept += replacement.unwrap_or("true");
        copied = end;
    }
    kept += &script[copied..];
    while let Some(rest) = kept.trim_start().strip_prefix("true && ") {
        kept = rest.to_owned();
    }
    does_something.then_some(kept)
}

/// The pipeline as it can run in a sandbox, if it can and has to.
fn adapted<'a>(
    pipeline: &'a str,
    takes_packages: bool,
    settings: &mut EnvironmentSettings,
    left_out: &mut LeftOut,
) -> Option<&'a str> {
    let words = shell_words::split(pipeline).unwrap_or_default();
    let is_prefix = |word: &&str| {
        matches!(*word, "sudo" | "env") || word.starts_with('-') || word.contains('=')
    };
    let command: Vec<&str> = words
        .iter()
        .map(String::as_str)
        .skip_while(is_prefix)
        .collect();
    let program = command.first().copied().unwrap_or_default();
    if lists(WORK_WITHOUT_ROOT, words.get(1).map_or("", String::as_str))
        && let Some(unprivileged) = pipeline.strip_prefix("sudo ")
    {
        return adapted(unprivileged, takes_packages, settings, left_out);
    }
    if let ["apt" | "apt-get", arguments @ ..] = &command[..]
        && takes_packages
        && let Some(packages) = installed_by_apt(arguments)
    {
        settings.packages.extend(packages);
        return None;
    }
    let installs_hooks = command
        .windows(2)
        .any(|pair| lists(HOOK_RUNNERS, pair[0]) && pair[1] == "install");
    let uses_sudo = pipeline
        .split(|c: char| c.is_whitespace() || "|&;('\"`".contains(c))
        .any(|word| word == "sudo");
    let why = if lists(NEED_THE_HOST, program) {
        "a sandbox reaches neither the container engine nor an editor"
    } else if installs_hooks {
        "a sandbox cannot write git hooks; install them on the host, and they run inside too"
    } else if lists(VERSION_MANAGERS, program)
        || (lists(". source", program) && pipeline.contains("nvm.sh"))
    {
        "versions come from `environment.toolchains`"
    } else if lists(NEED_ROOT, program)
        || (uses_sudo && !matches!(program, "echo" | "printf"))
        || pipes_to_sudo(&words)
    {
        "it needs root; use `environment.packages` or a Dockerfile"
    } else {
        return Some(pipeline);
    };
    let shown: Vec<&str> = pipeline.split_whitespace().collect();
    let more = if shown.len() > SHOWN_WORDS {
        " …"
    } else {
        ""
    };
    left_out.add(
        format!(
            "`{}{more}`",
            shown[..shown.len().min(SHOWN_WORDS)].join(" ")
        ),
        why,
    );
    None
}

fn pipes_to_sudo(words: &[String]) -> bool {
    words
        .iter()
        .any(|word| word == "sudo" || word.ends_with("|sudo"))
}

/// The packages for the image, or `None` if the command does something that `packages` cannot.
fn installed_by_apt(arguments: &[&str]) -> Option<Vec<PackageName>> {
    let takes_value = |word: &&str| matches!(*word, "-o" | "-t" | "-c");
    let before_redirection = arguments.iter().take_while(|word| !word.contains('>'));
    let mut operands = before_redirection.filter(|word| !word.starts_with('-'));
    if arguments.iter().any(takes_value) {
        return None;
    }
    match *operands.next()? {
        "install" => operands
            .map(|name| (*name).to_owned().try_into().ok())
            .collect(),
        "update" | "upgrade" | "clean" | "autoremove" => Some(Vec::new()),
        _ => None,
    }
}
