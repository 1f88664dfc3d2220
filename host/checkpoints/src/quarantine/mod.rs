//! Keeps what an agent plants in git's metadata from running on the host.
//!
//! A session enrols the directories that its sandbox can write, which records what git's
//! configuration, hooks and pointer files hold. Each check then puts back any that changed in a way
//! that is not known to be harmless. An enrolment ends only with a check, so one that a crash left
//! behind is checked by the next run.

mod baseline;
mod harmless;
mod held;
mod review;
mod sites;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub use baseline::Trusted;
use baseline::{Baseline, Enrolment, TrustedFiles};
use held::Held;
pub use held::{Quarantined, Whereabouts};
use jiff::{SignedDuration, Timestamp};
use review::{Correction, Review};
use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::folder::{is_gone, is_under, open_under};
use scc_base::output;
use scc_base::store::{self, Lock, Paths, RawBytes};
use sites::{Content, Role, Site, Survey};

/// How often a check starts again because a program is still changing a file. After that, the file
/// is overwritten.
const MAX_RECHECKS: usize = 20;

#[derive(Clone, Debug)]
pub struct Quarantine {
    directory: PathBuf,
}

/// Called for each change that is quarantined.
pub type OnQuarantine<'a> = &'a mut dyn FnMut(Quarantined);

/// Called just before a change is quarantined. If it returns false, the change stays.
type MayCorrect<'a> = &'a mut dyn FnMut(&Held) -> bool;

impl Quarantine {
    pub fn new(paths: &Paths) -> Self {
        Self {
            directory: paths.state.join("quarantine"),
        }
    }

    /// Finishes the work of sessions that crashed, in any workspace.
    pub fn recover(&self) {
        if let Err(error) = self.check_abandoned() {
            output::warn(
                error
                    .within("cannot check git's metadata after a crash")
                    .to_string(),
            );
        }
    }

    fn check_abandoned(&self) -> Result<()> {
        if self.read()?.enrolments.is_empty() {
            return Ok(());
        }
        self.update(|baseline| {
            let mut outcomes = Vec::new();
            for enrolment in baseline.enrolments.clone() {
                if self.is_running(&enrolment.token)? {
                    continue;
                }
                let mut tell =
                    |change: Quarantined| output::warn(format!("after a crash, {change}"));
                let checked = sites::find_all(&enrolment.roots)
                    .and_then(|sites| self.check(baseline, &enrolment.roots, &sites, &mut tell));
                outcomes.push(checked.and_then(|()| self.retire(baseline, &enrolment.token)));
            }
            Ok(outcomes.into_iter().collect())
        })?
    }

    /// Starts guarding the roots. Call it before any agent can write them.
    pub fn enrol(
        &self,
        roots: Vec<PathBuf>,
        on_quarantine: OnQuarantine<'_>,
    ) -> Result<QuarantineSession> {
        let token = format!(
            "{}-{}",
            std::process::id(),
            Timestamp::now().as_nanosecond()
        );
        let presence = Lock::exclusive(&self.presence_file(&token))?;
        let sites = sites::find_all(&roots)?;
        let enrolment = Enrolment { token, roots };
        let mut trusted = self.update(|baseline| {
            baseline.enrol(enrolment.clone(), &sites)?;
            self.check(baseline, &enrolment.roots, &sites, on_quarantine)?;
            Ok(baseline.trusted.clone())
        })?;
        trusted.keep_under(&enrolment.roots);
        Ok(QuarantineSession {
            quarantine: self.clone(),
            enrolment,
            sites,
            trusted,
            _presence: presence,
        })
    }

    pub fn trusted_under(&self, roots: &[PathBuf]) -> Result<Option<Trusted>> {
        Ok(self.read()?.trusted_under(roots))
    }

    fn running(&self) -> Result<Vec<Enrolment>> {
        // Probing takes a presence lock for a moment, so only one process probes at a time.
        self.update(|baseline| {
            let running = |enrolment: &Enrolment| self.is_running(&enrolment.token).unwrap_or(true);
            Ok(baseline
                .enrolments
                .iter()
                .filter(|enrolment| running(enrolment))
                .cloned()
                .collect())
        })
    }

