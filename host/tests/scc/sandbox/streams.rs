//! A command in a sandbox behaves as a local one does.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;

use super::fixtures::{OwnEndpoint, Session, inspect_sandbox};
use crate::support::{Outcome, World, docker, eventually, require_engine};

#[test]
fn streams_arguments_and_the_exit_code_pass_through() {
    require_engine!();
    let world = World::new();
    let bytes: Vec<u8> = (0..3_000_000u32).map(|index| (index % 251) as u8).collect();
    world.write("../input", &bytes);
    let script = r#"cat; printf '[%s]' "$@" >&2; exit 42"#;
    let mut command = world.sandbox_command(script);
    command
        .args(["name", "", "two words", "$HOME", "--json"])
        .stdin(File::open(world.root.join("input")).unwrap());
    let output = command.output().unwrap();
    assert!(output.stdout == bytes);
    assert!(String::from_utf8_lossy(&output.stderr).contains("[][two words][$HOME][--json]"));
    assert_eq!(output.status.code(), Some(42));

    world
        .scc(&[
            "exec",
            "--network",
            "locked-down-web",
            "--",
            "no-such-program",
        ])
        .exits(127)
        .says("no-such-program");
}

#[test]
fn under_json_stdout_holds_only_the_envelope() {
    require_engine!();
    let args = [
        "exec",
        "--json",
        "--network",
        "locked-down-web",
        "--",
        "sh",
        "-c",
        "echo spoken; exit 7",
    ];
    assert_eq!(
        World::new().scc(&args).exits(7).says("spoken").json()["data"]["exit_code"],
        7
    );
}

#[test]
fn a_reader_that_leaves_ends_the_command() {
    require_engine!();
    let world = World::new();
    let mut scc = world.sandbox_command("yes");
    let mut scc = scc.stdout(Stdio::piped()).spawn().unwrap();
    scc.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    assert_eq!(scc.wait().unwrap().code(), Some(141));
}

