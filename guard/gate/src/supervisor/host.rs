//! The supervisor's end of the channel to the host.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use nix::sys::signal::Signal;
use scc_protocol::channel::{self, Answer, ToHost, ToSupervisor};
use scc_protocol::policy::HostPattern;
use serde_json::Value;

use crate::locked::locked;

pub struct Host {
    input: File,
    output: Mutex<File>,
    next_id: AtomicU64,
    missed_pulses: AtomicU32,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Answer>>>,
}

impl Host {
    pub fn new(input: File, output: File) -> Self {
        Self {
            input,
            output: Mutex::new(output),
            next_id: AtomicU64::new(0),
            missed_pulses: AtomicU32::new(0),
            waiting: Mutex::default(),
        }
    }

    /// Waits while the host is behind, so that no command runs ahead of its event.
    pub fn send(&self, message: &ToHost) -> Result<(), String> {
        channel::send(&*locked(&self.output), message)
            .map_err(|error| format!("cannot reach the host: {error}"))
    }

    pub fn call(&self, service: &str, body: Value, patience: Duration) -> Answer {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = mpsc::channel();
        locked(&self.waiting).insert(id, sender);
        let sent = self.send(&ToHost::Request {
            id,
            service: service.to_owned(),
            body,
        });
        let answer = sent.and_then(|()| {
            reply
                .recv_timeout(patience)
                .map_err(|_| "the host did not answer")?
        });
        locked(&self.waiting).remove(&id);
        answer
    }

    /// Handles the host's messages until it says to stop or goes away.
    pub fn listen(&self, on_signal: impl Fn(Signal), on_hosts: impl Fn(Vec<HostPattern>)) {
        let mut input = BufReader::new(&self.input);
        while let Ok(Some(message)) = channel::receive(&mut input) {
            self.missed_pulses.store(0, Ordering::Relaxed);
            match message {
                ToSupervisor::Reply { id, answer } => {
                    if let Some(caller) = locked(&self.waiting).remove(&id) {
                        let _ = caller.send(answer);
                    }
                }
                ToSupervisor::Signal { name } => name.parse().into_iter().for_each(&on_signal),
                ToSupervisor::AllowedHosts(hosts) => on_hosts(hosts),
                ToSupervisor::Pulse => {}
                ToSupervisor::Stop => break,
            }
        }
    }

    /// Waits for one pulse, and says whether the host has missed too many. They are counted and not
    /// timed, so that a suspended machine or a paused container misses none.
    pub fn is_silent_after_pulse(&self) -> bool {
        std::thread::sleep(channel::PULSE);
        self.missed_pulses.fetch_add(1, Ordering::Relaxed) >= channel::MAX_MISSED_PULSES
    }

    /// Sends `Stopped` and ends the process. The channel stays locked, so no event can follow.
    pub fn exit(&self, code: u8) -> ! {
        let output = locked(&self.output);
        let _ = channel::send(&*output, &ToHost::Stopped);
        std::process::exit(code.into())
    }
}
