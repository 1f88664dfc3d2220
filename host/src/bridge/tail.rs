//! The end of a stream of any length.

use std::collections::VecDeque;

use serde::{Serialize, Serializer};

#[derive(Debug)]
pub struct Tail {
    kept: VecDeque<u8>,
    limit: usize,
    pub total_bytes: u64,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self {
            kept: VecDeque::new(),
            limit,
            total_bytes: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        let bytes = &bytes[bytes.len().saturating_sub(self.limit)..];
        self.kept
            .drain(..(self.kept.len() + bytes.len()).saturating_sub(self.limit));
        self.kept.extend(bytes);
    }

    pub fn is_truncated(&self) -> bool {
        self.total_bytes > self.kept.len() as u64
    }

    /// The kept bytes as text, without a character that was cut in half at the start.
    pub fn text(&self) -> String {
        let is_continuation = |byte: &&u8| self.is_truncated() && **byte & 0xc0 == 0x80;
        let cut = self.kept.iter().take(3).take_while(is_continuation).count();
        String::from_utf8_lossy(&self.kept.range(cut..).copied().collect::<Vec<_>>()).into_owned()
    }
}

impl Serialize for Tail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "tail": self.text(), "total_bytes": self.total_bytes, "truncated": self.is_truncated() })
            .serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_the_end_however_the_stream_is_cut_up() {
        let stream = "the quick brown fox";
        for (limit, chunk) in (0..25).flat_map(|limit| (1..25).map(move |chunk| (limit, chunk))) {
            let mut tail = Tail::new(limit);
            stream
                .as_bytes()
                .chunks(chunk)
                .for_each(|bytes| tail.push(bytes));
            assert_eq!(tail.text(), stream[stream.len().saturating_sub(limit)..]);
            assert_eq!(tail.is_truncated(), limit < stream.len());
        }
    }

    #[test]
    fn half_a_character_is_dropped() {
        let mut tail = Tail::new(3);
        tail.push("åäö".as_bytes());
        assert_eq!(tail.text(), "ö");
    }
}
