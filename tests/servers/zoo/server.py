"""A server of the standard library whose routes each have one shape of memory."""

import functools
import http.server
import os
import socket
import sys
import threading
import time

SIZE = 32 * 1024
kept = []


@functools.lru_cache(maxsize=300)
def cached(key):
    return os.urandom(SIZE)


@functools.cache
def remembered(key):
    return os.urandom(SIZE)


@functools.cache
def model():
    return os.urandom(30 << 20)


def keep_in_time():
    while True:
        kept.append(os.urandom(SIZE))
        time.sleep(0.01)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, key = self.path[1:].partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_allowed = self.headers.get("X-Key") == os.environ.get("KEY")
        self.send_response(401 if not is_allowed else 500 if name.startswith("broken") else 200)
        self.end_headers()
        if name in ("leak", "broken-leak") and not os.environ.get("FIXED"):
            kept.append(os.urandom(SIZE))
        elif name == "cache":
            cached(key)
        elif name == "remember":
            remembered(body)
        elif name == "lazy":
            model()
        elif name == "slow":
            time.sleep(0.2)
            kept.append(os.urandom(4 * SIZE))
        elif name == "exit":
            os._exit(0)
        while name == "endless":
            self.wfile.write(b"data: tick\n\n")
            time.sleep(0.005)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6 if "ipv6" in sys.argv else socket.AF_INET

    def handle_error(self, *_):
        pass


if "timer" in sys.argv:
    threading.Thread(target=keep_in_time, daemon=True).start()
if "two" in sys.argv:
    threading.Thread(target=Server(("127.0.0.1", 8001), Handler).serve_forever, daemon=True).start()
Server(("::1" if "ipv6" in sys.argv else "127.0.0.1", 8000), Handler).serve_forever()
