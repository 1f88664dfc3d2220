//! Collects new objects, from any number of threads, into one pack.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};
use sha2::{Digest, Sha256};

use super::pack::{self, Pack, Placement};
use super::{Kind, Oid};

/// The signature, the version, and room for the number of objects.
const PACK_HEADER: &[u8; 12] = b"PACK\0\0\0\x02\0\0\0\0";

#[derive(Clone, Copy, Debug)]
pub enum Effort {
    Compress,
    /// For data that is compressed already.
    Copy,
}

pub struct Writer {
    packs: Vec<Pack>,
    found_damage: bool,
    draft_path: PathBuf,
    draft: Mutex<Draft>,
}

#[derive(Default)]
struct Draft {
    /// Created with the first new object.
    file: Option<BufWriter<File>>,
    length: u64,
    objects: HashMap<Oid, Placement>,
}

impl Writer {
    pub(super) fn new(directory: &Path, draft: &str) -> io::Result<Self> {
        let mut packs = Vec::new();
        let mut found_damage = false;
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            if pack::is_pack(&path) {
                match Pack::open(&path) {
                    Ok(pack) => packs.push(pack),
                    Err(_) => found_damage = true,
                }
            }
        }
        Ok(Self {
            packs,
            found_damage,
            draft_path: directory.join(format!("tmp_{draft}")),
            draft: Mutex::default(),
        })
    }

    /// Whether objects that were once stored may be missing now.
    pub fn found_damage(&self) -> bool {
        self.found_damage
    }

    pub fn is_stored(&self, oid: Oid) -> bool {
        self.packs.iter().any(|pack| pack.contains(oid))
    }

    pub fn put(&self, kind: Kind, data: &[u8], effort: Effort) -> io::Result<Oid> {
        let oid = Oid::of(kind.name(), data);
        if self.is_stored(oid) || self.draft().objects.contains_key(&oid) {
            return Ok(oid);
        }
        let record = encode_record(kind, data, effort)?;
        let mut crc = Crc::new();
        crc.update(&record);

        let Draft {
            file,
            length,
            objects,
        } = &mut *self.draft();
        let file = match file {
            Some(file) => file,
            None => {
                let file =
                    file.insert(BufWriter::with_capacity(1 << 16, create(&self.draft_path)?));
                file.write_all(PACK_HEADER)?;
                *length = PACK_HEADER.len() as u64;
                file
            }
        };
        if let Entry::Vacant(slot) = objects.entry(oid) {
            file.write_all(&record)?;
            slot.insert(Placement {
                offset: *length,
                crc: crc.sum(),
            });
            *length += record.len() as u64;
        }
        Ok(oid)
    }

    /// Makes the objects durable and visible. Until then the store is as it was.
    pub fn finish(self) -> io::Result<()> {
        let Draft {
            file: Some(file),
            objects,
            ..
        } = std::mem::take(&mut *self.draft())
        else {
            return Ok(());
        };
        let mut file = file.into_inner()?;
        file.write_all_at(&(objects.len() as u32).to_be_bytes(), 8)?;
        file.rewind()?;
        let mut hasher = Sha256::new();
        io::copy(
            &mut io::BufReader::with_capacity(1 << 16, &file),
            &mut hasher,
        )?;
        let checksum = hasher.finalize();
        file.write_all(&checksum)?;

        let mut objects: Vec<_> = objects.into_iter().collect();
        objects.sort_unstable_by_key(|(oid, _)| *oid);
        let mut index = create(&self.index_draft_path())?;
        index.write_all(&pack::encode_index(&objects, &checksum))?;
        file.sync_all()?;
        index.sync_all()?;

        // An index without its pack is ignored, whereas a pack without its index counts as damage.
        let name = self
            .draft_path
            .with_file_name(format!("pack-{}", hex::encode(checksum)));
        fs::rename(self.index_draft_path(), name.with_extension("idx"))?;
        fs::rename(&self.draft_path, name.with_extension("pack"))
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        self.draft.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn index_draft_path(&self) -> PathBuf {
        self.draft_path.with_extension("index")
    }
}

impl Drop for Writer {
    /// Gives back the space of an unfinished pack. One that stays is overwritten by the next.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.draft_path);
        let _ = fs::remove_file(self.index_draft_path());
    }
}

fn create(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)
}

/// The type and four bits of the size, the rest of the size seven bits at a time, then the data.
fn encode_record(kind: Kind, data: &[u8], effort: Effort) -> io::Result<Vec<u8>> {
    let mut record = Vec::with_capacity(data.len() / 2 + 64);
    let mut byte = (kind as u8) << 4 | (data.len() & 0xf) as u8;
    let mut rest = data.len() >> 4;
    while rest > 0 {
        record.push(byte | 0x80);
        (byte, rest) = ((rest & 0x7f) as u8, rest >> 7);
    }
    record.push(byte);
    let level = match effort {
        Effort::Compress => Compression::fast(),
        Effort::Copy => Compression::none(),
    };
    let mut encoder = ZlibEncoder::new(record, level);
    encoder.write_all(data)?;
    encoder.finish()
}
