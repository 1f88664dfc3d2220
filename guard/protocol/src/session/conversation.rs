//! Tells the host what conversation there is to resume.

use serde::{Deserialize, Serialize};

pub const SERVICE: &str = "conversation";

/// The request to [`SERVICE`].
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompted {
    pub conversation: String,
    pub prompt: String,
}
