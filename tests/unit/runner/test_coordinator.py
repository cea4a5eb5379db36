"""The work queue, limiter and event sink, both in-process and through the RPC."""

import asyncio
import threading
from contextlib import closing
from functools import wraps
from pathlib import Path

import pytest

from pytest_golden.config.settings import Settings
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.models.items import Item
from pytest_golden.models.results import Attempt, Check, Result, Status
from pytest_golden.runner.coordinator import Coordinator
from pytest_golden.runner.protocols import Assignment, Resource
from pytest_golden.runner.remote import connect_to_coordinator, serve_coordinator
from tests.support.channels import create_channel_pair

ITEMS = [
    Item(id=name, question="q", expected={"must_include": "a"}, set_name="s", path=Path(), line=1)
    for name in "abc"
]
KEYS = [item.key for item in ITEMS]


class FakeRecorder:
    def __init__(self):
        self.results, self.note_threads, self.open_count = [], [], 0
        self.result_error = None

    def open_run(self, selection, startup_error):
        self.open_count += 1
        return ITEMS, []

    def create_assignment(self, key):
        return Assignment(key)

    def record_result(self, result):
        if self.result_error:
            raise self.result_error
        self.results.append(result)

    def record_note(self, text):
        self.note_threads.append(threading.current_thread())

    def record_attempt(self, key, attempt):
        pass

    def add_secrets(self, secrets):
        pass


class Cluster:
    """A coordinator with one target slot, and the server's end of each remote connection."""

    def __init__(self, is_remote):
        self.recorder, self.server_channels = FakeRecorder(), []
        settings = Settings(targets={"default": {"concurrency": 1}})
        self.coordinator = Coordinator(self.recorder, settings)
        self._is_remote = is_remote

    async def connect_worker(self):
        client = self.coordinator.create_client()
        if self._is_remote:
            server_channel, client_channel = create_channel_pair()
            self.server_channels.append(server_channel)
            serve_coordinator(self.coordinator, server_channel, asyncio.get_running_loop())
            client = connect_to_coordinator(client_channel, asyncio.get_running_loop())
        await client.queue.start_run(KEYS, None)
        return client


@pytest.fixture(params=["local", "remote"])
def cluster(request):
    cluster = Cluster(is_remote=request.param == "remote")
    with closing(cluster.coordinator):
        yield cluster


remote_only = pytest.mark.parametrize("cluster", ["remote"], indirect=True)


def run_async(test):
    @wraps(test)
    def run_test(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 10))

    return run_test


async def run_ready_callbacks():
    for _ in range(20):
        await asyncio.sleep(0)


async def start_holding_slot(client):
    """Start a task that holds a target slot until cancelled. Return it with a grant event."""
    granted = asyncio.Event()

    async def hold_slot():
        async with client.limiter.hold_slot(Resource.TARGET):
            granted.set()
            await asyncio.Future()

    task = asyncio.create_task(hold_slot())
    await run_ready_callbacks()
    return task, granted


@run_async
async def test_run_is_opened_once_for_all_workers(cluster):
    await cluster.connect_worker()
    await cluster.connect_worker()
    assert cluster.recorder.open_count == 1


