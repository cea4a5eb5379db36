"""Cancellation and interrupts, at each point where they can arrive."""

import asyncio
import os
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from pytest_golden.core import concurrency
from pytest_golden.core.concurrency import BackgroundLoop, call_function, defer_cancellation
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.processes import run_process
from tests.support.processes import has_process_exited, wait_until


@pytest.mark.parametrize("loop_iterations", range(2, 9))
def test_cancellation_during_spawn_kills_process_group(tmp_path, loop_iterations):
    pid_file = tmp_path / "pid"
    command = ["sh", "-c", f"sleep 60 & echo $! > {pid_file}; wait"]

    async def cancel_during_spawn():
        task = asyncio.create_task(run_process(command, Path.cwd(), None, 60))
        for _ in range(loop_iterations):
            await asyncio.sleep(0)
        # Block the loop, as a busy machine does, until the child has started its own child.
        wait_until(lambda: pid_file.exists() and pid_file.read_text())
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel_during_spawn())
    wait_until(lambda: has_process_exited(pid_file.read_text()))


def test_deferred_cancellation_is_raised_after_completion():
    steps = []

    async def run_cleanup():
        await asyncio.sleep(0.01)
        steps.append("cleanup")

    async def cancel_cleanup():
        task = asyncio.create_task(defer_cancellation(run_cleanup()))
        await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        steps.append("cancelled")

    asyncio.run(cancel_cleanup())
    assert steps == ["cleanup", "cancelled"]


def test_timeout_applies_to_coroutine_that_ignores_cancellation(monkeypatch):
    monkeypatch.setattr(concurrency, "_CANCEL_TIMEOUT_SECONDS", 0.01)

    async def ignore_cancellation():
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(60)
        await asyncio.sleep(60)

    with pytest.raises(MeasurementError) as error:
        asyncio.run(call_function(ignore_cancellation, 0.01))
    assert error.value.code is ErrorCode.TIMEOUT


@pytest.mark.skipif(
    threading.current_thread() is not threading.main_thread(), reason="needs the main thread"
)
@pytest.mark.parametrize("recipient", ["process", "loop-thread"])
def test_keyboard_interrupt_cancels_background_coroutine(recipient):
    cancelled = threading.Event()

    async def interrupt_and_wait():
        await asyncio.sleep(0.05)
        if recipient == "process":
            os.kill(os.getpid(), signal.SIGINT)
        else:
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        try:
            await asyncio.sleep(20)
        except asyncio.CancelledError:
            cancelled.set()

    original_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with closing(BackgroundLoop()) as background:
            with pytest.raises(KeyboardInterrupt):
                background.run(interrupt_and_wait())
            assert cancelled.wait(5)
    finally:
        signal.signal(signal.SIGINT, original_handler)
