//! Decides from the file system's events when to run a quarantine check and when to take a
//! checkpoint.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode};
use notify::{Config, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// How long to collect changes before a checkpoint. It is short enough for the checkpoint to be
/// complete within five seconds of a change.
const DEBOUNCE: Duration = Duration::from_millis(1500);

/// Lets a program finish writing a file before the quarantine reads it.
const URGENT_DEBOUNCE: Duration = Duration::from_millis(10);

/// File events miss some changes, such as writes through a memory mapping, so an idle workspace is
/// still scanned. That happens at most this often, and takes at most one part in [`IDLE_SHARE`] of
/// the time.
const MIN_IDLE_INTERVAL: Duration = Duration::from_secs(60);
const IDLE_SHARE: u32 = 1000;

enum Signal {
    Changed(PathBuf),
    /// Events were dropped, or a new directory could not be watched.
    Missed,
    Saved {
        took: Duration,
        again: bool,
    },
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Coverage {
    Complete,
    Incomplete,
    Polling,
}

/// What a changed path calls for.
#[derive(Clone, Copy, Debug)]
pub struct Interest {
    pub is_urgent: bool,
    pub is_kept: bool,
}

#[derive(Debug)]
pub enum Task {
    CheckNear(BTreeSet<PathBuf>),
    /// Run a quarantine check everywhere. `checkpoint` is set if a kept file may have changed, and
    /// no checkpoint is under way.
    Round {
        checkpoint: bool,
    },
}

/// Ends a [`Watch`] from another thread, when dropped.
pub struct Stopper(Sender<Signal>);

impl Drop for Stopper {
    fn drop(&mut self) {
        // The watch may have ended already.
        let _ = self.0.send(Signal::Stop);
    }
}

/// Tells a [`Watch`], from another thread, that a checkpoint is over.
pub struct Reporter(Sender<Signal>);

impl Reporter {
    /// With `again`, another follows whether or not anything changes.
    pub fn saved(&self, took: Duration, again: bool) {
        // The watch may have ended already.
        let _ = self.0.send(Signal::Saved { took, again });
    }
}

pub struct Watch {
    signals: Receiver<Signal>,
    sender: Sender<Signal>,
    watcher: Option<RecommendedWatcher>,
    coverage: Coverage,
    urgent: Option<(Instant, BTreeSet<PathBuf>)>,
    round_at: Option<Instant>,
    needs_checkpoint: bool,
    is_saving: bool,
    check_took: Duration,
    idle_until: Instant,
}

impl Watch {
    pub fn new() -> (Self, Stopper) {
        let (sender, signals) = mpsc::channel();
        let now = Instant::now();
        let stopper = Stopper(sender.clone());
        let watch = Self {
            signals,
            sender,
            watcher: None,
            coverage: Coverage::Incomplete,
            urgent: None,
            round_at: None,
            needs_checkpoint: false,
            is_saving: false,
            check_took: Duration::ZERO,
            idle_until: now + MIN_IDLE_INTERVAL,
        };
        (watch, stopper)
    }

    pub fn reporter(&self) -> Reporter {
        Reporter(self.sender.clone())
    }

    pub fn is_saving(&self) -> bool {
        self.is_saving
    }

    /// Watches every directory. It does nothing if all are watched already, or if the system has
    /// run out of watches.
    pub fn cover(&mut self, roots: &[PathBuf]) {
        if self.coverage != Coverage::Incomplete {
            return;
        }
        self.watcher = None;
        // This round catches whatever changes before the watches are in place.
        self.schedule_round(true);
        let sender = self.sender.clone();
        let forward = move |event| {
            signals_of(event)
                .into_iter()
                .for_each(|signal| drop(sender.send(signal)))
        };
        let watcher =
            RecommendedWatcher::new(forward, Config::default().with_follow_symlinks(false));
        self.watcher = watcher.ok().and_then(|mut watcher| {
            roots
                .iter()
                .try_for_each(|root| watcher.watch(root, RecursiveMode::Recursive))
                .ok()
                .map(|()| watcher)
        });
        self.coverage = if self.watcher.is_some() {
            Coverage::Complete
        } else {
            Coverage::Polling
        };
    }

    /// Notes that a round's check is over. With `again`, another follows whether or not anything
    /// changes.
    pub fn checked(&mut self, took: Duration, again: bool) {
        self.check_took = took;
        self.finished_round(took, again);
    }

    fn finished_round(&mut self, took: Duration, again: bool) {
        self.idle_until = Instant::now() + MIN_IDLE_INTERVAL.max(took * IDLE_SHARE);
        if again || self.coverage == Coverage::Polling {
            self.schedule_round(true);
        }
    }

    /// Waits for the next task, or returns `None` once stopped.
    pub fn next(&mut self, interest: impl Fn(&Path) -> Interest) -> Option<Task> {
        loop {
            let now = Instant::now();
            let round_at = self.round_at.unwrap_or(self.idle_until);
            if round_at <= now {
                let is_due = self.needs_checkpoint || self.round_at.is_none();
                let checkpoint = is_due && !self.is_saving;
                self.needs_checkpoint = is_due && self.is_saving;
                self.is_saving |= checkpoint;
                (self.round_at, self.urgent) = (None, None);
                return Some(Task::Round { checkpoint });
            }
            if let Some((_, paths)) = self.urgent.take_if(|(due, _)| *due <= now) {
                return Some(Task::CheckNear(paths));
            }
            let wake_at = self
                .urgent
                .as_ref()
                .map_or(round_at, |(due, _)| round_at.min(*due));
            match self.signals.recv_timeout(wake_at - now) {
                Ok(Signal::Changed(path)) => {
                    let Interest { is_urgent, is_kept } = interest(&path);
                    self.schedule_round(is_kept);
                    if is_urgent {
                        self.urgent
                            .get_or_insert_with(|| {
                                (Instant::now() + URGENT_DEBOUNCE, BTreeSet::new())
                            })
                            .1
                            .insert(path);
                    }
                }
                Ok(Signal::Missed) => {
                    self.coverage = Coverage::Incomplete;
                    self.schedule_round(true);
                }
                Ok(Signal::Saved { took, again }) => {
                    self.is_saving = false;
                    self.finished_round(self.check_took + took, again || self.needs_checkpoint);
                }
                Ok(Signal::Stop) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn schedule_round(&mut self, checkpoint: bool) {
        self.needs_checkpoint |= checkpoint;
        self.round_at
            .get_or_insert_with(|| Instant::now() + DEBOUNCE);
    }
}

fn signals_of(event: notify::Result<Event>) -> Vec<Signal> {
    match event {
        Err(_) => vec![Signal::Missed],
        Ok(event) if event.need_rescan() => vec![Signal::Missed],
        Ok(Event {
            kind: EventKind::Access(access),
            ..
        }) if access != AccessKind::Close(AccessMode::Write) => Vec::new(),
        Ok(event) => event.paths.into_iter().map(Signal::Changed).collect(),
    }
}
