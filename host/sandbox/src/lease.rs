//! Who is using each container, network and volume.
//!
//! Every one of them is labelled with a lease: an empty file, which the `scc` that uses them keeps
//! locked. The kernel unlocks it however that `scc` ends. An unlocked lease whose modification time
//! lies ahead is *warm*: another launch may take it over until then. Any other is over, and its
//! objects are garbage.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use scc_base::error::{Describe, Result};
use scc_base::store::create_private_dir;
use tempfile::NamedTempFile;

/// Every object that `scc` creates has this label.
pub const LEASE_LABEL: &str = "scc.lease";
const OWNER_LABEL: &str = "scc.owner";
const CREATED_LABEL: &str = "scc.created";

/// How many leases of each kind stay warm. Docker has only about 30 subnets.
const MAX_KEPT_WARM: usize = 4;
const WARM_SECONDS: u64 = 60;
/// The longest that a lease stays warm. A sidecar ends by itself after five idle minutes.
const MAX_WARM_SECONDS: u64 = 240;
/// How old another machine's object must be before it counts as lost.
const LOST_AFTER_SECONDS: i64 = 3600;

pub type Labels = HashMap<String, String>;

/// The leases of one user on one engine.
#[derive(Clone, Debug)]
pub struct Leases {
    directory: PathBuf,
    /// Tells these leases from those of other users and machines that share the engine.
    owner: String,
}

/// Whether a container, network or volume is in use, as far as this machine can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseState {
    Leased,
    Garbage,
    /// Old, and leased by another user or machine, whose lease cannot be checked. It is garbage
    /// unless the engine says that it is in use.
    PossiblyLost,
}

impl Leases {
    pub fn open(directory: PathBuf) -> Result<Self> {
        create_private_dir(&directory)?;
        // A symlink is written in one step, and only if it does not exist.
        let link = directory.with_file_name("owner");
        match std::os::unix::fs::symlink(random_id(), &link) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => result.cannot("create", &link)?,
        }
        let owner = fs::read_link(&link)
            .cannot("read", &link)?
            .display()
            .to_string();
        Ok(Self { directory, owner })
    }

    /// A new lease, named `scc-KIND-ID`. Leases of one `kind` are interchangeable while warm.
    pub fn take(&self, kind: &str) -> Result<Lease> {
        let name = format!("scc-{kind}-{}", random_id());
        let path = self.directory.join(&name);
        // Locked before it has its name, so that no garbage collection finds it free.
        let draft = NamedTempFile::new_in(&self.directory).cannot("create", &path)?;
        let file = draft.as_file();
        file.lock()
            .and_then(|()| file.set_modified(SystemTime::UNIX_EPOCH))
            .cannot("lock", &path)?;
        Ok(self.lease(name, draft.persist(&path).cannot("create", &path)?))
    }

    pub fn take_warm(&self, kind: &str) -> Option<Lease> {
        let prefix = format!("scc-{kind}-");
        let mut warm = self
            .all()
            .into_iter()
            .filter(|(name, until)| name.starts_with(&prefix) && is_ahead(*until));
        warm.find_map(|(name, _)| self.seize(name, is_ahead))
    }

    /// Deletes the leases that are over, and the warm ones beyond the limit. Says if there were
    /// any.
    pub fn expire(&self) -> bool {
        let mut kept_warm: HashMap<String, usize> = HashMap::new();
        let mut expired = false;
        for (name, until) in self.all() {
            if is_ahead(until) {
                let kept = kept_warm
                    .entry(name.split('-').nth(1).unwrap_or_default().to_owned())
                    .or_default();
                *kept += 1;
                if *kept <= MAX_KEPT_WARM {
                    continue;
                }
            }
            expired |= self.seize(name, |now_until| now_until == until).is_some();
        }
        expired
    }

    /// Makes every lease look recently changed, since a system deletes what has lain in `/tmp` for
    /// days.
    pub fn refresh(&self) {
        for (name, _) in self.all() {
            // It fails only for one that has just ended.
            let _ = fs::set_permissions(self.directory.join(name), Permissions::from_mode(0o600));
        }
    }

    /// How long until the next warm lease is over.
    pub fn next_expiry(&self) -> Option<Duration> {
        self.all()
            .into_iter()
            .filter_map(|(_, until)| until.duration_since(SystemTime::now()).ok())
            .min()
    }

    pub fn state_of(&self, labels: &Labels) -> LeaseState {
        let label = |name| labels.get(name).map_or("", String::as_str);
        if label(OWNER_LABEL) == self.owner {
            let leased = self
                .directory
                .join(label(LEASE_LABEL))
                .try_exists()
                .unwrap_or(true);
            return if leased {
                LeaseState::Leased
            } else {
                LeaseState::Garbage
            };
        }
        let age = label(CREATED_LABEL)
            .parse()
            .map_or(0, |created| unix_time().saturating_sub(created));
        if age > LOST_AFTER_SECONDS {
            LeaseState::PossiblyLost
        } else {
            LeaseState::Leased
        }
    }

    /// Each lease's name and modification time, the latest first.
    fn all(&self) -> Vec<(String, SystemTime)> {
        let entries = fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten();
        let mut leases: Vec<_> = entries
            .filter_map(|entry| {
                Some((
                    entry.file_name().into_string().ok()?,
                    entry.metadata().ok()?.modified().ok()?,
                ))
            })
            .filter(|(name, _)| name.starts_with("scc-"))
            .collect();
        leases.sort_by_key(|(_, until)| std::cmp::Reverse(*until));
        leases
    }

    /// Takes an unlocked lease, if its time is still what the caller wants once it is locked.
    fn seize(&self, name: String, wanted: impl Fn(SystemTime) -> bool) -> Option<Lease> {
        let file = File::open(self.directory.join(&name)).ok()?;
        file.try_lock().ok()?;
        file.metadata()
            .ok()?
            .modified()
            .ok()
            .filter(|until| wanted(*until))?;
        file.set_modified(SystemTime::UNIX_EPOCH).ok()?;
        Some(self.lease(name, file))
    }

    fn lease(&self, name: String, file: File) -> Lease {
        Lease {
            path: Some(self.directory.join(&name)),
            name,
            owner: self.owner.clone(),
            file,
        }
    }
}

