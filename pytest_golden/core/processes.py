"""Subprocess execution with a timeout, an output limit and cleanup of the process group."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from pytest_golden.core.concurrency import defer_cancellation
from pytest_golden.core.errors import MeasurementError

MAX_OUTPUT_BYTES = 32_000_000
_MAX_TAIL_BYTES = 64_000
_MAX_EXCERPT_LENGTH = 600
# A background child process can keep the pipes open indefinitely.
_DRAIN_TIMEOUT_SECONDS = 0.5
# Kills the process group at EOF on stdin, which occurs when this process exits, even by SIGKILL.
_WATCHDOG_SCRIPT = 'read _; kill -s KILL -- "-$0"'
_STDIN_FD = 0
_STDOUT_FD = 1
_STDERR_FD = 2


@dataclass(frozen=True)
class ProcessResult:
    # A sentence fragment that follows the program's name. None on success.
    error_message: str | None
    has_timed_out: bool
    stdout: bytes
    stderr: str
    # The value of `time.perf_counter()` at the first byte of stdout.
    first_output_at: float | None

    @property
    def error_with_output(self) -> str | None:
        """Return `error_message` followed by the last lines of output, or None on success.

        Lines are not truncated, because redaction would not match part of a secret.
        """
        if self.error_message is None:
            return None
        lines = (self.stderr.strip() or self.stdout.decode(errors="replace").strip()).split("\n")
        excerpt = lines.pop()
        while lines and len(lines[-1]) + len(excerpt) < _MAX_EXCERPT_LENGTH:
            excerpt = f"{lines.pop()}\n{excerpt}"
        return f"{self.error_message}: {excerpt}" if excerpt else self.error_message


class _OutputCollector(asyncio.SubprocessProtocol):
    """Buffer stdout up to `max_output_bytes`. Of a stream with no limit, keep only the tail."""

    def __init__(self, max_output_bytes: int | None) -> None:
        self._max_output_bytes = max_output_bytes
        self._open_pipes = {_STDOUT_FD, _STDERR_FD}
        self.buffers = {_STDOUT_FD: bytearray(), _STDERR_FD: bytearray()}
        self.first_output_at: float | None = None
        self.is_over_limit = False
        # Set when the process exits or exceeds the output limit.
        self.finished_event = asyncio.Event()
        self.pipes_closed_event = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        buffer = self.buffers[fd]
        buffer += cast("bytes", data)
        if fd == _STDOUT_FD and self._max_output_bytes:
            self.first_output_at = self.first_output_at or time.perf_counter()
            if len(buffer) > self._max_output_bytes:
                self.is_over_limit = True
                self.finished_event.set()
        elif len(buffer) > _MAX_TAIL_BYTES:
            del buffer[: buffer.find(b"\n", -_MAX_TAIL_BYTES) + 1 or len(buffer)]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes:
            self.pipes_closed_event.set()

    def process_exited(self) -> None:
        self.finished_event.set()


async def run_process(
    arguments: Sequence[str],
    cwd: Path,
    env: Mapping[str, str] | None,
    timeout_seconds: float,
    *,
    stdin: bytes = b"",
    max_output_bytes: int | None = MAX_OUTPUT_BYTES,
    exit_stack: ExitStack | None = None,
    skip_watchdog: bool = False,
) -> ProcessResult:
    """Run `arguments` in a new process group, and kill the group when the process exits.

    With `exit_stack`, kill the group when that stack closes instead.
    If `max_output_bytes` is None, the output is unlimited and only its tail is kept.
    With `skip_watchdog`, omit the watchdog, which costs an additional process.
    """
    collector = _OutputCollector(max_output_bytes)

    async def spawn_process(group_cleanup: ExitStack) -> asyncio.SubprocessTransport:
        try:
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: collector,
                *arguments,
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise MeasurementError(f"{arguments[0]} cannot be started: {error}") from None
        group_cleanup.callback(transport.close)
        group_cleanup.callback(_signal_group, transport.get_pid(), signal.SIGKILL)
        if not skip_watchdog:
            _start_watchdog(transport.get_pid(), group_cleanup)
        if pipe := cast("asyncio.WriteTransport | None", transport.get_pipe_transport(_STDIN_FD)):
            pipe.write(stdin)
            pipe.write_eof()
        return transport

    with ExitStack() as group_cleanup:
        transport = await _wait_for_process(
            spawn_process(group_cleanup), collector, timeout_seconds
        )
        has_timed_out = not collector.finished_event.is_set()
        if has_timed_out or collector.is_over_limit:
            await _kill_process(transport, collector)
        else:
            await _wait_for_event(collector.pipes_closed_event, _DRAIN_TIMEOUT_SECONDS)
            # Never defer the kill of an empty group, because its id may be reused.
            if exit_stack and _signal_group(transport.get_pid(), 0):
                exit_stack.push(group_cleanup.pop_all())
    error_message = _format_exit_error(transport.get_returncode() or 0)
    if collector.is_over_limit:
        error_message = f"exceeded the output limit of {(max_output_bytes or 0) / 1e6:g} MB"
    elif has_timed_out:
        error_message = f"exceeded the timeout of {timeout_seconds:g} s"
    return ProcessResult(
        error_message=error_message,
        has_timed_out=has_timed_out,
        stdout=b"" if collector.is_over_limit else bytes(collector.buffers[_STDOUT_FD]),
        stderr=collector.buffers[_STDERR_FD].decode(errors="replace"),
        first_output_at=collector.first_output_at,
    )


async def _wait_for_process(
    spawn: Coroutine[None, None, asyncio.SubprocessTransport],
    collector: _OutputCollector,
    timeout_seconds: float,
) -> asyncio.SubprocessTransport:
    """Await `spawn`, then the process's end or the timeout. If cancelled, kill the process."""
    spawn_task = asyncio.create_task(spawn)
    try:
        # If cancelled while it connects the pipes, asyncio would kill only the group leader.
        transport = await defer_cancellation(spawn_task)
        await _wait_for_event(collector.finished_event, timeout_seconds)
    except asyncio.CancelledError:
        if spawn_task.done() and not (spawn_task.cancelled() or spawn_task.exception()):
            await _kill_process(spawn_task.result(), collector)
        raise
    return transport


def _format_exit_error(return_code: int) -> str | None:
    if return_code < 0:
        return f"was killed by signal {-return_code}"
    return f"ended with status {return_code}" if return_code else None


async def _wait_for_event(event: asyncio.Event, timeout_seconds: float) -> bool:
    """Return whether `event` is set within `timeout_seconds`."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_seconds):
            await event.wait()
    return event.is_set()


async def _kill_process(
    transport: asyncio.SubprocessTransport, collector: _OutputCollector
) -> None:
    """Kill the process group of `transport`, and wait for its leader to exit."""
    collector.finished_event.clear()
    _signal_group(transport.get_pid(), signal.SIGKILL)
    if transport.get_returncode() is None:
        await _wait_for_event(collector.finished_event, _DRAIN_TIMEOUT_SECONDS)


def _signal_group(group_id: int, signal_number: int) -> bool:
    """Send `signal_number` to process group `group_id`, and return whether it had a member."""
    # macOS raises PermissionError for a group of zombie processes.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group_id, signal_number)
        return True
    return False


def _start_watchdog(group_id: int, group_cleanup: ExitStack) -> None:
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG_SCRIPT, str(group_id)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    )
    group_cleanup.enter_context(watchdog)
    group_cleanup.callback(watchdog.kill)
