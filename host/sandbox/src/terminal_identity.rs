//! Tells a command in a sandbox which terminal the user has, so that it picks the right keys, links
//! and colours.

use std::collections::BTreeMap;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use scc_protocol::session::terminfo;

/// Variables by which programs recognise a terminal. Those that name its socket or hold its
/// password, such as `TMUX` and `KITTY_LISTEN_ON`, stay on the host.
const IDENTITY_VARIABLES: &str = "TERM_PROGRAM TERM_PROGRAM_VERSION TERM_FEATURES TERMINAL_EMULATOR LC_TERMINAL \
    LC_TERMINAL_VERSION COLORTERM COLORFGBG NO_COLOR FORCE_HYPERLINK ALACRITTY_WINDOW_ID ITERM_SESSION_ID \
    KITTY_WINDOW_ID KONSOLE_VERSION TILIX_ID VTE_VERSION WEZTERM_VERSION WT_SESSION XTERM_VERSION";

/// The terminals that Debian describes without further packages.
const KNOWN_TERMINALS: [&str; 9] = [
    "dumb",
    "linux",
    "screen",
    "screen-256color",
    "tmux",
    "tmux-256color",
    "vt100",
    "xterm",
    "xterm-256color",
];
/// Stands in for a terminal that the host cannot describe either.
const FALLBACK: &str = "xterm-256color";

const SYSTEM_DATABASES: [&str; 7] = [
    "/etc/terminfo",
    "/lib/terminfo",
    "/usr/share/terminfo",
    "/usr/lib/terminfo",
    "/usr/local/share/terminfo",
    "/opt/homebrew/opt/ncurses/share/terminfo",
    "/run/current-system/sw/share/terminfo",
];
/// How a compiled entry begins, with 16-bit and with 32-bit numbers.
const MAGIC_NUMBERS: [[u8; 2]; 2] = [[0x1a, 0x01], [0x1e, 0x02]];
/// The limit of ncurses.
const MAX_ENTRY_BYTES: u64 = 32 << 10;

/// The variables for a command. One with a terminal always gets a `TERM`.
pub(super) fn variables(has_terminal: bool) -> BTreeMap<String, String> {
    let with_value = |name: &str| Some((name.to_owned(), env::var(name).ok()?));
    let mut variables: BTreeMap<_, _> = IDENTITY_VARIABLES
        .split_whitespace()
        .filter_map(with_value)
        .collect();
    let name = env::var("TERM").unwrap_or_default();
    if KNOWN_TERMINALS.contains(&name.as_str()) {
        variables.insert("TERM".into(), name);
    } else if let Some(entry) = find_entry(&name) {
        variables.insert("TERM".into(), name);
        variables.insert(terminfo::VARIABLE.into(), hex::encode(entry));
    } else if has_terminal || !name.is_empty() {
        variables.insert("TERM".into(), FALLBACK.into());
    }
    variables
}

/// Searches in the order of ncurses.
fn find_entry(name: &str) -> Option<Vec<u8>> {
    if !terminfo::is_plain_name(name) {
        return None;
    }
    let mut databases = Vec::from_iter(env::var_os("TERMINFO").map(PathBuf::from));
    databases.extend(env::home_dir().map(|home| home.join(".terminfo")));
    databases.extend(env::split_paths(
        &env::var_os("TERMINFO_DIRS").unwrap_or_default(),
    ));
    databases.extend(SYSTEM_DATABASES.map(PathBuf::from));
    // Where file names ignore case, as on macOS, the directory is named by the first letter's code.
    let initials = [name[..1].to_owned(), hex::encode(&name[..1])];
    let in_database = |database: &PathBuf| {
        initials
            .iter()
            .find_map(|it| read_entry(&database.join(it).join(name)))
    };
    databases
        .iter()
        .filter(|database| database.is_absolute())
        .find_map(in_database)
}

fn read_entry(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(|file| file.is_file() && file.len() <= MAX_ENTRY_BYTES)?;
    fs::read(path)
        .ok()
        .filter(|entry| MAGIC_NUMBERS.iter().any(|magic| entry.starts_with(magic)))
}
