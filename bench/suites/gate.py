"""What the exec gate costs, and how it holds up under load."""

import os
import subprocess
import sys
from pathlib import Path

import measure

WORKERS, EXECS = 64, 100_000
# One exec in 100 is refused whoever starts it. The worker prints how many got the wrong verdict.
WORKER = """
import os, sys
wrong = 0
for number in range(int(sys.argv[1])):
    destructive = number % 100 == 0
    argv = [sys.argv[2], "filter-branch"] if destructive else [sys.argv[3]]
    try:
        os.waitpid(os.posix_spawn(argv[0], argv, {}), 0)
        wrong += destructive
    except PermissionError:
        wrong += not destructive
os.write(1, b"%d\\n" % wrong)
"""


def gated(argv):
    return [measure.guard(), "run", "--", *argv]


def compare(world, floor, work, argv, at_most, runs):
    times = world.time({"plain": argv, "gated": gated(argv), "floor": [floor, *argv]}, runs)
    measure.ratio(f"{work}, gated / plain", times["gated"], times["plain"], at_most)
    measure.ratio("The same under a supervisor that allows everything unread / plain", times["floor"], times["plain"])


def write_project(world):
    function = "int f{0}_{1}(int x) {{ for (int i = 0; i < x; i++) x = x * {1} % (i + 7); return x; }}\n"
    for unit in range(24):
        source = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(function.format(unit, n) for n in range(40))
        (world.workspace / f"unit{unit}.c").write_text(source)
    (world.workspace / "main.c").write_text("int main(void) { return 0; }\n")
    rules = "program: $(patsubst %.c,%.o,$(wildcard *.c))\n\tcc -o $@ $^\n%.o: %.c\n\trm -f $@ && cc -O2 -c $<\n"
    (world.workspace / "Makefile").write_text(rules)


def stress(world):
    each = -(-EXECS // WORKERS)
    git = world.sh("echo $(git --exec-path)/git")
    script = f'for _ in $(seq {WORKERS}); do "$0" -Sc "$@" & done; wait'
    argv = gated(["sh", "-c", script, sys.executable, WORKER, str(each), git, measure.empty_process()])
    gate = subprocess.Popen(argv, cwd=world.workspace, env=world.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    resident = []
    while gate.returncode is None:
        pages = int(Path(f"/proc/{gate.pid}/statm").read_text().split()[1])
        resident.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
        try:
            reports = gate.communicate(timeout=0.25)[0].split()
        except subprocess.TimeoutExpired:
            continue
    wrong = sum(map(int, reports)) + (WORKERS - len(reports)) * each
    measure.figure(f"Wrong verdicts in {each * WORKERS:,} execs from {WORKERS} processes", wrong, "", at_most=0)
    early, late = max(resident[: len(resident) // 2]), max(resident[len(resident) // 2 :])
    detail = f"{late:.1f} MB / {early:.1f} MB"
    measure.figure("Supervisor's peak memory, second half / first half", late / early, "x", at_most=1.25, detail=detail)


def run():
    with measure.world() as world:
        floor = str(world.root / "allow-all")
        measure.output(["cc", "-O2", "-pthread", Path(__file__).with_name("allow_all.c"), "-o", floor])
        loop = "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done"
        compare(world, floor, "1,000 runs of `/bin/true`", ["sh", "-c", loop], at_most=1.3, runs=15)
        write_project(world)
        compare(world, floor, "A parallel C build", ["make", "-B", f"-j{os.cpu_count()}"], at_most=1.03, runs=9)
        stress(world)
