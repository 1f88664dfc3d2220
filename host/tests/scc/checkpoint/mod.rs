//! Checkpoints, undo and the quarantine.
//!
//! Most tests need no container: the checkpoints run in this process, and bash plays the agent.

mod damage;
mod faults;
mod moving;
mod nesting;
mod quarantine;
mod reftable;
mod retention;
mod sandbox;
mod undo;
mod worktrees;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use jiff::SignedDuration;
use scc_base::store::{Paths, digest};
use scc_checkpoints::{CheckpointSession, Limits, Notice, Summary};
use serde_json::Value;

use crate::support::World;

const LIMITS: Limits = Limits {
    age: SignedDuration::from_hours(240),
    store_size: 1 << 30,
    ignored_file: 64 << 10,
};

/// A stash, a branch, a tag, a commit that only a reflog holds, and staged, unstaged, untracked and
/// ignored work.
const WORK: &str = "
    git config --global maintenance.auto false
    printf '.env\\nbuild/\\n*.bin\\n' > .gitignore; mkdir src; echo 1 > src/a; echo 2 > src/b
    git add . && git commit -qm second && git tag -a v1 -m v1
    git switch -qc spike && git commit -q --allow-empty -m spike
    git switch -q --detach work && git commit -q --allow-empty -m lost && git switch -q work 2>/dev/null
    echo stashed >> src/b && git stash -q
    echo staged >> src/a && git add src/a && echo edited >> src/a
    echo notes > notes.txt; (umask 077; echo secret > .env)";

fn paths(world: &World) -> Paths {
    let [config, cache, state] =
        [".config/scc", ".cache/scc", ".local/state/scc"].map(|path| world.home.join(path));
    Paths {
        home: world.home.clone(),
        config,
        cache,
        state,
    }
}

struct Session {
    protection: CheckpointSession,
    notices: Receiver<Notice>,
}

impl Session {
    fn start(world: &World, workspace: &Path, limits: Limits) -> scc_base::error::Result<Self> {
        let (sender, notices) = mpsc::channel();
        let protection = CheckpointSession::start(
            &paths(world),
            workspace,
            limits,
            scc::remote::differ_only_by_concealment,
            move |notice| drop(sender.send(notice)),
        )?;
        protection.wait_until_ready().map(|()| Self {
            protection,
            notices,
        })
    }

    fn begin(world: &World) -> Self {
        Self::start(world, &world.workspace, LIMITS).unwrap()
    }

    fn next_notice(&self) -> Notice {
        self.notices.recv_timeout(Duration::from_secs(300)).unwrap()
    }

    fn end(self) -> Summary {
        self.protection.finish().unwrap()
    }
}

/// A whole session, in which `script` is what the agent does.
#[track_caller]
fn session(world: &World, script: &str) -> Summary {
    session_in(world, &world.workspace, script)
}

/// The script still starts in the world's own workspace.
#[track_caller]
fn session_in(world: &World, workspace: &Path, script: &str) -> Summary {
    let session = Session::start(world, workspace, LIMITS).unwrap();
    world.sh(script);
    session.end()
}

fn world_with_work() -> World {
    let world = World::new();
    world.sh(WORK);
    world
}

#[track_caller]
fn undo(world: &World) -> Value {
    world.scc(&["undo", "--yes", "--json"]).exits(0).json()["data"].take()
}

/// Newest first.
fn checkpoint_ids(world: &World) -> Vec<u64> {
    let listing = world.scc(&["checkpoint", "list", "--json"]).exits(0).json();
    listing["data"]["checkpoints"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["id"].as_u64().unwrap())
        .collect()
}

fn store_of(world: &World) -> PathBuf {
    paths(world)
        .workspace_state(&world.workspace)
        .join("checkpoints.git")
}

#[track_caller]
fn assert_store_is_sound(world: &World) {
    world.sh(&format!(
        "git --git-dir '{}' fsck --strict --no-dangling",
        store_of(world).display()
    ));
}

/// The mode and content of everything under a directory, `.git` included.
#[derive(PartialEq)]
struct Picture(BTreeMap<PathBuf, String>);

impl Picture {
    fn of(root: &Path) -> Self {
        let mut picture = BTreeMap::new();
        let mut pending = vec![root.to_owned()];
        while let Some(path) = pending.pop() {
            let metadata = path.symlink_metadata().unwrap();
            let mut content = String::new();
            if metadata.is_dir() {
                pending.extend(
                    fs::read_dir(&path)
                        .unwrap()
                        .map(|entry| entry.unwrap().path()),
                );
            } else if metadata.is_symlink() {
                content = format!("{:?}", fs::read_link(&path).unwrap());
            } else if metadata.is_file() {
                content = digest(fs::read(&path).unwrap());
            }
            picture.insert(
                path,
                format!("{:o} {content}", metadata.permissions().mode()),
            );
        }
        Self(picture)
    }

    /// The paths that are no longer as pictured.
    fn differences(&self) -> Vec<PathBuf> {
        let now = Self::of(self.0.keys().next().unwrap());
        let mut paths: Vec<_> = self.0.keys().chain(now.0.keys()).cloned().collect();
        paths.retain(|path| self.0.get(path) != now.0.get(path));
        paths
    }

    #[track_caller]
    fn assert_holds(&self) {
        assert_eq!(self.differences(), Vec::<PathBuf>::new());
    }
}

/// A seeded source of choices (SplitMix64).
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }
}