    pub fn has_running_session(&self) -> Result<bool> {
        Ok(!self.running()?.is_empty())
    }

    pub fn running_tokens(&self) -> Result<BTreeSet<String>> {
        Ok(self
            .running()?
            .into_iter()
            .map(|enrolment| enrolment.token)
            .collect())
    }

    pub fn running_workspaces(&self) -> Result<Vec<PathBuf>> {
        Ok(self
            .running()?
            .into_iter()
            .filter_map(|enrolment| enrolment.roots.into_iter().next())
            .collect())
    }

    /// What was taken from under the roots, oldest first.
    pub fn list(&self, roots: &[PathBuf]) -> Result<Vec<Quarantined>> {
        let all = self
            .all_held()?
            .into_iter()
            .filter(|(_, held)| is_under(held.path.path(), roots));
        Ok(all
            .map(|(id, held)| held.describe(Whereabouts::Id(id)))
            .collect())
    }

    /// Puts a change back and trusts it, if `approve` agrees after seeing it.
    pub fn restore(
        &self,
        id: &str,
        approve: impl FnOnce(&Quarantined, &str) -> Result<()>,
    ) -> Result<Quarantined> {
        let (id, held) = self
            .all_held()?
            .into_iter()
            .find(|(known, _)| known == id)
            .ok_or_else(|| {
                Error::new(
                    Kind::Validation,
                    format!("nothing is quarantined as `{id}`"),
                )
                .hint("run `scc checkpoint quarantine` to see what is")
            })?;
        let path = held.path.path();
        let change = held.describe(Whereabouts::Id(id.clone()));
        approve(&change, &held.preview()?)?;
        self.update(|baseline| {
            // While an agent runs, the file on disk may hold more that has not been checked yet.
            let is_guarded = !baseline.reach_of(path).is_empty();
            let mut survey = Survey::new(&held.roots);
            survey.add_file(path, Role::Config)?;
            let on_disk = survey.found.get(path).map(|(_, content)| content);
            let content = held.applied_to(if is_guarded {
                baseline.trusted.files.get(&held.path)
            } else {
                on_disk
            })?;
            replace(&held.roots, path, Some(&content), false).cannot("restore", path)?;
            if is_guarded {
                baseline.trusted.files.insert(held.path.clone(), content);
            }
            Ok(())
        })?;
        store::remove_if_present(&self.held_file(&id))?;
        Ok(change)
    }

    pub fn forget_older_than(&self, age: SignedDuration) -> Result<()> {
        let all = self.all_held()?;
        let mut expired = all
            .iter()
            .filter(|(_, held)| Timestamp::now().duration_since(held.time) > age);
        expired.try_for_each(|(id, _)| store::remove_if_present(&self.held_file(id)))
    }

    fn all_held(&self) -> Result<Vec<(String, Held)>> {
        let mut all = Vec::new();
        for entry in fs::read_dir(self.directory.join("held"))
            .into_iter()
            .flatten()
            .flatten()
        {
            if let Some(id) = entry.file_name().to_string_lossy().strip_suffix(".json") {
                all.extend(store::load::<Held>(&entry.path())?.map(|held| (id.to_owned(), held)));
            }
        }
        all.sort_by_key(|(_, held)| held.time);
        Ok(all)
    }

    /// Git may write a file again while it is being judged, and a correction of the older content
    /// would wipe that out. Such a file is judged anew.
    fn check(
        &self,
        baseline: &mut Baseline,
        roots: &[PathBuf],
        sites: &BTreeSet<Site>,
        tell: OnQuarantine<'_>,
    ) -> Result<()> {
        for _ in 0..MAX_RECHECKS {
            let mut was_overtaken = false;
            let mut may_correct = |held: &Held| {
                let is_current = held.is_on_disk();
                was_overtaken |= !is_current;
                is_current
            };
            let outcome = self.pass(baseline, roots, sites, &mut may_correct, tell);
            if !was_overtaken {
                return outcome;
            }
        }
        self.pass(baseline, roots, sites, &mut |_| true, tell)
    }

