//! Bytes to typed values, with errors that give the file, the line, the key and the nearest name.

use std::fmt;

use scc_base::error::{Error, Kind, Result};
use schemars::JsonSchema;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess,
    Visitor,
};
use serde_json::Value;

use super::misplaced::{self, Misplaced};
use super::wording::{nearest, reworded};

/// No config file comes near this; anything larger is refused unread.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

/// Where other unknown keys only earn a warning, a slip in one of these would lose a restriction.
const RESTRICTING_KEYS: &[&str] = &[
    "allowed_providers",
    "blocked_hosts",
    "defaults",
    "network_policy",
    "organization_source",
    "remotes",
    "safety_net",
    "security",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

pub struct Document<'a> {
    name: &'a str,
    text: String,
    syntax: Syntax,
}

/// The keys and list indexes that lead from the top of a file to a value.
type KeyPath = Vec<String>;

/// A parser's complaint.
struct Failure {
    line: Option<u64>,
    message: String,
}

impl<'a> Document<'a> {
    /// `name` is the file's path or address, for messages.
    pub fn decode(name: &'a str, bytes: &[u8], syntax: Syntax) -> Result<Self> {
        Ok(Self {
            name,
            text: decode(name, bytes)?,
            syntax,
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.parse_noting_unknown(&mut Vec::new())
    }

    /// Like [`Self::parse`], for a file in which an unknown key may be a restriction in the wrong place.
    pub fn parse_settings<T: DeserializeOwned>(&self) -> Result<T> {
        let mut unknown = Vec::new();
        let parsed = self.parse_noting_unknown(&mut unknown)?;
        self.require_none_misplaced(&unknown).map(|()| parsed)
    }

    /// Also returns a warning for each unknown key at the top level.
    pub fn parse_leniently<T: DeserializeOwned + JsonSchema>(&self) -> Result<(T, Vec<String>)> {
        let mut unknown = Vec::new();
        let parsed = self.parse_noting_unknown(&mut unknown)?;
        let mut warnings = Vec::new();
        for key in unknown.iter().filter(|path| path.len() == 1).flatten() {
            let schema = schemars::schema_for!(T);
            let known = schema
                .get("properties")
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(|it| it.keys());
            let meant = nearest(key, known.map(String::as_str));
            if let Some(meant) = meant.filter(|meant| RESTRICTING_KEYS.contains(meant)) {
                return Err(self
                    .error_at(&[key], "unknown key")
                    .hint(format!("did you mean `{meant}`?")));
            }
            if RESTRICTING_KEYS.contains(&key.as_str()) {
                return Err(self.error_at(&[key], "that key does not belong at the top of this file").hint(
                    "a project's settings stand at the top of `.scc.yaml`, and yours under `defaults` in `config.json`",
                ));
            }
            let suggestion = meant
                .map(|meant| format!("; did you mean `{meant}`?"))
                .unwrap_or_default();
            warnings.push(format!(
                "{}: unknown key `{key}` has no effect{suggestion}",
                self.place(self.line_of(&[key]))
            ));
        }
        self.require_none_misplaced(&unknown)
            .map(|()| (parsed, warnings))
    }

    fn require_none_misplaced(&self, unknown: &[KeyPath]) -> Result<()> {
        if unknown.is_empty() {
            return Ok(());
        }
        // YAML can hold what JSON cannot, and the unknown keys themselves are then still checked.
        let whole: Value = self.parse().unwrap_or_default();
        let value_at = |path: &KeyPath| {
            path.iter().fold(&whole, |value, key| {
                key.parse::<usize>()
                    .map_or(&value[key], |index| &value[index])
            })
        };
        let Some(Misplaced { path, hint }) = unknown
            .iter()
            .find_map(|path| misplaced::find(path, value_at(path)))
        else {
            return Ok(());
        };
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        Err(self
            .error_at(&path, "that key restricts nothing where it stands")
            .hint(hint))
    }

    /// An error about a value that parsed. `key` is its path from the top of the file.
    pub fn error_at(&self, key: &[&str], problem: &str) -> Error {
        self.error(self.line_of(key), &key.join("."), problem)
    }

    fn parse_noting_unknown<T: DeserializeOwned>(&self, unknown: &mut Vec<KeyPath>) -> Result<T> {
        let mut track = serde_path_to_error::Track::new();
        let parsed = self.run(Tracked {
            track: &mut track,
            unknown,
            parsed: std::marker::PhantomData,
        });
        parsed.map_err(|Failure { line, message }| {
            let key = track.path().to_string();
            let key = key.trim_end_matches(['.', '?']);
            let (problem, hint) = reworded(&message);
            let error = self.error(line, key, &problem);
            hint.into_iter().fold(error, Error::hint)
        })
    }

    fn run<S: for<'de> DeserializeSeed<'de, Value = T>, T>(
        &self,
        seed: S,
    ) -> std::result::Result<T, Failure> {
        match self.syntax {
            Syntax::Json => {
                let mut json = serde_json::Deserializer::from_str(&self.text);
                seed.deserialize(&mut json)
                    .and_then(|value| json.end().map(|()| value))
                    .map_err(|error| {
                        let lead = if error.is_data() {
                            ""
                        } else {
                            "not valid JSON: "
                        };
                        Failure {
                            line: Some(error.line().max(1) as u64),
                            message: format!("{lead}{}", without_position(&error)),
                        }
                    })
            }
            Syntax::Yaml => {
                let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
                serde_saphyr::with_deserializer_from_str_with_options(&self.text, options, |yaml| {
                    seed.deserialize(yaml)
                })
                .map_err(|error| Failure {
                    line: error.location().map(|location| location.line()),
                    message: without_position(
                        &error.render_with_formatter(&serde_saphyr::UserMessageFormatter),
                    ),
                })
            }
        }
    }

    /// Parsers tell positions only through errors, so this fails on purpose at the key.
    fn line_of(&self, key: &[&str]) -> Option<u64> {
        self.run(Seek(key)).err().and_then(|failure| failure.line)
    }

    fn place(&self, line: Option<u64>) -> String {
        line.map_or(self.name.to_owned(), |line| {
            format!("{}, line {line}", self.name)
        })
    }

    fn error(&self, line: Option<u64>, key: &str, problem: &str) -> Error {
        let at_key = if key.is_empty() {
            String::new()
        } else {
            format!(", at `{key}`")
        };
        Error::new(
            Kind::Config,
            format!("{}{at_key}: {problem}", self.place(line)),
        )
    }
}

/// Text from UTF-8 or, given a byte order mark, UTF-16.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        let line = text
            .split(['\u{fffd}', '\0'])
            .next()
            .unwrap_or_default()
            .split('\n')
            .count();
        return Err(
            Error::new(Kind::Config, format!("{name}, line {line}: not UTF-8 text"))
                .hint("save it as UTF-8"),
        );
    }
    Ok(text.into_owned())
}

