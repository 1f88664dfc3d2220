"""Serves a directory over HTTPS on two loopback ports, which count as two hosts.

Usage: https_server.py DIRECTORY

Writes `ca.pem` there, prints the ports, and runs until its stdin closes. Each request is logged to
`requests.jsonl`. Where a file `NAME.behaviour` exists, its words decide the answer for NAME:
`status CODE`, `redirect URL`, `token HEADER VALUE`, `truncate` or `hang`.
"""

import hashlib
import http.server
import json
import os
import ssl
import subprocess
import sys
import threading
from pathlib import Path


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        with open("requests.jsonl", "a") as log:
            headers = {key.lower(): value for key, value in self.headers.items()}
            print(json.dumps({"name": name, "headers": headers}), file=log)
        behaviour = Path(f"{name}.behaviour")
        match behaviour.read_text().split(" ", 2) if behaviour.exists() else []:
            case ["status", code]:
                self.answer(int(code))
            case ["redirect", url]:
                self.answer(302, {"Location": url})
            case ["token", header, value] if self.headers[header] != value:
                self.answer(401)
            case ["hang"]:
                threading.Event().wait()
            case words:
                content = Path(name).read_bytes()
                etag = f'"{hashlib.sha256(content).hexdigest()}"'
                if self.headers["If-None-Match"] == etag:
                    return self.answer(304)
                # What arrives of a truncated body is a whole file, so only its length gives it away.
                promised = len(content) + (100 if words == ["truncate"] else 0)
                self.answer(200, {"ETag": etag, "Content-Length": promised}, content)

    def answer(self, status, headers=None, content=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def certify(options):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    subprocess.run(f"{new} {options}".split(), check=True, capture_output=True)


os.chdir(sys.argv[1])
certify("-keyout ca.key -out ca.pem -subj /CN=ca")
certify(
    "-CA ca.pem -CAkey ca.key -keyout tls.key -out tls.pem -subj /CN=server"
    " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("tls.pem", "tls.key")
servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
for server in servers:
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(*(server.server_address[1] for server in servers), flush=True)
sys.stdin.read()
