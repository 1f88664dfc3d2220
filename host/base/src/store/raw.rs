//! Bytes in JSON.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A file's name or content, which need not be UTF-8. Each byte is written as one character.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct RawBytes(pub Vec<u8>);

impl RawBytes {
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }
}

impl From<&[u8]> for RawBytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&Path> for RawBytes {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }
}

impl Borrow<[u8]> for RawBytes {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl From<RawBytes> for String {
    fn from(raw: RawBytes) -> Self {
        raw.0.into_iter().map(char::from).collect()
    }
}

impl TryFrom<String> for RawBytes {
    type Error = std::char::TryFromCharError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.chars()
            .map(u8::try_from)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
