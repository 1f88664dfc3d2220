"""Checkpoints against `git status` and `git clone`, and what an idle session costs."""

import contextlib
import itertools
import os
import subprocess
import time
from pathlib import Path

import measure

IDLE_SECONDS = 10


def disk_bytes(directory):
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file())


def seconds(world, argv):
    start = time.perf_counter()
    world.run(argv)
    return time.perf_counter() - start


def cpu_seconds(pid):
    """User and system time of a process so far. Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def session(world):
    argv = [measure.scc(), "exec", "--network", "locked-down-web", "--", "sh", "-c", "echo ready; read -r line"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=world.workspace, env=world.env, **pipes) as scc:
        if not scc.stdout.readline():
            raise RuntimeError("the sandbox did not start")
        time.sleep(4)  # One last round follows the start.
        yield scc
        scc.communicate(b"\n")


def idle_share(scc):
    before = cpu_seconds(scc.pid)
    time.sleep(IDLE_SECONDS)
    return (cpu_seconds(scc.pid) - before) / IDLE_SECONDS


def seconds_until_kept(world, state):
    """From a change until the store has a checkpoint more."""
    (refs,) = state.glob("workspaces/*/checkpoints.git/refs/checkpoints/*")
    before, start = set(refs.glob("[0-9]*")), time.perf_counter()
    (world.workspace / "draft.txt").write_text(f"{start}\n")
    while set(refs.glob("[0-9]*")) <= before and time.perf_counter() - start < 60:
        time.sleep(0.02)
    return time.perf_counter() - start


def run():
    create = [measure.scc(), "checkpoint", "create"]
    for files in (5_000, 50_000):
        with measure.world(files) as world:
            # Lets git trust its index, and leaves no writes of the set-up for a checkpoint to flush.
            world.sh("sleep 1; git status; sync")
            size, state, clone = f"{files:,} files", world.home / ".local/state/scc", world.root / "clone"
            first = seconds(world, create)
            cloning = seconds(world, ["git", "clone", "-q", "--no-hardlinks", ".", str(clone)])
            measure.ratio(f"First checkpoint / git clone, {size}", first, cloning)
            stored, cloned = disk_bytes(state), disk_bytes(clone)
            detail = f"{stored / 1e6:.1f} MB / {cloned / 1e6:.1f} MB"
            measure.figure(f"First checkpoint's size / the clone's, {size}", stored / cloned, "x", detail=detail)
            world.sh("sync")

            edits, runs = itertools.count(), 21

            def edit(edits=edits):
                (world.workspace / "dir7/file700.txt").write_text(f"edit {next(edits)}\n")

            times = world.time({"scc": create, "git": ["git", "status"]}, runs=runs, prepare=edit)
            measure.ratio(f"Checkpoint after a small edit / git status, {size}", times["scc"], times["git"], at_most=2)
            growth = (disk_bytes(state) - stored) / runs
            measure.figure(f"Store growth for each edit, {size}", growth / 1000, " kB")
            with session(world) as scc:
                measure.figure(f"Idle session, {size}", idle_share(scc) * 100, "% of a core", at_most=1)
                slowest = max(seconds_until_kept(world, state) for _ in range(3))
                measure.figure(f"From a change to its checkpoint, slowest of 3, {size}", slowest, " s", at_most=5)
