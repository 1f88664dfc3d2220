//! What the remote helper and the host say to each other.
//!
//! Everything travels in frames, each led by its length. A fetch is a [`Request`], an [`Answer`],
//! and then git's own protocol, unframed. A push goes:
//!
//! 1. [`Request`], answered with the remote's refs.
//! 2. [`Proposal`], then the commits that prove its updates to be fast-forwards, then an empty frame.
//! 3. If the remote needs objects, [`PushStep::SendPack`], then the pack, then an empty frame.
//! 4. [`PushStep::Done`].

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const SERVICE: &str = "git";
const MAX_FRAME_BYTES: usize = 32 << 20;

pub type Answer<T> = Result<T, String>;

/// Object ids by full ref name.
pub type Refs = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Fetch,
    Push,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObjectFormat {
    Sha1,
    Sha256,
}

impl ObjectFormat {
    pub fn named(name: &str) -> Self {
        if name == Self::Sha256.name() {
            Self::Sha256
        } else {
            Self::Sha1
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
        }
    }

    /// Whether this is an object's whole id. All zeros, which git reads as "delete", is none.
    pub fn is_id(self, text: &str) -> bool {
        text.len() == if self == Self::Sha1 { 40 } else { 64 }
            && text
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            && text.bytes().any(|byte| byte != b'0')
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub direction: Direction,
    pub remote: String,
    pub url: String,
    pub object_format: ObjectFormat,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    /// The new id of each ref. `None` deletes it.
    pub updates: BTreeMap<String, Option<String>>,
    pub atomic: bool,
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum PushStep {
    /// Asks for the objects that `tips` need, in a form that the remote accepts.
    SendPack {
        tips: Vec<String>,
        thin: bool,
        offset_deltas: bool,
    },
    /// The outcome for each ref, and the remote's messages.
    Done {
        outcomes: BTreeMap<String, Answer<()>>,
        messages: String,
    },
}

pub fn send_frame(mut to: impl Write, content: &[u8]) -> io::Result<()> {
    let length = u32::try_from(content.len()).map_err(io::Error::other)?;
    to.write_all(&length.to_be_bytes())?;
    to.write_all(content)
}

/// Reads the next frame into `content`, and says whether it holds anything.
pub fn receive_frame(mut from: impl Read, content: &mut Vec<u8>) -> io::Result<bool> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_FRAME_BYTES {
        return Err(io::Error::other(format!(
            "a message is over the limit of {} MiB",
            MAX_FRAME_BYTES >> 20
        )));
    }
    content.resize(length, 0);
    from.read_exact(content)?;
    Ok(length > 0)
}

pub fn send(to: impl Write, message: &impl Serialize) -> io::Result<()> {
    send_frame(to, &serde_json::to_vec(message)?)
}

pub fn receive<T: DeserializeOwned>(from: impl Read) -> io::Result<T> {
    let mut content = Vec::new();
    receive_frame(from, &mut content)?;
    Ok(serde_json::from_slice(&content)?)
}

/// Makes a frame of each write.
#[derive(Debug)]
pub struct Framed<W>(pub W);

impl<W: Write> Write for Framed<W> {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        send_frame(&mut self.0, content).map(|()| content.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
