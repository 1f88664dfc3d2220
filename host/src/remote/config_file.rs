//! One repository's `config`, read and written from outside, with no include followed.
//!
//! `git config` takes a value only as an argument, which every user of the machine can read. So the
//! text is edited here, and git, reading it from stdin, confirms each edit before it is kept.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::folder;
use scc_base::git_config::{self, ConfigFile, Setting, parts, quoted, render};
use tempfile::{NamedTempFile, TempPath};

use super::settings::Settings;

type Entry = (String, String);

#[derive(Debug)]
pub struct RepositoryConfig(PathBuf);

impl RepositoryConfig {
    pub fn of(git_dir: &Path) -> Result<Self> {
        let path = git_dir.join("config");
        if !path.is_file() || path.canonicalize().ok().as_ref() != Some(&path) {
            return Err(Error::new(
                Kind::Validation,
                format!("`{}` is not a plain file", path.display()),
            ));
        }
        Ok(Self(path))
    }

    pub fn read(&self) -> Result<Settings> {
        parse(&self.text()?)
    }

    pub fn add(&self, key: &str, value: &str) -> Result<()> {
        self.edit(|text, entries| {
            if text.last().is_some_and(|byte| *byte != b'\n') {
                text.push(b'\n');
            }
            text.extend(render([(key, value)]).bytes());
            entries.push((key.into(), value.into()));
        })
    }

    pub fn replace(&self, key: &str, old: &str, new: &str) -> Result<()> {
        let needs_quotes = new.contains(|c: char| c.is_whitespace() || "\"#;\\".contains(c));
        let value = if needs_quotes {
            quoted(new.as_bytes())
        } else {
            new.as_bytes().to_vec()
        };
        let line = [format!("{} = ", parts(key).2).into_bytes(), value].concat();
        self.edit(|text, entries| {
            for (place, entry) in places(text).into_iter().zip(entries).rev() {
                if entry.0 == key && entry.1 == old {
                    text.splice(place.entry, line.iter().copied());
                    entry.1 = new.into();
                }
            }
        })
    }

    /// A section's header goes with its last entry, since a URL in it can hold the token.
    pub fn remove(&self, key: &str, value: &str) -> Result<()> {
        self.edit(|text, entries| {
            while let Some(index) = entries
                .iter()
                .position(|entry| entry.0 == key && entry.1 == value)
            {
                entries.remove(index);
                let places = places(text);
                let Some(Place { header, entry }) = places.get(index) else {
                    return;
                };
                cut(text, entry);
                if places
                    .iter()
                    .filter(|place| place.header == *header)
                    .count()
                    == 1
                {
                    cut(text, header);
                }
            }
        })
    }

    /// `change` edits the text, and edits the entries into what git should then read.
    fn edit(&self, change: impl FnOnce(&mut Vec<u8>, &mut Vec<Entry>)) -> Result<()> {
        let mut lock = self.lock()?;
        let mut text = self.text()?;
        let mut expected = entries(&text)?;
        change(&mut text, &mut expected);
        if entries(&text).ok() != Some(expected) {
            return Err(Error::new(
                Kind::Validation,
                format!("cannot edit `{}` safely", self.0.display()),
            )
            .hint("put each of its settings on a line of its own"));
        }
        let permissions = fs::metadata(&self.0).cannot("read", &self.0)?.permissions();
        let file = lock.as_file_mut();
        let written = file
            .write_all(&text)
            .and_then(|()| file.set_permissions(permissions));
        written
            .and_then(|()| file.sync_all())
            .cannot("write", &self.0)?;
        lock.persist(&self.0).map(drop).cannot("replace", &self.0)
    }

    /// Git's own lock, which becomes the new file.
    fn lock(&self) -> Result<NamedTempFile> {
        let path = self.0.with_added_extension("lock");
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)
            .cannot("create", &path)?;
        Ok(NamedTempFile::from_parts(
            file,
            TempPath::try_from_path(&path).cannot("create", &path)?,
        ))
    }

    /// An agent may have put a link, a pipe or a huge file in its place by now.
    fn text(&self) -> Result<Vec<u8>> {
        folder::read_file(&self.0, git_config::MAX_BYTES).cannot("read", &self.0)
    }
}

pub fn parse(text: &[u8]) -> Result<Settings> {
    let mut settings = Settings::new();
    for (key, value) in entries(text)? {
        settings.entry(key).or_default().push(value);
    }
    Ok(settings)
}

