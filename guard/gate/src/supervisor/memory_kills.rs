//! Learns from the sandbox's control group when the kernel has killed a process for lack of memory.

use std::fs;
use std::sync::Mutex;

use nix::sys::statvfs::statvfs;
use scc_protocol::channel::{MemoryKills, PULSE, ToHost};

use super::host::Host;
use crate::locked::locked;

const V2_EVENTS: &str = "/sys/fs/cgroup/memory.events";
const V1_EVENTS: &str = "/sys/fs/cgroup/memory/memory.oom_control";
/// The most that was in use, and its limit. Swap is included only where the kernel accounts for it.
const V1_PEAKS: [[&str; 2]; 2] = [
    ["memory.max_usage_in_bytes", "memory.limit_in_bytes"],
    [
        "memory.memsw.max_usage_in_bytes",
        "memory.memsw.limit_in_bytes",
    ],
];

#[derive(Default)]
pub struct MemoryWatch {
    reported: Mutex<u64>,
}

impl MemoryWatch {
    pub fn keep_reporting(&self, host: &Host) -> ! {
        loop {
            std::thread::sleep(PULSE);
            self.report(host);
        }
    }

    /// Tells the host of the kills since the last call.
    pub fn report(&self, host: &Host) {
        let mut reported = locked(&self.reported);
        if let Some(kills) = read_kills().filter(|kills| kills.count > *reported) {
            *reported = kills.count;
            // A host that is gone ends the supervisor by itself.
            let _ = host.send(&ToHost::MemoryKills(kills));
        }
    }
}

fn read_kills() -> Option<MemoryKills> {
    let events = fs::read_to_string(V2_EVENTS)
        .or_else(|_| fs::read_to_string(V1_EVENTS))
        .ok()?;
    let count = counter(&events, "oom_kill").filter(|count| *count > 0)?;
    let at_limit = counter(&events, "oom").map_or_else(has_reached_v1_limit, |times| times > 0);
    Some(MemoryKills {
        count,
        at_limit,
        shared_memory_mb: shared_memory_mb().unwrap_or(0),
    })
}

fn counter(events: &str, name: &str) -> Option<u64> {
    events
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

fn has_reached_v1_limit() -> bool {
    let bytes = |name: &str| {
        fs::read_to_string(format!("/sys/fs/cgroup/memory/{name}"))
            .ok()?
            .trim()
            .parse::<u64>()
            .ok()
    };
    // The charge that fails can be a huge page, so the peak may stay a little below the limit.
    let is_reached = |(peak, limit): (u64, u64)| peak >= limit - limit / 20;
    V1_PEAKS
        .iter()
        .any(|[peak, limit]| bytes(peak).zip(bytes(limit)).is_some_and(is_reached))
}

fn shared_memory_mb() -> Option<u64> {
    let usage = statvfs("/dev/shm").ok()?;
    Some((usage.blocks().saturating_sub(usage.blocks_free()) * usage.fragment_size()) >> 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_not_mistaken_for_one_with_a_longer_name() {
        let v1 = "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n";
        assert_eq!(
            [counter(v1, "oom_kill"), counter(v1, "oom")],
            [Some(3), None]
        );
        let v2 = "low 0\nhigh 0\nmax 71\noom 2\noom_kill 1\noom_group_kill 0\n";
        assert_eq!(
            [counter(v2, "oom_kill"), counter(v2, "oom")],
            [Some(1), Some(2)]
        );
    }
}
