"""A registry with the package `greeting` for each language, and a proxy that leads to it.

As public registries do, it has Python's and Rust's files on a second host.
"""

import base64
import hashlib
import http.server
import io
import json
import os
import pathlib
import socket
import ssl
import subprocess
import tarfile
import threading
import zipfile

URL = "https://registry.test"
FILES_URL = "https://files.test"
os.chdir("/tmp")
SET_UP = """
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem \
    -subj /CN=registry.test -addext subjectAltName=DNS:registry.test,DNS:files.test \
    -addext basicConstraints=critical,CA:FALSE
git init -q --bare library.git && git -C library.git update-server-info
"""
subprocess.run(["bash", "-ec", SET_UP], check=True)


def publish(path, content):
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


WHEEL = "greeting-1.0-py3-none-any.whl"
publish("simple/greeting/index.html", f'<a href="{FILES_URL}/{WHEEL}">{WHEEL}</a>'.encode())
publish(WHEEL, zipped({
    "greeting.py": "TEXT = 'hello'\n",
    "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
    "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greeting-1.0.dist-info/RECORD": "",
}))

manifest = {"name": "greeting", "version": "1.0.0"}
package = tarball({"package/package.json": json.dumps(manifest), "package/index.js": "module.exports = 'hello'"})
publish("npm/greeting.tgz", package)
dist = {"tarball": f"{URL}/npm/greeting.tgz", "shasum": hashlib.sha1(package).hexdigest()}
publish("npm/greeting", {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**manifest, "dist": dist}}})

crate = tarball({
    "greeting-1.0.0/Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
    "greeting-1.0.0/src/lib.rs": 'pub const TEXT: &str = "hello";',
})
publish("crates/greeting/1.0.0/download", crate)
publish("cargo/config.json", {"dl": f"{FILES_URL}/crates"})
entry = {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
publish("cargo/gr/ee/greeting", entry)

module = "module greeting.test/greeting\n"
publish("go/greeting.test/greeting/@v/v1.0.0.info", {"Version": "v1.0.0"})
publish("go/greeting.test/greeting/@v/v1.0.0.mod", module.encode())
publish("go/greeting.test/greeting/@v/v1.0.0.zip", zipped({
    "greeting.test/greeting@v1.0.0/go.mod": module,
    "greeting.test/greeting@v1.0.0/greeting.go": 'package greeting\nconst Text = "hello"\n',
}))

coordinates = "<groupId>test</groupId><artifactId>greeting</artifactId><version>1</version>"
pom = f"<project><modelVersion>4.0.0</modelVersion>{coordinates}<packaging>pom</packaging></project>"
publish("maven/test/greeting/1/greeting-1.pom", pom.encode())
publish("maven/test/greeting/1/greeting-1.jar", zipped({"greeting.txt": "hello"}))


def pipe(source, sink):
    while data := source.recv(65536):
        sink.sendall(data)
    sink.shutdown(socket.SHUT_WR)


def tunnel(client):
    request = client.recv(65536)
    if base64.b64encode(b"me:p@ss") not in request:
        return client.close()
    print("proxied", request.split(b"\r")[0].decode())
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    server = socket.create_connection(("127.0.0.1", 443))
    threading.Thread(target=pipe, args=(server, client)).start()
    pipe(client, server)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("ca.pem", "key.pem")
registry = http.server.ThreadingHTTPServer(("", 443), http.server.SimpleHTTPRequestHandler)
registry.socket = tls.wrap_socket(registry.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=registry.serve_forever).start()
with socket.create_server(("", 3128)) as proxy:
    while True:
        threading.Thread(target=tunnel, args=proxy.accept()[:1]).start()