/// Dropping a lease makes its objects garbage.
#[derive(Debug)]
pub struct Lease {
    name: String,
    owner: String,
    file: File,
    /// `None` once it is left for the next launch.
    path: Option<PathBuf>,
}

impl Lease {
    /// Unique, and valid as the name of a container, network or volume.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn labels(&self) -> Labels {
        let labels = [
            (LEASE_LABEL, self.name.clone()),
            (OWNER_LABEL, self.owner.clone()),
            (CREATED_LABEL, unix_time().to_string()),
        ];
        labels
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// Leaves the objects for another launch, for `SCC_WARM_SECONDS`.
    pub fn keep_warm(mut self) {
        let seconds = std::env::var("SCC_WARM_SECONDS")
            .ok()
            .and_then(|seconds| seconds.parse().ok());
        let time = Duration::from_secs(seconds.unwrap_or(WARM_SECONDS).min(MAX_WARM_SECONDS));
        if !time.is_zero() && self.file.set_modified(SystemTime::now() + time).is_ok() {
            self.path = None;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // If this fails, the next garbage collection finds the lease unlocked and deletes it.
        let _ = self.path.as_ref().map(fs::remove_file);
    }
}

fn is_ahead(time: SystemTime) -> bool {
    time > SystemTime::now()
}

fn unix_time() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn random_id() -> String {
    format!("{:012x}", RandomState::new().hash_one(()) >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leases() -> (tempfile::TempDir, Leases) {
        let directory = tempfile::tempdir().unwrap();
        let leases = Leases::open(directory.path().join("leases")).unwrap();
        (directory, leases)
    }

    #[test]
    fn only_a_held_or_warm_lease_protects_its_objects() {
        let (_directory, leases) = leases();
        let [held, warm, dropped] = ["a", "b", "c"].map(|kind| leases.take(kind).unwrap());
        let labels = [&held, &warm, &dropped].map(Lease::labels);
        warm.keep_warm();
        drop(dropped);
        assert!(!leases.expire());
        assert_eq!(
            labels.map(|labels| leases.state_of(&labels)),
            [LeaseState::Leased, LeaseState::Leased, LeaseState::Garbage]
        );
    }

    #[test]
    fn a_refreshed_lease_looks_new_and_is_no_warmer() {
        use std::os::unix::fs::MetadataExt;
        let (_directory, leases) = leases();
        let held = leases.take("a").unwrap();
        let changed = || {
            held.file
                .metadata()
                .map(|file| (file.ctime(), file.ctime_nsec()))
                .unwrap()
        };
        let before = changed();
        std::thread::sleep(Duration::from_millis(20));
        leases.refresh();
        assert!(changed() > before);
        assert_eq!(leases.next_expiry(), None);
    }

    #[test]
    fn another_owners_objects_are_left_alone_until_they_are_old() {
        let (_ours, ours) = leases();
        let (_theirs, theirs) = leases();
        let mut labels = theirs.take("sandbox").unwrap().labels();
        assert_eq!(ours.state_of(&labels), LeaseState::Leased);
        labels.insert(CREATED_LABEL.into(), "0".into());
        assert_eq!(ours.state_of(&labels), LeaseState::PossiblyLost);
    }

    #[test]
    fn at_most_four_of_a_kind_stay_warm_and_each_goes_to_one_launch() {
        let (_directory, leases) = leases();
        (0..6).for_each(|_| leases.take("egress-1").unwrap().keep_warm());
        assert!(leases.expire());
        assert!(leases.take_warm("egress-2").is_none());
        let taken: Vec<_> = std::iter::from_fn(|| leases.take_warm("egress-1")).collect();
        assert!((1..=MAX_KEPT_WARM).contains(&taken.len()), "{taken:?}");
    }
}
