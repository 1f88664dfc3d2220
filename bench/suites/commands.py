"""The everyday commands, with a usual amount of stored state and with ten times as much."""

import json

import measure

USUAL = {"files": 1_000, "sessions": 100, "events": 5_000, "checkpoints": 20, "worktrees": 3}
COMMANDS = [
    "start --dry-run --json",
    "config explain",
    "sessions",
    "audit log",
    "support safety-audit",
    "checkpoint list",
    "checkpoint create",
    "checkpoint diff 1",
    "undo 1 --dry-run",
    "worktree list -v",
]


def fill(world, size):
    scc, now = measure.scc(), "2026-01-01T00:00:00Z"
    for number in range(size["worktrees"]):
        world.sh(f"git worktree add -q ../tree{number}")
    for number in range(size["checkpoints"]):
        (world.workspace / f"dir0/file{number % 100}.txt").write_text(f"edit {number}\n")
        world.run([scc, "checkpoint", "create"])

    session = {"title": "Fix the tests", "started": now, "last_used": now, "provider": "claude"}
    sessions = [session | {"id": f"{number:032x}", "workspace": str(world.workspace)} for number in range(size["sessions"])]
    records = {"version": 1, "data": {"sessions": sessions, "last_provider": {}}}
    (world.home / ".local/state/scc/sessions.json").write_text(json.dumps(records))

    metadata = {"verdict": "block", "rule": "git.reset_hard", "workspace_path": str(world.workspace)}
    event = {"event_type": "safety.check", "message": "refused", "severity": "warning", "subject": "git reset --hard"}
    log = world.home / ".config/scc/audit/launch-events.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text((json.dumps(event | {"metadata": metadata, "occurred_at": now, "version": 1}) + "\n") * size["events"])


def times(scale):
    size = {what: amount * scale for what, amount in USUAL.items()}
    with measure.world(size["files"]) as world:
        fill(world, size)
        return world.time({command: [measure.scc(), *command.split()] for command in COMMANDS}, runs=7)


def run():
    usual, large = times(1), times(10)
    for command in COMMANDS:
        measure.ratio(f"`scc {command}`, ten times the size / usual", large[command], usual[command])
