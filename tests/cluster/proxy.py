"""A proxy on loopback that records requests, and lets a test decide the fate of each."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RoomyServer(ThreadingHTTPServer):
    request_queue_size = 256  # dicer opens dozens of connections at once


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fate = self.server.decide(self.command, self.path)
        if isinstance(fate, int):
            return self.answer(fate, [], b"<Error><Code>Injected</Code></Error>")
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        with closing(HTTPConnection(self.server.upstream)) as connection:
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            content = response.read()
        self.server.log.append((self.command, self.path, len(content)))
        self.answer(response.status, response.getheaders(), content, cut=fate == "cut")

    def answer(self, status, headers, content, cut=False):
        self.close_connection = cut
        if cut and not content:
            return
        self.send_response(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler):
    with RoomyServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def proxy(endpoint):
    """`decide(method, path)` returns None, "cut", or a status to answer with instead."""
    with serving(Handler) as server:
        server.upstream, server.log = endpoint.removeprefix("http://"), []
        server.decide = lambda method, path: None
        yield server
