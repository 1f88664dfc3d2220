//! One login for each provider, kept on the host.
//!
//! A refresh token works once, so two holders would lock each other out. No sandbox gets one: the
//! host renews the login under a lock, and sandboxes get the short-lived access token alone.

mod token_endpoint;

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use scc_base::error::{Error, Kind, Result};
use scc_base::store::{self, Lock, Paths, Stored};
use scc_config::Provider;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use token_endpoint::Failure;

use crate::agent::{self, Agent};

/// The agents try to renew a token in its last five minutes, which they cannot do here.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(15);
/// Names another token endpoint, such as a company's gateway to the provider's.
const TOKEN_URL_VARIABLE: &str = "SCC_TOKEN_URL";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginState {
    None,
    Account,
    ApiKey,
    /// The provider refused to renew it.
    Ended,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// The agent's own credentials file.
    credentials: Value,
    obtained: Timestamp,
    ended: bool,
}

impl Stored for Record {
    const VERSION: u32 = 1;
}

#[derive(Clone)]
pub struct Login {
    agent: &'static dyn Agent,
    path: PathBuf,
}

impl Login {
    pub fn of(paths: &Paths, provider: Provider) -> Self {
        Self {
            agent: agent::of(provider),
            path: paths.state.join("logins").join(format!("{provider}.json")),
        }
    }

    pub fn state(&self) -> Result<LoginState> {
        Ok(match store::load::<Record>(&self.path)? {
            None => LoginState::None,
            Some(record) if record.ended => LoginState::Ended,
            Some(record)
                if self
                    .token(&record, self.agent.profile().sign_in.access_token)
                    .is_some() =>
            {
                LoginState::Account
            }
            Some(_) => LoginState::ApiKey,
        })
    }

    /// Keeps the credentials file that the agent wrote when it logged in.
    pub fn save(&self, file: &[u8]) -> Result<()> {
        let profile = self.agent.profile();
        let credentials = serde_json::from_slice(file)
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| {
                Error::new(
                    Kind::General,
                    format!("{} left no login to keep", profile.title),
                )
                .hint(format!(
                    "log in with a subscription, or set `{}` instead",
                    profile.sign_in.key_variable
                ))
            })?;
        let _lock = self.lock()?;
        store::save(
            &self.path,
            &Record {
                credentials,
                obtained: Timestamp::now(),
                ended: false,
            },
        )
    }

    pub fn forget(&self) -> Result<()> {
        let _lock = self.lock()?;
        store::remove_if_present(&self.path)
    }

    /// Renews the login if it is near its end. However many callers find it so, one renews it.
    pub fn renew_if_due(&self) -> Result<()> {
        if self.load_if_due()?.is_none() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let Some(mut record) = self.load_if_due()? else {
            return Ok(());
        };
        let profile = self.agent.profile();
        let Some(refresh_token) = self.token(&record, profile.sign_in.refresh_token) else {
            return Ok(());
        };
        let cannot_renew = || {
            Error::new(
                Kind::Prerequisite,
                format!("cannot renew the login of {}", profile.title),
            )
        };
        let url = std::env::var(TOKEN_URL_VARIABLE)
            .unwrap_or_else(|_| self.agent.token_url(&record.credentials));
        match token_endpoint::renew(&url, profile.sign_in.client_id, refresh_token) {
            Ok(answer) => {
                self.apply(&mut record, &answer);
                store::save(&self.path, &record)
            }
            Err(Failure::Refused(why)) => {
                store::save(
                    &self.path,
                    &Record {
                        ended: true,
                        ..record
                    },
                )?;
                Err(cannot_renew()
                    .cause(why)
                    .hint(format!("run `scc login {}`", profile.provider)))
            }
            Err(Failure::Unavailable(why)) => Err(cannot_renew().cause(why)),
        }
    }

    /// The credentials file for a sandbox: everything but the refresh token.
    pub fn for_sandbox(&self) -> Result<Option<String>> {
        let Some(Record {
            mut credentials, ..
        }) = store::load(&self.path)?
        else {
            return Ok(None);
        };
        if let Some(token) = credentials.pointer_mut(self.agent.profile().sign_in.refresh_token) {
            *token = "".into();
        }
        Ok(Some(credentials.to_string()))
    }

    fn load_if_due(&self) -> Result<Option<Record>> {
        let is_due = |record: &Record| {
            self.agent
                .expiry(&record.credentials)
                .is_some_and(|expiry| {
                    let margin = RENEWAL_MARGIN.min(expiry.duration_since(record.obtained) / 2);
                    expiry.duration_since(Timestamp::now()) <= margin.max(SignedDuration::ZERO)
                })
        };
        Ok(store::load::<Record>(&self.path)?.filter(|record| !record.ended && is_due(record)))
    }

    fn apply(&self, record: &mut Record, answer: &Value) {
        let sign_in = &self.agent.profile().sign_in;
        for (pointer, field) in [
            (sign_in.access_token, "access_token"),
            (sign_in.refresh_token, "refresh_token"),
        ] {
            if let (Some(old), Some(new)) = (
                record.credentials.pointer_mut(pointer),
                answer[field].as_str(),
            ) {
                *old = new.into();
            }
        }
        record.obtained = Timestamp::now();
        self.agent
            .note_renewal(&mut record.credentials, answer, record.obtained);
    }

    fn token<'a>(&self, record: &'a Record, pointer: &str) -> Option<&'a str> {
        record
            .credentials
            .pointer(pointer)?
            .as_str()
            .filter(|token| !token.is_empty())
    }

    fn lock(&self) -> Result<Lock> {
        Lock::exclusive(&self.path.with_extension("lock"))
    }
}
