"""Fakes of the work queue, the recorder, the network and the attempt runner."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import override

import httpx

from benchmarks.noise.profiles import is_deterministic
from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.core.errors import MeasurementError
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Check, Result
from pytest_golden.runner.protocols import Assignment, CanaryResult, EventSink, WorkQueue
from pytest_golden.runner.recorder_thread import Recorder
from pytest_golden.transport.client import HttpClient, RetryCounter, iter_body

# Only the mock transport receives requests for this URL.
_TARGET_URL = "http://target.invalid/"
_CHECKS_BY_PASSED = {passed: (Check(passed=passed),) for passed in (True, False)}


class FakeWorkQueue(WorkQueue):
    """A work queue that permits every rerun and discards results.

    The simulation creates its assignments itself, so the scheduling methods are unsupported.
    """

    @override
    async def request_reruns(self, key: ItemKey) -> bool:
        return True

    @override
    async def complete_item(self, result: Result) -> ItemKey | None:
        return None

    @override
    async def start_run(self, selection: Sequence[ItemKey], startup_error: str | None) -> None:
        raise NotImplementedError

    @override
    async def enqueue_group(self, group: str, keys: Sequence[ItemKey]) -> None:
        raise NotImplementedError

    @override
    async def claim_item(self, key: ItemKey) -> Assignment | None:
        raise NotImplementedError

    @override
    async def claim_next_item(self, group: str) -> Assignment | None:
        raise NotImplementedError

    @override
    async def wait_for_result(self, key: ItemKey) -> Result:
        raise NotImplementedError

    @override
    async def abort_items(self, reason: str) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class NullRecorder(Recorder):
    """A recorder that opens a run of `items` and stores nothing."""

    items: list[Item]

    @override
    def open_run(
        self, selection: Sequence[ItemKey], startup_error: str | None
    ) -> tuple[list[Item], list[Result]]:
        return self.items, []

    @override
    def create_assignment(self, key: ItemKey) -> Assignment:
        return Assignment(key)

    @override
    def add_secrets(self, secrets: Sequence[str]) -> None:
        pass

    @override
    def record_answer(self, key: ItemKey, number: int, answer: Answer) -> None:
        pass

    @override
    def record_attempt(self, key: ItemKey, attempt: Attempt) -> None:
        pass

    @override
    def record_result(self, result: Result) -> None:
        pass

    @override
    def record_canary(self, result: CanaryResult) -> None:
        pass

    @override
    def record_note(self, text: str) -> None:
        pass


class FlakyEndpoint:
    """The real `HttpClient` and its retries, over a mock transport that fails at `failure_rate`."""

    def __init__(self, rng: Random, failure_rate: float, settings: TargetSettings) -> None:
        self._rng = rng
        self._failure_rate = failure_rate
        self._client = HttpClient(settings, httpx.MockTransport(self._handle_request))

    async def send_request(self) -> None:
        """Send one request. Raise `MeasurementError` if it still fails after the retries."""
        await self._client.send_request(_TARGET_URL, {}, None, _read_body, RetryCounter())

    def _handle_request(self, request: httpx.Request) -> httpx.Response:
        if self._rng.random() >= self._failure_rate:
            return httpx.Response(200)
        match self._rng.choice(["connect_error", "truncated_body", "rate_limit", "unavailable"]):
            case "connect_error":
                raise httpx.ConnectError("connection refused")
            case "truncated_body":
                return httpx.Response(200, stream=_TruncatedStream())
            case "rate_limit":
                return httpx.Response(429)
            case _:
                return httpx.Response(503)


@dataclass(frozen=True)
class FakeAttemptRunner:
    """The part of `AttemptRunner` that `ItemRunner` uses, with random attempt statuses."""

    pass_rates: Mapping[ItemKey, float]
    rng: Random
    # None to record nothing.
    events: EventSink | None = None
    # If set, each attempt first sends a request, whose failure makes the attempt an error.
    endpoint: FlakyEndpoint | None = None

    def get_judge_identity(self, item: Item) -> str:
        return ""

    async def run_attempt(
        self, item: Item, number: int, saved_answer: Answer | None = None
    ) -> Attempt:
        """Return an attempt that passes with the probability in `pass_rates` for `item`."""
        try:
            if self.endpoint:
                await self.endpoint.send_request()
        except MeasurementError as error:
            attempt = Attempt(number=number, error=str(error))
        else:
            attempt = Attempt(number=number, checks=_CHECKS_BY_PASSED[self._sample_pass(item)])
        if self.events:
            await self.events.record_attempt(item.key, attempt)
        return attempt

    def _sample_pass(self, item: Item) -> bool:
        pass_rate = self.pass_rates[item.key]
        # Consume no random number, so that caching this item's result cannot affect other items.
        if is_deterministic(pass_rate):
            return pass_rate == 1
        return self.rng.random() < pass_rate


class _TruncatedStream(httpx.AsyncByteStream):
    @override
    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield b"partial body"
        raise httpx.ReadError("connection closed before the end of the body")


async def _read_body(response: httpx.Response, start_time: float) -> bytes:
    return b"".join([chunk async for chunk in iter_body(response)])
