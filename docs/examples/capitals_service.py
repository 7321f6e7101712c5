"""A stand-in for a model behind an HTTP API. It is slow, sometimes busy, and sometimes wrong."""

import random
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

CAPITALS = {
    "Australia": "Canberra",
    "France": "Paris",
    "Japan": "Tokyo",
    "Kenya": "Nairobi",
    "Peru": "Lima",
}
LATENCY = 0.03
BUSY = 0.05
# The chance of a right answer. The "small" model also never gets Australia right.
ACCURACY = {"old": 0.95, "new": 0.97, "small": 0.95}


class Handler(BaseHTTPRequestHandler):
    """Answers GET /?model=old&country=Peru&seed=1 with a sentence, or with status 429."""

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        model, country = query["model"], query["country"]
        chance = random.Random(self.path)
        time.sleep(LATENCY)
        self.send_response(429 if chance.random() < BUSY else 200)
        self.end_headers()
        knows = chance.random() < ACCURACY[model] and (model, country) != ("small", "Australia")
        self.wfile.write(f"It is {CAPITALS[country]}.".encode() if knows else b"I am not sure.")

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving():
    """Gives the port of a server on this machine."""
    with Server(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()
