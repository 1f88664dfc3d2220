//! `scc-guard status-line`: what Claude Code shows under its prompt.
//!
//! It runs after every message, so it starts no process and reads no transcript.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use scc_gate::client;
use scc_protocol::escape::one_line;
use scc_protocol::session::status_line::NETWORK_VARIABLE;
use serde_json::Value;

const MAX_INPUT_BYTES: u64 = 1 << 20;
const CELLS: usize = 20;
const WEEK_SECONDS: f64 = 7.0 * 86_400.0;
/// The buckets are shown once either is this full.
const BUCKETS_FROM: f64 = 50.0;
/// Early in the week, a little use would look like a wild pace.
const PACE_FROM: f64 = 10.0;

/// A smaller percentage is too coarse to tell the window from.
#[cfg(target_os = "linux")]
const MIN_PERCENT_FOR_WINDOW: f64 = 2.0;

/// Green, yellow, orange and red.
const COLOURS: [&str; 4] = ["32", "33", "38;5;208", "31"];
/// The percentages at which yellow, orange and red begin.
const FILL_STEPS: [f64; 3] = [51.0, 76.0, 91.0];
const PACE_STEPS: [f64; 3] = [105.0, 115.0, 130.0];

pub fn run() -> u8 {
    let mut input = Vec::with_capacity(4096);
    // Whatever is missing is left out of the line.
    let _ = io::stdin()
        .lock()
        .take(MAX_INPUT_BYTES)
        .read_to_end(&mut input);
    let status: Value = serde_json::from_slice(&input).unwrap_or_default();
    let fill = Fill::of(&status["context_window"]);
    #[cfg(target_os = "linux")]
    if let Some(fill) = fill.filter(|fill| fill.percent >= MIN_PERCENT_FOR_WINDOW) {
        super::handoff::hook::report_window(fill.window as u64);
    }

    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let mut line = Line {
        parts: Vec::new(),
        coloured: std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
    };
    line.add_fill(fill);
    line.add_limits(&status["rate_limits"], now);
    let directory = status["workspace"]["current_dir"]
        .as_str()
        .or(status["cwd"].as_str());
    let surroundings = [
        directory.and_then(|directory| branch(directory.as_ref())),
        std::env::var(NETWORK_VARIABLE).ok(),
        client::refusal_count().map(|count| format!("{count} refused")),
    ];
    line.parts.extend(
        surroundings
            .iter()
            .flatten()
            .map(|text| one_line(text).into_owned()),
    );
    let _ = io::stdout().write_all((line.parts.join(" │ ") + "\n").as_bytes());
    0
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Fill {
    tokens: f64,
    window: f64,
    percent: f64,
}

impl Fill {
    fn of(context: &Value) -> Option<Self> {
        let size = context["context_window_size"]
            .as_f64()
            .filter(|size| *size > 1000.0)?;
        let percent = Some(context["used_percentage"].as_f64().unwrap_or(0.0));
        let percent = percent.filter(|percent| (0.0..=100.0).contains(percent))?;
        Some(
            match context["total_input_tokens"]
                .as_f64()
                .filter(|tokens| *tokens > 0.0)
            {
                Some(tokens) => Self {
                    tokens,
                    window: window_in_use(tokens, percent, size),
                    percent,
                },
                None => Self {
                    tokens: size * percent / 100.0,
                    window: size,
                    percent,
                },
            },
        )
    }
}

/// Claude Code names the model's window, but its percentage is of the one in which it compacts.
/// That percentage is rounded, so this takes the roundest window that would give it.
fn window_in_use(tokens: f64, percent: f64, size: f64) -> f64 {
    let estimate = (100.0 * tokens / percent).min(size);
    let rounded = [100_000.0, 10_000.0, 1000.0].map(|step| (estimate / step).round() * step);
    let explains = |window: &f64| (100.0 * tokens / window - percent).abs() <= 0.5;
    [size]
        .into_iter()
        .chain(rounded)
        .find(explains)
        .unwrap_or(estimate)
}

struct Line {
    parts: Vec<String>,
    coloured: bool,
}

impl Line {
    fn add_fill(&mut self, fill: Option<Fill>) {
        let Some(Fill {
            tokens,
            window,
            percent,
        }) = fill
        else {
            return self.parts.push("…".to_owned());
        };
        let full = (percent / 100.0 * CELLS as f64).round() as usize;
        let bar = "█".repeat(full) + &"░".repeat(CELLS - full);
        let text = format!(
            "[{bar}] {}/{} {}%",
            thousands(tokens),
            thousands(window),
            percent as u32
        );
        self.add(text, percent, FILL_STEPS);
    }

    fn add_limits(&mut self, limits: &Value, now: f64) {
        let bucket = |name: &str| {
            let used = limits[name]["used_percentage"]
                .as_f64()
                .filter(|used| *used >= 0.0)?;
            Some((
                used,
                limits[name]["resets_at"]
                    .as_f64()
                    .map(|time| (time - now).max(0.0)),
            ))
        };
        let hours = bucket("five_hour");
        let week = bucket("seven_day");
        if let Some((used, Some(left))) = week {
            let expected = 100.0 * (1.0 - left.min(WEEK_SECONDS) / WEEK_SECONDS);
            if expected >= PACE_FROM {
                let pace = (100.0 * used / expected).min(999.0);
                self.add(format!("pace {}%", pace as u32), pace, PACE_STEPS);
            }
        }
        if [hours, week]
            .iter()
            .flatten()
            .any(|(used, _)| *used >= BUCKETS_FROM)
        {
            for (label, bucket) in [("5h", hours), ("7d", week)] {
                let Some((used, left)) = bucket else { continue };
                let left = left
                    .map(|seconds| format!(" {}", duration(seconds as u64)))
                    .unwrap_or_default();
                self.add(format!("{label} {}%{left}", used as u32), used, FILL_STEPS);
            }
        }
    }

    fn add(&mut self, text: String, percent: f64, steps: [f64; 3]) {
        let colour = COLOURS[steps.iter().filter(|step| percent >= **step).count()];
        self.parts.push(if self.coloured {
            format!("\x1b[{colour}m{text}\x1b[0m")
        } else {
            text
        });
    }
}

fn thousands(number: f64) -> String {
    let hundreds = (number / 100.0).round() as u64;
    format!("{}.{}k", hundreds / 10, hundreds % 10)
}

fn duration(seconds: u64) -> String {
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60) {
        (0, 0, 0) => "<1m".to_owned(),
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, minutes) => format!("{hours}h {minutes}m"),
        (days, hours, _) => format!("{days}d {hours}h"),
    }
}

