"""What the host does for an agent: a large push, a noisy dev action, and listing many worktrees."""

import json
import os
import secrets
import subprocess
import sys

import measure

GIT_SERVER = measure.ROOT / "host" / "tests" / "scc" / "remote" / "git_server.py"
# The push is timed where it runs, so that the sandbox's start is not part of it.
TIMED_PUSH = 'start=$(date +%s%N); git push -q "$0" work:"$1"; echo $(( $(date +%s%N) - start ))'


def run():
    worktree_list()
    noisy_action()
    large_push()


def worktree_list():
    with measure.world(files=500) as world:
        world.sh("for n in $(seq 49); do git worktree add -q ../trees/$n; done")
        # Git reads a file again until its index is newer than it.
        each = "for tree in . ../trees/*; do git -C $tree status; done"
        world.sh(f"sleep 1; {each}")
        times = world.time({"scc": [measure.scc(), "worktree", "list", "-v"], "git": ["sh", "-c", each]}, runs=11)
        measure.ratio("`worktree list -v` on 50 worktrees / `git status` in each", times["scc"], times["git"], at_most=1)


def noisy_action():
    with measure.world() as world:
        action = {"argv": ["head", "-c", str(10**9), "/dev/zero"]}
        config = world.home / ".config" / "scc" / "config.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"defaults": {"dev_environment": {"commands": {"noisy": action}}}}))
        argv = [measure.scc(), "dev", "run", "noisy", "--json"]
        assert json.loads(world.run(argv))["data"]["stdout"]["total_bytes"] == 10**9
        measure.figure("Peak memory while a dev action prints 1 GB", world.peak_memory(argv) / 1e6, " MB", at_most=30)


def large_push():
    with measure.world() as world:
        root, token = world.root / "server", secrets.token_hex(16)
        root.mkdir()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, GIT_SERVER, root, token], env=world.env, **pipes) as server:
            https_port, _ = server.stdout.readline().split()
            for number in range(20):
                (world.workspace / f"data{number}").write_bytes(os.urandom(10**7))
            # Packed objects are the hard case: git has no compressing to do, so only the transfer counts.
            world.sh(f"""
                git -c core.compression=0 add . && git commit -qm data && git repack -adq --window=0 && rm data*
                git config --global http.proxy '' && git config --global http.sslCAInfo {root}/ca.pem
                git config --global core.sshCommand 'ssh -F {root}/ssh_config'
                git remote add https https://dev:{token}@127.0.0.1:{https_port}/app.git
                git remote add ssh git-server:{root}/app.git""")
            for remote in ("https", "ssh"):
                inside, direct = push_times(world, remote)
                measure.ratio(f"Push of 200 MB by {remote.upper()}, sandbox / host", inside, direct, at_most=1.5)


def push_times(world, remote):
    def seconds(wrapper):
        world.sh("rm -rf ../server/app.git && git init -q --bare ../server/app.git")
        return int(world.run([*wrapper, "bash", "-ec", TIMED_PUSH, remote, "refs/heads/large"])) / 1e9

    rounds = [(seconds([measure.scc(), "exec", "--"]), seconds([])) for _ in range(3)]
    return [sorted(times)[1] for times in zip(*rounds)]
