"""An executor that passes calls from an event loop to one thread in batches."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial


@dataclass
class _Call:
    function: Callable[[], None]
    future: asyncio.Future[None]
    error: BaseException | None = None


class BatchExecutor:
    """Run calls in order in one thread.

    The calls of one loop iteration form a batch, since a thread switch can cost more than a call.
    """

    def __init__(self, thread_name: str) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name)
        self._batches: dict[asyncio.AbstractEventLoop, list[_Call]] = {}

    def submit_call[*Ts](self, function: Callable[[*Ts], None], *args: *Ts) -> asyncio.Future[None]:
        """Queue the call. Cancelling the returned future skips it, unless it has started."""
        loop = asyncio.get_running_loop()
        if loop not in self._batches:
            loop.call_soon(self._submit_batch, loop)
        call = _Call(partial(function, *args), loop.create_future())
        self._batches.setdefault(loop, []).append(call)
        return call.future

    def close(self) -> None:
        """Wait for all queued calls, including those of a loop that has stopped."""
        for loop in list(self._batches):
            self._submit_batch(loop)
        self._executor.shutdown()

    def _submit_batch(self, loop: asyncio.AbstractEventLoop) -> None:
        if calls := self._batches.pop(loop, None):
            self._executor.submit(_run_batch, loop, calls)


def _run_batch(loop: asyncio.AbstractEventLoop, calls: list[_Call]) -> None:
    for call in calls:
        if not call.future.cancelled():
            try:
                call.function()
            except BaseException as error:
                call.error = error
    with suppress(RuntimeError):  # the loop is closed
        loop.call_soon_threadsafe(_resolve_futures, calls)


def _resolve_futures(calls: list[_Call]) -> None:
    for call in calls:
        if call.future.cancelled():
            continue
        if call.error is None:
            call.future.set_result(None)
        else:
            call.future.set_exception(call.error)