/// The branch, or the start of a detached commit. A reftable repository's `HEAD` file names
/// neither.
fn branch(directory: &Path) -> Option<String> {
    // A pipe in a file's place would block for ever.
    let read = |file: &Path| fs::read_to_string(file.is_file().then_some(file)?).ok();
    let head = directory.ancestors().find_map(|top| {
        let dot_git = top.join(".git");
        read(&dot_git.join("HEAD")).or_else(|| {
            read(
                &top.join(read(&dot_git)?.strip_prefix("gitdir: ")?.trim_end())
                    .join("HEAD"),
            )
        })
    })?;
    match head.trim_end().strip_prefix("ref: refs/heads/") {
        Some(".invalid") => None,
        Some(branch) => Some(branch.to_owned()),
        None => head.get(..8).map(String::from),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(context: &Value, limits: &Value, coloured: bool) -> String {
        let mut line = Line {
            parts: Vec::new(),
            coloured,
        };
        line.add_fill(Fill::of(context));
        line.add_limits(limits, 0.0);
        line.parts.join(" │ ")
    }

    fn limits(hours: f64, week: f64, days_left: f64) -> Value {
        json!({
            "five_hour": { "used_percentage": hours, "resets_at": 7500 },
            "seven_day": { "used_percentage": week, "resets_at": days_left * 86_400.0 },
        })
    }

    #[test]
    fn the_line_has_fill_pace_and_buckets() {
        let context = json!({ "used_percentage": 42, "context_window_size": 200_000 });
        assert_eq!(
            shown(&context, &limits(12.9, 60.0, 3.5), false),
            "[████████░░░░░░░░░░░░] 84.0k/200.0k 42% │ pace 120% │ 5h 12% 2h 5m │ 7d 60% 3d 12h"
        );
        assert_eq!(
            shown(&Value::Null, &limits(49.0, 25.0, 3.5), false),
            "… │ pace 50%"
        );
        assert_eq!(shown(&Value::Null, &limits(1.0, 9.0, 6.5), false), "…");
    }

    #[test]
    fn missing_fields_are_left_out() {
        let unused = json!({ "used_percentage": null, "context_window_size": 200_000, "total_input_tokens": 0 });
        assert_eq!(
            shown(&unused, &Value::Null, false),
            format!("[{}] 0.0k/200.0k 0%", "░".repeat(20))
        );
        assert_eq!(
            shown(
                &json!(7),
                &json!({ "five_hour": { "used_percentage": 80 } }),
                false
            ),
            "… │ 5h 80%"
        );
        for (percent, size) in [(101, 200_000), (-1, 200_000), (5, 1000)] {
            assert_eq!(
                Fill::of(&json!({ "used_percentage": percent, "context_window_size": size })),
                None
            );
        }
    }

    #[test]
    fn colours_change_at_their_steps() {
        for (percent, colour) in [
            (50.9, "32"),
            (51.0, "33"),
            (76.0, "38;5;208"),
            (90.0, "38;5;208"),
            (91.0, "31"),
        ] {
            let line = shown(
                &json!({ "used_percentage": percent, "context_window_size": 2000 }),
                &Value::Null,
                true,
            );
            assert!(
                line.starts_with(&format!("\x1b[{colour}m[")),
                "{percent}: {line:?}"
            );
        }
    }

    #[test]
    fn the_window_is_the_one_that_the_percentage_is_of() {
        for window in [200_000.0_f64, 400_000.0, 1_000_000.0] {
            for tokens in (2..20).map(|step| window * f64::from(step) / 20.0 + 777.0) {
                assert_eq!(
                    window_in_use(tokens, (100.0 * tokens / window).round(), 1_000_000.0),
                    window
                );
            }
        }
    }
}
