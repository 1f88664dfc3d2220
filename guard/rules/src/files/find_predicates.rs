//! The tests of `find` that compare a number, and what can be said of a regular expression.

use std::cmp::Ordering;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};

const MINUTE: u64 = 60;
const DAY: u64 = 24 * 60 * MINUTE;

#[derive(Clone, Copy)]
enum Quantity {
    /// In units of this many bytes, rounded up.
    Size(u64),
    /// Whole days since the last write.
    Days,
    Minutes,
    Inode,
}

/// `-size +1M`, `-mtime -7` and the like.
#[derive(Clone, Copy)]
pub struct Comparison {
    quantity: Quantity,
    wanted: Ordering,
    number: u64,
}

impl Comparison {
    pub fn parse(test: &str, value: &str) -> Option<Self> {
        let (wanted, value) = match value.split_at_checked(1)? {
            ("+", rest) => (Ordering::Greater, rest),
            ("-", rest) => (Ordering::Less, rest),
            _ => (Ordering::Equal, value),
        };
        let (digits, unit) = value.split_at(
            value
                .find(|c: char| !c.is_ascii_digit())
                .unwrap_or(value.len()),
        );
        let quantity = match (test, unit) {
            ("-size", "c") => Quantity::Size(1),
            ("-size", "" | "b") => Quantity::Size(512),
            ("-size", "k") => Quantity::Size(1 << 10),
            ("-size", "M") => Quantity::Size(1 << 20),
            ("-size", "G") => Quantity::Size(1 << 30),
            ("-mtime", "") => Quantity::Days,
            ("-mmin", "") => Quantity::Minutes,
            ("-inum", "") => Quantity::Inode,
            _ => return None,
        };
        Some(Self {
            quantity,
            wanted,
            number: digits.parse().ok()?,
        })
    }

    pub fn holds(self, file: &Metadata) -> bool {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let age = now.saturating_sub(file.mtime().try_into().unwrap_or(0));
        let actual = match self.quantity {
            Quantity::Size(unit) => file.len().div_ceil(unit),
            Quantity::Days => age / DAY,
            Quantity::Minutes => age.div_ceil(MINUTE),
            Quantity::Inode => file.ino(),
        };
        actual.cmp(&self.number) == self.wanted
    }
}

/// A glob that matches whatever the expression does, if that ends in `\.ext` or `\.(a|b)`.
pub fn extensions_of(regex: &str) -> Option<String> {
    let (start, end) = regex.trim_end_matches('$').rsplit_once("\\.")?;
    let end = end
        .replace("\\(", "(")
        .replace("\\|", "|")
        .replace("\\)", ")");
    let choices = end
        .strip_prefix('(')
        .and_then(|group| group.strip_suffix(')'));
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_understood = !start.contains('|')
        && choices.map_or(is_plain(&end), |choices| choices.split('|').all(is_plain));
    is_understood.then(|| format!("*.{{{}}}", choices.unwrap_or(&end).replace('|', ",")))
}
