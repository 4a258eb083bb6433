"""A web server on loopback that is also a small S3 store, and whose ways a test can change."""

import hashlib
import os
import re
import ssl
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape


@dataclass
class Seen:
    method: str
    key: str  # with its bucket
    query: dict
    headers: Message
    body: bytes
    time: float
    sent: int = 0

    @property
    def is_listing(self):
        return "list-type" in self.query or "uploads" in self.query


def error(status, code="", **headers):
    return status, headers, f"<Error><Code>{code}</Code></Error>".encode()


def ranged(request, data, **headers):
    asked = re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))
    if not asked:
        return 200, headers, data
    first, last = asked.groups()
    span = range(len(data))[slice(int(first), int(last) + 1) if first else slice(-int(last), None)]
    if not span:
        return error(416, "InvalidRange")
    headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{len(data)}"
    return 206, headers, data[span.start : span.stop]


class WebStore(ThreadingHTTPServer):
    """`rule(request)` may return a status, headers and a body, in place of the usual answer."""

    request_queue_size = 256

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.folder = root, root / "bucket"
        self.folder.mkdir(parents=True)
        self.rule = lambda request: None
        self.log, self.delay = [], 0
        self.lock, self.waiting, self.most_waiting = threading.Lock(), 0, 0

    def handle_error(self, request, client_address):
        """dicer hangs up on what it no longer wants, and on a wrong certificate."""

    def hide_absences(self):
        """As S3 does for a reader who may not list."""
        self.rule = lambda request: (
            None if (self.root / request.key).is_file() else error(403, "AccessDenied")
        )

    def refuse(self, test):
        self.rule = lambda request: error(403, "AccessDenied") if test(request) else None

    def bytes_sent(self):
        return sum(request.sent for request in self.log)

    def usual_answer(self, request):
        path = self.root / request.key
        if request.is_listing:
            return 200, {}, self.listing(path, request.query).encode()
        if request.method == "DELETE":
            path.unlink(missing_ok=True)
            return 204, {}, b""
        if request.method == "PUT":
            path.parent.mkdir(parents=True, exist_ok=True)
            if source := request.headers["x-amz-copy-source"]:
                path.write_bytes((self.root / unquote(source).lstrip("/")).read_bytes())
                return 200, {}, b"<CopyObjectResult/>"
            path.write_bytes(request.body)
            return 200, {}, b""
        if not path.is_file():
            return error(404, "NoSuchKey")
        return ranged(request, path.read_bytes(), ETag=f'"{path.stat().st_mtime_ns}"')

    @staticmethod
    def listing(bucket, query):
        if "uploads" in query:
            return "<ListMultipartUploadsResult/>"
        prefix, entries = query["prefix"], {}
        for path in bucket.rglob("*"):
            key = str(path.relative_to(bucket))
            if path.is_file() and key.startswith(prefix):
                name, slash, _ = key.removeprefix(prefix).partition(query.get("delimiter", "\0"))
                if slash:
                    entry = f"<CommonPrefixes><Prefix>{escape(prefix + name)}/</Prefix>"
                    entries[prefix + name] = entry + "</CommonPrefixes>"
                else:
                    data = path.read_bytes()
                    facts = f"<Size>{len(data)}</Size><ETag>{hashlib.md5(data).hexdigest()}</ETag>"
                    entries[key] = f"<Contents><Key>{escape(key)}</Key>{facts}</Contents>"
        listed = "".join(entry for _, entry in sorted(entries.items()))
        return f"<ListBucketResult>{listed}</ListBucketResult>"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        store, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        key = os.path.normpath(unquote(url.path)).lstrip("/")
        request = Seen(self.command, key, query, self.headers, body, time.monotonic())
        with store.lock:
            store.log.append(request)
            store.waiting += 1
            store.most_waiting = max(store.most_waiting, store.waiting)
        time.sleep(store.delay)
        with store.lock:
            store.waiting -= 1
            status, headers, content = store.rule(request) or store.usual_answer(request)
        request.sent = len(content)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def web_store(root, certificate=None):
    """With `certificate`, a file that has its key too, it speaks TLS."""
    with WebStore(Path(root).absolute()) as store:
        store.endpoint = f"http{'s' * bool(certificate)}://127.0.0.1:{store.server_port}"
        store.url = f"{store.endpoint}/bucket"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            store.socket = context.wrap_socket(store.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=store.serve_forever, args=(0.005,)).start()
        try:
            yield store
        finally:
            store.shutdown()
