//! A real terminal emulator, for programs that draw on the screen.

use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::Outcome;

/// A tmux server of its own, with one window.
pub struct Screen {
    directory: TempDir,
}

impl Screen {
    /// Runs the command with its own directory and environment. When it ends, `[exit N]` appears.
    pub fn run(command: &Command) -> Self {
        let screen = Self {
            directory: tempfile::tempdir().unwrap(),
        };
        let script = r#"before=$(stty -g); "$@"; code=$?; [ "$(stty -g)" = "$before" ] && echo "[exit $code]"; cat >/dev/null"#;
        let mut tmux = screen.tmux();
        tmux.env_clear().envs(
            command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        tmux.current_dir(command.get_current_dir().unwrap());
        tmux.args([
            "-u",
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "50",
            "sh",
            "-c",
            script,
            "sh",
        ]);
        Outcome::of(tmux.arg(command.get_program()).args(command.get_args())).exits(0);
        screen
    }

    /// Waits until the text is on the screen.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        // It allows for an image build on a busy machine.
        let deadline = Instant::now() + Duration::from_secs(600);
        loop {
            let shown = self.text();
            if shown.contains(text) {
                return self;
            }
            assert!(
                Instant::now() < deadline && !shown.contains("[exit "),
                "no `{text}` in:\n{shown}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits for the command to end, with the terminal's modes as it found them.
    #[track_caller]
    pub fn exits(&self, code: u8) {
        self.shows(&format!("[exit {code}]"));
    }

    /// Each is text, or tmux's name for a key, such as `Enter` or `C-c`.
    pub fn press(&self, keys: &[&str]) -> &Self {
        Outcome::of(self.tmux().arg("send-keys").args(keys)).exits(0);
        self
    }

    pub fn text(&self) -> String {
        Outcome::of(self.tmux().args(["capture-pane", "-p", "-J", "-S", "-"]))
            .exits(0)
            .stdout
    }

    fn tmux(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.arg("-S").arg(self.directory.path().join("socket"));
        tmux
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.tmux().arg("kill-server").output();
    }
}
