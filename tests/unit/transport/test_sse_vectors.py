"""The SSE parser against the public test vectors."""

import asyncio
import json

import httpx
import pytest

from pytest_golden.transport.client import RequestError
from pytest_golden.transport.streaming import read_sse_events
from tests.support.set_files import PUBLIC_DATA_DIRECTORY
from tests.support.streams import split_into_bytes

VECTORS_PATH = PUBLIC_DATA_DIRECTORY / "sse/vectors.json"


async def parse_vector(vector, split_body):
    async def iter_chunks():
        for chunk in split_body(vector["stream"].encode()):
            yield chunk

    headers = {"content-type": vector.get("content_type", "text/event-stream")}
    events = []
    try:
        await read_sse_events(
            httpx.Response(200, headers=headers, content=iter_chunks()), events.append
        )
    except RequestError:
        assert not vector["stream"].endswith(("\n\n", "\r\r", "\r\n\r\n")), vector["name"]
    return [(event.event, event.data) for event in events]


@pytest.mark.skipif(not VECTORS_PATH.exists(), reason=f"{VECTORS_PATH} does not exist")
@pytest.mark.parametrize(
    "split_body", [lambda data: [data], split_into_bytes], ids=["single-chunk", "byte-chunks"]
)
def test_parsed_events_match_public_vectors(split_body):
    vectors = json.loads(VECTORS_PATH.read_bytes())["vectors"]
    assert vectors
    for vector in vectors:
        expected_events = [(event["event"], event["data"]) for event in vector["events"]]
        assert asyncio.run(parse_vector(vector, split_body)) == expected_events, vector["name"]
