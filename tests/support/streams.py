"""Encode response bodies as server-sent events (SSE) or newline-delimited JSON."""

import json


def encode_sse(*events):
    """Encode each event, which is `data` or `(name, data)`. String data is not JSON-encoded."""
    lines = []
    for event in events:
        name, data = event if isinstance(event, tuple) else (None, event)
        text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        if name:
            lines.append(f"event: {name}\n")
        lines.append(f"data: {text}\n\n")
    return "".join(lines).encode()


def encode_event(name, data):
    """Encode one named SSE event, with `data` as ASCII-only JSON."""
    return encode_sse((name, json.dumps(data)))


def encode_ndjson(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def split_into_bytes(data):
    return [data[offset : offset + 1] for offset in range(len(data))]


CONTENT_EVENT = encode_event("content", {"delta": "14 days"})
