//! Drops checkpoints by age and by the store's size.
//!
//! The age limit never drops a workspace's newest checkpoint, or one that a running session began
//! from. The size limit also keeps every starting point and all checkpoints of the last day, so a
//! store can stay over its limit.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use scc_base::error::Result;
use serde::Serialize;

use super::limits::Limits;
use super::record::Checkpoint;
use super::timeline::Timeline;

const RECENT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub removed: usize,
    pub freed_bytes: u64,
    pub store_bytes: u64,
}

struct Candidate<'a> {
    timeline: &'a Timeline,
    checkpoint: Checkpoint,
    age: SignedDuration,
    is_starting_point: bool,
}

/// Prunes the store of `timeline`, for every workspace that shares it.
pub fn prune(timeline: &Timeline, limits: Limits) -> Result<Pruned> {
    let objects = &timeline.objects;
    let alone = objects.lock_exclusive()?;
    let size_before = objects.size()?;
    let mut sharers = Timeline::all(&timeline.paths)?;
    sharers.retain(|other| other.objects.directory() == objects.directory());

    let mut all = Vec::new();
    for sharer in &sharers {
        all.extend(candidates(sharer)?);
    }
    all.sort_by_key(|candidate| std::cmp::Reverse(candidate.age));
    let (mut batch, mut spare): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|candidate| candidate.age >= limits.age);
    spare.retain(|candidate| !candidate.is_starting_point && candidate.age > RECENT);

    let mut removed = 0;
    loop {
        forget(&sharers, &batch)?;
        removed += batch.len();
        objects.keep_only(&timeline.commits_in_store()?, &alone)?;
        let store_bytes = objects.size()?;
        if store_bytes <= limits.store_size || spare.is_empty() {
            timeline
                .quarantine
                .forget_older_than(limits.age.max(RECENT))?;
            return Ok(Pruned {
                removed,
                freed_bytes: size_before.saturating_sub(store_bytes),
                store_bytes,
            });
        }
        // What a checkpoint frees is known only after repacking, so the older half goes each round.
        batch = spare.drain(..spare.len().div_ceil(2)).collect();
    }
}

/// The upkeep that follows a session. Pruning is slow, so it waits until a checkpoint is past the
/// age limit by a tenth.
pub fn tidy(timeline: &Timeline, limits: Limits) -> Result<()> {
    if candidates(timeline)?
        .iter()
        .any(|candidate| candidate.age - candidate.age / 11 > limits.age)
    {
        prune(timeline, limits)?;
    }
    timeline.objects.merge_small_packs()
}

fn candidates(timeline: &Timeline) -> Result<Vec<Candidate<'_>>> {
    let history = timeline.history()?;
    let now = Timestamp::now();
    let running = timeline.quarantine.running_tokens()?;
    let is_running = |id| {
        history
            .sessions
            .iter()
            .any(|session| session.start == id && running.contains(&session.token))
    };
    let checkpoints = timeline.list()?;
    let newest = checkpoints.last().map(|checkpoint| checkpoint.id);
    let is_present = timeline.workspace().exists();

    let candidate = |checkpoint: Checkpoint| {
        let last_use = history.last_use(checkpoint.id);
        let is_newest = Some(checkpoint.id) == newest;
        let age = now.duration_since(last_use.unwrap_or(checkpoint.time).max(checkpoint.time));
        let is_starting_point =
            is_newest || last_use.is_some() || checkpoint.reason.is_starting_point();
        let is_needed = (is_newest && is_present) || is_running(checkpoint.id);
        (!is_needed).then_some(Candidate {
            timeline,
            checkpoint,
            age,
            is_starting_point,
        })
    };
    Ok(checkpoints.into_iter().filter_map(candidate).collect())
}

fn forget(timelines: &[Timeline], batch: &[Candidate<'_>]) -> Result<()> {
    for timeline in timelines {
        let mut gone = BTreeSet::new();
        for candidate in batch
            .iter()
            .filter(|candidate| candidate.timeline.workspace() == timeline.workspace())
        {
            candidate.checkpoint.forget()?;
            gone.insert(candidate.checkpoint.id);
        }
        if !gone.is_empty() {
            timeline.update_history(|history| history.forget(|id| gone.contains(&id)))?;
        }
    }
    Ok(())
}
