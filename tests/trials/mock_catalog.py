"""A STAC catalog on loopback that answers slowly or at length, and counts the requests under way."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from oversized import catalog

CONFORMANCE = [f"https://api.stacspec.org/v1.0.0/{name}" for name in ("core", "item-search")]


class MockCatalog(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.under_way, self.most_under_way = set(), 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def document(self, path):
        match path.strip("/").split("/"):
            case ["slow", seconds, *_]:
                self.under_way.add(path)
                self.most_under_way = max(self.most_under_way, len(self.under_way))
                time.sleep(int(seconds))
                self.under_way.discard(path)
            case ["long", size]:
                return catalog("x" * int(size))
            case ["parent", name]:
                hrefs = (f"{self.url}/slow/3/{name}/{child}.json" for child in range(32))
                return catalog(links=[{"rel": "child", "href": href} for href in hrefs])
            case ["api"]:
                search = {"rel": "search", "href": f"{self.url}/api/search", "method": "POST"}
                return catalog(conformsTo=CONFORMANCE, links=[search])
        return catalog()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps(self.server.document(self.path)).encode()
        # The server hangs up on an answer that is too long.
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
