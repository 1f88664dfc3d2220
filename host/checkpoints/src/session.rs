//! Protects a workspace for the length of one session.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::folder::Folder;
use scc_base::output;
use scc_base::store::Paths;

use super::comparison::IsSameConfig;
use super::layout::Layout;
use super::limits::Limits;
use super::scan::Progress;
use super::scheduler::{Notice, Scheduler};
use super::summary::Summary;
use super::timeline::Timeline;
use super::watch::{Stopper, Watch};

/// A first checkpoint that takes longer than this shows its progress.
const PROGRESS_DELAY: Duration = Duration::from_millis(1000);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How long a failed launch waits for the scheduler to end.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// The directory that a sandbox must mount read-only. [`CheckpointSession::start`] creates it if
/// need be.
///
/// A symlink is left to the quarantine, because mounting it would show whatever it points to.
pub fn hooks_directory(workspace: &Path) -> Option<PathBuf> {
    let common = Layout::discover(workspace).common_dir();
    let found = Folder::open(&common).ok()?.child("hooks".as_ref());
    found
        .map_or_else(
            |error| error.kind() == std::io::ErrorKind::NotFound,
            |_| true,
        )
        .then(|| common.join("hooks"))
}

/// Start it before the container, wait until it is ready before the first command, and finish it
/// once the container's processes have ended.
pub struct CheckpointSession {
    progress: Arc<Progress>,
    is_paused: Arc<AtomicBool>,
    ready: Mutex<Receiver<Result<()>>>,
    running: Mutex<Option<Running>>,
}

struct Running {
    stopper: Stopper,
    scheduler: JoinHandle<Option<Result<Summary>>>,
}

impl CheckpointSession {
    pub fn start(
        paths: &Paths,
        root: &Path,
        limits: Limits,
        is_same: IsSameConfig,
        tell: impl Fn(Notice) + Send + 'static,
    ) -> Result<Self> {
        if let Some((common, hooks)) = hooks_directory(root)
            .as_deref()
            .and_then(|path| path.parent().zip(Some(path)))
        {
            Folder::open(common)
                .and_then(|common| common.make_directory("hooks".as_ref()))
                .cannot("create", hooks)?;
        }
        let progress = Arc::new(Progress::default());
        let is_paused = Arc::new(AtomicBool::new(false));
        let (signal_ready, ready) = mpsc::channel();
        let (watch, stopper) = Watch::new();
        let paths = paths.clone();
        let root = root.to_owned();
        let counted = Arc::clone(&progress);
        let paused = Arc::clone(&is_paused);
        let tell = move |notice: Notice| {
            let is_news = match notice {
                Notice::Pause(_) => !paused.swap(true, Ordering::Relaxed),
                Notice::Resume => paused.swap(false, Ordering::Relaxed),
                _ => true,
            };
            if is_news {
                tell(notice);
            }
        };
        let keep = move || {
            let timeline = Timeline::open(&paths, &root);
            let scheduler = timeline.and_then(|timeline| {
                Scheduler::begin(timeline, limits, Box::new(tell), &counted, is_same)
            });
            // Nobody waits if the launch has failed meanwhile.
            let _ = signal_ready.send(scheduler.as_ref().map(drop).map_err(Error::clone));
            scheduler.ok().map(|scheduler| scheduler.run(watch))
        };
        let scheduler = thread::Builder::new()
            .name("checkpoint".into())
            .spawn(keep)
            .describe("cannot start a thread")?;
        Ok(Self {
            progress,
            is_paused,
            ready: Mutex::new(ready),
            running: Mutex::new(Some(Running { stopper, scheduler })),
        })
    }

    /// Blocks until the first checkpoint is on disk.
    pub fn wait_until_ready(&self) -> Result<()> {
        let ready = self.ready.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spinner: Option<ProgressBar> = None;
        // Without a terminal, a line each time that the count doubles.
        let mut next_logged = 1000;
        let outcome = loop {
            match ready.recv_timeout(if spinner.is_some() {
                PROGRESS_INTERVAL
            } else {
                PROGRESS_DELAY
            }) {
                Ok(outcome) => break outcome,
                Err(RecvTimeoutError::Disconnected) => break Err(stopped_unexpectedly()),
                Err(RecvTimeoutError::Timeout) => {
                    let [files, bytes] = [&self.progress.files, &self.progress.bytes_read]
                        .map(|n| n.load(Ordering::Relaxed));
                    let message = format!(
                        "taking a checkpoint: {files} files, {} read",
                        HumanBytes(bytes)
                    );
                    let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
                    if spinner.is_hidden() && files >= next_logged {
                        output::note(&message);
                        next_logged = files * 2;
                    }
                    spinner.set_message(message);
                }
            }
        };
        spinner.inspect(ProgressBar::finish_and_clear);
        outcome.map_err(|error| {
            error.within("nothing was started, because the first checkpoint failed")
        })
    }

    /// Whether the sandbox is paused, for a caller that is about to wake it. If it goes on to
    /// change anything, it is told to pause again.
    pub fn end_pause(&self) -> bool {
        self.is_paused.swap(false, Ordering::Relaxed)
    }

    /// Runs the last quarantine check and takes the last checkpoint.
    pub fn finish(&self) -> Result<Summary> {
        let running = self
            .running
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        let Running { stopper, scheduler } = running.ok_or_else(stopped_unexpectedly)?;
        drop(stopper);
        scheduler
            .join()
            .ok()
            .flatten()
            .unwrap_or_else(|| Err(stopped_unexpectedly()))
    }
}

impl Drop for CheckpointSession {
    /// After a failed launch, gives the scheduler a moment to end. If a long first checkpoint holds
    /// it up, the next run of `scc` does its last check.
    fn drop(&mut self) {
        let running = self
            .running
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if let Some(Running { stopper, .. }) = running {
            drop(stopper);
            let ready = self.ready.get_mut().unwrap_or_else(PoisonError::into_inner);
            // The channel closes when the scheduler's thread ends.
            while ready.recv_timeout(STOP_TIMEOUT).is_ok() {}
        }
    }
}

fn stopped_unexpectedly() -> Error {
    Error::new(Kind::General, "checkpoints stopped unexpectedly")
}
