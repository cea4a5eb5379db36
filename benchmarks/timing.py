"""Wall-clock time and peak memory of a subprocess, with a check of its request counts."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks.servers import NO_LATENCY, Latencies, pop_request_counts, start_server

GOLDENEVAL_PATH = Path(sys.executable).with_name("goldeneval")
_MAX_SAMPLE_COUNT = 3
# A command that takes longer than this is not repeated.
_MAX_REPEATED_DURATION_SECONDS = 30
_MAX_ERROR_OUTPUT_LENGTH = 3000
# `ru_maxrss` is in bytes on macOS and in kilobytes on Linux.
_RSS_UNITS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10
_ITEM_TEMPLATE = """\
- id: item-{index}
  question: Can I return order {index}?
  expected:
    must_include: [14 days, receipt]
"""

type Command = Sequence[str | Path]
# Takes an empty directory, the server's URL and a workload. Writes the input files to the
# directory, and returns the command to run there.
type CommandFactory = Callable[[Path, str, Workload], Command]


@dataclass(frozen=True)
class Workload:
    title: str
    item_count: int
    latencies: Latencies = NO_LATENCY
    pytest_arguments: Sequence[str] = ()
    # The number of items that `pytest_arguments` select. None for all items.
    selected_item_count: int | None = None


class ProcessUsage(NamedTuple):
    duration_seconds: float
    # Of the largest process in the process tree.
    peak_memory_mb: float


@dataclass(frozen=True)
class TimingSummary:
    durations_seconds: list[float]
    peak_memory_mb: float
    has_timed_out: bool = False

    def __str__(self) -> str:
        durations = self.durations_seconds
        median_seconds = statistics.median(durations)
        if self.has_timed_out:
            return f"over {median_seconds:.0f} s"
        range_text = f" ({min(durations):.1f}-{max(durations):.1f})" if len(durations) > 1 else ""
        return f"{median_seconds:.1f} s{range_text}, {self.peak_memory_mb:.0f} MB"


def prepare_pytest_command(directory: Path, server_url: str, workload: Workload) -> Command:
    """Write the set file of `workload` to `directory`, and return the command that runs it."""
    items = (_ITEM_TEMPLATE.format(index=index) for index in range(workload.item_count))
    (directory / "set.yaml").write_text("".join(items))
    return [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--golden-set=set.yaml",
        f"--golden-target={server_url}",
        f"--golden-judge={server_url}",
        "--golden-concurrency=32",
        *workload.pytest_arguments,
    ]


def measure_workload(
    prepare_command: CommandFactory, workload: Workload, timeout_seconds: float
) -> TimingSummary:
    """Run `workload` up to `_MAX_SAMPLE_COUNT` times against a new server, and summarize it."""
    durations_seconds = []
    peak_memory_mb = 0.0
    with start_server(workload.latencies) as server_url:
        for _ in range(_MAX_SAMPLE_COUNT):
            with tempfile.TemporaryDirectory() as directory_name:
                directory = Path(directory_name)
                command = prepare_command(directory, server_url, workload)
                usage = measure_process(command, directory, timeout_seconds)
            if usage.duration_seconds >= timeout_seconds:
                return TimingSummary([timeout_seconds], usage.peak_memory_mb, has_timed_out=True)
            _verify_request_counts(server_url, workload.selected_item_count or workload.item_count)
            durations_seconds.append(usage.duration_seconds)
            peak_memory_mb = max(peak_memory_mb, usage.peak_memory_mb)
            if usage.duration_seconds >= _MAX_REPEATED_DURATION_SECONDS:
                break
    return TimingSummary(durations_seconds, peak_memory_mb)


def measure_process(command: Command, directory: Path, timeout_seconds: float) -> ProcessUsage:
    """Run `command` in `directory`, and kill it after `timeout_seconds`. Exit if it fails."""
    with tempfile.TemporaryFile() as output_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(command, cwd=directory, stdout=output_file, stderr=output_file)
        kill_timer = threading.Timer(timeout_seconds, process.kill)
        kill_timer.start()
        _, wait_status, resource_usage = os.wait4(process.pid, 0)
        duration_seconds = time.perf_counter() - start_time
        kill_timer.cancel()
        if wait_status and duration_seconds < timeout_seconds:
            output_file.seek(0)
            output = output_file.read().decode(errors="replace")[-_MAX_ERROR_OUTPUT_LENGTH:]
            exit_code = os.waitstatus_to_exitcode(wait_status)
            sys.exit(f"command {command} failed with exit code {exit_code}:\n{output}")
    return ProcessUsage(duration_seconds, resource_usage.ru_maxrss / _RSS_UNITS_PER_MB)


def _verify_request_counts(server_url: str, expected_count: int) -> None:
    request_counts = pop_request_counts(server_url)
    # The plugin's canary adds one judge request.
    allowed_judge_counts = (expected_count, expected_count + 1)
    if (
        request_counts.get("target", 0) != expected_count
        or request_counts.get("judge", 0) not in allowed_judge_counts
    ):
        sys.exit(f"expected {expected_count} requests to each endpoint, got {request_counts}")