#[test]
fn a_reader_that_pauses_loses_nothing() {
    require_engine!();
    let world = World::new();
    // Writes until everything on the way is full, and ends at that moment.
    let fill = "import os, select\nsent = 0\nwhile select.select([], [1], [], 1)[1]: sent += os.write(1, b'x' * 4096)\n\
        open('sent', 'w').write(str(sent))";
    let mut command = world.sandbox_command(r#"python3 -c "$0""#);
    let scc = command.arg(fill).stdout(Stdio::piped()).spawn().unwrap();
    eventually("the command has ended", || {
        world.workspace.join("sent").exists().then_some(())
    });
    // Longer than the engine waits for a reader.
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(
        scc.wait_with_output().unwrap().stdout.len().to_string(),
        world.read("sent")
    );
}

#[test]
fn signals_reach_the_command() {
    require_engine!();
    let world = World::new();
    let script = "trap 'echo interrupted; exit 9' INT; trap 'exit 10' TERM; echo ready; while :; do sleep 0.05 || :; done";
    for (signal, code) in [(Signal::SIGINT, 9), (Signal::SIGTERM, 10)] {
        let session = Session::start(&mut world.sandbox_command(script));
        session.signal(signal);
        session.ended().exits(code);
    }
}

/// `scc` on a terminal whose other end the test holds.
struct Terminal {
    scc: Child,
    keyboard_and_screen: File,
    line: OwnedFd,
    seen: String,
}

impl Terminal {
    fn run(mut command: Command) -> Self {
        let size = nix::pty::Winsize {
            ws_row: 31,
            ws_col: 97,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        let pty = nix::pty::openpty(&size, None).unwrap();
        // The copies close on exec, and the originals do not.
        let master = pty.master.try_clone().unwrap();
        let line = pty.slave.try_clone().unwrap();
        drop(pty);
        let end = || line.try_clone().unwrap();
        let scc = command
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        Self {
            scc,
            keyboard_and_screen: master.into(),
            line,
            seen: String::new(),
        }
    }

    /// In a session of its own, as a terminal's first program is.
    fn exec(world: &World, script: &str) -> Command {
        let mut command = world.command("setsid");
        command.args([
            "--ctty",
            env!("CARGO_BIN_EXE_scc"),
            "exec",
            "--network",
            "locked-down-web",
            "--",
        ]);
        command.args(["bash", "-c", script]);
        command
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        use nix::poll::{PollFd, PollFlags, poll};
        use std::os::fd::AsFd;
        while !self.seen.contains(text) {
            let has_ended = self.scc.try_wait().unwrap().is_some();
            if poll(
                &mut [PollFd::new(
                    self.keyboard_and_screen.as_fd(),
                    PollFlags::POLLIN,
                )],
                200u8,
            ) == Ok(1)
            {
                let mut buffer = [0; 4096];
                let length = self.keyboard_and_screen.read(&mut buffer).unwrap();
                self.seen += &String::from_utf8_lossy(&buffer[..length]);
            } else {
                assert!(!has_ended, "no {text:?} in {:?}", self.seen);
            }
        }
    }

    fn is_raw(&self) -> bool {
        !tcgetattr(&self.line)
            .unwrap()
            .local_flags
            .contains(LocalFlags::ICANON)
    }
}

#[test]
fn the_terminal_is_raw_follows_its_size_and_is_restored() {
    require_engine!();
    let world = World::new();
    let script = r#"stty size; trap 'stty size' WINCH; trap 'exit 5' INT; stty -icanon; echo press
        read -rsN1 -t 60 key; printf 'key %d\n' "'$key"; for _ in {1..1200}; do sleep 0.05; done"#;
    let mut terminal = Terminal::run(Terminal::exec(&world, script));
    terminal.expect("press");
    terminal.expect("31 97");
    assert!(terminal.is_raw());

    // Ctrl-P, which the engine would take as the start of its detach sequence.
    terminal.keyboard_and_screen.write_all(b"\x10").unwrap();
    terminal.expect("key 16");
    Outcome::of(
        Command::new("stty")
            .args(["rows", "40", "cols", "120"])
            .stdin(terminal.line.try_clone().unwrap()),
    );
    terminal.expect("40 120");
    terminal.keyboard_and_screen.write_all(b"\x03").unwrap();
    assert_eq!(terminal.scc.wait().unwrap().code(), Some(5));
    assert!(!terminal.is_raw());
}

#[test]
fn a_killed_supervisor_leaves_a_sane_terminal_and_a_message() {
    require_engine!();
    let world = World::new();
    let mut terminal = Terminal::run(Terminal::exec(
        &world,
        r"echo kept > work.txt; printf '\e[?25lready'; sleep 60",
    ));
    terminal.expect("ready");
    docker(&["kill", inspect_sandbox(&world)["Id"].as_str().unwrap()]);
    terminal.expect("\x1b[?25h");
    terminal.expect("the sandbox ended before its command did");
    assert_eq!(terminal.scc.wait().unwrap().code(), Some(1));
    assert!(!terminal.is_raw());
    assert_eq!(world.read("work.txt"), "kept\n");
}

#[test]
fn the_terminal_is_restored_even_after_scc_is_killed() {
    require_engine!();
    let world = World::new();
    // The shell stays, as the user's would, but leaves the terminal's settings alone.
    let script = r#""$0" exec --network locked-down-web -- sh -c "printf '\\033[?25lready'; sleep 60"; read -r _"#;
    let mut shell = world.command("setsid");
    shell.args(["--ctty", "sh", "-c", script, env!("CARGO_BIN_EXE_scc")]);
    let mut terminal = Terminal::run(shell);
    terminal.expect("ready");
    assert!(terminal.is_raw());

    world.sh(&format!("pkill -KILL --parent {}", terminal.scc.id()));
    terminal.expect("\x1b[?25h");
    assert!(!terminal.is_raw());
    terminal.keyboard_and_screen.write_all(b"\r").unwrap();
    assert!(terminal.scc.wait().unwrap().success());
}

#[test]
fn closing_the_terminal_hangs_up_on_the_command_and_leaves_nothing() {
    require_engine!();
    let world = World::new();
    let endpoint = OwnEndpoint::new(&world);
    let script =
        "trap 'echo saved > work.txt; exit 129' HUP; echo ready; while :; do sleep 0.05; done";
    let mut command = Terminal::exec(&world, script);
    endpoint.route(&mut command);
    let mut terminal = Terminal::run(command);
    terminal.expect("ready");

    let Terminal {
        mut scc,
        keyboard_and_screen,
        ..
    } = terminal;
    drop(keyboard_and_screen);
    // Another test's child can have inherited the terminal, and would put the hang-up off.
    kill(Pid::from_raw(scc.id() as i32), Signal::SIGHUP).unwrap();
    assert_eq!(scc.wait().unwrap().code(), Some(129));
    assert_eq!(world.read("work.txt"), "saved\n");
    assert_eq!(endpoint.objects(), [""; 0]);
}

#[test]
fn the_terminal_is_known_by_its_own_name_and_description() {
    require_engine!();
    let world = World::new();
    world.write(
        "../entry",
        "scc-test-term|a terminal of its own,\n\tcolors#77, use=xterm,\n",
    );
    world.sh("tic -o ~/.terminfo ../entry");
    let show = r#"echo "<$TERM $(tput colors) $TERM_PROGRAM ${TMUX-}${SCC_TERMINFO-}>""#;
    let on = |mut command: Command, name: &str| {
        command
            .env("TERM", name)
            .env("TERM_PROGRAM", "Own")
            .env("TMUX", "/host/socket");
        Terminal::run(command)
    };
    on(Terminal::exec(&world, show), "scc-test-term").expect("<scc-test-term 77 Own >");
    on(Terminal::exec(&world, show), "../nowhere").expect("<xterm-256color 256 Own >");

    let session = Session::start(&mut Session::obedient(
        &world,
        &["--network", "locked-down-web"],
    ));
    on(
        world.scc_command(&["shell", "--", "bash", "-c", show]),
        "scc-test-term",
    )
    .expect("<scc-test-term 77 Own >");
    session.finish().exits(0);
}

#[test]
fn a_notice_waits_until_a_full_screen_program_has_left() {
    require_engine!();
    let world = World::new();
    let script = r"printf '\e[?1049hdrawn'; read -r; git config core.pager planted
        while git config core.pager >/dev/null; do sleep 0.05; done; sleep 1; printf '\e[?1049l'; read -r";
    let mut terminal = Terminal::run(Terminal::exec(&world, script));
    terminal.expect("drawn");
    terminal.keyboard_and_screen.write_all(b"\r").unwrap();
    terminal.expect("core.pager");
    assert!(
        terminal
            .seen
            .split_once("core.pager")
            .unwrap()
            .0
            .contains("\x1b[?1049l"),
        "{:?}",
        terminal.seen
    );
    terminal.keyboard_and_screen.write_all(b"\r").unwrap();
    assert!(terminal.scc.wait().unwrap().success());
}
