//! Ranges of versions, as npm, PEP 440, Poetry and RubyGems write them.

use std::cmp::Ordering;

/// The first of the release lines, such as `3.12` or `22`, whose newest release is in the range.
/// Failing that, it is the first version that the range names.
pub(super) fn choose(range: &str, lines: &[&str]) -> String {
    let allowed = lines
        .iter()
        .find(|line| allows(range, line))
        .map(|&line| line.to_owned());
    allowed.unwrap_or_else(|| {
        leading_version(range.trim_start_matches(|c: char| !c.is_ascii_digit())).to_owned()
    })
}

/// The digits and dots that the text starts with.
pub(super) fn leading_version(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()
        .unwrap_or_default()
        .trim_end_matches('.')
}

pub(super) fn allows(range: &str, line: &str) -> bool {
    let mut newest = numbers(line);
    newest.resize(3, u32::MAX);
    range.split("||").any(|alternative| {
        let alternative = match alternative.split_once(" - ") {
            Some((low, high)) => format!(">={low} <={high}"),
            None => alternative.to_owned(),
        };
        let mut operator = String::new();
        alternative.split([',', ' ']).all(|word| {
            // A space may stand between an operator and its version.
            let version = word.trim_start_matches(['<', '>', '=', '!', '~', '^', 'v']);
            operator += word[..word.len() - version.len()].trim_end_matches('v');
            version.is_empty()
                || satisfies(&newest, &std::mem::take(&mut operator), &numbers(version))
        })
    })
}

fn satisfies(version: &[u32], operator: &str, bound: &[u32]) -> bool {
    let compare_first = |count: usize| version.iter().take(count).cmp(bound.iter().take(count));
    let order = compare_first(bound.len().min(version.len()));
    match operator {
        ">=" => order.is_ge(),
        ">" => order.is_gt(),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "!=" => order.is_ne(),
        "^" => order.is_ge() && compare_first(1).is_eq(),
        "~" => order.is_ge() && compare_first(bound.len().min(2)).is_eq(),
        "~=" | "~>" => order.is_ge() && compare_first(bound.len().saturating_sub(1)).is_eq(),
        _ => order == Ordering::Equal,
    }
}

/// A wildcard ends them.
pub(super) fn numbers(version: &str) -> Vec<u32> {
    leading_version(version)
        .split('.')
        .map_while(|number| number.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_line_in_range_is_chosen() {
        let python = ["3.13", "3.12", "3.11", "3.14"];
        let node = ["24", "22", "20"];
        let cases: [(&str, &[&str], &str); 14] = [
            ("", &python, "3.13"),
            (">=3.9", &python, "3.13"),
            (">= 3.9, < 3.13", &python, "3.12"),
            (">=3.8,!=3.13.*,<4", &python, "3.12"),
            ("^3.14", &python, "3.14"),
            ("~3.11", &python, "3.11"),
            ("~=3.11", &python, "3.13"),
            ("~=3.11.2", &python, "3.11"),
            ("==3.11.4", &python, "3.11.4"),
            ("^18.17.0 || ^20.3.0", &node, "20"),
            (">=v20.1 <23", &node, "22"),
            ("18 - 22", &node, "22"),
            ("16.x", &node, "16"),
            ("*", &node, "24"),
        ];
        for (range, lines, expected) in cases {
            assert_eq!(super::choose(range, lines), expected, "{range}");
        }
    }
}
