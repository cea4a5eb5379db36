"""Mock target and judge servers that listen on loopback and record their requests."""

import json
import os
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, override

from tests.support.streams import encode_event


@dataclass
class Reply:
    # Bytes to write, and floats that are delays in seconds.
    chunks: Any = ()
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/event-stream"})
    # Whether to close the connection without the terminating chunk.
    is_truncated: bool = False


# Sentinel: reset the connection instead of sending a response.
CONNECTION_RESET = Reply()


@dataclass
class RecordedCall:
    path: str
    headers: Any
    body: Any


def make_stream_reply(text):
    """Return an SSE reply that sends `text` in two events."""
    middle = len(text) // 2
    return Reply(
        [encode_event("content", {"delta": part}) for part in (text[:middle], text[middle:])]
    )


def make_json_reply(data, status=200, **headers):
    return Reply(
        [json.dumps(data).encode()], status, {"Content-Type": "application/json"} | headers
    )


def make_completion_reply(content, finish_reason="stop", **message_fields):
    message = {"role": "assistant", "content": content, **message_fields}
    return make_json_reply({"choices": [{"message": message, "finish_reason": finish_reason}]})


def make_judge_reply(passed, correctness=None, reason="as graded"):
    correctness = float(passed) if correctness is None else correctness
    return make_completion_reply(
        json.dumps({"reason": reason, "correctness": correctness, "passed": passed})
    )


def find_unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.handle_call(RecordedCall(self.path, self.headers, body))
        if reply is CONNECTION_RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in reply.chunks:
            if isinstance(chunk, float):
                time.sleep(chunk)
            elif chunk:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if reply.is_truncated:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    @override
    def handle(self):
        with suppress(ConnectionError):  # Many tests disconnect the client early.
            super().handle()

    @override
    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.delay = 0
        self.peak_concurrency = self._active_call_count = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def handle_call(self, call):
        """Record `call`, wait for `delay` seconds and return the reply."""
        with self._lock:
            self.calls.append(call)
            self._active_call_count += 1
            self.peak_concurrency = max(self.peak_concurrency, self._active_call_count)
        try:
            time.sleep(self.delay)
            return self.build_reply(call)
        finally:
            with self._lock:
                self._active_call_count -= 1

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class TargetServer(MockServer):
    """Answer correctly, unless `script` maps the question to a string, a Reply or a callable."""

    def __init__(self):
        super().__init__()
        self.script = {}

    def build_reply(self, call):
        question = call.body.get("message")
        reply = self.script.get(question, f"The right answer to {question}.")
        reply = reply(call) if callable(reply) else reply
        return make_stream_reply(reply) if isinstance(reply, str) else reply

    def set_wrong_answers(self, *questions):
        """Replace `script`, so that exactly `questions` get a wrong answer."""
        self.script = dict.fromkeys(questions, "No idea.")

    def set_reply_sequence(self, question, *replies):
        """Return `replies` in order for `question`, then repeat the last one."""
        queue = list(replies)
        self.script[question] = lambda _: queue.pop(0) if queue[1:] else queue[0]

    @property
    def questions(self):
        return [call.body["message"] for call in self.calls]


class JudgeServer(MockServer):
    """Pass an answer that contains `right`, unless `script` has a reply for the question."""

    def __init__(self):
        super().__init__()
        self.script = {}

    def build_reply(self, call):
        judge_input = json.loads(call.body["messages"][-1]["content"])
        reply = self.script.get(judge_input["question"]) or make_judge_reply(
            "right" in judge_input["answer"]
        )
        return reply(call) if callable(reply) else reply
