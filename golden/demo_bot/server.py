"""A loopback HTTP server that streams FAQ answers as server-sent events."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from golden.demo_bot.retrieval import FaqIndex

_SHUTDOWN_POLL_INTERVAL_SECONDS = 0.01


class _ChatRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    faq_index = FaqIndex()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for word in re.findall(r"\S+\s*", self.faq_index.find_answer(request["message"])):
            self._write_chunk(f"event: content\ndata: {json.dumps({'delta': word})}\n\n".encode())
        self._write_chunk(b"")

    def log_message(self, *_: object) -> None:
        """Suppress request logging, which would appear in pytest's output."""

    def _write_chunk(self, payload: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(payload), payload))


class _ChatServer(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serving() -> Iterator[str]:
    """Run the server in a background thread, and yield the URL of its chat endpoint."""
    with _ChatServer(("127.0.0.1", 0), _ChatRequestHandler) as server:
        threading.Thread(
            target=server.serve_forever, args=[_SHUTDOWN_POLL_INTERVAL_SECONDS], daemon=True
        ).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api/orchestrate"
        finally:
            server.shutdown()
