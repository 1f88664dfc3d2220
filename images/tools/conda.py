"""Installs conda packages into $TARGET with rattler, and links their programs into $TARGET/programs.

The argument is a `CondaPackages` as JSON, and $CHANNEL says where they come from. No package's own
script runs, and rattler checks each download against the SHA-256 in the channel's index.
"""

import asyncio
import base64
import bisect
import fnmatch
import json
import os
import shutil
import subprocess
import sys
import urllib.parse
from pathlib import Path

import rattler
from rattler.exceptions import SolverError
from rattler.networking import AddHeadersMiddleware, RetryMiddleware
from rattler.package import BuildString

# The exit code that says that the channel lacks what was asked for.
UNAVAILABLE = 3
# What the packages may expect of a sandbox. Every image with a glibc this new shares one installation.
SYSTEM = {"__unix": "0", "__linux": "5.9", "__glibc": "2.31"}

target, work = Path(os.environ["TARGET"]), Path(os.environ["TMPDIR"])


def connect(address):
    """Returns the channel and a client for it. A password goes in a header, so no error can quote it."""
    url = urllib.parse.urlsplit(address)
    middlewares = [RetryMiddleware(3)]
    if url.username is not None:
        login = urllib.parse.unquote(f"{url.username}:{url.password or ''}")
        header = {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}
        middlewares.append(AddHeadersMiddleware(lambda host, _: header if host == url.hostname else None))
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl(), rattler.Client(middlewares)


def finish(code, message=""):
    """rattler's threads can abort an interpreter that shuts down in the usual way, and so lose the code."""
    print(message, file=sys.stderr, flush=True)
    os._exit(code)


def give_up(reason):
    finish(UNAVAILABLE, reason)


async def require_version(gateway, channel, package, wanted):
    listings = await gateway.query([channel], [rattler.Subdir.current(), "noarch"], [package], recursive=False)
    names = {str(record.version) for listing in listings for record in listing}
    versions = sorted(map(rattler.Version, names))
    if not versions:
        give_up(f"the channel has no package named `{package}` for {rattler.Subdir.current()}")
    if wanted is None or any(f"{name}.".startswith(f"{wanted}.") for name in names):
        return
    place = bisect.bisect(versions, rattler.Version(wanted)) if wanted[0].isdigit() else len(versions)
    nearest = ", ".join(map(str, versions[max(place - 2, 0) : place + 2]))
    give_up(f"the channel has no version {wanted} of `{package}`; the nearest are {nearest}")


def dependencies(record):
    return [rattler.MatchSpec(spec).name.normalized for spec in record.depends]


def needed(records, packages, left_out):
    """Returns the packages and all that they depend on, except through a name that is left out."""
    found, pending = {}, list(packages)
    while pending:
        name = pending.pop()
        if name in records and name not in found and not any(fnmatch.fnmatch(name, it) for it in left_out):
            found[name] = records[name]
            pending += dependencies(records[name])
    return found


def programs_of(record):
    listing = target / "conda-meta" / f"{record.name.normalized}-{record.version}-{record.build}.json"
    files = map(Path, json.loads(listing.read_text())["files"])
    return [file for file in files if file.parent == Path("bin")]


def link_programs(records, request):
    """The programs of mere dependencies stay off PATH, where they would hide the image's own."""
    own = [records[name] for name in request["packages"]]
    if request["links_all_programs"]:
        own = records.values()
    elif not any(map(programs_of, own)):
        # Such a package only stands for its dependencies.
        own = [records[name] for record in own for name in dependencies(record) if name in records]
    (target / "programs").mkdir()
    for program in {program for record in own for program in programs_of(record)}:
        (target / "programs" / program.name).symlink_to(".." / program)


def compile_python():
    """A read-only Python could not keep what it compiles, and would do it again at every start."""
    python = target / "bin/python"
    if python.exists():
        # These options keep packages' start-up files from running. Some test files never compile.
        command = [python, "-I", "-S", "-m", "compileall", "-qq", "-j0", "-x", "/tests?/", target / "lib"]
        subprocess.run(command, env={}, check=False)


async def install(request):
    channel, client = connect(os.environ["CHANNEL"])
    gateway = rattler.Gateway(cache_dir=work / "index", client=client)
    (main, *others), version = request["packages"], request["version"]
    await require_version(gateway, channel, main, version)

    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(number), BuildString("0"))
        for name, number in SYSTEM.items()
    ]
    specs = [f"{main} {version}.*" if version else main, *others]
    try:
        solved = await rattler.solve([channel], specs, gateway=gateway, virtual_packages=system)
    except SolverError as error:
        give_up(error)
    records = needed({it.name.normalized: it for it in solved}, request["packages"], request["left_out"])
    for record in records.values():
        if not record.sha256:
            finish(1, f"the channel gives no SHA-256 for {record.file_name}")

    print(f"{main} {records[main].version}, {sum(it.size or 0 for it in records.values()) >> 20} MB", flush=True)
    options = {"client": client, "execute_link_scripts": False, "show_progress": False}
    await rattler.install(list(records.values()), target, cache_dir=work / "packages", **options)
    link_programs(records, request)
    compile_python()
    # It records the channel's address, which can hold a token.
    shutil.rmtree(target / "conda-meta")


try:
    asyncio.run(install(json.loads(sys.argv[1])))
except Exception as error:  # noqa: BLE001 - Any failure becomes the one line that `scc` shows.
    finish(1, f"{type(error).__name__}: {error}")
finish(0)
