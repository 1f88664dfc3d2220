"""A company's network: a proxy on port 3128, and behind it a mirror with a CA of its own.

The mirror has one Debian package, and one wheel whose version is the argument.
"""

import http.server
import os
import socket
import ssl
import subprocess
import sys
import threading
import zipfile

version = sys.argv[1]
os.chdir("/tmp")
SET_UP = r"""
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem \
    -subj /CN=mirror.test -addext subjectAltName=DNS:mirror.test
mkdir -p simple/claude-agent-sdk package/DEBIAN package/opt/company debian/dists/trixie/main/binary-all
printf 'Package: company\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n' > package/DEBIAN/control
dpkg-deb --build package debian/company.deb
cd debian/dists/trixie
describe() { echo "$(sha256sum < "$1" | cut -c1-64) $(stat -c %s "$1")"; }
read -r sum size < <(describe ../../company.deb)
printf 'Filename: company.deb\nSize: %s\nSHA256: %s\n' $size $sum | cat /tmp/package/DEBIAN/control - > main/binary-all/Packages
printf 'Codename: trixie\nDate: %s\nArchitectures: all\nComponents: main\nSHA256:\n %s main/binary-all/Packages\n' \
    "$(date -Ru)" "$(describe main/binary-all/Packages)" > Release
"""
subprocess.run(["bash", "-ec", SET_UP], check=True)

with zipfile.ZipFile(f"simple/claude-agent-sdk/claude_agent_sdk-{version}-py3-none-any.whl", "w") as wheel:
    program = zipfile.ZipInfo("claude_agent_sdk/_bundled/claude")
    program.external_attr = 0o100755 << 16
    wheel.writestr(program, "#!/bin/sh\necho from the mirror\n")
    about = f"claude_agent_sdk-{version}.dist-info"
    wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: claude-agent-sdk\nVersion: {version}\n")
    wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr(f"{about}/RECORD", "")

tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("ca.pem", "key.pem")


def serve(client):
    """Answers the CONNECT, and is itself the other end of the tunnel."""
    client.recv(65536)
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    with tls.wrap_socket(client, server_side=True) as tunnel:
        http.server.SimpleHTTPRequestHandler(tunnel, ("proxy", 0), None)
        # apt takes a connection that ends without this for one that was cut.
        tunnel.unwrap()


with socket.create_server(("", 3128)) as proxy:
    while True:
        threading.Thread(target=serve, args=proxy.accept()[:1]).start()
