//! Answers one sandbox's remote helper: judges each request, audits it, and does the transfer.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use scc_base::error::{Describe, Error, Kind, Result};
use scc_base::store::Paths;
use scc_protocol::session::git_remote::wire::{
    self, Answer, Direction, Proposal, PushStep, Request,
};

use super::address::public;
use super::ancestry::Ancestry;
use super::connection::{Connection, Listing};
use super::fetch::UploadPack;
use super::known::{Endpoint, Remote};
use super::push::{Outcomes, push};
use super::rules::Rules;
use crate::audit::{AuditLog, Event, Severity, Trail};

const BROKEN: &str = "the stream from the sandbox broke";
const DENIED: &str = "denied";
const MAX_UPDATES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Service {
    pub(super) paths: Paths,
    pub(super) remotes: Vec<Remote>,
    pub(super) rules: Rules,
    /// Takes the refusals, because it limits floods and an agent can cause any number of them.
    /// Other events are written straight to the log before the transfer goes on.
    pub(super) trail: Trail,
    /// Says which session and workspace every event is from.
    pub(super) labels: Vec<(&'static str, String)>,
}

impl Service {
    /// Serves one fetch or push. Everything on the stream is the agent's to forge.
    pub fn serve(&self, sandbox: &UnixStream) -> Result<()> {
        let request: Request = wire::receive(sandbox).describe(BROKEN)?;
        let transfer = Transfer {
            service: self,
            request,
            sandbox,
            started: Instant::now(),
        };
        let Err(error) = transfer.run() else {
            return Ok(());
        };
        let status = if error.kind == Kind::Governance {
            DENIED
        } else {
            "failed"
        };
        let audited = transfer.audit([transfer.event(status).with("failure_reason", &error)]);
        let explanation = error.hints.iter().fold(error.to_string(), |text, hint| {
            format!("{text}\nhint: {hint}")
        });
        wire::send(sandbox, &Answer::<()>::Err(explanation))
            .describe(BROKEN)
            .and(audited)
    }
}

struct Transfer<'a> {
    service: &'a Service,
    request: Request,
    sandbox: &'a UnixStream,
    started: Instant,
}

