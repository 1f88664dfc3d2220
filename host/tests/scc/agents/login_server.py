"""Both providers' login servers, whose refresh tokens work once.

With a directory that holds a certificate, it serves HTTPS on port 443 for the login itself.
With no argument it serves the renewals on loopback, and prints its port and then each outcome.
"""

import base64
import json
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOCK = threading.Lock()
unused = {"refresh-1"}


def jwt(claims, signature):
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.{signature}"


def tokens(generation):
    account = {"chatgpt_account_id": "account", "chatgpt_user_id": "user", "chatgpt_plan_type": "pro"}
    return {
        "id_token": jwt({"email": "dev@example.com", "https://api.openai.com/auth": account}, "identity"),
        "access_token": jwt({"exp": int(time.time()) + 28800}, f"access-{generation}"),
        "refresh_token": f"refresh-{generation}",
        "expires_in": 28800,
        "scope": "user:inference user:profile",
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if "refresh_token" in body:
            return self.renew(json.loads(body)["refresh_token"])
        device = {"device_auth_id": "d", "user_code": "CODE", "interval": "0", "authorization_code": "a"}
        self.reply(200, {**tokens(1), **device, "code_challenge": "c", "code_verifier": "v"})

    def renew(self, token):
        with LOCK:
            is_unused = token in unused
            unused.discard(token)
            print("renewed" if is_unused else "refused", flush=True)
        if not is_unused:
            return self.reply(400, {"error": "invalid_grant"})
        # Long enough for every running scc to find that the login is due.
        time.sleep(1.5)
        self.reply(200, tokens(2))

    def do_GET(self):
        routing = {"workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}
        accounts = [{"id": "account", "plan_type": "pro", "structure": "personal", **routing}]
        profile = {"account": {"uuid": "user", "email": "dev@example.com"}, "organization": {"uuid": "account"}}
        self.reply(200, {"accounts": accounts, "default_account_id": "account", **profile})

    def reply(self, status, answer):
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


if len(sys.argv) > 1:
    server = ThreadingHTTPServer(("0.0.0.0", 443), Handler)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{sys.argv[1]}/server.pem", f"{sys.argv[1]}/server.key")
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
else:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
server.serve_forever()
