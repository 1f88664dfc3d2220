//! Keeps one sandbox supplied with the current access token.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use scc_base::error::{Describe, Result};
use scc_base::output;
use scc_base::store::Paths;
use scc_config::Provider;
use scc_sandbox::Container;

use crate::agent::{self, LOGIN_DIRECTORY, LOGIN_VARIABLE, Variables};
use crate::login::Login;

/// How soon a sandbox gets a token that another `scc` has renewed.
const LOGIN_POLL: Duration = Duration::from_secs(1);
const RENEWAL_RETRY: Duration = Duration::from_secs(30);
const REPLACE_FILE: &str = r#"umask 077 && cat >"$1.new" && mv -f "$1.new" "$1""#;

/// A key in the environment outranks the login.
pub(super) fn login_in_use(paths: &Paths, provider: Provider) -> Option<Login> {
    (!agent::of(provider).has_key(&Variables::of_this_process()))
        .then(|| Login::of(paths, provider))
}

pub(super) struct LoginFeed {
    /// Locked during a renewal, and empty once the feed has ended.
    login: Arc<Mutex<Option<Login>>>,
    path: String,
    delivered: String,
}

impl LoginFeed {
    /// `None` when the agent has a key, or no login.
    pub fn open(paths: &Paths, provider: Provider) -> Result<Option<Self>> {
        let Some(login) = login_in_use(paths, provider) else {
            return Ok(None);
        };
        if let Err(error) = login.renew_if_due() {
            output::warn(error.with_hints());
        }
        let path = format!(
            "{LOGIN_DIRECTORY}/{}",
            agent::of(provider).profile().sign_in.file
        );
        Ok(login.for_sandbox()?.map(|delivered| Self {
            login: Arc::new(Mutex::new(Some(login))),
            path,
            delivered,
        }))
    }

    /// The first token goes to the agent's start script.
    pub fn variable(&self) -> (String, String) {
        (LOGIN_VARIABLE.to_owned(), self.delivered.clone())
    }

    pub async fn run(feed: Option<Self>, container: &Container) -> Infallible {
        let Some(mut feed) = feed else {
            return std::future::pending().await;
        };
        let mut pause = LOGIN_POLL;
        loop {
            tokio::time::sleep(pause).await;
            pause = match feed.deliver(container).await {
                Ok(()) => LOGIN_POLL,
                Err(error) => {
                    output::warn(error.with_hints());
                    RENEWAL_RETRY
                }
            };
        }
    }

    async fn deliver(&mut self, container: &Container) -> Result<()> {
        let login = self.login.clone();
        let current = tokio::task::spawn_blocking(move || {
            match &*login.lock().unwrap_or_else(PoisonError::into_inner) {
                Some(login) => login.renew_if_due().and_then(|()| login.for_sandbox()),
                None => Ok(None),
            }
        });
        let current = current.await.describe("cannot renew the login")??;
        // After `scc logout`, the sandbox loses its token too.
        let current = current.unwrap_or_else(|| "{}".to_owned());
        if current != self.delivered {
            container
                .output(
                    &["/bin/sh", "-c", REPLACE_FILE, "sh", &self.path],
                    current.as_bytes(),
                )
                .await?;
            self.delivered = current;
        }
        Ok(())
    }
}

/// Waits for a renewal that is under way. An exit in its middle would spend the refresh token and
/// lose the new one.
impl Drop for LoginFeed {
    fn drop(&mut self) {
        self.login
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
    }
}
