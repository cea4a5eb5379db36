"""Send requests through `HttpTarget` directly, without a pytest run."""

import asyncio
from contextlib import aclosing

import httpx

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.models.answers import Exchange, Request
from pytest_golden.targets.http import HttpTarget
from pytest_golden.transport.client import RetryCounter


async def _call_with_target(callback, transport, settings):
    async with aclosing(HttpTarget(TargetSettings(**settings), transport)) as target:
        return await callback(target)


def run_with_target(callback, transport=None, **settings):
    """Return the result of `await callback(target)` for a new target. `retries` defaults to 0."""
    return asyncio.run(_call_with_target(callback, transport, {"retries": 0} | settings))


def send_question(
    url, question="q", retry_counter=None, transport=None, variables=None, **settings
):
    """Return the answer of a new target that is configured with `url` and `settings`."""
    request = Request(question=question, item_id="a", session_id="s", vars=variables or {})

    async def send_request(target):
        return await target.ask(request, retry_counter or RetryCounter())

    return asyncio.run(_call_with_target(send_request, transport, {"url": url} | settings))


async def send_turns(target, *questions, session_id="s"):
    """Send `questions` as the turns of one conversation, and return the answers."""
    exchanges = ()
    for question in questions:
        request = Request(question=question, item_id="a", session_id=session_id, earlier=exchanges)
        answer = await target.ask(request, RetryCounter())
        exchanges += (Exchange(question=question, answer=answer),)
    return [exchange.answer for exchange in exchanges]


def run_conversation(*questions, transport=None, **settings):
    """Send `questions` as one conversation to a new target, and return the answers."""
    return run_with_target(lambda target: send_turns(target, *questions), transport, **settings)


def parse_chunks(*chunks, **settings):
    """Return the answer that is parsed from a response body of exactly `chunks`.

    The transport is a mock, because a socket does not preserve chunk boundaries.
    """

    async def iter_chunks():
        for chunk in chunks:
            yield chunk

    headers = {"content-type": "text/event-stream"}
    transport = httpx.MockTransport(
        lambda _: httpx.Response(200, headers=headers, content=iter_chunks())
    )
    [answer] = run_conversation(
        "q", transport=transport, url="http://127.0.0.1", model="m", **settings
    )
    return answer


def dump_answer(answer):
    """Return the fields of `answer` that are not None, without its timings."""
    return answer.model_dump(
        mode="json", exclude_none=True, exclude={"first_text_ms", "latency_ms"}
    )
