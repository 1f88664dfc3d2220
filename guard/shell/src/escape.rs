//! Backslash escapes, as `$'…'`, `printf` and `echo -e` read them.

use std::iter::Peekable;
use std::str::Bytes;

use super::gap;

/// How an octal escape is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Octal {
    /// `\101`
    Plain,
    /// `\0101`, as for `echo -e`.
    AfterZero,
}

/// Keeps the gaps of `text`, and lets no escape spell a new one.
pub fn decode(text: &str, octal: Octal) -> String {
    let mut decoded = String::with_capacity(text.len());
    for piece in text.split_inclusive(gap::is_gap) {
        let known = piece.trim_end_matches(gap::is_gap);
        decoded += &gap::from_outside(&decode_known(known, octal));
        decoded += &piece[known.len()..];
    }
    decoded
}

fn decode_known(text: &str, octal: Octal) -> String {
    let mut out = Vec::with_capacity(text.len());
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            out.push(byte);
            continue;
        }
        if octal == Octal::AfterZero && bytes.next_if_eq(&b'0').is_some() {
            out.push(number(&mut bytes, 8, 3).unwrap_or(0) as u8);
            continue;
        }
        if let Some(code) = number(&mut bytes, 8, 3) {
            out.push(code as u8);
            continue;
        }
        match bytes.next() {
            Some(b'a') => out.push(0x07),
            Some(b'b') => out.push(0x08),
            Some(b'e' | b'E') => out.push(0x1b),
            Some(b'f') => out.push(0x0c),
            Some(b'n') => out.push(b'\n'),
            Some(b'r') => out.push(b'\r'),
            Some(b't') => out.push(b'\t'),
            Some(b'v') => out.push(0x0b),
            Some(b'\\') | None => out.push(b'\\'),
            Some(b'c') if octal == Octal::AfterZero => break,
            Some(b'c') => out.extend(bytes.next().map(|letter| letter & 0x1f)),
            Some(quote @ (b'\'' | b'"' | b'?')) if octal == Octal::Plain => out.push(quote),
            Some(b'x') if bytes.next_if_eq(&b'{').is_some() => {
                out.push(number(&mut bytes, 16, usize::MAX).unwrap_or(0) as u8);
                bytes.next_if_eq(&b'}');
            }
            Some(b'x') => match number(&mut bytes, 16, 2) {
                Some(code) => out.push(code as u8),
                None => out.extend(b"\\x"),
            },
            Some(letter @ (b'u' | b'U')) => {
                match number(&mut bytes, 16, if letter == b'u' { 4 } else { 8 })
                    .and_then(char::from_u32)
                {
                    Some(decoded) => out.extend(decoded.encode_utf8(&mut [0; 4]).bytes()),
                    None => out.extend([b'\\', letter]),
                }
            }
            Some(other) => out.extend([b'\\', other]),
        }
    }
    String::from_utf8_lossy(&out).into_owned()
}

fn number(bytes: &mut Peekable<Bytes<'_>>, radix: u32, most_digits: usize) -> Option<u32> {
    std::iter::from_fn(|| bytes.next_if(|&byte| char::from(byte).is_digit(radix)))
        .take(most_digits)
        .filter_map(|byte| char::from(byte).to_digit(radix))
        .reduce(|value, digit| value.wrapping_mul(radix).wrapping_add(digit))
}
