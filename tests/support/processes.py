"""Poll the state of other threads and processes."""

import os
import time
from pathlib import Path


def wait_until(predicate, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not predicate():
        assert time.monotonic() < deadline, f"predicate is still false after {timeout_seconds} s"
        time.sleep(0.02)


def has_process_exited(pid):
    """Return whether `pid` has exited. A zombie counts, because a container may never reap it."""
    try:
        os.kill(int(pid), 0)
        return ") Z " in Path(f"/proc/{int(pid)}/stat").read_text()
    except FileNotFoundError:  # The process exited after `os.kill`, or the system has no /proc.
        return False
    except ProcessLookupError:
        return True
