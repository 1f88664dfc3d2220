//! The thread that sweeps and takes checkpoints, from a session's start to its summary.

use std::path::Path;
use std::time::Instant;

use indicatif::HumanBytes;
use jiff::Timestamp;

use super::changes::Unkept;
use super::history::{Ending, SessionMark};
use super::limits::Limits;
use super::quarantine::{Quarantined, Watchman};
use super::record::Reason;
use super::retention;
use super::scan::Progress;
use super::snapshot::Snapshot;
use super::summary::Summary;
use super::timeline::{Request, Timeline};
use super::undo::Comparison;
use super::watch::{Duty, Interest, Watch};
use crate::error::{Error, Kind, Result};
use crate::output;
use crate::store::Paths;

/// What the launch must act on while the agent runs.
#[derive(Debug)]
pub enum Notice {
    Quarantined(Quarantined),
    /// Checkpoints or sweeps have begun to fail. They are tried again until they work.
    Failed(Error),
    Recovered,
    /// The store is over its limit, so the sandbox must change nothing more for now.
    Pause(Error),
    Resume,
}

/// Passes notices on, and remembers enough to repeat none.
struct Herald {
    tell: Box<dyn Fn(Notice) + Send>,
    quarantined: Vec<Quarantined>,
    is_failing: bool,
}

impl Herald {
    fn quarantined(&mut self, change: Quarantined) {
        if !self.quarantined.iter().any(|known| known.whereabouts == change.whereabouts) {
            self.quarantined.push(change.clone());
            (self.tell)(Notice::Quarantined(change));
        }
    }

    fn outcome(&mut self, outcome: Result<()>) {
        match (std::mem::replace(&mut self.is_failing, outcome.is_err()), outcome) {
            (false, Err(error)) => (self.tell)(Notice::Failed(error)),
            (true, Ok(())) => (self.tell)(Notice::Recovered),
            _ => {}
        }
    }
}

pub struct Keeper {
    paths: Paths,
    timeline: Timeline,
    limits: Limits,
    watchman: Watchman,
    herald: Herald,
    began: Timestamp,
    start: (u64, Snapshot),
    /// `None` while that is still the start.
    newest: Option<Snapshot>,
    is_paused: bool,
}

impl Keeper {
    pub fn begin(
        paths: Paths,
        timeline: Timeline,
        limits: Limits,
        tell: Box<dyn Fn(Notice) + Send>,
        progress: &Progress,
    ) -> Result<Self> {
        let (began, mut herald) = (Timestamp::now(), Herald { tell, quarantined: Vec::new(), is_failing: false });
        let turn = timeline.turn()?;
        let watchman = timeline.quarantine.enrol(timeline.layout.roots(), &mut |change| herald.quarantined(change))?;
        let first = timeline.take(&turn, Reason::Start, None, &Request::new(limits, progress)).and_then(|taken| {
            let (start, running) = (taken.checkpoint.id, timeline.quarantine.running_tokens()?);
            timeline.update_history(|history| {
                let open = history.sessions.iter_mut().filter(|session| session.ending == Ending::Open);
                for crashed in open.filter(|session| !running.contains(&session.token)) {
                    crashed.ending = Ending::CrashedBefore(start);
                }
                history.sessions.push(SessionMark {
                    token: watchman.token().into(),
                    began,
                    start,
                    ending: Ending::Open,
                });
            })?;
            Ok(taken)
        });
        drop(turn);
        let taken = match first {
            Ok(taken) => taken,
            Err(error) => return watchman.finish(&mut |change| herald.quarantined(change)).and(Err(error)),
        };

        let start = (taken.checkpoint.id, taken.snapshot);
        let keeper = Self { paths, timeline, limits, watchman, herald, began, start, newest: None, is_paused: false };
        if let Err(full) = keeper.require_room().or_else(|_| keeper.make_room()) {
            return keeper.end().and(Err(full));
        }
        if taken.is_new {
            Unkept::warn(&Unkept::work_in(&keeper.start.1), limits);
        }
        Ok(keeper)
    }

