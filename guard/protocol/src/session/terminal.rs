//! What the host and the guard both write to a terminal after a killed program.

/// Undoes what a killed program may leave on: colours, a hidden cursor, the alternate screen, mouse
/// and focus reports, bracketed paste and extended keys.
pub const RESET_MODES: &[u8] = b"\x1b[0m\x1b[?25h\x1b[?1047;1000;1002;1003;1004;1006;2004l\x1b[<u";
