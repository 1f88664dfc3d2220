"""The guard's cost for one command, beside an empty process, git itself and two other guards.

BENCH_CORPUS names a file with a {"command": …} on each line, such as NL2Bash. Without it, the
batch is made of the shell reader's test cases, which are longer and harder than usual commands.
"""

import json
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

import measure

# The crate and version of each peer. Run with no arguments, each is a hook.
PEERS = {"rippy": ("rippy-cli", "0.2.6"), "longline": ("longline", "0.21.3")}
USUAL_COMMAND = "git status --short && cargo test 2>&1 | tail -n 20"
BATCH_SIZE = 50_000
MEMORY_CAP = 256 << 20


def run():
    guard = measure.guard()
    with measure.world() as world:
        hook(world, guard)
        shim(world, guard)
        batch(world, guard)
        limits(world, guard)
    with measure.world(files=50_000) as world:
        large_repository(world, guard)


def peer(program):
    crate, version = PEERS[program]
    search_path = f"{os.environ['PATH']}:{measure.TOOLS / 'bin'}"
    if not shutil.which(program, path=search_path):
        measure.output(["cargo", "install", "--locked", "--root", measure.TOOLS, f"{crate}@{version}"])
    return [shutil.which(program, path=search_path)]


def event(world, command):
    """A file that holds the PreToolUse event for a command."""
    path = world.root / "event.json"
    fields = {"session_id": "bench", "transcript_path": "", "cwd": str(world.workspace), "tool_name": "Bash"}
    path.write_text(json.dumps(fields | {"hook_event_name": "PreToolUse", "tool_input": {"command": command}}))
    return str(path)


def hook(world, guard):
    stdin = event(world, USUAL_COMMAND)
    commands = {"guard": [guard, "hook"], "empty": [measure.empty_process()]}
    seconds = world.time(commands, runs=1000, stdin=stdin)
    measure.ratio("Hook / empty static process", seconds["guard"], seconds["empty"], at_most=1.5)

    seconds = world.time({"guard": [guard, "hook"]} | {name: peer(name) for name in PEERS}, runs=150, stdin=stdin)
    faster = min(PEERS, key=seconds.get)
    for name in PEERS:
        measure.ratio(f"`{name}` / hook", seconds[name], seconds["guard"], at_least=3 if name == faster else None)
    measure.figure("Hook's peak memory", world.peak_memory([guard, "hook"], stdin) / 1e6, " MB", at_most=5)


def shim(world, guard):
    real = shutil.which("git")
    shims = world.root / "shims"
    shims.mkdir()
    (shims / "git").symlink_to(guard)
    world.env["PATH"] = f"{shims}:{Path(real).parent}:{world.env['PATH']}"
    seconds = world.time({name: [git, "rev-parse", "HEAD"] for name, git in [("shim", "git"), ("git", real)]})
    world.env["PATH"] = os.environ["PATH"]
    measure.ratio("`git rev-parse HEAD` through the shim / git", seconds["shim"], seconds["git"], at_most=1.6)


def corpus():
    if "BENCH_CORPUS" in os.environ:
        return "corpus commands", Path(os.environ["BENCH_CORPUS"]).read_text().splitlines()
    files = sorted((measure.ROOT / "guard/tests/guard/shell/cases").iterdir())
    cases = [case.split("\n=> ")[0] for path in files for case in path.read_text().split("\n\n")]
    return "test cases", [json.dumps({"command": case}) for case in cases]


def batch(world, guard):
    name, lines = corpus()
    is_corpus = "BENCH_CORPUS" in os.environ
    path = world.root / "batch.jsonl"
    # One pass in each process, so that nothing is gained by remembering a repeated command.
    path.write_text("\n".join(lines) + "\n")
    runs = max(5, BATCH_SIZE // len(lines))
    seconds = world.time({"batch": [guard, "check", "--batch"]}, runs=runs, stdin=str(path))["batch"]
    measure.figure(f"`check --batch` on {len(lines):,} {name}", len(lines) / seconds, "/s", at_least=50_000 if is_corpus else None)

    if is_corpus:
        verdicts = world.run([guard, "check", "--batch"], input=path.read_text()).splitlines()
        unread = sum(json.loads(line).get("rule") in ("shell.unparseable", "shell.limit") for line in verdicts)
        measure.figure("Corpus commands that parse", 100 - 100 * unread / len(lines), "%", at_least=99.9, detail=f"{unread} do not")


def limits(world, guard):
    texts = {
        "Refusing 5 MiB of text": ("echo a;" * (5 * 2**20 // 7), 2, 100),
        "Refusing 100,000 nested `$(`": ("$(" * 100_000, 2, 100),
        "Refusing 4 MB of short lines that end in deep nesting": ("a\n" * 2_000_000 + "$(" * 100, 2, 100),
        "Allowing a 1 MB here-document": ("cat > notes <<EOF\n" + "a line of notes, $USER\n" * 45_000 + "EOF", 0, 100),
        "Allowing 1 MB of `echo a;`": ("echo a;" * 150_000, 0, None),
    }

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    for work, (text, expected, at_most) in texts.items():
        with open(event(world, text)) as stdin:
            start = time.perf_counter()
            options = {"cwd": world.workspace, "env": world.env, "stderr": subprocess.DEVNULL, "preexec_fn": cap_memory}
            status = subprocess.run([guard, "hook"], stdin=stdin, check=False, **options).returncode
            seconds = time.perf_counter() - start
        if status != expected:
            raise RuntimeError(f"{work}: the hook exited {status}")
        measure.figure(work, seconds * 1000, " ms", at_most=at_most, detail="under a 256 MB cap")


def large_repository(world, guard):
    # Git rereads each file that is as new as its index.
    time.sleep(1)
    world.sh("git update-index -q --really-refresh --force-write-index && echo edit >> dir7/file700.txt")
    commands = {"status": ["git", "status"]}
    commands |= {text: [guard, "check", "--", text] for text in ["git checkout -- .", "git restore dir8/file800.txt"]}
    seconds = world.time(commands, runs=15, exits=(0, 2))
    for text in list(commands)[1:]:
        measure.ratio(f"Judging `{text}` / `git status`, 50,000 files", seconds[text], seconds["status"], at_most=1)
