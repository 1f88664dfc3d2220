//! What the developer is told when the kernel has killed processes of a sandbox for lack of memory.

use scc_protocol::channel::MemoryKills;
use scc_protocol::event::{Event, Severity};

/// Less than this in `/dev/shm` explains nothing.
const NOTABLE_SHARED_MB: u64 = 16;

pub(super) fn event(kills: MemoryKills) -> Event {
    Event::new(
        "launch.out_of_memory",
        Severity::Warning,
        "the kernel killed a process for lack of memory",
    )
    .with("killed", kills.count)
    .with("at_limit", kills.at_limit)
}

/// The cause and the fix, for a sandbox with this limit.
pub fn describe_memory_kills(kills: MemoryKills, limit_mb: u32) -> String {
    let MemoryKills {
        count,
        at_limit,
        shared_memory_mb,
    } = kills;
    let killed = if count == 1 {
        "1 process was killed".to_owned()
    } else {
        format!("{count} processes were killed")
    };
    let shared = if shared_memory_mb >= NOTABLE_SHARED_MB {
        format!(" (files in `/dev/shm` took {shared_memory_mb} MB)")
    } else {
        String::new()
    };
    if at_limit {
        format!(
            "the sandbox ran out of memory at its limit of {limit_mb} MB{shared}, so {killed}; \
             raise `sandbox.memory_mb`, or run fewer jobs at once"
        )
    } else {
        format!(
            "the engine's machine ran out of memory below the sandbox's limit of {limit_mb} MB{shared}, so {killed}; \
             free some there, or give the engine's virtual machine more"
        )
    }
}
