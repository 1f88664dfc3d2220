"""Answers HTTP on ports 443, 8080, 8443 and 80, and echoes UDP on port 53."""

import http.server
import socket
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(403 if self.path == "/forbidden" else 200)
        self.end_headers()


echo = socket.socket(type=socket.SOCK_DGRAM)
echo.bind(("", 53))
for port in (443, 8080, 8443, 80):
    threading.Thread(target=http.server.ThreadingHTTPServer(("", port), Handler).serve_forever).start()
while True:
    echo.sendto(*echo.recvfrom(16))
