"""The executor that passes calls to one thread in batches."""

import asyncio
import threading

import pytest

from pytest_golden.core.batching import BatchExecutor


@pytest.fixture
def executor():
    executor = BatchExecutor("test")
    yield executor
    executor.close()


def test_calls_run_in_order_outside_loop_thread(executor):
    calls = []

    def record_call(index):
        calls.append((index, threading.current_thread() is threading.main_thread()))

    async def submit_calls():
        futures = []
        for index in range(30):
            futures.append(executor.submit_call(record_call, index))
            if index % 7 == 0:
                await asyncio.sleep(0)
        await asyncio.gather(*futures)

    asyncio.run(submit_calls())
    assert calls == [(index, False) for index in range(30)]


def test_error_reaches_only_its_caller(executor):
    async def submit_calls():
        futures = [executor.submit_call([1].remove, value) for value in (1, 2, 1)]
        return await asyncio.gather(*futures, return_exceptions=True)

    assert list(map(type, asyncio.run(submit_calls()))) == [type(None), ValueError, type(None)]


def test_cancelled_call_is_skipped(executor):
    values = []

    async def submit_calls():
        executor.submit_call(values.append, "cancelled").cancel()
        await executor.submit_call(values.append, "kept")

    asyncio.run(submit_calls())
    assert values == ["kept"]


def test_close_runs_calls_that_stopped_loop_did_not_submit(executor):
    values = []
    loop = asyncio.new_event_loop()
    loop.call_soon(executor.submit_call, values.append, "queued")
    loop.call_soon(loop.stop)
    loop.run_forever()
    loop.close()
    executor.close()
    assert values == ["queued"]
