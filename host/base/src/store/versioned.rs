//! JSON state files that carry their format's version.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Lock, read_if_present, write_atomically};
use crate::error::{Describe, Error, Kind, Result};
use crate::output;

pub trait Stored: Serialize + DeserializeOwned {
    const VERSION: u32;
    const IF_CORRUPT: IfCorrupt = IfCorrupt::SetAside;
}

pub enum IfCorrupt {
    /// The state's absence is safe, so the file is read as absent.
    SetAside,
    /// The state holds restrictions, so the user must make sure of this before they remove the
    /// file.
    Refuse { until: &'static str },
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

pub fn load<T: Stored>(path: &Path) -> Result<Option<T>> {
    let Some(content) = read_if_present(path)? else {
        return Ok(None);
    };
    let problem = match serde_json::from_slice::<Versioned<T>>(&content) {
        Ok(file) if file.version == T::VERSION => return Ok(Some(file.data)),
        Ok(file) => format!("unknown format version {}", file.version),
        Err(error) => error.to_string(),
    };

    let header = serde_json::from_slice::<Versioned<serde::de::IgnoredAny>>(&content);
    if header.is_ok_and(|header| header.version > T::VERSION) {
        let message = format!("`{}` was written by a newer scc", path.display());
        return Err(Error::new(Kind::Prerequisite, message).hint("upgrade scc"));
    }
    if let IfCorrupt::Refuse { until } = T::IF_CORRUPT {
        let error =
            Error::new(Kind::Config, format!("`{}` is corrupt", path.display())).cause(problem);
        return Err(error.hint(format!(
            "make sure that {until}, then remove the corrupt file"
        )));
    }

    let aside = path.with_added_extension(format!(
        "corrupt-{}",
        jiff::Timestamp::now().as_millisecond()
    ));
    fs::rename(path, &aside).cannot("set aside the corrupt file", path)?;
    output::warn(format!(
        "`{}` is corrupt ({problem}); it is kept as `{}`",
        path.display(),
        aside.display()
    ));
    Ok(None)
}

pub fn save<T: Stored>(path: &Path, data: &T) -> Result<()> {
    let content = serde_json::to_vec_pretty(&Versioned {
        version: T::VERSION,
        data,
    })
    .cannot("encode", path)?;
    write_atomically(path, &content)
}

/// Loads, changes and saves under a lock. If `change` fails, nothing is written.
pub fn update<T: Stored + Default, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<R>,
) -> Result<R> {
    let _lock = Lock::exclusive(&path.with_added_extension("lock"))?;
    let mut data = load(path)?.unwrap_or_default();
    let result = change(&mut data)?;
    save(path, &data)?;
    Ok(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Counter(u32);

    impl Stored for Counter {
        const VERSION: u32 = 1;
    }

    #[test]
    fn concurrent_updates_all_count() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("counter.json");
        let increment = |counter: &mut Counter| {
            counter.0 += 1;
            Ok(())
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| update(&path, increment).unwrap());
            }
        });
        assert_eq!(load(&path).unwrap(), Some(Counter(8)));
    }

    #[test]
    fn a_corrupt_file_is_kept_aside_and_a_newer_one_is_left_alone() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("counter.json");

        fs::write(&path, "{\"version\": 1, \"da").unwrap();
        assert_eq!(load::<Counter>(&path).unwrap(), None);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);

        fs::write(&path, r#"{"version": 2, "data": "new"}"#).unwrap();
        assert_eq!(load::<Counter>(&path).unwrap_err().kind, Kind::Prerequisite);
        assert!(path.exists());
    }
}