/// Reads a key with no value, as when every entry under it is commented out, as if it were absent.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> std::result::Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: de::Deserialize<'de> + Default,
{
    de::Deserialize::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn without_position(error: &impl fmt::Display) -> String {
    let message = error.to_string();
    message
        .rsplit_once(" at line ")
        .map_or(message.as_str(), |(problem, _)| problem)
        .to_owned()
}

/// Parses a `T`, keeping the path of a failure and those of the unknown keys.
struct Tracked<'a, T> {
    track: &'a mut serde_path_to_error::Track,
    unknown: &'a mut Vec<KeyPath>,
    parsed: std::marker::PhantomData<T>,
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Tracked<'_, T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> std::result::Result<T, D::Error> {
        serde_ignored::deserialize(
            serde_path_to_error::Deserializer::new(deserializer, self.track),
            |path| {
                self.unknown.push(key_path(&path));
            },
        )
    }
}

fn key_path(path: &serde_ignored::Path<'_>) -> KeyPath {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Map { parent, key } => [key_path(parent), vec![key.clone()]].concat(),
        Path::Seq { parent, index } => [key_path(parent), vec![index.to_string()]].concat(),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => key_path(parent),
    }
}

/// Walks down to a key, and fails there.
struct Seek<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> std::result::Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        let (wanted, below) = self
            .0
            .split_first()
            .ok_or_else(|| de::Error::custom("found"))?;
        while map.next_key::<String>()?.is_some_and(|key| key != *wanted) {
            map.next_value::<IgnoredAny>()?;
        }
        map.next_value_seed(Seek(below))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> std::result::Result<(), A::Error> {
        Err(de::Error::custom("found"))
    }
}
