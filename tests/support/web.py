"""A web server on the loopback that serves ranges, and misbehaves on request."""

import hashlib
import io
import re
import threading
import time
from dataclasses import dataclass
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Request:
    path: str
    query: str
    headers: dict
    number: int  # Among Headrace's own requests.

    @property
    def opens(self):
        return self.headers.get("range", "").startswith("bytes=-")


class WebServer(ThreadingHTTPServer):
    """`meddle` is called with each of Headrace's requests. It may return a status, or "cut"."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects = {}
        self.requests = []
        self.bytes_sent = 0
        self.meddle = lambda request: None
        self.etag = '"{}"'
        self.modified = time.time() - 1000
        self.heeds_conditions = True
        self.released = threading.Event()
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *details):
        self.released.set()
        self.shutdown()
        super().__exit__(*details)

    def put(self, name, frame, **options):
        content = io.BytesIO()
        frame.write_parquet(content, **{"compression": "snappy", **options})
        self.objects[f"/{name}"] = content.getvalue(), hashlib.md5(content.getvalue()).hexdigest()
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def hang(self):
        self.released.wait()

    def handle_error(self, *_):
        """Clients hang up when they are cancelled."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        is_ours = "polars" not in headers.get("user-agent", "").lower()
        trouble = None
        if is_ours:
            with server.lock:
                request = Request(url.path, url.query, headers, len(server.requests))
                server.requests.append(request)
            trouble = server.meddle(request)
        if isinstance(trouble, int):
            return self._reply(trouble, {}, f"no {self.path} for {headers}".encode())
        if unquote(url.path) not in server.objects:
            return self._reply(404, {}, b"")
        content, digest = server.objects[unquote(url.path)]
        reply = {}
        if server.etag:
            reply["ETag"] = server.etag.format(digest)
        if server.modified:
            reply["Last-Modified"] = formatdate(server.modified, usegmt=True)
        if server.heeds_conditions and headers.get("if-match") not in (None, reply.get("ETag")):
            return self._reply(412, {}, b"")
        if (span := re.fullmatch(r"bytes=(\d*)-(\d*)", headers.get("range", ""))) is None:
            return self._reply(200, reply, content)
        size = len(content)
        begin = int(span[1]) if span[1] else max(size - int(span[2]), 0)
        end = min(int(span[2]) + 1, size) if span[1] and span[2] else size
        if begin >= size:
            return self._reply(416, {}, b"")
        with server.lock:
            server.bytes_sent += (end - begin) * is_ours
        reply["Content-Range"] = f"bytes {begin}-{end - 1}/{size}"
        return self._reply(206, reply, content[begin:end], is_cut=trouble == "cut")

    do_HEAD = do_GET

    def _reply(self, status, headers, body, is_cut=False):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = is_cut
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def log_message(self, *_):
        pass