    /// Checks each file once. A file that cannot be read or corrected does not stop the others from
    /// being checked.
    fn pass(
        &self,
        baseline: &mut Baseline,
        roots: &[PathBuf],
        sites: &BTreeSet<Site>,
        may_correct: MayCorrect<'_>,
        tell: OnQuarantine<'_>,
    ) -> Result<()> {
        let mut survey = Survey::new(roots);
        let mut outcomes: Vec<_> = sites.iter().map(|site| survey.add_site(site)).collect();
        outcomes.extend(
            baseline
                .trusted
                .included
                .iter()
                .map(|path| survey.add_file(path.path(), Role::Config)),
        );

        for (path, (role, found)) in survey.found {
            let key = RawBytes::from(path.as_path());
            let trusted = baseline.trusted.files.get(&key);
            if trusted == Some(&found) {
                continue;
            }
            let review = Review {
                path: &path,
                role,
                found: &found,
                trusted,
                reach: &baseline.reach_of(&path),
            };
            let Some(Correction { replacement, keys }) = review.correction() else {
                // A pointer that git made may be removed and made anew, so it is judged each time.
                if role != Role::Gitfile {
                    baseline.trusted.files.insert(key, found);
                }
                continue;
            };
            let keys = keys.into_iter().map(RawBytes).collect();
            let held = Held {
                time: Timestamp::now(),
                roots: roots.to_vec(),
                path: key,
                keys,
                content: found,
            };
            match self.take_out(&held, replacement.as_ref(), may_correct) {
                Ok(Some(whereabouts)) => tell(held.describe(whereabouts)),
                Ok(None) => {}
                Err(error) if is_gone(&error) => {}
                Err(error) => outcomes.push(Err(error).cannot("quarantine", &path)),
            }
        }
        outcomes.into_iter().collect()
    }

    fn take_out(
        &self,
        held: &Held,
        replacement: Option<&Content>,
        may_correct: MayCorrect<'_>,
    ) -> std::io::Result<Option<Whereabouts>> {
        // The same change, made again, is held once.
        let id = store::digest(serde_json::to_vec(&(&held.path, &held.content))?)[..12].to_owned();
        let copy = self.held_file(&id);
        let was_held = copy.exists();
        let is_copied =
            !matches!(held.content, Content::Opaque { .. }) && store::save(&copy, held).is_ok();
        if !may_correct(held) {
            if is_copied && !was_held {
                fs::remove_file(copy)?;
            }
            return Ok(None);
        }
        let aside = replace(&held.roots, held.path.path(), replacement, !is_copied)?;
        Ok(Some(
            aside.map_or(Whereabouts::Id(id), Whereabouts::RenamedTo),
        ))
    }

    fn retire(&self, baseline: &mut Baseline, token: &str) -> Result<()> {
        baseline.retire(token);
        store::remove_if_present(&self.presence_file(token))
    }

    fn is_running(&self, token: &str) -> Result<bool> {
        Ok(Lock::try_exclusive(&self.presence_file(token))?.is_none())
    }

    fn read(&self) -> Result<Baseline> {
        Ok(store::load(&self.directory.join("ledger.json"))?.unwrap_or_default())
    }

    /// Unlike [`store::update`], this writes only what changed: most checks find nothing.
    fn update<T>(&self, change: impl FnOnce(&mut Baseline) -> Result<T>) -> Result<T> {
        let _lock = Lock::exclusive(&self.directory.join("ledger.lock"))?;
        let before = self.read()?;
        let mut baseline = before.clone();
        let result = change(&mut baseline)?;
        if baseline != before {
            store::save(&self.directory.join("ledger.json"), &baseline)?;
        }
        Ok(result)
    }

    fn presence_file(&self, token: &str) -> PathBuf {
        self.directory.join("running").join(token)
    }

    fn held_file(&self, id: &str) -> PathBuf {
        self.directory.join("held").join(format!("{id}.json"))
    }
}

/// Returns the name under which the old file stays, if it is to be kept.
fn replace(
    roots: &[PathBuf],
    path: &Path,
    with: Option<&Content>,
    keep: bool,
) -> std::io::Result<Option<String>> {
    let directory = path.parent().unwrap_or(path);
    let name = path.file_name().unwrap_or_default();
    let folder = open_under(roots, directory)?.writable()?;
    // The ending is one that git never runs, and that a check passes over.
    let aside = keep
        .then(|| folder.set_aside(name, "quarantined.sample"))
        .transpose()?;
    match with {
        // With the disk full, no configuration is safer than the agent's.
        Some(content) => content
            .put(&folder, name)
            .or_else(|error| folder.remove(name).and(Err(error)))?,
        None => folder.remove(name)?,
    }
    Ok(aside.map(|name| name.to_string_lossy().into_owned()))
}

