//! What happens at the memory limit, and what the developer is told of it.

use crate::support::{World, require_engine};

fn world_with_little_memory() -> World {
    let world = World::new();
    world.write(".scc.yaml", "sandbox:\n  memory_mb: 200\n");
    world
}

#[test]
fn small_children_die_before_the_large_command_that_started_them() {
    require_engine!();
    let world = world_with_little_memory();
    let parent = "import subprocess, sys\nheld = b'x' * (90 << 20)\n\
        child = [sys.executable, '-c', 'import time; held = b\"x\" * (15 << 20); time.sleep(5)']\n\
        codes = [started.wait() for started in [subprocess.Popen(child) for _ in range(12)]]\n\
        print('outlived', -9 in codes)\n";
    world.write("parent.py", parent);
    world
        .in_sandbox("exec python3 parent.py")
        .exits(0)
        .says("outlived True")
        .says("out of memory at its limit of 200 MB");
    world
        .scc(&["audit", "log"])
        .exits(0)
        .says("launch.out_of_memory");
}

#[test]
fn temporary_files_do_not_count_and_shared_memory_cannot_take_it_all() {
    require_engine!();
    let script =
        "for file in /tmp/big /var/tmp/big; do head -c 300M /dev/zero >$file; rm $file; done
        head -c 300M /dev/zero >/dev/shm/big || echo went on";
    let outcome = world_with_little_memory()
        .in_sandbox(script)
        .exits(0)
        .says("No space left")
        .says("went on");
    assert!(!outcome.stderr.contains("memory"), "{outcome}");
}

#[test]
fn only_a_lack_of_memory_is_called_one() {
    require_engine!();
    let world = world_with_little_memory();
    let outcome = world.in_sandbox("kill -KILL $$").exits(137).says("SIGKILL");
    assert!(!outcome.stderr.contains("memory"), "{outcome}");

    let script = r#"head -c 40M /dev/zero >/dev/shm/held; exec python3 -c 'b"x" * (170 << 20)'"#;
    world
        .in_sandbox(script)
        .exits(137)
        .says("`/dev/shm` took 40 MB")
        .says("1 process was killed")
        .says("memory_mb");
}
