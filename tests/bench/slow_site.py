"""A folder served over HTTP on loopback, with ranges, and a wait before each answer."""

import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DELAY = 0.05


class Files(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        time.sleep(DELAY)
        path = self.server.folder / self.path.lstrip("/")
        size, span = path.stat().st_size if path.is_file() else 0, self.headers["Range"]
        first, last = map(int, span.removeprefix("bytes=").split("-")) if span else (0, size)
        last = min(last, size - 1)
        self.send_response((206 if span else 200) if size else 404)
        self.send_header("Content-Length", str(last + 1 - first if size else 0))
        self.send_header("ETag", '"1"')
        self.send_header("Accept-Ranges", "bytes")
        if span and size:
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        self.end_headers()
        if size and self.command == "GET":
            with path.open("rb") as file:
                self.server.sent.append(self.connection.sendfile(file, first, last + 1 - first))

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A client that is stopped drops its connections."""


@contextlib.contextmanager
def serving(folder):
    """The site has a `host`, and in `sent` the bytes of each body."""
    folder.mkdir(exist_ok=True)
    with Site(("127.0.0.1", 0), Files) as site:
        site.folder, site.sent, site.host = folder, [], f"127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