/// Guards the directories of one session or undo. Its lock shows other processes that it is still
/// running.
#[derive(Debug)]
pub struct QuarantineSession {
    quarantine: Quarantine,
    enrolment: Enrolment,
    sites: BTreeSet<Site>,
    /// A copy, in case the baseline is lost while the agent runs.
    trusted: TrustedFiles,
    _presence: Lock,
}

impl QuarantineSession {
    pub fn token(&self) -> &str {
        &self.enrolment.token
    }

    pub fn hooks_elsewhere(&self) -> Vec<PathBuf> {
        self.trusted
            .hooks_elsewhere
            .iter()
            .map(|path| path.path().to_owned())
            .collect()
    }

    /// Whether a change to this path should be looked at without delay.
    pub fn cares_about(&self, path: &Path) -> bool {
        const NAMES: [&str; 7] = [
            ".git",
            "HEAD",
            "alternates",
            "commondir",
            "config",
            "config.worktree",
            "hooks",
        ];
        let is_named = |path: &Path| {
            path.file_name()
                .is_some_and(|name| NAMES.iter().any(|n| name.eq_ignore_ascii_case(n)))
        };
        is_named(path)
            || path
                .parent()
                .is_some_and(|parent| parent.ends_with("hooks"))
            || self.trusted.included.contains(&RawBytes::from(path))
    }

    /// Checks the repositories that are already known, and any that have appeared at these paths.
    pub fn check_near(
        &mut self,
        paths: &BTreeSet<PathBuf>,
        on_quarantine: OnQuarantine<'_>,
    ) -> Result<()> {
        self.sites.extend(
            paths
                .iter()
                .flat_map(|path| Site::near(path, &self.enrolment.roots)),
        );
        self.check_then(on_quarantine, |_| Ok(()))
    }

    pub fn check_everywhere(&mut self, on_quarantine: OnQuarantine<'_>) -> Result<()> {
        self.search_then(on_quarantine, |_| Ok(()))
    }

    /// Judges the paths that an undo is about to write by what was trusted when they were saved.
    pub fn trust_restored(&mut self, then: &Trusted, written: &BTreeSet<&Path>) -> Result<()> {
        self.quarantine.update(|baseline| {
            let mut saved = then.files.clone();
            saved.files.retain(|path, _| written.contains(path.path()));
            baseline
                .trusted
                .files
                .retain(|path, _| !written.contains(path.path()));
            baseline.trusted.merge(saved);
            Ok(())
        })
    }

    /// The last check. Call it once no agent can write any more.
    pub fn finish(mut self, on_quarantine: OnQuarantine<'_>) -> Result<()> {
        let quarantine = self.quarantine.clone();
        let token = self.enrolment.token.clone();
        self.search_then(on_quarantine, |baseline| {
            quarantine.retire(baseline, &token)
        })
    }

    fn search_then(
        &mut self,
        on_quarantine: OnQuarantine<'_>,
        then: impl FnOnce(&mut Baseline) -> Result<()>,
    ) -> Result<()> {
        match sites::find_all(&self.enrolment.roots) {
            Ok(sites) => {
                self.sites = sites;
                self.check_then(on_quarantine, then)
            }
            Err(error) => self.check_then(on_quarantine, |_| Err(error)),
        }
    }

    fn check_then(
        &self,
        on_quarantine: OnQuarantine<'_>,
        then: impl FnOnce(&mut Baseline) -> Result<()>,
    ) -> Result<()> {
        self.quarantine.update(|baseline| {
            if !baseline.enrolments.contains(&self.enrolment) {
                baseline.enrolments.push(self.enrolment.clone());
                baseline.trusted.merge(self.trusted.clone());
            }
            self.quarantine
                .check(baseline, &self.enrolment.roots, &self.sites, on_quarantine)?;
            then(baseline)
        })
    }
}
