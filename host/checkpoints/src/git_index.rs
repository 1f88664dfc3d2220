//! Reads what a git index stages, as described in gitformat-index(5).
//!
//! Asking git would have it open whatever the agent left in the repository, FIFOs included.

/// An entry without the cached file times, which even `git status` rewrites.
#[derive(Debug, PartialEq, Eq)]
pub struct Staged<'a> {
    pub path: Vec<u8>,
    mode: &'a [u8],
    object_and_flags: &'a [u8],
}

const MODE: std::ops::Range<usize> = 24..28;
const OBJECT_START: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
const LENGTH_BITS: u16 = 0xfff;

/// The entries in path order, or `None` if this is not an index.
pub fn parse(index: &[u8]) -> Option<Vec<Staged<'_>>> {
    // The file does not say whether objects are named by SHA-1 or SHA-256.
    [20, 32]
        .into_iter()
        .find_map(|object_length| parse_with(index, object_length))
}

fn parse_with(index: &[u8], object_length: usize) -> Option<Vec<Staged<'_>>> {
    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let shares_prefixes = u32::from_be_bytes(*version) == 4;

    let mut entries: Vec<Staged<'_>> = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(OBJECT_START + object_length..)?.first_chunk()?);
        let fixed_length =
            OBJECT_START + object_length + if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        let (fixed, mut name) = rest.split_at_checked(fixed_length)?;

        let mut path = Vec::new();
        if shares_prefixes {
            let previous = entries.last().map_or(&[][..], |entry| &entry.path);
            path.extend(&previous[..previous.len().checked_sub(take_number(&mut name)?)?]);
        }
        let end = name.iter().position(|&byte| byte == 0)?;
        path.extend(&name[..end]);
        if usize::from(flags & LENGTH_BITS) != path.len() {
            return None;
        }
        rest = if shares_prefixes {
            &name[end + 1..]
        } else {
            rest.get((fixed_length + end + 8) & !7..)?
        };
        entries.push(Staged {
            path,
            mode: &fixed[MODE],
            object_and_flags: &fixed[OBJECT_START..],
        });
    }
    Some(entries)
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0usize;
    loop {
        let byte = *bytes.split_off_first()?;
        number |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}
