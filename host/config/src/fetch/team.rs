//! Getting a federated team's file.

use jiff::SignedDuration;
use scc_base::error::Result;
use scc_base::store::Paths;

use super::cache::{Cache, Fetchable, Refresh};
use super::https::Download;
use super::source::{download, in_parallel};
use crate::Warn;
use crate::format::{MAX_FILE_BYTES, OrgFile, Profile, Source, TeamFile};

const DEFAULT_FILE_NAME: &str = "team-config.json";
const FETCHES_AT_ONCE: usize = 8;
const MAX_AGE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// `None` for a team that is not federated.
pub fn team_file(
    paths: &Paths,
    org: &OrgFile,
    team: &str,
    refresh: Refresh,
    warn: Warn<'_>,
) -> Result<Option<TeamFile>> {
    let Some(
        profile @ Profile {
            config_source: Some(source),
            ..
        },
    ) = org.profiles.get(team)
    else {
        return Ok(None);
    };
    let cache = Cache::new(
        paths,
        "team_configs",
        &source.identity(),
        format!("the config of team `{team}`"),
    );
    cache
        .with_max_age(MAX_AGE)
        .obtain(
            &Federated {
                org,
                team,
                profile,
                source,
            },
            refresh,
            warn,
        )
        .map(Some)
}

/// The files of all federated teams, fetched a few at a time.
pub fn team_files<'a>(
    paths: &Paths,
    org: &'a OrgFile,
    refresh: Refresh,
    warn: Warn<'_>,
) -> Vec<(&'a str, Result<TeamFile>)> {
    let federated: Vec<&str> = org
        .profiles
        .iter()
        .filter(|(_, it)| it.config_source.is_some())
        .map(|(name, _)| name.as_str())
        .collect();
    let files = federated
        .chunks(FETCHES_AT_ONCE)
        .flat_map(|teams| in_parallel(teams, |team| team_file(paths, org, team, refresh, warn)));
    federated
        .iter()
        .copied()
        .zip(files.filter_map(Result::transpose))
        .collect()
}

struct Federated<'a> {
    org: &'a OrgFile,
    team: &'a str,
    profile: &'a Profile,
    source: &'a Source,
}

impl Fetchable for Federated<'_> {
    type Parsed = TeamFile;

    fn download(&self, etag: Option<&str>, long_timeout: bool, _: Warn<'_>) -> Result<Download> {
        download(
            self.source,
            etag,
            long_timeout,
            MAX_FILE_BYTES,
            |snapshot| snapshot.file(DEFAULT_FILE_NAME),
        )
        .map_err(|error| error.within(format!("cannot get the config of team `{}`", self.team)))
    }

    /// A cached copy passes through here too, so withdrawn trust takes effect at once.
    fn parse(&self, bytes: &[u8]) -> Result<TeamFile> {
        let file = TeamFile::parse(&self.source.shown(), bytes)?;
        file.check_against(self.org, self.team, self.profile)?;
        Ok(file)
    }
}
