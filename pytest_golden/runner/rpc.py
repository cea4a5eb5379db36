"""Typed, cancellable calls of async methods over a message channel."""

import asyncio
import inspect
import itertools
import pickle
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Concatenate, NamedTuple, Protocol

from pytest_golden.core.errors import ErrorCode, MeasurementError, format_error


class Channel(Protocol):
    """The part of an execnet channel that is used. The callback gets None when it closes."""

    def send(self, item: bytes) -> None: ...

    def setcallback(self, callback: Callable[[Any], None], endmarker: None) -> None: ...

    def close(self) -> None: ...


class _Request(NamedTuple):
    # None if no response is expected.
    call_id: int | None
    method_name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class _Cancellation(NamedTuple):
    call_id: int


class _Response(NamedTuple):
    call_id: int
    value: Any
    error_message: str | None = None


def _listen_on_loop(
    channel: Channel, loop: asyncio.AbstractEventLoop, handle_message: Callable[[Any], None]
) -> None:
    """Pass each message from the channel's thread to `handle_message`, then None at the end."""

    def forward_message(data: bytes | None) -> None:
        with suppress(RuntimeError):  # the loop is closed, so the run is over
            loop.call_soon_threadsafe(handle_message, None if data is None else pickle.loads(data))

    channel.setcallback(forward_message, endmarker=None)


def _send_message(channel: Channel, message: _Request | _Cancellation | _Response) -> None:
    with suppress(OSError):  # the peer is gone, which the end marker reports
        channel.send(pickle.dumps(message))


class RpcServer:
    """Serve the async methods of interfaces. `services` maps each to its implementation."""

    def __init__(
        self,
        channel: Channel,
        loop: asyncio.AbstractEventLoop,
        services: Mapping[type, object],
        on_disconnect: Callable[[], Awaitable[None]],
    ) -> None:
        self._channel = channel
        self._loop = loop
        self._on_disconnect = on_disconnect
        self._handlers = {
            method.__qualname__: getattr(implementation, name)
            for interface, implementation in services.items()
            for name, method in inspect.getmembers(interface, inspect.iscoroutinefunction)
        }
        self._calls: dict[int | None, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        _listen_on_loop(channel, loop, self._handle_message)

    def _handle_message(self, message: _Request | _Cancellation | None) -> None:
        match message:
            case _Request(call_id=call_id):
                task = self._start_task(self._handle_request(message))
                if call_id is not None and not task.done():
                    self._calls[call_id] = task
                    task.add_done_callback(lambda _: self._calls.pop(call_id))
            case _Cancellation(call_id=call_id) if call_id in self._calls:
                self._calls[call_id].cancel()
            case None:
                for task in self._calls.values():
                    task.cancel()
                self._start_task(self._on_disconnect())

    def _start_task(self, coroutine: Any) -> asyncio.Task[None]:
        # An eager start makes requests take effect in order, and before their cancellation.
        task = self._loop.create_task(coroutine, eager_start=True)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _handle_request(self, request: _Request) -> None:
        value = error_message = None
        try:
            value = await self._handlers[request.method_name](*request.args, **request.kwargs)
        except Exception as error:
            error_message = format_error(error)
        if request.call_id is not None:
            _send_message(self._channel, _Response(request.call_id, value, error_message))

    def close(self) -> None:
        """Close the channel, so that the client's calls fail instead of waiting forever."""
        with suppress(OSError):
            self._channel.close()


class RpcClient:
    def __init__(self, channel: Channel, loop: asyncio.AbstractEventLoop) -> None:
        self._channel = channel
        self._call_ids = itertools.count()
        self._pending_responses: dict[int, asyncio.Future[Any]] = {}
        self._is_closed = False
        _listen_on_loop(channel, loop, self._handle_message)

    async def call_method[S, **P, R](
        self, method: Callable[Concatenate[S, P], Awaitable[R]], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Call an interface's `method` on the server. Cancelling this cancels the remote call."""
        if self._is_closed:
            raise _create_disconnect_error()
        call_id = next(self._call_ids)
        response: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._pending_responses[call_id] = response
        try:
            _send_message(self._channel, _Request(call_id, method.__qualname__, args, kwargs))
            return await response
        except asyncio.CancelledError:
            _send_message(self._channel, _Cancellation(call_id))
            raise
        finally:
            del self._pending_responses[call_id]

    def send_notification[S, **P](
        self,
        method: Callable[Concatenate[S, P], Awaitable[None]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Call `method` on the server without waiting for it."""
        _send_message(self._channel, _Request(None, method.__qualname__, args, kwargs))

    def _handle_message(self, message: _Response | None) -> None:
        if message is None:
            self._is_closed = True
            for response in self._pending_responses.values():
                if not response.done():
                    response.set_exception(_create_disconnect_error())
        elif (future := self._pending_responses.get(message.call_id)) and not future.done():
            if message.error_message is None:
                future.set_result(message.value)
            else:
                future.set_exception(MeasurementError(message.error_message))


def _create_disconnect_error() -> MeasurementError:
    message = "the connection to the controlling process is closed"
    return MeasurementError(message, ErrorCode.CONNECTION_FAILED)
