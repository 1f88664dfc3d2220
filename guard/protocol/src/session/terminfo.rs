//! How the description of the user's terminal travels to a sandbox.

/// Holds the compiled entry for `TERM`, in hexadecimal. The command does not get it.
pub const VARIABLE: &str = "SCC_TERMINFO";

/// Whether a terminal's name is safe as a file's name.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))
}
