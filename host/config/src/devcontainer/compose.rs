//! The Compose service that a dev container runs in. The other services are not started.

use serde_json::{Map, Value};

use super::file::{File, text_of};
use super::files::{Files, join, parent};
use super::image::{Recipe, Source};
use super::left_out::{LeftOut, asks_for_something, lists, reason_for};
use super::places::WorkspaceMount;
use super::references::{Piece, Reference, fill, shell_style};
use super::variables::Values;
use crate::format::{Document, Syntax};

/// Keys that are read here, or that concern only a container which `scc` does not start.
const NOT_LEFT_OUT: &str = "image build environment volumes command entrypoint tty stdin_open init restart \
    container_name hostname working_dir depends_on networks network_mode links labels healthcheck expose";

#[derive(Default)]
pub struct Service {
    pub source: Option<Source>,
    pub variables: Values,
    pub mounts: Vec<WorkspaceMount>,
}

impl Service {
    /// `directory` holds `devcontainer.json`.
    pub fn read(
        file: &File,
        directory: &str,
        files: &mut Files<'_>,
        left_out: &mut LeftOut,
    ) -> Option<Self> {
        let written = file.docker_compose_file.as_ref()?.texts();
        let paths = written.map(|path| {
            join(directory, path).ok_or_else(|| format!("`{path}` is outside the workspace"))
        });
        let paths = left_out.unless("dockerComposeFile", paths.collect::<Result<Vec<_>, _>>())?;
        let mut services = left_out.unless("dockerComposeFile", services(&paths, files))?;
        let name = file.service.as_deref().unwrap_or_default();
        let keys = services
            .shift_remove(name)
            .ok_or_else(|| format!("it has no service `{name}`"));
        let keys = left_out.unless("dockerComposeFile", keys)?;

        for other in services.keys() {
            left_out.add(format!("service {other}"), "scc starts no Compose services");
        }
        for (key, value) in keys.as_object()? {
            if asks_for_something(value) && !lists(NOT_LEFT_OUT, key) && !key.starts_with("x-") {
                left_out.add(format!("{name}.{key}"), reason_for(key));
            }
        }
        // Compose takes every path from the first file's directory.
        let top = parent(paths.first()?);
        let volumes: Vec<_> = keys["volumes"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| volume(it, top))
            .collect();
        if volumes.iter().any(|volume| matches!(volume, Volume::Other)) {
            left_out.add(format!("{name}.volumes"), reason_for("volumes"));
        }
        let mounts = volumes.into_iter().filter_map(|it| {
            if let Volume::Mount(mount) = it {
                Some(mount)
            } else {
                None
            }
        });
        Some(Self {
            source: left_out.unless(format!("the image of {name}"), source(&keys, top)),
            variables: values(&keys["environment"]),
            mounts: mounts.collect(),
        })
    }
}

fn services(paths: &[String], files: &mut Files<'_>) -> Result<Map<String, Value>, String> {
    let mut merged = Value::Null;
    for path in paths {
        let text = files
            .text(path)
            .ok_or_else(|| format!("`{path}` is missing, or is not text of up to 1 MiB"))?;
        let document = Document::decode(path, text.as_bytes(), Syntax::Yaml);
        let parsed: Value = document
            .and_then(|it| it.parse())
            .map_err(|error| error.to_string())?;
        let mut services = parsed["services"].as_object().cloned().unwrap_or_default();
        services.values_mut().for_each(to_long_forms);
        merge(&mut merged, services.into());
    }
    Ok(merged.as_object().cloned().unwrap_or_default())
}

/// Gives each key that has two spellings the one in which files can be merged.
fn to_long_forms(service: &mut Value) {
    if let Some(build) = service.get_mut("build").filter(|build| build.is_string()) {
        *build = serde_json::json!({ "context": build });
    }
    for pointer in ["/environment", "/build/args"] {
        let Some(list) = service.pointer_mut(pointer).filter(|it| it.is_array()) else {
            continue;
        };
        let entries = list
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(|entry| {
                entry
                    .split_once('=')
                    .map_or((entry.to_owned(), Value::Null), |(name, value)| {
                        (name.to_owned(), value.into())
                    })
            });
        *list = Value::Object(entries.collect());
    }
}

fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Object(earlier), Value::Object(later)) => {
            later
                .into_iter()
                .for_each(|(key, value)| merge(earlier.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
        (Value::Object(_), Value::Null) => {}
        (earlier, later) => *earlier = later,
    }
}

/// A name without a value stands for the host's variable.
fn values(entries: &Value) -> Values {
    let pieces = |name, value| {
        text_of(value).map_or_else(
            || vec![Piece::Host(Reference::to(name))],
            |it| shell_style(&it),
        )
    };
    entries
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), pieces(name, value)))
        .collect()
}

fn source(service: &Value, top: &str) -> Result<Source, String> {
    let text = |value: &Value| {
        value
            .as_str()
            .map(|text| fill(&shell_style(text), |_| None))
            .transpose()
    };
    let build = &service["build"];
    if !build.is_object() {
        return text(&service["image"])?
            .map(Source::Image)
            .ok_or_else(|| "it has no `image` or `build` of its own".into());
    }
    let context = text(&build["context"])?.unwrap_or_default();
    let context = if context.contains(':') {
        None
    } else {
        join(top, &context)
    };
    let context = context.ok_or("its context is outside the workspace")?;
    let dockerfile = text(&build["dockerfile"])?.unwrap_or_else(|| "Dockerfile".into());
    let dockerfile = if build["dockerfile_inline"].is_null() {
        join(&context, &dockerfile)
    } else {
        None
    };
    Ok(Source::Dockerfile(Recipe {
        dockerfile: dockerfile.ok_or("its Dockerfile is not a file in the workspace")?,
        context,
        target: text(&build["target"])?,
        arguments: values(&build["args"]),
    }))
}

enum Volume {
    Mount(WorkspaceMount),
    /// The workspace's parent at `/workspaces`, which puts the workspace in its default place.
    DefaultPlace,
    Other,
}

fn volume(written: &Value, top: &str) -> Volume {
    let mut short = written.as_str().unwrap_or_default().split(':');
    let source = written["source"]
        .as_str()
        .or_else(|| short.next())
        .unwrap_or_default();
    let target = written["target"]
        .as_str()
        .or_else(|| short.next())
        .unwrap_or_default();
    // A directory of the workspace at a second path has no counterpart in a sandbox.
    let holds_the_file = |directory: &String| {
        source
            .split('/')
            .all(|part| matches!(part, "" | "." | ".."))
            && top.starts_with(directory)
    };
    match join(top, source).filter(holds_the_file) {
        Some(directory) if source.starts_with('.') => Volume::Mount(WorkspaceMount {
            directory,
            target: target.into(),
        }),
        None if source.starts_with("..") && target.trim_end_matches('/') == "/workspaces" => {
            Volume::DefaultPlace
        }
        _ => Volume::Other,
    }
}
