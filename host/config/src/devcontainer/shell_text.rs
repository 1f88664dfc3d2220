//! Just enough of the shell's syntax to put text into a command, and to take a command out of a
//! list.

use std::ops::Range;

/// Where the text that has been read so far leaves a shell.
#[derive(Clone, Copy, Default)]
pub struct Quoting {
    quote: Option<char>,
    is_escaped: bool,
}

impl Quoting {
    /// Says whether the character can be syntax, being neither quoted nor escaped.
    pub fn read(&mut self, c: char) -> bool {
        match (self.quote, c) {
            _ if self.is_escaped => self.is_escaped = false,
            (Some(quote), _) if c == quote => self.quote = None,
            (None | Some('"' | '`'), '\\') => self.is_escaped = true,
            (None, '\'' | '"' | '`') => self.quote = Some(c),
            (None, _) => return true,
            (Some(_), _) => {}
        }
        false
    }

    /// A word that is complete in itself, made fit to stand at this point.
    pub fn insert(self, word: &str) -> String {
        match self.quote {
            Some(quote @ ('\'' | '"')) if word.contains(['\'', '"']) => {
                format!("{quote}{word}{quote}")
            }
            _ => word.to_owned(),
        }
    }
}

/// The pipelines between `&&`, `||`, `;` and line ends, outside parentheses.
pub fn pipelines(script: &str) -> Vec<Range<usize>> {
    let mut quoting = Quoting::default();
    let mut depth = 0_usize;
    let mut start = 0;
    let mut found = Vec::new();
    for (at, c) in script.char_indices().filter(|(_, c)| quoting.read(*c)) {
        let separator = ["&&", "||", ";", "\n"]
            .into_iter()
            .find(|it| script[at..].starts_with(it));
        match (c, separator) {
            ('(', _) => depth += 1,
            (')', _) => depth = depth.saturating_sub(1),
            (_, Some(separator)) if depth == 0 && at >= start => {
                found.push(start..at);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    found.push(start..script.len());
    found
}
