"""Benchmark of the dashboard on a long PostgreSQL history: `python -m benchmarks.dashboard`.

It starts a temporary PostgreSQL server, and exits with status 1 if a request takes over 200 ms.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

from benchmarks.seeding import seed_database, write_set
from benchmarks.timing import GOLDENEVAL_PATH, Command
from tests.support.postgresql import find_server_binaries, run_temporary_server

_MAX_LATENCY_MS = 200
_SAMPLE_COUNT = 20
_API_PATH = "/api/quality/golden"
# By row title. Each sample requests different runs and items, to avoid cache hits.
_PATH_TEMPLATES = {
    "overview": "/",
    "a run": "/runs/run-{run_index}",
    "runs": "/runs?offset={run_index}",
    "an item": "/runs/run-{run_index}/items/set/item-{item_index}",
    "two runs": "/compare?first=run-{other_run_index}&second=run-{run_index}",
    "API: latest": _API_PATH,
    "API: runs": _API_PATH + "/runs?offset={run_index}",
    "API: 100 runs": _API_PATH + "/runs?offset={run_index}&limit=100",
    "API: a run with all items": _API_PATH + "/runs/run-{run_index}?limit=1000",
    "API: an item's history": _API_PATH + "/items/set/item-{item_index}?limit=100",
    "API: OpenAPI": "/api/openapi.json",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--items", type=int, default=500)
    options = parser.parse_args()
    bin_directory = find_server_binaries()
    if bin_directory is None:
        sys.exit("`initdb` was not found; install PostgreSQL's server binaries")
    with (
        run_temporary_server(bin_directory) as server,
        tempfile.TemporaryDirectory() as directory_name,
    ):
        database_url = server.url
        directory = Path(directory_name)
        settings = {"db": database_url, "project": "bench"}
        (directory / "golden.config.yaml").write_text(json.dumps(settings))
        seed_database(
            database_url, write_set(directory / "set.yaml", options.items), options.runs, "bench"
        )
        _flush_database(database_url)
        max_latency_ms = _print_latency_table(directory, options.runs, options.items)
    if max_latency_ms > _MAX_LATENCY_MS:
        sys.exit(f"the slowest request took {max_latency_ms:.0f} ms, limit {_MAX_LATENCY_MS} ms")


def _flush_database(database_url: str) -> None:
    """Write the seeded rows to disk now, so that the write does not stall a measured request."""
    with psycopg.connect(database_url) as connection:
        connection.execute("CHECKPOINT")
    os.sync()


def _print_latency_table(directory: Path, run_count: int, item_count: int) -> float:
    """Print one row per path template, and return the maximum latency in milliseconds."""
    print(f"| request | median of {_SAMPLE_COUNT} | slowest |\n|---|---|---|")
    max_latency_ms = 0.0
    with _start_dashboard(directory) as client:
        for title, template in _PATH_TEMPLATES.items():
            paths = _iter_paths(template, run_count, item_count)
            latencies_ms = [_measure_latency_ms(client, path) for path in paths]
            median_ms = statistics.median(latencies_ms)
            print(f"| {title} | {median_ms:.0f} ms | {max(latencies_ms):.0f} ms |")
            max_latency_ms = max(max_latency_ms, *latencies_ms)
    return max_latency_ms


@contextmanager
def _start_dashboard(directory: Path) -> Iterator[httpx.Client]:
    """Run `goldeneval serve` in `directory`, and yield a client for it."""
    command: Command = [GOLDENEVAL_PATH, "serve", "--port=0", "--json"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            base_url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=base_url, trust_env=False) as client:
                client.get("/not-found")  # blocks until the server has started
                yield client
        finally:
            process.terminate()


def _iter_paths(template: str, run_count: int, item_count: int) -> Iterator[str]:
    """Yield `_SAMPLE_COUNT` paths from `template`, evenly spaced over the runs and items."""
    for sample_index in range(_SAMPLE_COUNT):
        run_index = sample_index * run_count // _SAMPLE_COUNT
        yield template.format(
            run_index=run_index,
            other_run_index=run_count - 1 - run_index,
            item_index=sample_index * item_count // _SAMPLE_COUNT,
        )


def _measure_latency_ms(client: httpx.Client, path: str) -> float:
    start_time = time.perf_counter()
    response = client.get(path).raise_for_status()
    latency_ms = 1000 * (time.perf_counter() - start_time)
    if _has_integrity_warning(response):
        sys.exit(f"the response for path={path!r} has a history integrity warning")
    return latency_ms


def _has_integrity_warning(response: httpx.Response) -> bool:
    if response.headers["Content-Type"].startswith("application/json"):
        return bool(response.json().get("warnings"))
    return 'role="alert"' in response.text


if __name__ == "__main__":
    main()
