"""An MCP server with one tool, which notes in a file that a client has connected.

`mcp_server.py FILE` speaks on its standard streams. With no argument it serves HTTP on port 8001,
and prints the Authorization header of each request.
"""

import json
import pathlib
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def answer(message):
    results = {
        "initialize": {
            "protocolVersion": message.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "test", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "ping", "description": "Pings", "inputSchema": {"type": "object"}}]},
    }
    result = results.get(message["method"])
    outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.headers["Authorization"], flush=True)
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = answer(message).encode() if "id" in message else b""
        self.send_response(200 if content else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        self.send_error(405)


if len(sys.argv) == 1:
    ThreadingHTTPServer(("0.0.0.0", 8001), Handler).serve_forever()
for line in sys.stdin:
    pathlib.Path(sys.argv[1]).touch()
    if "id" in (message := json.loads(line)):
        print(answer(message), flush=True)
