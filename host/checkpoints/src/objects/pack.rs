//! Git's pack index, version 2, as described in gitformat-pack(5).

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sha2::{Digest, Sha256};

use super::Oid;

const INDEX_HEADER: &[u8; 8] = b"\xfftOc\0\0\0\x02";
const NAMES_START: usize = INDEX_HEADER.len() + 256 * 4;
const LARGE_OFFSET: u32 = 1 << 31;

/// Where an object is in its pack.
pub struct Placement {
    pub offset: u64,
    pub crc: u32,
}

pub fn is_pack(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "pack")
}

/// The index of a pack whose objects are sorted by name.
pub fn encode_index(objects: &[(Oid, Placement)], pack_checksum: &[u8]) -> Vec<u8> {
    let mut index = INDEX_HEADER.to_vec();
    for first_byte in 0..=u8::MAX {
        index.extend(
            (objects.partition_point(|(oid, _)| oid.0[0] <= first_byte) as u32).to_be_bytes(),
        );
    }
    index.extend(objects.iter().flat_map(|(oid, _)| oid.0));
    index.extend(
        objects
            .iter()
            .flat_map(|(_, placement)| placement.crc.to_be_bytes()),
    );
    let mut large = Vec::new();
    for (_, Placement { offset, .. }) in objects {
        let small = u32::try_from(*offset)
            .ok()
            .filter(|small| *small < LARGE_OFFSET)
            .unwrap_or_else(|| {
                large.push(offset.to_be_bytes());
                LARGE_OFFSET | (large.len() - 1) as u32
            });
        index.extend(small.to_be_bytes());
    }
    index.extend(large.into_iter().flatten());
    index.extend(pack_checksum);
    index.extend(Sha256::digest(&index));
    index
}

/// Tells which objects a finished pack holds, reading only the part of its index that is asked for.
pub struct Pack {
    index: PathBuf,
    /// For each first byte: the positions of the names that start with it, and those names.
    buckets: Vec<(Range<usize>, OnceLock<Vec<Oid>>)>,
}

impl Pack {
    /// Fails if the pack and its index do not belong together, as when either was cut short.
    pub fn open(pack: &Path) -> io::Result<Self> {
        let index = pack.with_extension("idx");
        let file = File::open(&index)?;
        let mut head = [0; NAMES_START];
        file.read_exact_at(&mut head, 0)?;
        if !head.starts_with(INDEX_HEADER)
            || checksum_at(&file, 64)? != checksum_at(&File::open(pack)?, 32)?
        {
            return Err(ErrorKind::InvalidData.into());
        }
        let ends = head[INDEX_HEADER.len()..]
            .as_chunks()
            .0
            .iter()
            .map(|end| u32::from_be_bytes(*end) as usize);
        let ranges = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        Ok(Self {
            index,
            buckets: ranges.map(|range| (range, OnceLock::new())).collect(),
        })
    }

    /// An index that cannot be read holds nothing, so the object is stored again.
    pub fn contains(&self, oid: Oid) -> bool {
        let (range, names) = &self.buckets[usize::from(oid.0[0])];
        !range.is_empty()
            && names
                .get_or_init(|| self.names(range).unwrap_or_default())
                .binary_search(&oid)
                .is_ok()
    }

    pub fn oids(&self) -> io::Result<Vec<Oid>> {
        self.names(&(0..self.buckets.last().map_or(0, |(range, _)| range.end)))
    }

    fn names(&self, range: &Range<usize>) -> io::Result<Vec<Oid>> {
        let file = File::open(&self.index)?;
        if (range.end * size_of::<Oid>()) as u64 > file.metadata()?.len() {
            return Err(ErrorKind::InvalidData.into());
        }
        let mut bytes = vec![0; range.len() * size_of::<Oid>()];
        file.read_exact_at(
            &mut bytes,
            (NAMES_START + range.start * size_of::<Oid>()) as u64,
        )?;
        Ok(bytes.as_chunks().0.iter().copied().map(Oid).collect())
    }
}

fn checksum_at(file: &File, from_end: u64) -> io::Result<[u8; 32]> {
    let mut checksum = [0; 32];
    file.read_exact_at(
        &mut checksum,
        file.metadata()?.len().saturating_sub(from_end),
    )?;
    Ok(checksum)
}
