//! How long an exception may last, and how such a time is written.

use jiff::SignedDuration;

pub const MAX_LOCAL_LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// Such as `30m`, `8h` or `1d`.
pub fn duration(text: &str) -> Option<SignedDuration> {
    let text = text.trim().to_lowercase();
    match text
        .strip_suffix('d')
        .and_then(|days| days.parse::<u16>().ok())
    {
        Some(days) => Some(SignedDuration::from_hours(24 * i64::from(days))),
        None => text.parse().ok(),
    }
}
