//! Makes text from an agent or a file safe to show on a terminal.

use std::borrow::Cow;

/// Escapes whatever would let text from an agent or a file drive the terminal or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |c| acts_on_terminal(c) && !matches!(c, '\n' | '\t'))
}

/// Like [`printable`], for a value that must not start a line of its own.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, acts_on_terminal)
}

fn acts_on_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Verdict;

    #[test]
    fn only_one_line_escapes_line_breaks_and_tabs() {
        assert_eq!(
            printable("é\n\t\x1b[2J\u{202e}"),
            "é\n\t\\u{1b}[2J\\u{202e}"
        );
        assert_eq!(one_line("é\n\t\u{2066}"), "é\\n\\t\\u{2066}");
    }

    #[test]
    fn a_name_in_a_verdict_cannot_reorder_the_line() {
        let text = Verdict::failure("a\u{202e}b").to_string();
        assert!(text.contains("a\\u{202e}b"), "{text}");
    }
}
