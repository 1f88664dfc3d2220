//! Threads for walking a directory tree.

use crate::error::{Describe, Result};

/// More threads do not make a scan faster, and each keeps directories open.
const MAX_THREADS: usize = 8;

/// The stack must be large: a walk recurses, and a thread that waits for others runs more of the
/// walk on its own stack.
const STACK_SIZE: usize = 64 << 20;

pub fn on_workers<T: Send>(walk: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_SIZE)
        .build();
    pool.describe("cannot start threads")?.install(walk)
}
