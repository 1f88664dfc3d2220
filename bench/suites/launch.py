"""Launching, joining and moving data, against the same work done with the docker CLI."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from statistics import median

import measure

RUNS = 7
MEGABYTES = 1024
NAME = f"scc-bench-{os.getpid()}"
UPLINK = f"{NAME}-uplink"
NO_ROUTE = ["--internal", "--opt=com.docker.network.bridge.inhibit_ipv4=true"]

# Squid as it comes, open to all and with no files to write.
PLAIN_SQUID = (
    r"printf 'http_port 3128\nhttp_access allow all\ncache deny all\naccess_log none\ncache_log /dev/null\n"
    r"pid_filename none\npinger_enable off\nmax_filedescriptors 8192\n' > /tmp/conf; exec squid -N -f /tmp/conf"
)
SERVER = f"""
import socket
block = bytes(1 << 20)
with socket.create_server(("", 8000)) as server:
    while True:
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: {MEGABYTES << 20}\\r\\n\\r\\n")
            for _ in range({MEGABYTES}):
                client.sendall(block)
"""
# Through a tunnel, as HTTPS goes. It prints the seconds that the transfer took.
DOWNLOAD = ["curl", "-fsS", "--proxytunnel", "-o", "/dev/null", "-w", "%{time_total}", "http://files.test:8000/"]


def docker(*args):
    return measure.output(["docker", *args])


class Launches:
    def __init__(self, world):
        self.world, self.scc = world, measure.scc()
        world.env["SCC_UPLINK_NETWORK"] = UPLINK
        config = world.home / ".config/scc/config.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"defaults": {"allowed_hosts": ["files.test:8000"]}}))

        with self.running() as sandbox:
            self.image, sidecar = docker("inspect", "--format={{.Image}} {{.HostConfig.NetworkMode}}", sandbox).split()
            self.proxy_image = docker("container", "inspect", "--format={{.Image}}", sidecar)
        self.base_image = docker("images", "--quiet", "scc-base").split()[0]

    def exec(self, *argv, **variables):
        return measure.output([self.scc, "exec", *argv], cwd=self.world.workspace, env=self.world.env | variables)

    def settle(self):
        """Waits for the removals that scc leaves to its janitor, so that they slow nobody."""
        while docker("ps", "-aq", f"--filter=label=scc.workspace={self.world.workspace}"):
            time.sleep(0.02)
        time.sleep(0.15)

    @contextlib.contextmanager
    def running(self):
        argv = [self.scc, "exec", "--", "sh", "-c", "echo; cat"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=self.world.workspace, env=self.world.env, **pipes) as session:
            session.stdout.readline()
            yield json.loads(self.world.run([self.scc, "list", "--json"]))["data"]["sandboxes"][0]["name"]

    @contextlib.contextmanager
    def by_hand(self):
        """Yields the start of a `docker run` whose only way out is a plain Squid."""
        docker("network", "create", *NO_ROUTE, NAME)
        try:
            squid = [self.proxy_image, "sh", "-c", PLAIN_SQUID]
            docker("run", "--detach", "--name", NAME, "--network", NAME, "--user", "proxy", *squid)
            docker("network", "connect", UPLINK, NAME)
            yield ["run", "--rm", "--network", NAME, "--env", f"http_proxy=http://{NAME}:3128"]
        finally:
            docker("rm", "--force", NAME)
            docker("network", "rm", NAME)

    def launch_by_hand(self):
        with self.by_hand() as run:
            docker(*run, self.image, "true")

    def again(self):
        calls = {"scc": lambda: self.exec("--", "true"), "docker": self.launch_by_hand}
        times = measure.time_calls(calls, RUNS, self.settle)
        measure.ratio("`scc exec -- true` with enforced egress, again", times["scc"], times["docker"], at_most=0.5)

    def first(self):
        def forget_workspace():
            self.settle()
            shutil.rmtree(self.world.home / ".local/state/scc", ignore_errors=True)

        def cold():
            self.exec("--", "true", SCC_WARM_SECONDS="0")

        # Each of these uses up one warm sidecar, and leaves none.
        for _ in range(4):
            cold()
        times = measure.time_calls({"scc": cold, "docker": self.launch_by_hand}, RUNS - 2, forget_workspace)
        measure.ratio("The same, first launch with nothing warm", times["scc"], times["docker"], at_most=1.0)

    def locked_down(self):
        commands = {
            "scc": [self.scc, "exec", "--network", "locked-down-web", "--", "true"],
            "docker": ["docker", "run", "--rm", "--network", "none", self.image, "true"],
        }
        times = self.world.time(commands, RUNS + 4, prepare=self.settle)
        measure.ratio("`scc exec --network locked-down-web -- true`", times["scc"], times["docker"], at_most=1.1)

    def with_dependencies(self):
        """The quarantine looks for repositories in ignored directories too, at a session's start and end."""
        other = self.world.root / "with-dependencies"
        self.world.sh(f"git clone -q . {other} && echo node_modules > {other}/.git/info/exclude")
        for number in range(60_000):
            path = other / f"node_modules/package{number // 100}/part{number // 10}/file{number}.js"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        argv = [self.scc, "exec", "--network", "locked-down-web", "--", "true"]
        calls = {cwd: lambda cwd=cwd: measure.output(argv, cwd=cwd, env=self.world.env) for cwd in (other, self.world.workspace)}
        times = measure.time_calls(calls, RUNS, lambda: time.sleep(0.5))
        measure.ratio("The same with 60,000 files in `node_modules` / without", times[other], times[self.world.workspace])

    def joined(self):
        with self.running() as sandbox:
            commands = {"scc": [self.scc, "shell", "--", "true"], "docker": ["docker", "exec", sandbox, "true"]}
            times = self.world.time(commands, RUNS * 3)
        measure.ratio("`scc shell -- true` in a running sandbox", times["scc"], times["docker"], at_most=1.2)

    def download(self):
        alias = ["--network", UPLINK, "--network-alias=files.test"]
        server = docker("run", "--detach", *alias, self.base_image, "python3", "-c", SERVER)
        try:
            with self.by_hand() as run:
                ours, plain = [], []
                for _ in range(RUNS + 4):
                    ours.append(float(self.exec("--", *DOWNLOAD)))
                    self.settle()
                    plain.append(float(docker(*run, self.base_image, *DOWNLOAD)))
        finally:
            docker("rm", "--force", server)
        measure.ratio("1 GB downloaded through the sidecar", median(ours), median(plain), at_most=1.1)

    def piped(self):
        def through(command):
            pipeline = f"head -c {MEGABYTES}M /dev/zero | {command} cat | wc -c"
            return lambda: self.world.sh(f"[ $({pipeline}) = {MEGABYTES << 20} ]")

        # Without a log driver, or Docker would also write it all to disk.
        calls = {
            "scc": through(f"{self.scc} exec --network locked-down-web --"),
            "docker": through(f"docker run --rm -i --network none --log-driver none {self.image}"),
        }
        times = measure.time_calls(calls, RUNS, self.settle)
        measure.ratio("1 GB piped through `scc exec`", times["scc"], times["docker"], at_most=1.1)


def run():
    """BENCH_ROWS picks rows by their method's name."""
    docker("network", "create", *NO_ROUTE, UPLINK)
    try:
        with measure.world() as world:
            launches = Launches(world)
            for row in os.environ.get("BENCH_ROWS", "again first locked_down with_dependencies joined download piped").split():
                getattr(launches, row)()
    finally:
        docker("network", "rm", UPLINK)
