//! Finds the hosts that a project's install needs and its files do not name.
//!
//! The install runs behind the ordinary proxy. When it fails, what the proxy refused is allowed as
//! far as policy permits, and it runs again. A try that succeeds adds no host.

use std::collections::{BTreeMap, BTreeSet};

use scc_base::error::Result;
use scc_base::output;
use scc_base::store::Paths;
use scc_config::approval::Proposal;
use scc_config::{EffectiveConfig, LoadOptions};
use scc_protocol::policy::HostPattern;

use super::ConfirmPrivateHost;
use crate::launch::FirstInstall;
use crate::network::with_port;
use crate::project::{self, Install};

/// Each round follows one more redirection or download server.
const MAX_ROUNDS: usize = 6;

pub(super) struct HostSearch<'a> {
    pub paths: &'a Paths,
    pub proposal: &'a Proposal<'a>,
    pub options: &'a LoadOptions,
    pub sandboxes: FirstInstall<'a>,
    pub confirm_private_host: ConfirmPrivateHost<'a>,
    /// The hosts that the proposal lacks, each with what named it.
    pub found: BTreeMap<HostPattern, &'static str>,
}

impl HostSearch<'_> {
    /// A package manager that cannot answer leaves its registry for the install to show.
    pub fn ask(&mut self, query: &str) -> Result<()> {
        let config = self.config(&[])?;
        let answer = self
            .sandboxes
            .ask(&config, query)?
            .outcome
            .unwrap_or_default();
        for host in String::from_utf8_lossy(&answer)
            .lines()
            .flat_map(project::hosts_on_line)
        {
            if !is_listed(&config, &host) && self.may_add(&host)? {
                self.found.insert(host, "the package manager");
            }
        }
        Ok(())
    }

    pub fn download(&mut self, install: &Install) -> Result<()> {
        let shown = output::one_line(&install.command);
        output::note(format!(
            "trying `{shown}` on the manifests alone, to see which hosts it needs"
        ));
        let mut learnt: Vec<HostPattern> = Vec::new();
        let mut considered = BTreeSet::new();
        for round in 1..=MAX_ROUNDS {
            let config = self.config(&learnt)?;
            let attempt = self
                .sandboxes
                .download(&config, &install.download, &install.command)?;
            let Err(error) = attempt.outcome else { break };
            let known = learnt.len();
            for (host, port) in attempt.denied {
                // A name that is allowed and still refused has a private address, and needs its
                // port.
                let entry = if is_listed(&config, &host) {
                    with_port(host.host(), port)
                } else {
                    Some(host)
                };
                if let Some(entry) = entry.filter(|entry| considered.insert(entry.clone()))
                    && self.may_add(&entry)?
                {
                    learnt.push(entry);
                }
            }
            if learnt.len() == known || round == MAX_ROUNDS {
                output::warn(
                    error
                        .within(
                            "the first install did not finish, so its list of hosts may be short",
                        )
                        .to_string(),
                );
                // Nothing shows that the install needs these, and they may lead to the developer's
                // own network.
                let proposed = self
                    .proposal
                    .config(self.paths, self.options, &output::warn)?;
                learnt.retain(|host| host.port().is_none() || has_name(&proposed, host));
                break;
            }
        }
        self.found
            .extend(learnt.into_iter().map(|host| (host, "the first install")));
        Ok(())
    }

    /// The project's own code can name any host here, and the developer has seen only the
    /// proposal's.
    fn may_add(&self, host: &HostPattern) -> Result<bool> {
        if host.ip_address().is_some() || host.port() == Some(80) || host.host() == "localhost" {
            output::warn(format!(
                "the install asks for `{host}`; if that is right, run `scc network allow {host}`"
            ));
            return Ok(false);
        }
        if !is_listed(&self.config(std::slice::from_ref(host))?, host) {
            output::warn(format!(
                "the install asks for `{host}`, which policy does not let a project add"
            ));
            return Ok(false);
        }
        let is_seen = has_name(
            &self
                .proposal
                .config(self.paths, self.options, &output::warn)?,
            host,
        );
        Ok(host.port().is_none() || is_seen || (self.confirm_private_host)(host)?)
    }

    fn config(&self, more: &[HostPattern]) -> Result<EffectiveConfig> {
        let extra_hosts = self.found.keys().chain(more).cloned().collect();
        self.proposal.config(
            self.paths,
            &LoadOptions {
                extra_hosts,
                ..self.options.clone()
            },
            &output::warn,
        )
    }
}

fn is_listed(config: &EffectiveConfig, host: &HostPattern) -> bool {
    config
        .allowed_hosts
        .iter()
        .any(|allowed| allowed.value == *host)
}

/// Whether the host is listed with any port, or with none.
fn has_name(config: &EffectiveConfig, host: &HostPattern) -> bool {
    config
        .allowed_hosts
        .iter()
        .any(|allowed| allowed.value.host() == host.host() && !allowed.value.is_wildcard())
}
