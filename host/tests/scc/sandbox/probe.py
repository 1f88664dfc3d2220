"""Tries one route for each argument, and prints how each went."""

import socket
import sys


def through_proxy(request):
    with socket.create_connection(("scc-proxy", 3128), timeout=60) as proxy:
        proxy.sendall(f"{request} HTTP/1.1\r\nHost: allowed.test\r\nConnection: close\r\n\r\n".encode())
        return proxy.makefile().readline().split()[1]


def attempt(kind, target):
    host, _, port = target.rpartition(":")
    if kind == "GET":
        return through_proxy(f"GET http://{target}/")
    if kind == "CONNECT":
        return through_proxy(f"CONNECT {target}")
    if kind == "dns":
        socket.getaddrinfo(target, 80)
    elif kind == "tcp":
        socket.create_connection((host, int(port)), timeout=0.5).close()
    elif kind == "udp":
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.settimeout(0.5)
            sender.sendto(b"ping", (host, int(port)))
            sender.recv(16)
    return "reached"


for route in sys.argv[1:]:
    try:
        print(attempt(*route.split("=")))
    except OSError:
        print("unreachable")
