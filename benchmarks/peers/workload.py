"""The workload and the SSE client that the scripts of the Python peers share.

Each script runs in its peer's virtual environment, with the arguments `SERVER_URL ITEM_COUNT`.
"""

import sys

import httpx
from httpx_sse import aconnect_sse

SERVER_URL = sys.argv[1]
ITEM_COUNT = int(sys.argv[2])
JUDGE_URL = f"{SERVER_URL}/v1"
MAX_CONCURRENCY = 32
QUESTIONS = [f"Can I return order {index}?" for index in range(ITEM_COUNT)]
PHRASES = ["14 days", "receipt"]
RUBRIC = "Gives the return window."
_client = httpx.AsyncClient(timeout=120, trust_env=False)


async def request_answer(question: str) -> str:
    """Send `question` to the target, and return the concatenated deltas of its SSE response."""
    url = f"{SERVER_URL}/api/orchestrate"
    async with aconnect_sse(_client, "POST", url, json={"message": question}) as event_source:
        return "".join([event.json()["delta"] async for event in event_source.aiter_sse()])