@run_async
async def test_each_item_is_assigned_to_one_worker(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    await first.queue.enqueue_group("group", KEYS)
    await second.queue.enqueue_group("group", KEYS)
    assert (await first.queue.claim_item(KEYS[1])).key == KEYS[1]
    assert await second.queue.claim_item(KEYS[1]) is None
    assert (await second.queue.claim_next_item("group")).key == KEYS[0]
    assert (await first.queue.claim_next_item("group")).key == KEYS[2]
    assert await second.queue.claim_next_item("group") is None


@run_async
async def test_result_is_recorded_before_it_reaches_another_worker(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    await first.queue.claim_item(KEYS[0])
    result = Result.of(ITEMS[0], status=Status.PASSED)
    completion = asyncio.create_task(first.queue.complete_item(result))
    assert await second.queue.wait_for_result(KEYS[0]) == result
    assert cluster.recorder.results == [result]
    await completion


@run_async
async def test_recorder_error_does_not_block_waiting_worker(cluster):
    client = await cluster.connect_worker()
    cluster.recorder.result_error = MeasurementError("recorder failed")
    result = Result.of(ITEMS[0], status=Status.PASSED)
    with pytest.raises(MeasurementError, match="recorder failed"):
        await client.queue.complete_item(result)
    assert await client.queue.wait_for_result(KEYS[0]) == result


@run_async
async def test_abort_completes_only_pending_items_of_that_worker(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    for client, key in zip((first, first, second), KEYS, strict=True):
        await client.queue.claim_item(key)
    await first.queue.complete_item(Result.of(ITEMS[0], status=Status.PASSED))
    await first.queue.abort_items("stopped")
    statuses = [(result.key, result.status) for result in cluster.recorder.results]
    assert statuses == [(KEYS[0], Status.PASSED), (KEYS[1], Status.ERROR)]


@run_async
async def test_reruns_are_serialized_until_an_attempt_passes(cluster):
    client = await cluster.connect_worker()
    assert await client.queue.request_reruns(KEYS[0])
    second_request = asyncio.create_task(client.queue.request_reruns(KEYS[1]))
    await run_ready_callbacks()
    assert not second_request.done()
    await client.events.record_attempt(KEYS[2], Attempt(number=1, checks=[Check(passed=True)]))
    assert await second_request


@run_async
async def test_limit_applies_across_workers(cluster):
    holder, _ = await start_holding_slot(await cluster.connect_worker())
    _, granted = await start_holding_slot(await cluster.connect_worker())
    assert not granted.is_set()
    holder.cancel()
    await granted.wait()


@run_async
async def test_cancelled_request_for_slot_is_not_granted_later(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    holder, _ = await start_holding_slot(first)
    waiter, _ = await start_holding_slot(first)
    waiter.cancel()
    await run_ready_callbacks()
    holder.cancel()
    _, granted = await start_holding_slot(second)
    assert granted.is_set()


@remote_only
@run_async
async def test_slot_granted_during_cancellation_is_released(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    cluster.server_channels[0].is_paused = True
    waiter, first_granted = await start_holding_slot(first)
    waiter.cancel()
    await run_ready_callbacks()
    cluster.server_channels[0].resume_delivery()
    _, second_granted = await start_holding_slot(second)
    assert (first_granted.is_set(), second_granted.is_set()) == (False, True)


@remote_only
@run_async
async def test_disconnect_releases_slots_and_aborts_items(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    await first.queue.claim_item(KEYS[0])
    await start_holding_slot(first)
    cluster.server_channels[0].close()
    _, granted = await start_holding_slot(second)
    assert granted.is_set()
    assert (await second.queue.wait_for_result(KEYS[0])).status is Status.ERROR


@remote_only
@run_async
async def test_disconnect_fails_pending_and_later_calls(cluster):
    client = await cluster.connect_worker()
    pending_call = asyncio.create_task(client.queue.wait_for_result(KEYS[0]))
    await run_ready_callbacks()
    cluster.server_channels[0].close()
    for call in (pending_call, client.queue.claim_item(KEYS[0])):
        with pytest.raises(MeasurementError) as error:
            await call
        assert error.value.code is ErrorCode.CONNECTION_FAILED


@run_async
async def test_secrets_are_shared_between_workers(cluster):
    first, second = await cluster.connect_worker(), await cluster.connect_worker()
    await first.events.add_secrets(["one", "two"])
    assert await second.events.get_secrets(1) == ["two"]


@run_async
async def test_recorder_runs_outside_event_loop_thread(cluster):
    await (await cluster.connect_worker()).events.record_note("text")
    (thread,) = cluster.recorder.note_threads
    assert thread is not threading.current_thread()