/// A key with no value is true.
fn entries(text: &[u8]) -> Result<Vec<Entry>> {
    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let entry = |Setting { key, value }: Setting| {
        (
            lossy(&key),
            value.map_or_else(|| "true".to_owned(), |it| lossy(&it)),
        )
    };
    Ok(ConfigFile::parse(text.to_vec())?
        .settings
        .into_iter()
        .map(entry)
        .collect())
}

/// Where an entry is written, and the header of its section.
struct Place {
    header: Range<usize>,
    entry: Range<usize>,
}

/// One for each entry that git lists, in the same order.
fn places(text: &[u8]) -> Vec<Place> {
    let mut places = Vec::new();
    let mut header = 0..0;
    let mut at = 0;
    while let Some(byte) = text.get(at) {
        at = match byte {
            b'#' | b';' => at + text[at..].iter().take_while(|byte| **byte != b'\n').count(),
            b'[' => {
                header = at..first_unquoted(text, at, b"]") + 1;
                header.end
            }
            _ if byte.is_ascii_alphabetic() => {
                let end = first_unquoted(text, at, b"\n#;");
                places.push(Place {
                    header: header.clone(),
                    entry: at..at + text[at..end].trim_ascii_end().len(),
                });
                end
            }
            _ => at + 1,
        };
    }
    places
}

/// The position of the first of `stops` that is neither quoted nor escaped, or else the text's end.
fn first_unquoted(text: &[u8], mut at: usize, stops: &[u8]) -> usize {
    let mut is_quoted = false;
    while at < text.len() {
        match &text[at..] {
            [b'\\', b'\r', b'\n', ..] => at += 2,
            [b'\\', ..] => at += 1,
            [b'"', ..] => is_quoted = !is_quoted,
            [byte, ..] if !is_quoted && stops.contains(byte) => return at,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

/// Removes the span, and its line if nothing else is on it.
fn cut(text: &mut Vec<u8>, span: &Range<usize>) {
    let line_start = text[..span.start]
        .iter()
        .rposition(|byte| *byte == b'\n')
        .map_or(0, |at| at + 1);
    let line_end = text[span.end..]
        .iter()
        .position(|byte| *byte == b'\n')
        .map_or(text.len(), |at| span.end + at + 1);
    let is_alone = text[line_start..span.start]
        .iter()
        .chain(&text[span.end..line_end])
        .all(u8::is_ascii_whitespace);
    text.drain(if is_alone {
        line_start..line_end
    } else {
        span.clone()
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(before: &str, edit: impl FnOnce(&RepositoryConfig) -> Result<()>) -> String {
        let directory = tempfile::tempdir().unwrap();
        let git_dir = directory.path().canonicalize().unwrap();
        fs::write(git_dir.join("config"), before).unwrap();
        edit(&RepositoryConfig::of(&git_dir).unwrap()).unwrap();
        assert!(!git_dir.join("config.lock").exists());
        fs::read_to_string(git_dir.join("config")).unwrap()
    }

    #[test]
    fn an_edit_touches_only_its_own_entry() {
        let others = "# k = old\n[a \"x]\\\"\"] on = 1 ; [b]\r\n\tlong = \"one;\" \\\n k = two\n";
        let before = format!("{others}[b]\n\tk = o\"l\"d # why\n\tk = other\n");
        let replaced = edited(&before, |file| file.replace("b.k", "old", "new;"));
        assert_eq!(
            replaced,
            format!("{others}[b]\n\tk = \"new;\" # why\n\tk = other\n")
        );
        let removed = edited(&before, |file| file.remove("b.k", "other"));
        assert_eq!(removed, format!("{others}[b]\n\tk = o\"l\"d # why\n"));
        assert_eq!(
            edited("[a]\nb", |file| file.add("c.d", "e")),
            "[a]\nb\n[c]\n\td = \"e\"\n"
        );
    }

    #[test]
    fn a_header_that_holds_a_token_goes_even_if_a_comment_stays() {
        let before = "[url \"https://me:hunter2@x.test/\"]\n\t# for CI\n\tinsteadOf = x:\n";
        assert_eq!(
            edited(before, |file| file
                .remove("url.https://me:hunter2@x.test/.insteadof", "x:")),
            "\t# for CI\n"
        );
    }
}
