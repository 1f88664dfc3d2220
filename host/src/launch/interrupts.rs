//! The things that end or disturb a session from outside: signals, and scc's own decisions.

use nix::sys::signal::Signal;
use scc_base::error::{Describe, Error, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interrupt {
    Signal(Signal),
    /// `scc` wants the session to end, for this reason.
    Stop(String),
}

/// While this exists, no signal that can be caught ends `scc`.
pub struct Interrupts {
    pub sender: UnboundedSender<Interrupt>,
    receiver: UnboundedReceiver<Interrupt>,
}

impl Interrupts {
    pub fn catch() -> Result<Self> {
        let (sender, receiver) = unbounded_channel();
        let hangup = (!is_under_nohup()).then_some(Signal::SIGHUP);
        for caught in [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM]
            .into_iter()
            .chain(hangup)
        {
            let mut arrivals =
                signal(SignalKind::from_raw(caught as i32)).describe("cannot catch signals")?;
            let sender = sender.clone();
            tokio::spawn(async move {
                while arrivals.recv().await.is_some()
                    && sender.send(Interrupt::Signal(caught)).is_ok()
                {}
            });
        }
        Ok(Self { sender, receiver })
    }

    pub async fn next(&mut self) -> Interrupt {
        // `self.sender` keeps the channel open.
        self.receiver
            .recv()
            .await
            .unwrap_or(Interrupt::Signal(Signal::SIGTERM))
    }

    /// Abandons `work` at the first interrupt.
    pub async fn or_cancel<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            _ = self.next() => Err(Error::cancelled()),
            outcome = work => outcome,
        }
    }

    /// Fails if there is an interrupt, but lets `work` finish first unless there is a second one.
    pub async fn or_cancel_after<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            _ = self.next() => self.or_cancel(work).await.and(Err(Error::cancelled())),
            outcome = &mut work => outcome,
        }
    }
}

/// Safe Rust cannot ask for a signal's disposition, but Linux shows it. `SIGHUP` is the lowest bit.
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & 1 != 0)
}
