//! The threads that answer one listener.
//!
//! One waits at a time. The thread that receives a call also answers it, and makes sure first that
//! another is free to wait, so a slow verdict holds up no other exec.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::locked::locked;
use crate::sys::{Listener, Notification};

/// With this many busy, further calls wait their turn.
const MAX_THREADS: usize = 256;
const MAX_IDLE: usize = 4;
/// What the hook's main thread has, so that the same text gets the same verdict.
pub const STACK_SIZE: usize = 8 << 20;

struct Pool<Handler> {
    listener: Listener,
    handler: Handler,
    turn: Mutex<()>,
    idle: AtomicUsize,
}

/// Answers in the background, until no process is left under the listener's filter.
pub fn serve(
    listener: Listener,
    handler: impl Fn(Notification) + Send + Sync + 'static,
) -> io::Result<()> {
    Arc::new(Pool {
        listener,
        handler,
        turn: Mutex::new(()),
        idle: AtomicUsize::new(0),
    })
    .add_thread()
}

impl<Handler: Fn(Notification) + Send + Sync + 'static> Pool<Handler> {
    fn add_thread(self: &Arc<Self>) -> io::Result<()> {
        let pool = self.clone();
        self.idle.fetch_add(1, SeqCst);
        let spawned = std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn(move || pool.work());
        spawned
            .map(drop)
            .inspect_err(|_| _ = self.idle.fetch_sub(1, SeqCst))
    }

    fn work(self: Arc<Self>) {
        while let Some(notification) = self.wait() {
            // Each thread holds one reference to the pool.
            if self.idle.fetch_sub(1, SeqCst) == 1 && Arc::strong_count(&self) < MAX_THREADS {
                // At the limit on processes, calls wait until this one is answered.
                let _ = self.add_thread();
            }
            (self.handler)(notification);
            if self
                .idle
                .fetch_update(SeqCst, SeqCst, |idle| (idle < MAX_IDLE).then_some(idle + 1))
                .is_err()
            {
                return;
            }
        }
    }

    fn wait(&self) -> Option<Notification<'_>> {
        let _turn = locked(&self.turn);
        self.listener.next()
    }
}
