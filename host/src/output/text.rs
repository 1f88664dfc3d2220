//! Plain-text building blocks.

use std::borrow::Cow;

use comfy_table::{ContentArrangement, Table, presets};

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

/// Aligned columns under a header, wrapped to the terminal's width.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| one_line(&cell).into_owned())));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_controls_are_escaped() {
        assert_eq!(printable("a\x1b[2J\r\u{202e}b\n\tå"), "a\\u{1b}[2J\\r\\u{202e}b\n\tå");
    }

    #[test]
    fn a_cell_cannot_forge_a_row() {
        assert_eq!(table(["A", "B"], [["x\ny".into(), "z".into()]]), "A     B\nx\\ny  z");
    }
}
