//! Plain-text building blocks.

use comfy_table::{ContentArrangement, Table, presets};
pub use scc_protocol::escape::{one_line, printable};

/// Aligned columns under a header, wrapped to the terminal's width.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    table.add_rows(
        rows.into_iter()
            .map(|row| row.map(|cell| one_line(&cell).into_owned())),
    );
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
        assert_eq!(
            printable("a\x1b[2J\r\u{202e}b\n\tå"),
            "a\\u{1b}[2J\\r\\u{202e}b\n\tå"
        );
    }

    #[test]
    fn a_cell_cannot_forge_a_row() {
        assert_eq!(
            table(["A", "B"], [["x\ny".into(), "z".into()]]),
            "A     B\nx\\ny  z"
        );
    }
}
