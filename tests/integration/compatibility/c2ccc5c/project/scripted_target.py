"""A target whose attempts follow TARGET_SCRIPT, such as `first=PF second=E`.

P passes, F fails, E raises and K kills the process. The last letter repeats.
"""

import asyncio
import os
from collections import Counter

from pytest_golden import Answer, ToolCall

CALL_COUNTS = Counter()
ANSWERS = {
    "retrieval": {
        "text": "Return it within 14 days: [returns](https://shop.example/help/returns)",
        "sources": ["https://shop.example/help/returns"],
        "passages": ["Returns take 14 days."],
        "steps": [{"name": "search"}],
        "usage": {"input": 31, "output": 8},
        "first_text_ms": 5,
    },
    "tools": {
        "text": '{"status": "packed"}',
        "tool_calls": [ToolCall(name="lookup_order", arguments={"id": 7})],
    },
    "conversation": {"text": "Order 7 takes 14 days.", "conversation_id": "c-1"},
    "cached": {"text": "Call 1234-5678 für 14 days.", "cached": True},
}


async def ask(question, request):
    script = dict(entry.split("=") for entry in os.environ.get("TARGET_SCRIPT", "").split())
    statuses = script.get(request.item_id, "P")
    status = statuses[min(CALL_COUNTS[request.item_id], len(statuses) - 1)]
    CALL_COUNTS[request.item_id] += 1
    if status == "K":
        await asyncio.sleep(2)  # lets the earlier results reach the database
        os._exit(9)
    if status == "E":
        raise RuntimeError("scripted error")
    if request.workdir:
        (request.workdir / "log.jsonl").write_text('{"event": "done"}\n')
    default = {"text": "14 days" if status == "P" else "No idea"}
    return Answer(**{"cached": False, **ANSWERS.get(request.item_id, default)})


async def app(scope, receive, send):
    """An ASGI app that is only fingerprinted."""
