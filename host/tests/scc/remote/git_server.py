"""Serves the repositories under a directory over authenticated HTTPS and a real sshd, on loopback.

Usage: git_server.py DIRECTORY TOKEN

Writes `ca.pem` and `ssh_config` there, prints the two ports, and runs until its stdin closes.
Under the URL prefix `/old`, the HTTPS server does not know version 2 of git's protocol.
"""

import base64
import http.server
import os
import shutil
import socketserver
import ssl
import subprocess
import sys
import threading

ROOT, TOKEN = sys.argv[1:]
SSHD = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")


class Https(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        login = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
        if TOKEN not in login.split(":"):
            list(self.body())
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.send_header("Content-Length", "0")
            return self.end_headers()

        path, _, query = self.path.partition("?")
        environment = os.environ | {
            "GIT_PROJECT_ROOT": ROOT,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": "" if path.startswith("/old/") else self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "dev",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path.replace("/old/", "/", 1),
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["git", "http-backend"], env=environment, **pipes) as git:
            git.stdin.writelines(self.body())
            git.stdin.close()
            head, _, content = git.stdout.read().partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200").split()[0]))
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def log_message(self, *_):
        pass


class Ssh(socketserver.BaseRequestHandler):
    def handle(self):
        sshd = [SSHD, "-i", "-f", f"{ROOT}/sshd_config", "-E", f"{ROOT}/sshd.log"]
        subprocess.run(sshd, stdin=self.request, stdout=self.request, check=False)


def https_server():
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out ca.pem"
    names = "-subj /CN=git -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"openssl {certificate} {names}".split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "tls.key")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Https)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


def ssh_server():
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with open("sshd_config", "w") as file:
        file.write(f"HostKey {ROOT}/host_key\nAuthorizedKeysFile {ROOT}/user_key.pub\nStrictModes no\n")
        file.write("PasswordAuthentication no\nAcceptEnv GIT_PROTOCOL\nKexAlgorithms curve25519-sha256\n")
        file.write(f"SetEnv HOME={ROOT}\n")
    with open("known_hosts", "w") as file, open("host_key.pub") as key:
        file.write(f"git-server {key.read()}")
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Ssh)
    with open("ssh_config", "w") as file:
        file.write(f"HostName 127.0.0.1\nPort {server.server_address[1]}\nHostKeyAlias git-server\n")
        file.write(f"IdentityFile {ROOT}/user_key\nIdentitiesOnly yes\nUserKnownHostsFile {ROOT}/known_hosts\n")
    return server


os.chdir(ROOT)
servers = [https_server(), ssh_server()]
for each in servers:
    each.daemon_threads = True
    threading.Thread(target=each.serve_forever, daemon=True).start()
print(*(each.server_address[1] for each in servers), flush=True)
sys.stdin.read()
