"""What toolchains add to a launch, and a project's tests in a sandbox against plain `docker run`."""

import json
import time

import measure

RUNS = 11
TOOLCHAINS = ["python@3.12", "uv", "node@22", "rust"]
MODULES = 300


def configure(world, directory, environment):
    """A clone of the world's repository with these approved settings, launched once."""
    world.sh(f"git clone -q . {directory}")
    (directory / ".scc.yaml").write_text(json.dumps({"environment": environment, "network_policy": "locked-down-web"}))
    measure.output([measure.scc(), "trust", "--yes"], cwd=directory, env=world.env)
    return lambda *argv: measure.output([measure.scc(), "exec", *argv], cwd=directory, env=world.env)


def write_project(directory):
    """A crate and a Python suite, which between them compile, link and start many processes."""
    (directory / "src").mkdir()
    (directory / "Cargo.toml").write_text('[package]\nname = "app"\nversion = "1.0.0"\nedition = "2024"\n')
    test = "mod m{0} {{ #[test] fn sorts() {{ let mut v: Vec<[u8; {0}]> = vec![[1; {0}]; 9]; v.sort(); }} }}\n"
    (directory / "src/lib.rs").write_text("".join(test.format(number) for number in range(1, MODULES)))
    cases = "".join(f"    def test_{n}(self): subprocess.run(['git', '--version'], check=True)\n" for n in range(MODULES))
    (directory / "test_app.py").write_text(f"import subprocess, unittest\nclass T(unittest.TestCase):\n{cases}")


def run():
    with measure.world() as world:
        plain, equipped = world.root / "plain", world.root / "equipped"
        without = configure(world, plain, {"package_caches": True})
        launch = configure(world, equipped, {"toolchains": TOOLCHAINS})
        calls = {"with": lambda: launch("--", "true"), "without": lambda: without("--", "true")}
        try:
            for call in calls.values():
                call()
            times = measure.time_calls(calls, RUNS * 2, lambda: time.sleep(0.6))
            measure.ratio("A launch with five toolchains / with none", times["with"], times["without"], at_most=1.1)

            write_project(equipped)
            tests = "CARGO_TARGET_DIR=/tmp/target cargo test -q >/dev/null && python -B -m unittest >/dev/null 2>&1"
            plan = json.loads(launch("--dry-run", "--json", "--", "true"))["data"]
            mounts = [f"--volume={tool['volume']}:{tool['directory']}:ro" for tool in plan["tools"]]
            path = ":".join([*plan["search_path"]["before"], "/usr/libexec/scc", "/usr/bin"])
            docker = ["docker", "run", "--rm", "--network=none", *mounts, f"--env=PATH={path}"]
            docker += [f"--volume={equipped}:/app", "--workdir=/app", plan["image"], "bash", "-ec", tests]
            calls = {"scc": lambda: launch("--", "bash", "-ec", tests), "docker": lambda: measure.output(docker)}
            times = measure.time_calls(calls, 5, lambda: time.sleep(0.6))
            measure.ratio("A Rust and Python project's tests / in `docker run`", times["scc"], times["docker"], at_most=1.1)
        finally:
            time.sleep(2)
            for directory in (plain, equipped):
                volumes = measure.output(["docker", "volume", "ls", "-q", f"--filter=label=scc.workspace={directory}"])
                measure.output(["docker", "volume", "rm", *volumes.split()])
