"""A progress line below pytest's output, displayed only on a terminal."""

import os
import shutil
import threading
import time
from collections.abc import Collection, Generator

import pytest

from pytest_golden.core.git import is_in_ci
from pytest_golden.reports.terminal import format_progress
from pytest_golden.runner.recorder import RunRecorder

_INITIAL_DELAY_SECONDS = 2
_UPDATE_INTERVAL_SECONDS = 0.5
_ERASE_BELOW = "\x1b[J"
# Scroll if necessary, save the cursor, write on the next line, and restore the cursor.
_NEXT_LINE_TEMPLATE = "\x1bD\x1b[A\x1b7\x1b[B\r{}\x1b[K\x1b8"


def has_exclusive_terminal(config: pytest.Config) -> bool:
    """Return whether stdout is an interactive terminal with no concurrent writer."""
    is_captured = config.getoption("capture", "no") in ("fd", "sys")
    if not is_captured or config.getoption("usepdb", False):
        return False
    # Some CI systems allocate a terminal, and log every update of it.
    return os.isatty(1) and os.environ.get("TERM") != "dumb" and not is_in_ci()


class ProgressPlugin:
    """Display the combined progress of `recorders` from a background thread."""

    def __init__(self, config: pytest.Config, recorders: Collection[RunRecorder]) -> None:
        self._recorders = recorders
        # A duplicate, because pytest redirects file descriptor 1 while a test runs.
        self._terminal_fd = os.dup(1)
        config.add_cleanup(lambda: os.close(self._terminal_fd))
        self._lock = threading.RLock()
        self._stop_event = threading.Event()
        self._displayed_line = ""

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        thread = threading.Thread(target=self._run_update_loop, name="golden-progress", daemon=True)
        thread.start()
        try:
            return (yield)
        finally:
            self._stop_event.set()
            thread.join()
            self._draw_line("")

    def _run_update_loop(self) -> None:
        start_time = time.monotonic()
        while not self._stop_event.wait(_UPDATE_INTERVAL_SECONDS):
            elapsed_seconds = time.monotonic() - start_time
            if elapsed_seconds <= _INITIAL_DELAY_SECONDS:
                continue
            counts = [recorder.progress for recorder in self._recorders]
            finished_count, total_count = map(sum, zip(*counts, strict=True))
            if finished_count < total_count:
                self._draw_line(format_progress(finished_count, total_count, elapsed_seconds))
            else:
                self._draw_line("")

    def _draw_line(self, line: str) -> None:
        """Display `line`, or erase the displayed line if `line` is empty."""
        with self._lock:
            if line:
                truncated_line = line[: shutil.get_terminal_size().columns - 1]
                os.write(self._terminal_fd, _NEXT_LINE_TEMPLATE.format(truncated_line).encode())
            elif self._displayed_line:
                os.write(self._terminal_fd, _ERASE_BELOW.encode())
            self._displayed_line = line

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        """Erase the progress line while pytest writes its output."""
        with self._lock:
            line = self._displayed_line
            self._draw_line("")
            yield
            self._draw_line(line)

    pytest_runtest_logstart = pytest_runtest_logfinish = pytest_runtest_logreport
