//! Runs the quarantine checks and takes the checkpoints of one session, from its start to its
//! summary.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use indicatif::HumanBytes;
use jiff::Timestamp;
use scc_base::error::{Error, Kind, Result};
use scc_base::output;

use super::changes::Unkept;
use super::comparison::{Comparison, IsSameConfig};
use super::history::{Ending, SessionMark};
use super::limits::Limits;
use super::plan::Selection;
use super::record::Reason;
use super::retention;
use super::scan::Progress;
use super::snapshot::Snapshot;
use super::summary::Summary;
use super::timeline::{Request, Timeline};
use super::watch::{Interest, Reporter, Task, Watch};
use crate::quarantine::{QuarantineSession, Quarantined};

/// What the launch must act on while the agent runs.
#[derive(Debug)]
pub enum Notice {
    Quarantined(Quarantined),
    /// Checkpoints or quarantine checks have begun to fail. They are tried again until they work.
    Failed(Error),
    Recovered,
    /// The store is over its limit, so the sandbox must change nothing more for now.
    Pause(Error),
    Resume,
}

/// Passes notices from the scheduler's two threads to the launch, and drops repeats.
struct Notifier(Mutex<NotifierState>);

struct NotifierState {
    tell: Box<dyn Fn(Notice) + Send>,
    quarantined: Vec<Quarantined>,
    failing: BTreeSet<Job>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    QuarantineCheck,
    Checkpoint,
}

impl Notifier {
    fn state(&self) -> MutexGuard<'_, NotifierState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, notice: Notice) {
        (self.state().tell)(notice);
    }

    fn quarantined(&self, change: Quarantined) {
        let mut state = self.state();
        if !state
            .quarantined
            .iter()
            .any(|known| known.whereabouts == change.whereabouts)
        {
            state.quarantined.push(change.clone());
            (state.tell)(Notice::Quarantined(change));
        }
    }

    /// Returns whether the job has to be tried again.
    fn outcome(&self, job: Job, outcome: Result<()>) -> bool {
        let NotifierState { tell, failing, .. } = &mut *self.state();
        let has_failed = outcome.is_err();
        match outcome {
            Err(error) => failing.insert(job).then(|| tell(Notice::Failed(error))),
            Ok(()) => (failing.remove(&job) && failing.is_empty()).then(|| tell(Notice::Recovered)),
        };
        has_failed
    }
}

pub struct Scheduler {
    saver: Saver,
    quarantine_session: QuarantineSession,
    began: Timestamp,
    start: (u64, Arc<Snapshot>),
    is_same: IsSameConfig,
}

/// The part that takes checkpoints, on a thread of its own so that none delays the quarantine.
struct Saver {
    timeline: Timeline,
    limits: Limits,
    notifier: Notifier,
    newest: Mutex<Arc<Snapshot>>,
}

impl Scheduler {
    pub fn begin(
        timeline: Timeline,
        limits: Limits,
        tell: Box<dyn Fn(Notice) + Send>,
        progress: &Progress,
        is_same: IsSameConfig,
    ) -> Result<Self> {
        let began = Timestamp::now();
        let notifier = Notifier(Mutex::new(NotifierState {
            tell,
            quarantined: Vec::new(),
            failing: BTreeSet::new(),
        }));
        let lock = timeline.lock()?;
        let quarantine_session = timeline
            .quarantine
            .enrol(timeline.layout.roots(), &mut |change| {
                notifier.quarantined(change)
            })?;
        let first = timeline
            .take(&lock, Reason::Start, None, &Request::new(limits, progress))
            .and_then(|taken| {
                let start = taken.checkpoint.id;
                let running = timeline.quarantine.running_tokens()?;
                timeline.update_history(|history| {
                    let open = history
                        .sessions
                        .iter_mut()
                        .filter(|session| session.ending == Ending::Open);
                    for crashed in open.filter(|session| !running.contains(&session.token)) {
                        crashed.ending = Ending::CrashedBefore(start);
                    }
                    history.sessions.push(SessionMark {
                        token: quarantine_session.token().into(),
                        began,
                        start,
                        ending: Ending::Open,
                        exit: None,
                    });
                })?;
                Ok(taken)
            });
        drop(lock);
        let taken = match first {
            Ok(taken) => taken,
            Err(error) => {
                return quarantine_session
                    .finish(&mut |change| notifier.quarantined(change))
                    .and(Err(error));
            }
        };

        let start = (taken.checkpoint.id, Arc::new(taken.snapshot));
        let saver = Saver {
            timeline,
            limits,
            notifier,
            newest: Mutex::new(Arc::clone(&start.1)),
        };
        let scheduler = Self {
            saver,
            quarantine_session,
            began,
            start,
            is_same,
        };
        if let Err(full) = scheduler
            .saver
            .require_room()
            .or_else(|_| scheduler.saver.make_room())
        {
            return scheduler.end().and(Err(full));
        }
        if taken.is_new {
            Unkept::warn(&Unkept::work_in(&scheduler.start.1), limits);
        }
        Ok(scheduler)
    }

