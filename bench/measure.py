"""What the benchmark suites share: the binaries, scratch space, timing and the report."""

import contextlib
import functools
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Peers and other downloads, kept between runs.
TOOLS = ROOT / "target" / "bench"
INHERITED = ("PATH", "DOCKER_", "SSL_CERT_", "PIP_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")

missed = []


def output(argv, **options):
    """Stdout of a command that must succeed."""
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


@functools.cache
def scc():
    """A release build of scc, or the binary that BENCH_SCC names."""
    if "BENCH_SCC" in os.environ:
        return os.environ["BENCH_SCC"]
    subprocess.run(["cargo", "build", "--quiet", "--release", "-p", "scc"], cwd=ROOT, check=True)
    return str(ROOT / "target" / "release" / "scc")


@functools.cache
def guard():
    """The static guard inside scc, or the binary that BENCH_GUARD names."""
    return os.environ.get("BENCH_GUARD") or output([scc(), "guard", "path"], env=environment(TOOLS / "home"))


@functools.cache
def empty_process():
    """A static C program that does nothing: the floor for anything that starts a process."""
    TOOLS.mkdir(parents=True, exist_ok=True)
    program = str(TOOLS / "empty")
    output(["cc", "-O2", "-static", "-xc", "-", "-o", program], input="int main(void) { return 0; }")
    return program


def environment(home):
    kept = {name: value for name, value in os.environ.items() if name.upper().startswith(INHERITED)}
    return kept | {"HOME": str(home), "LANG": "C.UTF-8"}


class World:
    """A throw-away home, and a repository of committed files on the branch `work`."""

    def __init__(self, root, files):
        self.root, self.home, self.workspace = root, root / "home", root / "project"
        self.env = environment(self.home)
        self.home.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n")
        for number in range(files):
            path = self.workspace / f"dir{number // 100}" / f"file{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"line of file {number}\n" * 40)
        self.sh("git init -q -b work && git add . && git commit -qm first && git repack -adq")

    def run(self, argv, **options):
        return output(argv, cwd=self.workspace, env=self.env, **options)

    def sh(self, script):
        return self.run(["bash", "-ec", script])

    def peak_memory(self, argv, stdin=os.devnull):
        """Peak resident bytes. A child's figure includes its parent's, so the parent is a small program."""
        source = """
            #include <stdio.h>
            #include <sys/resource.h>
            #include <sys/wait.h>
            #include <unistd.h>
            int main(int argc, char **argv) {
                struct rusage usage;
                int status;
                if (fork() == 0) return !freopen("/dev/null", "w", stdout) || execv(argv[1], argv + 1);
                wait3(&status, 0, &usage);
                printf("%ld", usage.ru_maxrss);
                return status != 0;
            }"""
        parent = str(self.root / "peak-memory")
        output(["cc", "-O2", "-static", "-xc", "-", "-o", parent], input=source)
        with open(stdin) as file:
            return int(self.run([parent, *argv], stdin=file)) * 1024

    def time(self, commands, runs=300, stdin=os.devnull, prepare=None, exits=(0,)):
        """Median seconds for each named argv, as whole processes in the workspace."""
        streams = [(os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0)]
        streams += [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]

        def spawn(program, argv):
            _, status = os.waitpid(os.posix_spawn(program, argv, self.env, file_actions=streams), 0)
            if os.waitstatus_to_exitcode(status) not in exits:
                raise RuntimeError(f"{argv} exited {os.waitstatus_to_exitcode(status)}")

        calls = {
            name: functools.partial(spawn, shutil.which(argv[0], path=self.env["PATH"]), argv)
            for name, argv in commands.items()
        }
        with contextlib.chdir(self.workspace):
            return time_calls(calls, runs, prepare)


@contextlib.contextmanager
def world(files=10):
    with tempfile.TemporaryDirectory(prefix="scc-bench-") as root:
        yield World(Path(root).resolve(), files)


def time_calls(calls, runs=5, prepare=None):
    """Median seconds for each named function. `prepare` runs, untimed, before every call.

    The functions take turns, so that a busy moment of the machine falls on all of them.
    """
    samples = {name: [] for name in calls}
    for _ in range(runs):
        for name, call in calls.items():
            if prepare:
                prepare()
            start = time.perf_counter()
            call()
            samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def figure(work, value, unit, at_most=None, at_least=None, detail=""):
    """Print one row of the report, and remember a missed target."""
    target = f"≤ {at_most:,}{unit}" if at_most is not None else f"≥ {at_least:,}{unit}" if at_least is not None else ""
    if (at_most is not None and value > at_most) or (at_least is not None and value < at_least):
        missed.append(work)
        target += " (missed)"
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
    print(f"| {work} | {shown}{unit} | {target} | {detail} |", flush=True)


def ratio(work, seconds, baseline_seconds, at_most=None, at_least=None):
    detail = f"{seconds * 1000:,.2f} ms / {baseline_seconds * 1000:,.2f} ms"
    figure(work, seconds / baseline_seconds, "x", at_most, at_least, detail)