impl Transfer<'_> {
    fn run(&self) -> Result<()> {
        let endpoint = self.endpoint()?;
        self.audit([self.event("started")])?;
        let connection = Connection::to(&self.service.paths, endpoint, self.request.object_format)?;
        match self.request.direction {
            Direction::Fetch => self.fetch(&connection),
            Direction::Push => self.push(&connection),
        }
    }

    fn endpoint(&self) -> Result<Endpoint<'_>> {
        let Request {
            direction,
            remote,
            url,
            ..
        } = &self.request;
        let refuse = |why: &str| {
            Error::new(
                Kind::Governance,
                format!("the host will not {} `{remote}`", self.verb().1),
            )
            .cause(why)
        };
        if let Some(why) = self.service.rules.closed(*direction) {
            return Err(refuse(why).hint("ask the developer to do it on the host"));
        }
        let named = self
            .service
            .remotes
            .iter()
            .filter(|known| known.name == *remote);
        named.flat_map(|known| known.endpoints(*direction)).find(|endpoint| endpoint.appears_as(url)).ok_or_else(|| {
            refuse("the developer did not configure it with this URL")
                .hint("set the URL back, or ask the developer to run `scc remote trust` and start a new session")
        })
    }

    fn fetch(&self, connection: &Connection) -> Result<()> {
        let source = UploadPack::of_remote(&self.service.paths, connection)?;
        self.answer(())?;
        source.serve(connection, self.sandbox)?;
        self.audit([self.event("succeeded")])
    }

    fn push(&self, connection: &Connection) -> Result<()> {
        let remote = connection.list()?;
        let mut refs = remote.ids.clone();
        refs.remove("HEAD");
        self.answer(refs)?;
        let Some(proposal) = self.receive_proposal()? else {
            return self.audit([self.event("succeeded").with("ref", "none")]);
        };
        let ancestry = Ancestry::receive(connection, self.sandbox)?;

        let refused = self.refusals(&remote, &ancestry, &proposal);
        let mut allowed = proposal.clone();
        allowed
            .updates
            .retain(|name, _| !refused.contains_key(name));
        self.audit_refs(&remote, &proposal, &refused, DENIED)?;
        let mut outcomes = Outcomes::new();
        let mut messages = String::new();
        if !allowed.updates.is_empty() {
            outcomes = push(connection, &remote.ids, &allowed, self.sandbox)?;
            self.audit_refs(&remote, &proposal, &outcomes, "failed")?;
            // Git in the sandbox gives its own verdict and hints.
            let from_remote = |line: &&str| line.starts_with("remote:");
            messages = connection
                .messages()
                .split_inclusive('\n')
                .filter(from_remote)
                .collect();
        }
        outcomes.extend(refused);
        self.answer(PushStep::Done { outcomes, messages })
    }

    /// `None` if git found nothing to push.
    fn receive_proposal(&self) -> Result<Option<Proposal>> {
        let proposal: Proposal = match wire::receive(self.sandbox) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            received => received.describe(BROKEN)?,
        };
        if proposal.updates.len() > MAX_UPDATES {
            return Err(Error::new(
                Kind::Validation,
                format!("one push can update {MAX_UPDATES} refs"),
            ));
        }
        if !proposal
            .updates
            .values()
            .flatten()
            .all(|id| self.request.object_format.is_id(id))
        {
            return Err(Error::new(
                Kind::Validation,
                "the push names a malformed object id",
            ));
        }
        Ok(Some(proposal))
    }

    fn refusals(&self, remote: &Listing, ancestry: &Ancestry, proposal: &Proposal) -> Outcomes {
        let refusal = |name: &str, new: &Option<String>| {
            self.service
                .rules
                .refusal(remote, ancestry, name, new.as_deref())
        };
        let spoiled = proposal.atomic
            && proposal
                .updates
                .iter()
                .any(|(name, new)| refusal(name, new).is_some());
        let refused = proposal.updates.iter().filter_map(|(name, new)| {
            let why = refusal(name, new)
                .or(spoiled.then_some("another ref of this atomic push is refused"))?;
            Some((name.clone(), Err(format!("refused by scc: {why}"))))
        });
        refused.collect()
    }

    fn answer(&self, message: impl serde::Serialize) -> Result<()> {
        wire::send(self.sandbox, &Answer::Ok(message)).describe(BROKEN)
    }

    /// The direction's name, and the words that go before the remote's.
    fn verb(&self) -> (&'static str, &'static str) {
        match self.request.direction {
            Direction::Fetch => ("fetch", "fetch from"),
            Direction::Push => ("push", "push to"),
        }
    }

    fn event(&self, status: &str) -> Event {
        let (name, words) = self.verb();
        let remote = &self.request.remote;
        let severity = if matches!(status, DENIED | "failed") {
            Severity::Error
        } else {
            Severity::Info
        };
        let event = Event::new(
            format!("remote.{name}.{status}"),
            severity,
            format!("{words} {remote} {status}"),
        );
        let event = event.about(remote).with("url", public(&self.request.url));
        let event = event.with("duration_ms", self.started.elapsed().as_millis());
        self.service
            .labels
            .iter()
            .fold(event, |event, (key, value)| event.with(key, value))
    }

    fn audit_refs(
        &self,
        remote: &Listing,
        proposal: &Proposal,
        outcomes: &Outcomes,
        failure: &str,
    ) -> Result<()> {
        self.audit(outcomes.iter().map(|(name, outcome)| {
            let event = match outcome {
                Ok(()) => self.event("succeeded"),
                Err(why) => self.event(failure).with("failure_reason", why),
            };
            let old = remote.ids.get(name).cloned();
            let new = proposal.updates.get(name).cloned().flatten();
            let event = event.with("ref", name).with("dry_run", proposal.dry_run);
            event
                .with("old", old.unwrap_or_default())
                .with("new", new.unwrap_or_default())
        }))
    }

    fn audit(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let (denials, others): (Vec<_>, Vec<_>) = events
            .into_iter()
            .partition(|event| event.event_type.ends_with(DENIED));
        denials
            .into_iter()
            .for_each(|event| self.service.trail.record(event));
        if others.is_empty() {
            Ok(())
        } else {
            AuditLog::new(&self.service.paths).append_all(others)
        }
    }
}