    pub fn run(mut self, mut watch: Watch) -> Result<Summary> {
        let Self {
            saver,
            quarantine_session,
            ..
        } = &mut self;
        let saver = &*saver;
        let (ask, requests) = mpsc::channel();
        let on_quarantine = &mut |change| saver.notifier.quarantined(change);
        thread::scope(|scope| {
            let reporter = watch.reporter();
            scope.spawn(move || saver.serve(&requests, &reporter));
            loop {
                watch.cover(&saver.timeline.layout.roots());
                let interest = |path: &Path| Interest {
                    is_urgent: quarantine_session.cares_about(path),
                    is_kept: saver.keeps(path),
                };
                match watch.next(interest) {
                    None => break,
                    // The round that follows reports a failure.
                    Some(Task::CheckNear(paths)) => {
                        drop(quarantine_session.check_near(&paths, on_quarantine))
                    }
                    Some(Task::Round { checkpoint }) => {
                        let started = Instant::now();
                        let again = saver.notifier.outcome(
                            Job::QuarantineCheck,
                            quarantine_session.check_everywhere(on_quarantine),
                        );
                        watch.checked(started.elapsed(), again);
                        if checkpoint && ask.send(()).is_err() {
                            break;
                        }
                    }
                }
            }
            if watch.is_saving() {
                // The last check, which reports a failure, has to wait for that checkpoint.
                let _ = quarantine_session.check_everywhere(on_quarantine);
            }
            // The kernel takes a while to remove watches, which it can do meanwhile.
            drop((watch, ask));
        });
        self.end()
    }

    fn end(self) -> Result<Summary> {
        let Self {
            saver:
                Saver {
                    timeline,
                    limits,
                    notifier,
                    newest,
                },
            quarantine_session,
            began,
            start: (start, then),
            is_same,
        } = self;
        drop(newest);
        let token = quarantine_session.token().to_owned();
        let hooks = quarantine_session.hooks_elsewhere();
        let lock = timeline.lock();
        let checked = quarantine_session.finish(&mut |change| notifier.quarantined(change));

        let lock = lock?;
        let progress = Progress::default();
        let request = Request {
            reread_since: Some(began),
            ..Request::new(limits, &progress)
        };
        let now = timeline
            .take(&lock, Reason::Exit, None, &request)
            .map_err(|error| {
                error
                    .within("cannot take the last checkpoint")
                    .hint(format!("`scc undo {start}` still returns to the start"))
            })?;
        let mut comparison = Comparison::new(
            &timeline.paths,
            now.snapshot,
            Arc::unwrap_or_clone(then),
            timeline.objects.reader(),
            is_same,
        );
        let plan = comparison.real_changes(&Selection::Everything)?;
        timeline.update_history(|history| {
            history.sessions.retain_mut(|session| {
                if session.token == token {
                    (session.ending, session.exit) =
                        (Ending::Changed, Some((now.checkpoint.id, Timestamp::now())));
                }
                session.token != token || !plan.is_empty()
            });
        })?;
        drop(lock);

        if let Err(error) = retention::tidy(&timeline, limits) {
            output::warn(error.within("cannot remove old checkpoints").to_string());
        }
        let quarantined = std::mem::take(&mut notifier.state().quarantined);
        checked.map(|()| Summary::new(start, &plan, &timeline.layout, &hooks, quarantined))
    }
}

impl Saver {
    fn newest(&self) -> MutexGuard<'_, Arc<Snapshot>> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a change to this path may belong in a checkpoint. A repository can appear anywhere.
    fn keeps(&self, path: &Path) -> bool {
        path.iter().any(|name| name == ".git")
            || !path
                .parent()
                .is_some_and(|parent| self.newest().skips(parent))
    }

    fn serve(&self, requests: &Receiver<()>, reporter: &Reporter) {
        let mut is_paused = false;
        for () in requests {
            let started = Instant::now();
            let has_failed = self
                .notifier
                .outcome(Job::Checkpoint, self.checkpoint(&mut is_paused));
            reporter.saved(started.elapsed(), has_failed || is_paused);
        }
    }

    fn checkpoint(&self, is_paused: &mut bool) -> Result<()> {
        let progress = Progress::default();
        let taken = self.timeline.take(
            &self.timeline.lock()?,
            Reason::Change,
            None,
            &Request::new(self.limits, &progress),
        )?;
        *self.newest() = Arc::new(taken.snapshot);

        let mut room = self.require_room();
        if let Err(full) = &room
            && (taken.is_new || !*is_paused)
        {
            *is_paused = true;
            self.notifier.tell(Notice::Pause(full.clone()));
            room = self.make_room();
        }
        if room.is_ok() && std::mem::take(is_paused) {
            self.notifier.tell(Notice::Resume);
        }
        self.timeline.objects.merge_small_packs()
    }

    fn make_room(&self) -> Result<()> {
        retention::prune(&self.timeline, self.limits)?;
        self.require_room()
    }

    fn require_room(&self) -> Result<()> {
        let size = self.timeline.objects.size()?;
        let limit = self.limits.store_size;
        if size <= limit {
            return Ok(());
        }
        let message = format!(
            "checkpoints take {}, over the limit of {}",
            HumanBytes(size),
            HumanBytes(limit)
        );
        Err(Error::new(Kind::Prerequisite, message)
            .cause("starting points and the last day's checkpoints are never dropped to make room")
            .hint(
                "drop some yourself with `scc checkpoint prune --older-than 1h`, or raise `checkpoints.max_store_mb`",
            ))
    }
}
