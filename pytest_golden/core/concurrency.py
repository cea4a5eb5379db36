"""The background event loop, and calls of user-supplied functions with a timeout."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from pytest_golden.core.errors import ErrorCode, MeasurementError, format_error
from pytest_golden.core.logs import logger

_SHUTDOWN_TIMEOUT_SECONDS = 5
_CANCEL_TIMEOUT_SECONDS = 2
_SIGNAL_POLL_SECONDS = 0.25


class BackgroundLoop:
    """Run an event loop in a thread, so that requests continue while the caller is busy."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._stop_event = asyncio.Event()
        self._thread = threading.Thread(target=self._run_loop, name="golden-loop", daemon=True)
        self._thread.start()

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._stop_event.wait())

    def run[T](self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run `coroutine` on the loop and return its result. KeyboardInterrupt cancels it."""
        # Not a Future: a KeyboardInterrupt inside its Python-level lock becomes a RuntimeError.
        finished: SimpleQueue[asyncio.Task[T]] = SimpleQueue()
        tasks: list[asyncio.Task[T]] = []

        def start_task() -> None:
            tasks.append(self.loop.create_task(coroutine))
            tasks[0].add_done_callback(finished.put)

        self.loop.call_soon_threadsafe(start_task)
        try:
            while True:
                # A signal that the kernel delivers to another thread does not end this wait.
                try:
                    return finished.get(timeout=_SIGNAL_POLL_SECONDS).result()
                except Empty:
                    continue
        except KeyboardInterrupt:
            self.loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            raise

    def close(self) -> None:
        with suppress(RuntimeError):  # already closed
            self.loop.call_soon_threadsafe(self._stop_event.set)
        # A user's coroutine may ignore cancellation, and must not keep the process alive.
        self._thread.join(_SHUTDOWN_TIMEOUT_SECONDS)


async def defer_cancellation[T](awaitable: Awaitable[T]) -> T:
    """Await `awaitable` to completion, and only then raise a cancellation received meanwhile."""
    future = asyncio.ensure_future(awaitable)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise


async def call_function(function: Callable[[], Any], timeout_seconds: float) -> Any:
    """Call a user's sync or async function. Raises MeasurementError if it raises or times out."""
    # A task of its own, so that a coroutine that ignores cancellation can be abandoned.
    task = asyncio.create_task(_await_result(function))
    try:
        done, _ = await asyncio.wait([task], timeout=timeout_seconds)
    finally:
        if task.cancel():
            await asyncio.wait([task], timeout=_CANCEL_TIMEOUT_SECONDS)
    if not done:
        message = f"no result within the timeout of {timeout_seconds:g} s"
        raise MeasurementError(message, ErrorCode.TIMEOUT)
    return task.result()


async def _await_result(function: Callable[[], Any]) -> Any:
    try:
        if inspect.iscoroutinefunction(function):
            value = function()
        else:
            value = await asyncio.wrap_future(_call_in_thread(function))
        return await value if inspect.isawaitable(value) else value
    except BaseException as error:  # sys.exit() and pytest.fail() must not end the event loop
        task = asyncio.current_task()
        if isinstance(error, MeasurementError) or (task and task.cancelling()):
            raise
        raise _convert_user_error(error) from None


def _call_in_thread(function: Callable[[], Any]) -> Future[Any]:
    """Call `function` in a daemon thread, which unlike a pool's cannot block process exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(_convert_user_error(error))

    threading.Thread(target=run, name="golden-call", daemon=True).start()
    return future


def _convert_user_error(error: BaseException) -> MeasurementError:
    logger.debug("user function raised %s", type(error).__name__, exc_info=error)
    return MeasurementError(format_error(error))


async def close_extension(close: Callable[[], Any], timeout_seconds: float) -> None:
    """Call the `aclose` method of an extension. An error is logged, since all results are final."""
    try:
        await call_function(close, timeout_seconds)
    except MeasurementError as error:
        logger.warning("aclose failed: %s", error)
