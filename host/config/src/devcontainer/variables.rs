//! `containerEnv` and `remoteEnv`: values, what they take from the host, and additions to `PATH`.

use indexmap::IndexMap;

use super::file::{File, Scalar};
use super::left_out::LeftOut;
use super::places::Places;
use super::references::{Piece, Reference, fill};
use crate::format::{Assignment, EnvironmentSettings, PathAddition, ValuePart, VariableName};

/// The sandbox's home, which is not the one that the image was made for.
pub const HOME: &str = "/home/agent";
/// The kernel takes no longer variable.
const MAX_VALUE_BYTES: usize = 100_000;
const USUAL_PATH: [&str; 6] = [
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
];
/// These would move an agent's login and history, or send its key elsewhere.
const AGENTS_PREFIXES: [&str; 4] = ["ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_BASE_URL"];

pub type Values = IndexMap<String, Vec<Piece>>;

/// `values` starts with those of the Compose service.
pub fn add(
    file: &File,
    mut values: Values,
    places: &Places,
    settings: &mut EnvironmentSettings,
    left_out: &mut LeftOut,
) {
    for (name, written) in file.container_env.iter().chain(&file.remote_env) {
        match written {
            Some(Scalar(text)) => {
                let text = if name == "PATH" {
                    with_references_spelled_out(text)
                } else {
                    text.clone()
                };
                let value = left_out.unless(
                    format!("variable {name}"),
                    with_earlier(places.pieces(&text), &values),
                );
                values.extend(value.map(|value| (name.clone(), value)));
            }
            None => drop(values.shift_remove(name)),
        }
    }
    if let Some(path) = values.shift_remove("PATH") {
        settings.search_path = path_additions(&path, left_out);
    }
    for (name, pieces) in values {
        let what = format!("variable {name}");
        if AGENTS_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        {
            left_out.add(what, "scc configures the agent");
            continue;
        }
        if pieces == [Piece::Host(Reference::to(&name))] {
            settings
                .variables
                .extend(left_out.unless(what, passable(&name)));
            continue;
        }
        if pieces == [Piece::Container(Reference::to(&name))] {
            continue;
        }
        let pieces = without_images_value(&name, pieces, left_out);
        settings
            .values
            .extend(left_out.unless(what, assignment(&name, pieces)));
    }
}

/// Rewrites shell variables in `PATH` in the specification's syntax, since people often write them
/// as they would in a shell.
fn with_references_spelled_out(path: &str) -> String {
    let entries = path
        .split(':')
        .map(|entry| match entry.split_once('/').unwrap_or((entry, "")) {
            ("$PATH" | "${PATH}", "") => "${containerEnv:PATH}".to_owned(),
            ("$HOME" | "${HOME}" | "~", rest) => format!("{HOME}/{rest}"),
            _ => entry.to_owned(),
        });
    entries.collect::<Vec<_>>().join(":")
}

/// Puts in the values that the file itself has set.
fn with_earlier(pieces: Vec<Piece>, earlier: &Values) -> Result<Vec<Piece>, &'static str> {
    let mut value = Vec::new();
    let mut bytes = 0;
    for piece in pieces {
        let replacement = match &piece {
            Piece::Container(Reference { name, .. }) if name == "HOME" => {
                vec![Piece::Inserted(HOME.into())]
            }
            Piece::Container(Reference { name, .. }) if earlier.contains_key(name) => {
                earlier[name].clone()
            }
            _ => vec![piece],
        };
        bytes += fill(&replacement, |name| Some(name.to_owned())).map_or(0, |text| text.len());
        if bytes > MAX_VALUE_BYTES {
            return Err("its value is too long");
        }
        value.extend(replacement);
    }
    Ok(value)
}

/// Most images do not set a list such as `PYTHONPATH`, so what is added to it is worth having
/// alone.
fn without_images_value(name: &str, mut pieces: Vec<Piece>, left_out: &mut LeftOut) -> Vec<Piece> {
    let Some(at) = pieces
        .iter()
        .position(|piece| *piece == Piece::Container(Reference::to(name)))
    else {
        return pieces;
    };
    left_out.add(
        format!("the image's {name}"),
        "the variable holds only what the file adds to it",
    );
    pieces.remove(at);
    if at == 0
        && let Some(Piece::Written(after)) = pieces.get_mut(at)
    {
        *after = after.trim_start_matches([':', ' ']).to_owned();
    } else if let Some(Piece::Written(before)) =
        at.checked_sub(1).and_then(|before| pieces.get_mut(before))
    {
        *before = before.trim_end_matches([':', ' ']).to_owned();
    }
    pieces
}

pub fn passable(name: &str) -> Result<VariableName, String> {
    name.to_owned()
        .try_into()
        .map_err(|_| format!("`{name}` cannot be set in a sandbox or passed to one"))
}

fn assignment(name: &str, pieces: Vec<Piece>) -> Result<Assignment, String> {
    let parts = pieces.into_iter().map(|piece| match piece {
        Piece::Written(text) | Piece::Inserted(text) => Ok(ValuePart::Text(text)),
        Piece::Host(Reference { name, default }) => Ok(ValuePart::Host {
            name: passable(&name)?,
            default,
        }),
        Piece::Container(Reference { name, .. }) => {
            Err(format!("it depends on the image's `{name}`"))
        }
    });
    let assignment = Assignment {
        name: passable(name)?,
        parts: parts.collect::<Result<_, String>>()?,
    };
    if assignment.to_string().contains('\0') {
        Err("its value is not text".into())
    } else {
        Ok(assignment)
    }
}

fn path_additions(path: &[Piece], left_out: &mut LeftOut) -> Vec<PathAddition> {
    let mut entries = vec![Vec::new()];
    for piece in path {
        let parts = match piece {
            Piece::Written(text) => text
                .split(':')
                .map(|part| Piece::Written(part.to_owned()))
                .collect(),
            other => vec![other.clone()],
        };
        for (index, part) in parts.into_iter().enumerate() {
            entries.extend((index > 0).then(Vec::new));
            entries
                .last_mut()
                .into_iter()
                .for_each(|entry| entry.push(part.clone()));
        }
    }
    let mut additions = Vec::new();
    let mut is_first = true;
    for entry in entries {
        match fill(&entry, |name| {
            (name == "PATH").then(|| USUAL_PATH[0].to_owned())
        }) {
            Ok(directory) if USUAL_PATH.contains(&directory.as_str()) => is_first = false,
            Ok(directory) if directory.is_empty() => {}
            Ok(directory)
                if directory.starts_with('/')
                    && !directory.contains(|c: char| c == ':' || c.is_control()) =>
            {
                additions.push(PathAddition {
                    directory,
                    is_first,
                });
            }
            Ok(directory) => {
                left_out.add(format!("{directory} in PATH"), "it is not an absolute path")
            }
            Err(why) => left_out.add("a directory in PATH", why),
        }
    }
    additions
}
