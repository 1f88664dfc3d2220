//! When a new exception ends.

use clap::Args;
use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use scc_base::error::{Error, Kind, Result};
use scc_config::expiry::{MAX_LOCAL_LIFETIME, duration};

const DEFAULT_LIFETIME: SignedDuration = SignedDuration::from_hours(8);

#[derive(Args, Default)]
#[group(multiple = false)]
pub struct Expiry {
    /// How long it lasts, as in 30m, 8h or 1d [default: 8h]
    #[arg(long)]
    ttl: Option<String>,
    /// When it ends, as in 2030-01-31T17:00:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// The next local time of day at which it ends
    #[arg(long, value_name = "HH:MM")]
    until: Option<String>,
}

impl Expiry {
    /// For an exception that the organisation publishes, which may last as long as it likes.
    pub fn end(&self, now: &ZonedDateTime) -> Result<Timestamp> {
        let (end, written, expected) = match (&self.ttl, &self.expires_at, &self.until) {
            (Some(ttl), _, _) => (
                duration(ttl).and_then(|ttl| now.timestamp().checked_add(ttl).ok()),
                ttl,
                "a duration such as `30m`, `8h` or `1d`",
            ),
            (_, Some(time), _) => (
                time.parse().ok(),
                time,
                "a time with a zone, such as `2030-01-31T17:00:00Z`",
            ),
            (_, _, Some(time)) => (
                next_occurrence(time, now),
                time,
                "a time of day such as `17:30`",
            ),
            _ => return Ok(now.timestamp() + DEFAULT_LIFETIME),
        };
        match end {
            Some(end) if end > now.timestamp() => Ok(end),
            Some(_) => Err(Error::new(
                Kind::General,
                format!("`{written}` does not end in the future"),
            )),
            None => Err(Error::new(
                Kind::General,
                format!("`{written}` is not {expected}"),
            )),
        }
    }

    pub fn local_end(&self, now: &ZonedDateTime) -> Result<Timestamp> {
        let end = self.end(now)?;
        if end.duration_since(now.timestamp()) > MAX_LOCAL_LIFETIME {
            return Err(Error::new(Kind::General, "a local exception lasts at most 24 hours")
                .hint("for longer, make one with `--policy` and ask the organisation's admin to publish it"));
        }
        Ok(end)
    }
}

fn next_occurrence(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let time = Time::strptime("%H:%M", text.trim()).ok()?;
    let today = now.with().time(time).build().ok()?;
    Some(
        if today > *now {
            today
        } else {
            today.tomorrow().ok()?
        }
        .timestamp(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_that_has_passed_means_tomorrow() {
        let now: ZonedDateTime = "2030-01-31T18:00:00+01:00[+01:00]".parse().unwrap();
        let end = |until: &str| {
            Expiry {
                until: Some(until.into()),
                ..Expiry::default()
            }
            .local_end(&now)
            .unwrap()
            .to_string()
        };
        assert_eq!(end("18:30"), "2030-01-31T17:30:00Z");
        assert_eq!(end("9:00"), "2030-02-01T08:00:00Z");
    }
}
