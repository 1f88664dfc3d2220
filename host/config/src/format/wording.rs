//! Parsers' complaints, in words that the author of a config file can act on.

/// Parsers' terms, and ours.
const PLAIN_WORDS: [(&str, &str); 11] = [
    ("missing field", "missing key"),
    ("duplicate field", "repeated key"),
    ("a sequence", "a list"),
    ("expected u64", "expected a whole number"),
    ("expected f64", "expected a number"),
    (
        "invalid floating point",
        "expected a number, without quotes or a unit",
    ),
    (
        "invalid u64",
        "expected a whole number, without quotes or a unit",
    ),
    (
        "expected mapping start",
        "expected `key: value` entries, with a plain space after each colon",
    ),
    (
        "expected sequence start",
        "expected a list, such as `[a, b]`",
    ),
    ("EOF while parsing", "the file ends while parsing"),
    (
        "JSON: expected value",
        "JSON: expected a value (comments, single quotes and bare words are not JSON)",
    ),
];

/// The candidate that `written` is most likely a slip for, or the start of.
pub fn nearest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written = written.trim().to_lowercase();
    let scored = candidates.into_iter().map(|name| {
        (
            strsim::normalized_damerau_levenshtein(&written, &name.to_lowercase()),
            name,
        )
    });
    let close = scored
        .filter(|(score, name)| *score >= 0.7 || (written.len() > 3 && name.starts_with(&written)));
    close
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// The problem, and perhaps a hint.
pub fn reworded(message: &str) -> (String, Option<String>) {
    if let Some((problem, hint)) = unknown_name(message) {
        return (problem, Some(hint));
    }
    let message = wrong_type(message).unwrap_or_else(|| message.into());
    (
        PLAIN_WORDS
            .iter()
            .fold(message, |text, (theirs, ours)| text.replace(theirs, ours)),
        None,
    )
}

/// From "unknown field `a`, expected one of `b`, `c`".
fn unknown_name(message: &str) -> Option<(String, String)> {
    let nouns = [("unknown field `", "key"), ("unknown variant `", "value")];
    let (noun, rest) = nouns
        .into_iter()
        .find_map(|(prefix, noun)| Some((noun, message.strip_prefix(prefix)?)))?;
    let (written, expected) = rest.rsplit_once("`, expected ")?;
    let words = expected.trim_start_matches("one of").split(['`', ',', ' ']);
    let names: Vec<&str> = words.filter(|word| !matches!(*word, "" | "or")).collect();
    let hint = match nearest(written, names.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use one of: {}", names.join(", ")),
    };
    Some((format!("unknown {noun} `{written}`"), hint))
}

/// From "invalid type: string \"a\", expected b". The value is dropped, since it may be a token.
fn wrong_type(message: &str) -> Option<String> {
    let (found, expected) = message
        .strip_prefix("invalid type: ")?
        .rsplit_once(", expected ")?;
    let found = match found.split(['"', '`']).next()?.trim() {
        "string" => "quoted text",
        "integer" => "a whole number",
        "floating point" => "a fraction",
        "boolean" => "true or false",
        "sequence" => "a list",
        "map" => "a map",
        other => other,
    };
    Some(format!("expected {expected}, and found {found}"))
}
