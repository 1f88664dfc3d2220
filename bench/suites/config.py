"""`start --dry-run --json` and `config explain` beside scc-cli 2.0.0, on the same files in the same home."""

import datetime
import hashlib
import json
import subprocess
import sys

import measure

PEER = "scc-cli==2.0.0"
# Never fetched: both programs find a fresh copy in the cache.
ORG_URL = "https://config.invalid/org.json"
COMMANDS = {
    "start --dry-run --json": ["start", "--dry-run", "--json", "--non-interactive", "--provider", "claude", "."],
    "config explain": ["config", "explain"],
}


def peer():
    venv = measure.TOOLS / "scc-cli"
    if not (venv / "bin" / "scc").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "--quiet", PEER], check=True)
    return str(venv / "bin" / "scc")


def org(teams, patterns):
    def profile(team):
        return {
            "description": f"Team {team}",
            "additional_plugins": [f"tool-{team}-{number}@company" for number in range(5)],
            "additional_mcp_servers": [{"name": "docs", "type": "http", "url": f"https://docs{team}.example.com/mcp"}],
            "delegation": {"allow_project_overrides": True},
        }

    return {
        "schema_version": "1.0.0",
        "organization": {"name": "Example", "id": "example"},
        "security": {
            "blocked_plugins": [f"*-unwanted{number}*" for number in range(patterns // 2)],
            "blocked_mcp_servers": [f"*.unwanted{number}.example" for number in range(patterns // 2)],
        },
        "defaults": {"network_policy": "web-egress-enforced", "enabled_plugins": ["style@company"]},
        "delegation": {
            "teams": {"allow_additional_plugins": ["*"], "allow_additional_mcp_servers": ["*"]},
            "projects": {"inherit_team_delegation": True},
        },
        "profiles": {f"team{team}": profile(team) for team in range(teams)},
    }


def set_up(world, config):
    content, now = json.dumps(config, indent=2), datetime.datetime.now(datetime.UTC)
    meta = {
        "source_url": ORG_URL,
        "fetched_at": now.isoformat(),
        "expires_at": (now + datetime.timedelta(hours=24)).isoformat(),
        "etag": None,
        "fingerprint": hashlib.sha256(content.encode()).hexdigest(),
    }
    user = {"organization_source": {"url": ORG_URL, "auth": None}, "selected_profile": "team1", "onboarding_seen": True}
    for path, text in {
        world.home / ".config/scc/config.json": json.dumps(user),
        world.home / ".cache/scc/org_config.json": content,
        world.home / ".cache/scc/cache_meta.json": json.dumps({"org_config": meta}),
        world.workspace / ".scc.yaml": "additional_plugins: [lint@company]\nsession:\n  timeout_hours: 4\n",
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def run():
    programs = {"scc": measure.scc(), "peer": peer()}
    for teams, patterns, target in [(5, 10, 100), (500, 5000, 20)]:
        with measure.world() as world:
            set_up(world, org(teams, patterns))
            dry_runs = [world.run([program, *COMMANDS["start --dry-run --json"]]) for program in programs.values()]
            ours, theirs = (json.loads(answer)["data"]["plugins"] for answer in dry_runs)
            if ours != theirs or not ours:
                raise RuntimeError(f"the two programs disagree: {ours} and {theirs}")
            for work, arguments in COMMANDS.items():
                times = world.time({name: [program, *arguments] for name, program in programs.items()}, runs=7)
                label = f"`{work}`, {teams} teams and {patterns:,} patterns: scc-cli / scc"
                measure.ratio(label, times["peer"], times["scc"], at_least=target)
