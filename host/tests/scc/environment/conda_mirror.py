"""A conda channel behind a password, with versions of the package `greeter`. Version 3.0 is damaged."""

import base64
import hashlib
import http.server
import io
import json
import os
import pathlib
import tarfile

os.chdir("/tmp")
channel = pathlib.Path("channel")


def package(version):
    index = {"name": "greeter", "version": version, "build": "0", "build_number": 0, "depends": [], "noarch": "generic", "subdir": "noarch"}
    files = {
        "bin/greeter": f"#!/bin/sh\necho greeter {version}\n",
        "bin/.greeter-post-link.sh": '#!/bin/sh\ntouch "$PREFIX/script-ran"\n',
    }
    files |= {"info/index.json": json.dumps(index), "info/files": "\n".join(files)}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return index, buffer.getvalue()


for subdir in ["noarch", "linux-64", "linux-aarch64"]:
    (channel / subdir).mkdir(parents=True)
    packages = {}
    for version in ["0.9", "1.1", "1.10", "2.0", "3.0"] if subdir == "noarch" else []:
        index, content = package(version)
        name = f"greeter-{version}-0.tar.bz2"
        packages[name] = index | {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        (channel / subdir / name).write_bytes(package("6.6")[1] if version == "3.0" else content)
    (channel / subdir / "repodata.json").write_text(json.dumps({"info": {"subdir": subdir}, "packages": packages}))


class Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:hunter2").decode():
            return self.send_error(401)
        return super().send_head()


http.server.ThreadingHTTPServer(("", 8000), Handler).serve_forever()
