//! Finds the hosts that a project's install needs and its files do not name.
//!
//! The install runs behind the ordinary proxy. When it fails, what the proxy refused is allowed as
//! far as policy permits, and it runs again. So a host that it can do without is never added.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use scc_guard::policy::HostPattern;

use crate::config::{self, EffectiveConfig, LoadOptions};
use crate::error::Result;
use crate::launch::FirstInstall;
use crate::network::with_port;
use crate::output;
use crate::project::{self, Install, Needs};
use crate::store::Paths;

/// Each round follows one more redirection or download server.
const MAX_ROUNDS: usize = 6;

pub(super) struct HostSearch<'a> {
    pub paths: &'a Paths,
    pub workspace: &'a Path,
    pub options: &'a LoadOptions,
    pub sandboxes: FirstInstall<'a>,
    /// Asks the developer about a host that may be private, and that they have not seen.
    pub may_be_private: &'a dyn Fn(&HostPattern) -> Result<bool>,
    /// Each host so far, with what named it.
    pub found: BTreeMap<HostPattern, String>,
}

impl HostSearch<'_> {
    pub fn run(mut self, needs: &Needs) -> Result<BTreeMap<HostPattern, String>> {
        for query in &needs.registry_queries {
            self.ask(query, needs)?;
        }
        for install in &needs.installs {
            self.download(install)?;
        }
        Ok(self.found)
    }

    /// One that cannot answer leaves its registry for the install to show.
    fn ask(&mut self, query: &str, needs: &Needs) -> Result<()> {
        let answer = self.sandboxes.ask(&self.config(&[])?, query)?.outcome.unwrap_or_default();
        let named = String::from_utf8_lossy(&answer).lines().flat_map(project::hosts_on_line).collect::<Vec<_>>();
        for host in named.into_iter().filter(|host| !needs.hosts.contains_key(host)) {
            if self.is_permitted(&host)? && (host.port().is_none() || (self.may_be_private)(&host)?) {
                self.found.insert(host, "the package manager".to_owned());
            }
        }
        Ok(())
    }

    fn download(&mut self, install: &Install) -> Result<()> {
        output::note(format!(
            "trying `{}` on the manifests alone, to see which hosts it needs",
            output::one_line(&install.command)
        ));
        let mut learnt: Vec<HostPattern> = Vec::new();
        let mut considered = BTreeSet::new();
        for round in 1..=MAX_ROUNDS {
            let config = self.config(&learnt)?;
            let attempt = self.sandboxes.download(&config, &install.download, &install.command)?;
            let Err(error) = attempt.outcome else { break };
            let known = learnt.len();
            for (host, port) in attempt.denied {
                let Some(entry) = entry_for(&config, &host, port).filter(|entry| considered.insert(entry.clone()))
                else {
                    continue;
                };
                // The developer has seen each name that was allowed before this install.
                let is_seen = entry != host && !learnt.contains(&host);
                if self.is_permitted(&entry)? && (entry.port().is_none() || is_seen || (self.may_be_private)(&entry)?) {
                    learnt.push(entry);
                }
            }
            if learnt.len() == known || round == MAX_ROUNDS {
                output::warn(error.within("the first install did not finish, so a host may be missing").to_string());
                // Nothing shows that the install needs these, and they lead to the developer's own network.
                learnt.retain(|host| host.port().is_none() || self.found.keys().any(|seen| seen.host() == host.host()));
                break;
            }
        }
        for host in learnt {
            self.found.entry(host).or_insert_with(|| "the first install".to_owned());
        }
        Ok(())
    }

    fn is_permitted(&self, host: &HostPattern) -> Result<bool> {
        let is_permitted = self.config(std::slice::from_ref(host))?.allowed_hosts.iter().any(|it| it.value == *host);
        if !is_permitted {
            output::warn(format!("the install asks for `{host}`, which policy does not let a project add"));
        }
        Ok(is_permitted)
    }

    fn config(&self, more: &[HostPattern]) -> Result<EffectiveConfig> {
        let extra_hosts = self.found.keys().chain(more).cloned().collect();
        config::load(self.paths, self.workspace, &LoadOptions { extra_hosts, ..self.options.clone() })
    }
}

/// What would let a refused request through, if `scc` may propose that by itself.
fn entry_for(config: &EffectiveConfig, host: &HostPattern, port: u16) -> Option<HostPattern> {
    // A name that is allowed and still refused has a private address, and needs its port.
    let is_private = config.allowed_hosts.iter().any(|allowed| allowed.value == *host);
    let entry = if is_private { with_port(host.host(), port)? } else { host.clone() };
    if entry.ip_address().is_some() || entry.port() == Some(80) || entry.host() == "localhost" {
        output::warn(format!("the install asks for `{entry}`; if that is right, run `scc network allow {entry}`"));
        return None;
    }
    Some(entry)
}
