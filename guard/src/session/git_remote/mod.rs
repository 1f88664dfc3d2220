//! `git-remote-scc`: the remote helper through which git in a sandbox has the host do a transfer.
//!
//! It speaks the protocol of gitremote-helpers(7). The host believes nothing that it says.

mod objects;

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use scc_protocol::session::git_remote::wire::{
    self, Answer, Direction, Proposal, PushStep, Refs, Request,
};

use super::relay::{self, Call};

pub fn main(args: &[String]) -> u8 {
    let outcome = match args {
        [remote, url] => Helper::new(remote, url).converse(),
        _ => Err(io::Error::other(
            "this remote has no URL; `git remote -v` shows the others",
        )),
    };
    match outcome {
        Ok(()) => 0,
        Err(error) => {
            let _ = writeln!(io::stderr(), "scc: {error}");
            128
        }
    }
}

struct Helper<'a> {
    remote: &'a str,
    url: &'a str,
    proposal: Proposal,
    progress: bool,
    /// The push that `list for-push` has begun, and the refs that the remote has.
    push: Option<(Call, Refs)>,
}

impl<'a> Helper<'a> {
    fn new(remote: &'a str, url: &'a str) -> Self {
        Self {
            remote,
            url,
            proposal: Proposal::default(),
            progress: false,
            push: None,
        }
    }

    fn converse(mut self) -> io::Result<()> {
        while let Some(line) = next_line()? {
            let reply = match line.split_once(' ').unwrap_or((&line, "")) {
                ("capabilities", _) => "connect\npush\noption\nobject-format\n".to_owned(),
                ("option", option) => self.set(option).to_owned(),
                ("connect", "git-upload-pack") => return self.fetch(),
                ("connect", _) => "fallback".to_owned(),
                ("list", "for-push") => self.list()?,
                ("push", first) => self.push(first)?,
                _ => return Err(io::Error::other(format!("the host does not do `{line}`"))),
            };
            writeln!(io::stdout(), "{reply}")?;
        }
        if let Some((call, _)) = self.push {
            call.hang_up();
        }
        Ok(())
    }

    fn set(&mut self, option: &str) -> &'static str {
        match option.split_once(' ').unwrap_or((option, "")) {
            ("progress", value) => self.progress = value == "true",
            ("atomic", value) => self.proposal.atomic = value == "true",
            ("dry-run", value) => self.proposal.dry_run = value == "true",
            // Git checks a lease against our list, and the host pushes only if that list still
            // holds.
            ("cas" | "force-if-includes" | "object-format" | "verbosity", _) => {}
            _ => return "unsupported",
        }
        "ok"
    }

    fn call<T: serde::de::DeserializeOwned>(&self, direction: Direction) -> io::Result<(Call, T)> {
        let remote = self.remote.to_owned();
        let url = self.url.to_owned();
        let request = Request {
            direction,
            remote,
            url,
            object_format: objects::format()?,
        };
        let call = Call::to(wire::SERVICE)?;
        wire::send(&call.stream, &request)?;
        let answer: Answer<T> = wire::receive(&call.stream)?;
        Ok((call, answer.map_err(io::Error::other)?))
    }

    fn fetch(&self) -> io::Result<()> {
        let (call, ()) = self.call(Direction::Fetch)?;
        writeln!(io::stdout())?;
        // If the stream breaks, git says so.
        let _ = relay::join_with_stdio(call.stream.try_clone()?, close_after_reader);
        call.hang_up();
        Ok(())
    }

    fn list(&mut self) -> io::Result<String> {
        let (call, refs): (_, Refs) = self.call(Direction::Push)?;
        let mut listing = format!(":object-format {}\n", objects::format()?.name());
        listing.extend(refs.iter().map(|(name, id)| format!("{id} {name}\n")));
        self.push = Some((call, refs));
        Ok(listing)
    }

    fn push(&mut self, first: &str) -> io::Result<String> {
        self.read_updates(first)?;
        let (call, theirs) = self
            .push
            .take()
            .ok_or_else(|| io::Error::other("git pushed before it listed"))?;
        let host = &call.stream;
        wire::send(host, &self.proposal)?;
        for (name, new) in &self.proposal.updates {
            if let (Some(old), Some(new)) = (theirs.get(name), new) {
                objects::chain(old, new)?
                    .iter()
                    .try_for_each(|commit| wire::send_frame(host, commit))?;
            }
        }
        wire::send_frame(host, &[])?;

        loop {
            match wire::receive::<Answer<PushStep>>(host)?.map_err(io::Error::other)? {
                PushStep::SendPack {
                    tips,
                    thin,
                    offset_deltas,
                } => {
                    let mut options = vec![if self.progress {
                        "--all-progress"
                    } else {
                        "--quiet"
                    }];
                    options.extend(thin.then_some("--thin"));
                    options.extend(offset_deltas.then_some("--delta-base-offset"));
                    objects::pack(&tips, &theirs, &options, wire::Framed(host))?;
                    wire::send_frame(host, &[])?;
                }
                PushStep::Done { outcomes, messages } => {
                    io::stderr().write_all(messages.as_bytes())?;
                    call.hang_up();
                    let status = |(name, outcome): (String, Answer<()>)| match outcome {
                        Ok(()) => format!("ok {name}\n"),
                        Err(why) => format!("error {name} {why}\n"),
                    };
                    return Ok(outcomes.into_iter().map(status).collect());
                }
            }
        }
    }

    /// Reads a batch of `push [+]SOURCE:TARGET` lines. The host decides for itself what is forced.
    fn read_updates(&mut self, first: &str) -> io::Result<()> {
        let mut refspecs = vec![first.to_owned()];
        while let Some(line) = next_line()? {
            refspecs.extend(line.strip_prefix("push ").map(str::to_owned));
        }
        let pairs: Vec<_> = refspecs
            .iter()
            .filter_map(|spec| spec.trim_start_matches('+').rsplit_once(':'))
            .collect();
        let ids = objects::ids(pairs.iter().map(|(source, _)| *source))?;
        for ((source, target), id) in pairs.into_iter().zip(ids) {
            if id.is_none() && !source.is_empty() {
                return Err(io::Error::other(format!("`{source}` names no object")));
            }
            self.proposal.updates.insert(target.to_owned(), id);
        }
        Ok(())
    }
}

/// Git closes our stdin once it has asked for the pack, and our stdout once it has read it.
fn close_after_reader(host: &UnixStream) -> io::Result<()> {
    poll(
        &mut [PollFd::new(io::stdout().as_fd(), PollFlags::empty())],
        PollTimeout::NONE,
    )?;
    host.shutdown(Shutdown::Both)
}

/// `None` at the blank line that ends a batch or the conversation.
fn next_line() -> io::Result<Option<String>> {
    Ok(io::stdin()
        .lines()
        .next()
        .transpose()?
        .filter(|line| !line.is_empty()))
}
