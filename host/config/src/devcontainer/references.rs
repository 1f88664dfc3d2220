//! Text that refers to variables, split into its pieces.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// As the file has it.
    Written(String),
    /// A path or a name from this machine, which a shell must not interpret.
    Inserted(String),
    /// A variable of the developer's.
    Host(Reference),
    /// A variable that the image or the file has set.
    Container(Reference),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub name: String,
    pub default: Option<String>,
}

impl Reference {
    pub fn to(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            default: None,
        }
    }

    /// From `NAME` or `NAME:default`.
    pub fn parse(text: &str) -> Self {
        let with_default = |(name, default): (&str, &str)| Self {
            default: Some(default.to_owned()),
            ..Self::to(name)
        };
        text.split_once(':')
            .map_or_else(|| Self::to(text), with_default)
    }
}

/// Splits at `$NAME`, `${NAME}` and `${NAME:-default}`, as Compose and Dockerfiles write them.
pub fn shell_style(mut text: &str) -> Vec<Piece> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        pieces.push(Piece::Written(before.to_owned()));
        let braced = after
            .strip_prefix('{')
            .and_then(|rest| rest.split_once('}'));
        let (inside, rest) = braced.unwrap_or_else(|| {
            after.split_at(after.find(|c| !is_in_name(c)).unwrap_or(after.len()))
        });
        let (name, modifier) =
            inside.split_at(inside.find(|c| !is_in_name(c)).unwrap_or(inside.len()));
        if name.is_empty() {
            pieces.push(Piece::Written("$".to_owned()));
            text = after.strip_prefix('$').unwrap_or(after);
        } else {
            let default = modifier
                .trim_start_matches(':')
                .strip_prefix('-')
                .map(String::from);
            pieces.push(Piece::Host(Reference {
                name: name.to_owned(),
                default,
            }));
            text = rest;
        }
    }
    pieces.push(Piece::Written(text.to_owned()));
    pieces.retain(|piece| *piece != Piece::Written(String::new()));
    pieces
}

/// The whole text. A variable that `value_of` does not know gives its default, or is the error.
pub fn fill(pieces: &[Piece], value_of: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let texts = pieces.iter().map(|piece| match piece {
        Piece::Written(text) | Piece::Inserted(text) => Ok(text.clone()),
        Piece::Host(Reference { name, default })
        | Piece::Container(Reference { name, default }) => value_of(name)
            .or_else(|| default.clone())
            .ok_or_else(|| format!("it depends on the variable `{name}`")),
    });
    texts.collect()
}
