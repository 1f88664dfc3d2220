//! What the host tells the status line.

/// What confines the session's traffic, in the host's words.
pub const NETWORK_VARIABLE: &str = "SCC_STATUS_NETWORK";
