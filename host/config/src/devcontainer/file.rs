//! The keys of `devcontainer.json` that a sandbox uses, as they are written.

use indexmap::IndexMap;
use jsonc_parser::ParseOptions;
use scc_base::error::{Error, Kind, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::format::reworded;

/// JSON with comments. The reference implementation also reads on past a missing comma.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_missing_commas: true,
    allow_loose_object_property_names: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Default, Deserialize)]
#[serde(
    default,
    rename_all = "camelCase",
    expecting = "an object with keys such as `image`"
)]
pub struct File {
    pub image: Option<String>,
    pub build: BuildKeys,
    /// The older spelling of `build.dockerfile`.
    pub docker_file: Option<String>,
    /// The older spelling of `build.context`.
    pub context: Option<String>,
    pub docker_compose_file: Option<OneOrMore>,
    pub service: Option<String>,
    pub workspace_folder: Option<String>,
    pub workspace_mount: Option<String>,
    pub container_env: IndexMap<String, Option<Scalar>>,
    pub remote_env: IndexMap<String, Option<Scalar>>,
    pub forward_ports: Option<OneOrMore>,
    pub app_port: Option<OneOrMore>,
    pub features: Map<String, Value>,
    pub on_create_command: Option<Commands>,
    pub update_content_command: Option<Commands>,
    pub post_create_command: Option<Commands>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with keys such as `dockerfile`")]
pub struct BuildKeys {
    #[serde(alias = "dockerFile")]
    pub dockerfile: Option<String>,
    pub context: Option<String>,
    pub target: Option<String>,
    pub args: IndexMap<String, Option<Scalar>>,
    pub options: Vec<String>,
}

/// Text, or a number or a truth value that was written without its quotes.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Scalar(pub String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> std::result::Result<Self, Self::Error> {
        text_of(&value).map(Self).ok_or("expected text")
    }
}

pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one value, or a list of them")]
pub enum OneOrMore {
    One(Scalar),
    More(Vec<Scalar>),
}

impl OneOrMore {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let all = match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        };
        all.iter().map(|Scalar(text)| text.as_str())
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a command, a list of its words, or an object of commands"
)]
pub enum Commands {
    One(Command),
    Named(IndexMap<String, Command>),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Command {
    Shell(String),
    Words(Vec<Scalar>),
}

impl File {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let invalid =
            |message| Error::new(Kind::Config, message).hint("correct it, then run `scc trust`");
        // A value comes first, so that the last of two equal keys counts, as in other tools.
        let mut value: Value =
            jsonc_parser::parse_to_serde_value(text, &SYNTAX).map_err(|error| {
                invalid(format!(
                    "{name}, line {}: not valid JSON: {}",
                    error.line_display(),
                    error.kind()
                ))
            })?;
        if let Value::Object(keys) = &mut value {
            keys.retain(|_, value| !value.is_null());
        }
        serde_path_to_error::deserialize(value).map_err(|error| {
            let (problem, _) = reworded(&error.inner().to_string());
            match error.path().to_string().as_str() {
                "." => invalid(format!("{name}: {problem}")),
                key => invalid(format!("{name}, at `{key}`: {problem}")),
            }
        })
    }
}
