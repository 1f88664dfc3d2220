"""What the helpers beside an agent cost: the status line, and the watch for a hand-off."""

import json
import subprocess
import time

import measure

TOKENS = 100_000
REPLY = json.dumps({"type": "assistant", "message": {"usage": {"input_tokens": TOKENS}, "stop_reason": "tool_use"}})
RESULT = json.dumps({"type": "user", "message": {"content": [{"type": "tool_result", "content": "x" * 4000}]}})


def status_line(world):
    soon = time.time() + 3 * 86_400
    status = {
        "cwd": str(world.workspace),
        "context_window": {"context_window_size": 1_000_000, "total_input_tokens": TOKENS, "used_percentage": 25},
        "rate_limits": {name: {"used_percentage": 60, "resets_at": soon} for name in ("five_hour", "seven_day")},
    }
    event = world.root / "status.json"
    event.write_text(json.dumps(status))
    commands = {"empty": [measure.empty_process()], "status": [measure.guard(), "status-line"]}
    assert "100.0k/400.0k 25%" in world.run(commands["status"], input=event.read_text())
    times = world.time(commands, runs=1000, stdin=event)
    measure.ratio("Status line / empty static process", times["status"], times["empty"], at_most=1.5)


def pause_in_transcript(world, megabytes):
    """A call of the hook, as Claude Code makes it after each batch of tool calls."""
    transcript, turn = world.root / f"{megabytes}.jsonl", f"{REPLY}\n{RESULT}\n"
    transcript.write_text(turn * (megabytes * 1_000_000 // len(turn)))
    event = {"hook_event_name": "PostToolBatch", "session_id": "a", "transcript_path": str(transcript), "tool_calls": []}

    def pause(window=1_000_000):
        text = json.dumps(event | {"context_window": {"context_window_size": window}})
        return world.run([measure.guard(), "handoff"], input=text)

    return pause


def watching(world):
    plan = {"threshold": 0.7, "successor": None, "summariser": ["false"], "headless": True, "first_only": []}
    agent = [measure.guard(), "attend", "sh", "-c", "echo $SCC_HANDOFF_SOCKET; cat"]
    environment = world.env | {"SCC_HANDOFF_PLAN": json.dumps(plan)}
    with subprocess.Popen(agent, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as runner:
        world.env["SCC_HANDOFF_SOCKET"] = runner.stdout.readline().strip()
        pauses = {size: pause_in_transcript(world, size) for size in (1, 200)}
        assert "100% full" in pauses[1](window=TOKENS), "the runner reads the transcript"
        times = measure.time_calls(pauses, runs=500)
    # The same bytes are read, so the allowance is for noise alone.
    measure.ratio("Watching a transcript, 200 MB / 1 MB", times[200], times[1], at_most=1.05)


def run():
    with measure.world() as world:
        status_line(world)
        watching(world)
