"""A web server on loopback that is as slow to answer as a distant one, and as fast to send."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

DELAY_SECONDS = 0.03
FAR = "far://"  # in a command, it stands for the server's URL and a slash


class FarServer(ThreadingHTTPServer):
    request_queue_size = 256
    root = Path()

    def handle_error(self, request: object, client_address: object) -> None:
        """A client may hang up on what it no longer wants."""


class DelayedRanges(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FarServer

    def do_GET(self) -> None:
        time.sleep(DELAY_SECONDS)
        path = self.server.root / unquote(self.path).lstrip("/")
        if ".." in path.parts or not path.is_file():
            self.begin(HTTPStatus.NOT_FOUND, 0, {})
            return
        size = path.stat().st_size
        span, status = range(size), HTTPStatus.OK
        headers = {"Accept-Ranges": "bytes", "ETag": f'"{path.stat().st_mtime_ns}"'}
        if asked := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")):
            first, last = asked.groups()
            span = span[int(first) : int(last or size) + 1] if first else span[-int(last) :]
            status = HTTPStatus.PARTIAL_CONTENT
            headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
        self.begin(status, len(span), headers)
        if self.command == "GET" and span:
            with path.open("rb") as file:
                self.connection.sendfile(file, span.start, len(span))

    do_HEAD = do_GET

    def begin(self, status: HTTPStatus, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(length)}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def far_server(root: Path) -> Iterator[str]:
    """Serves the folder, and gives its URL."""
    with FarServer(("127.0.0.1", 0), DelayedRanges) as server:
        server.root = root
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
