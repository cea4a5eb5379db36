"""A loopback server with a stub target and a stub judge, each with a fixed latency.

Usage: `python -m benchmarks.servers TARGET_LATENCY_SECONDS JUDGE_LATENCY_SECONDS`.
"""

import asyncio
import json
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, build_opener

from aiohttp import web

_ANSWER_TOKENS = ["You", " have", " 14", " days", " with", " a", " receipt."] + [" More"] * 93
_SSE_BODY = b"".join(
    f"event: content\ndata: {json.dumps({'delta': token})}\n\n".encode() for token in _ANSWER_TOKENS
)


class Latencies(NamedTuple):
    target_seconds: float
    judge_seconds: float


NO_LATENCY = Latencies(0, 0)


@contextmanager
def start_server(latencies: Latencies) -> Iterator[str]:
    """Run the server in a subprocess, and yield its base URL."""
    command = [sys.executable, "-m", "benchmarks.servers", *map(str, latencies)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def pop_request_counts(server_url: str) -> dict[str, int]:
    """Return the server's request counts under "target" and "judge", and reset them."""
    with build_opener(ProxyHandler({})).open(f"{server_url}/request-counts") as response:
        return dict(json.load(response))


def main() -> None:
    latencies = Latencies(*map(float, sys.argv[1:3]))
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(_create_app(latencies), sock=listener, print=None, access_log=None)


def _create_app(latencies: Latencies) -> web.Application:
    request_counts: Counter[str] = Counter()

    async def handle_target_request(request: web.Request) -> web.StreamResponse:
        request_counts["target"] += 1
        await request.read()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await asyncio.sleep(latencies.target_seconds)
        await response.write(_SSE_BODY)
        return response

    async def handle_judge_request(request: web.Request) -> web.Response:
        request_counts["judge"] += 1
        message = {"role": "assistant", **_build_judge_message(await request.json())}
        await asyncio.sleep(latencies.judge_seconds)
        return web.json_response(
            {
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": "judge",
                "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
            }
        )

    async def handle_counts_request(_: web.Request) -> web.Response:
        response = web.json_response(dict(request_counts))
        request_counts.clear()
        return response

    app = web.Application()
    app.add_routes(
        [
            web.post("/api/orchestrate", handle_target_request),
            web.post("/v1/chat/completions", handle_judge_request),
            web.get("/request-counts", handle_counts_request),
        ]
    )
    return app


def _build_judge_message(request_body: dict[str, Any]) -> dict[str, Any]:
    """Return a verdict in the format of the tool that `request_body["model"]` names."""
    # Only a prompt that contains the stub target's answer passes.
    is_correct = "More More" in json.dumps(request_body["messages"])
    score = 1.0 if is_correct else 0.0
    verdict = {"reason": "As expected.", "pass": is_correct, "score": score}
    match request_body.get("model"):
        case "pydantic-evals":
            function_call = {
                "name": request_body["tools"][0]["function"]["name"],
                "arguments": json.dumps(verdict),
            }
            return {"tool_calls": [{"id": "1", "type": "function", "function": function_call}]}
        case "inspect-ai":
            return {"content": f"As expected.\nGRADE: {'C' if is_correct else 'I'}"}
        case "deepeval":
            return {"content": json.dumps(verdict | {"score": 10 if is_correct else 0})}
        case _:
            return {"content": json.dumps(verdict | {"passed": is_correct, "correctness": score})}


if __name__ == "__main__":
    main()