    pub fn run(mut self, mut watch: Watch) -> Result<Summary> {
        loop {
            watch.cover(&self.timeline.layout.roots());
            let newest = self.newest.as_ref().unwrap_or(&self.start.1);
            let interest = |path: &Path| Interest {
                is_urgent: self.watchman.cares_about(path),
                is_kept: !path.parent().is_some_and(|parent| newest.skips(parent)),
            };
            match watch.next(interest) {
                None => {
                    // The kernel takes a while to remove watches, which it can do meanwhile.
                    drop(watch);
                    return self.end();
                }
                // The round that follows reports a failure.
                Some(Duty::SweepNear(paths)) => {
                    let _ = self.watchman.sweep_near(&paths, &mut |change| self.herald.quarantined(change));
                }
                Some(Duty::Round { checkpoint }) => {
                    let started = Instant::now();
                    let swept = self.watchman.sweep_everywhere(&mut |change| self.herald.quarantined(change));
                    let saved = if checkpoint { self.checkpoint() } else { Ok(()) };
                    self.herald.outcome(saved.and(swept));
                    watch.finished_round(started.elapsed(), self.herald.is_failing || self.is_paused);
                }
            }
        }
    }

    fn checkpoint(&mut self) -> Result<()> {
        let progress = Progress::default();
        let taken =
            self.timeline.take(&self.timeline.turn()?, Reason::Change, None, &Request::new(self.limits, &progress))?;
        self.newest = Some(taken.snapshot);

        let mut room = self.require_room();
        if let Err(full) = &room
            && (taken.is_new || !self.is_paused)
        {
            self.is_paused = true;
            (self.herald.tell)(Notice::Pause(full.clone()));
            room = self.make_room();
        }
        if room.is_ok() && std::mem::take(&mut self.is_paused) {
            (self.herald.tell)(Notice::Resume);
        }
        self.timeline.objects.merge_small_packs()
    }

    fn make_room(&self) -> Result<()> {
        retention::prune(&self.paths, &self.timeline, self.limits)?;
        self.require_room()
    }

    fn require_room(&self) -> Result<()> {
        let (size, limit) = (self.timeline.objects.size()?, self.limits.store_size);
        if size <= limit {
            return Ok(());
        }
        let message = format!("checkpoints take {}, over the limit of {}", HumanBytes(size), HumanBytes(limit));
        Err(Error::new(Kind::Prerequisite, message)
            .cause("starting points and the last day's checkpoints are never dropped to make room")
            .hint(
                "drop some yourself with `scc checkpoint prune --older-than 1h`, or raise `checkpoints.max_store_mb`",
            ))
    }

    fn end(self) -> Result<Summary> {
        let Self { paths, timeline, limits, watchman, mut herald, began, start: (start, then), .. } = self;
        let (token, hooks, turn) = (watchman.token().to_owned(), watchman.hooks_elsewhere(), timeline.turn());
        let swept = watchman.finish(&mut |change| herald.quarantined(change));

        let (turn, progress) = (turn?, Progress::default());
        let request = Request { reread_since: Some(began), ..Request::new(limits, &progress) };
        let now = timeline.take(&turn, Reason::Exit, None, &request).map_err(|error| {
            error
                .within("cannot take the last checkpoint")
                .hint(format!("`scc undo {start}` still returns to the start"))
        })?;
        let mut comparison = Comparison::new(now.snapshot, then, timeline.objects.reader());
        let plan = comparison.real_changes(&[])?;
        timeline.update_history(|history| {
            history.sessions.retain_mut(|session| {
                if session.token == token {
                    session.ending = Ending::Changed;
                }
                session.token != token || !plan.is_empty()
            });
        })?;
        drop(turn);

        if let Err(error) = retention::tidy(&paths, &timeline, limits) {
            output::warn(error.within("cannot remove old checkpoints").to_string());
        }
        swept.map(|()| Summary::new(start, &plan, &timeline.layout, &hooks, herald.quarantined))
    }
}
