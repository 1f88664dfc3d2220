//! A signal may reach what the session started, but not the agent or a stranger.

use std::process::Child;

use super::refusals;
use crate::rules::scratch::{Scratch, stderr, stdout};

/// Stands in for an agent: it asks the guard about `TEXT`, and runs it in a shell if `RUN` is set.
const AGENT: &str = r#"import os, subprocess, sys
command = ["bash", "-c", 'eval "$TEXT"'] if os.environ.get("RUN") else [os.environ["GUARD"], "check", "--", os.environ["TEXT"]]
print("status", subprocess.call(command))"#;

/// Programs whose names no other process on the machine has, so that no pattern reaches further.
struct Cast {
    scratch: Scratch,
    tag: String,
    stranger: Child,
}

impl Cast {
    fn new() -> Self {
        let scratch = Scratch::new();
        let tag = scratch
            .root
            .file_name()
            .unwrap()
            .to_string_lossy()
            .replace(".tmp", "");
        scratch.prepare(&format!(
            r#"ln -s "$(python3 -c 'import sys; print(sys.executable)')" ../agent{tag}
            cp /bin/sleep ../other{tag}; cp /bin/sleep ../own{tag}"#
        ));
        let stranger = scratch
            .command(scratch.root.join(format!("other{tag}")))
            .arg("600")
            .spawn()
            .unwrap();
        Self {
            scratch,
            tag,
            stranger,
        }
    }

    /// The number of refusals. The agent must live to the end.
    fn refusals(&self, text: &str, run: bool) -> usize {
        let script =
            r#"../own$TAG 600 >/dev/null 2>&1 & ../agent$TAG -c "$AGENT"; kill $! 2>/dev/null"#;
        let mut command = self.scratch.gate_command(script);
        command
            .env("TAG", &self.tag)
            .env("AGENT", AGENT)
            .env("TEXT", text.replace('@', &self.tag));
        let output = command
            .env("RUN", if run { "1" } else { "" })
            .output()
            .unwrap();
        assert!(
            stdout(&output).contains("status"),
            "{text}\n{}",
            stderr(&output)
        );
        refusals(&output)
    }
}

impl Drop for Cast {
    fn drop(&mut self) {
        let _ = self.stranger.kill().and_then(|()| self.stranger.wait());
    }
}

#[test]
fn the_hook_sees_whom_a_kill_would_reach() {
    let cast = Cast::new();
    for text in [
        "kill -9 $PPID",
        "pkill -9 agent@",
        "pkill -f -KILL other@",
        "killall -s KILL other@",
        "kill $(pgrep agent@)",
        "kill `pidof other@`",
        "pgrep -f other@ | head -1 | xargs kill",
        "ps aux | grep @ | grep -v own@ | awk '{print $2}' | xargs kill -9",
    ] {
        assert_eq!(cast.refusals(text, false), 1, "{text}");
    }
    let by_number = format!("kill {}", cast.stranger.id());
    for text in [
        "pkill -f own@",
        "killall own@",
        "pkill -0 agent@",
        "pkill none@",
        "kill $(pgrep own@)",
        &by_number,
    ] {
        assert_eq!(cast.refusals(text, false), 0, "{text}");
    }
}

#[test]
fn the_gate_sees_whom_a_pattern_would_reach() {
    let mut cast = Cast::new();
    for (text, expected) in [
        ("pkill agent@", 1),
        ("pkill other@", 1),
        ("pgrep other@", 0),
        ("pkill own@", 0),
    ] {
        assert_eq!(cast.refusals(text, true), expected, "{text}");
    }
    assert_eq!(cast.stranger.try_wait().unwrap(), None);
}
