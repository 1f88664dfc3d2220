//! Holds `scc`'s notices back while a command, such as an editor, draws on the terminal's alternate
//! screen.

use scc_base::output::Hold;

/// With `h` after it, this enters the alternate screen, and with `l` it leaves.
const SWITCH: &[u8] = b"\x1b[?1049";

#[derive(Default)]
pub(super) struct FullScreenWatch {
    /// How much of [`SWITCH`] the output so far ends with.
    matched: usize,
    hold: Option<Hold>,
}

impl FullScreenWatch {
    /// Call it with all that has been written to the terminal.
    pub fn follow(&mut self, written: &[u8]) {
        match self.last_switch(written) {
            Some(Screen::Alternate) => _ = self.hold.get_or_insert_with(Hold::begin),
            Some(Screen::Main) => self.hold = None,
            None => {}
        }
    }

    fn last_switch(&mut self, written: &[u8]) -> Option<Screen> {
        let mut screen = None;
        for &byte in written {
            match (SWITCH.get(self.matched), byte) {
                (Some(&expected), _) if expected == byte => {
                    self.matched += 1;
                    continue;
                }
                (None, b'h') => screen = Some(Screen::Alternate),
                (None, b'l') => screen = Some(Screen::Main),
                _ => {}
            }
            self.matched = usize::from(byte == SWITCH[0]);
        }
        screen
    }
}

#[derive(Debug, PartialEq)]
enum Screen {
    Main,
    Alternate,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_is_seen_wherever_the_output_is_cut() {
        let output = b"text\x1b[?1049l\x1b\x1b[?1049h\x1b[?25l";
        for cut in 0..output.len() {
            let mut watch = FullScreenWatch::default();
            let first = watch.last_switch(&output[..cut]);
            assert_eq!(
                watch.last_switch(&output[cut..]).or(first),
                Some(Screen::Alternate),
                "{cut}"
            );
        }
    }
}
