"""Benchmark of a run and of each command on a long history: `python -m benchmarks.history`."""

import asyncio
import json
import statistics
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from benchmarks.seeding import seed_database, write_set
from benchmarks.servers import NO_LATENCY, start_server
from benchmarks.timing import GOLDENEVAL_PATH, Command, measure_process
from tests.support.postgresql import (
    create_temporary_schema,
    find_server_binaries,
    run_temporary_server,
)

_RUN_COUNT = 1000
_ITEM_COUNT = 500
_SAMPLE_COUNT = 5
_ROUND_TRIP_MS = 20
_RUN_TIMEOUT_SECONDS = 120
_COMMAND_TIMEOUT_SECONDS = 600
_PROXY_BUFFER_BYTES = 2**20
_SEEDED_PROJECT = "seeded"
_SUBCOMMANDS = [
    "gate",
    "history",
    "history item-7",
    "compare run-1 run-999",
    "baseline seeded.baseline.json",
    "report run-999 --json",
    "accept run-999 --reason=timing",
    "verify",
    "prune --keep=900",
]


class _DatabaseUrls(NamedTuple):
    seeded: str
    empty: str


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as directory_name,
        start_server(NO_LATENCY) as target_url,
        run_temporary_server(find_server_binaries()) as postgresql_server,
        create_temporary_schema(postgresql_server.url) as seeded_url,
        create_temporary_schema(postgresql_server.url) as empty_url,
        _start_latency_proxy(seeded_url) as proxied_seeded_url,
        _start_latency_proxy(empty_url) as proxied_empty_url,
    ):
        directory = Path(directory_name)
        sqlite_urls = _DatabaseUrls(
            f"sqlite:///{directory}/seeded.db", f"sqlite:///{directory}/empty.db"
        )
        set_path = write_set(directory / "set.yaml", _ITEM_COUNT)
        for database_url in (sqlite_urls.seeded, seeded_url):
            seed_database(database_url, set_path, _RUN_COUNT, _SEEDED_PROJECT)
        urls_by_title = {
            "SQLite": sqlite_urls,
            "PostgreSQL": _DatabaseUrls(seeded_url, empty_url),
            f"PostgreSQL, {_ROUND_TRIP_MS} ms round trip": _DatabaseUrls(
                proxied_seeded_url, proxied_empty_url
            ),
        }
        _print_run_table(directory, target_url, urls_by_title)
        _print_command_table(directory, sqlite_urls.seeded, seeded_url)


def _print_run_table(
    directory: Path, target_url: str, urls_by_title: dict[str, _DatabaseUrls]
) -> None:
    """Print the median duration of a run without a history, and the median that a history adds.

    The two alternate, so that drift in the machine's speed affects them equally.
    """
    print(f"| database | on an empty database | added by {_RUN_COUNT:,} runs |\n|---|---|---|")
    for title, urls in urls_by_title.items():
        empty_durations = []
        added_durations = []
        for _ in range(_SAMPLE_COUNT):
            # A unique project name, so that earlier samples are not this run's history.
            empty_seconds = _measure_run(directory, target_url, urls.empty, f"new-{uuid.uuid4()}")
            seeded_seconds = _measure_run(directory, target_url, urls.seeded, _SEEDED_PROJECT)
            empty_durations.append(empty_seconds)
            added_durations.append(seeded_seconds - empty_seconds)
        empty_median = statistics.median(empty_durations)
        added_median = statistics.median(added_durations)
        print(f"| {title} | {empty_median:.2f} s | {added_median:+.2f} s |", flush=True)


def _measure_run(directory: Path, target_url: str, database_url: str, project: str) -> float:
    """Write the settings file to `directory`, and return the duration of a run in seconds."""
    settings = {"db": database_url, "project": project, "judge": "none"}
    (directory / "golden.config.yaml").write_text(json.dumps(settings))
    options = ["-q", "--golden-set=set.yaml", f"--golden-target={target_url}"]
    command = [sys.executable, "-m", "pytest", *options]
    return measure_process(command, directory, _RUN_TIMEOUT_SECONDS).duration_seconds


def _print_command_table(directory: Path, sqlite_url: str, postgresql_url: str) -> None:
    print("\n| `goldeneval` | SQLite | PostgreSQL |\n|---|---|---|")
    sqlite_durations = _measure_subcommands(directory, sqlite_url)
    postgresql_durations = _measure_subcommands(directory, postgresql_url)
    for subcommand in _SUBCOMMANDS:
        sqlite_seconds = sqlite_durations[subcommand]
        postgresql_seconds = postgresql_durations[subcommand]
        print(f"| `{subcommand}` | {sqlite_seconds:.1f} s | {postgresql_seconds:.1f} s |")


def _measure_subcommands(directory: Path, database_url: str) -> dict[str, float]:
    """Return the duration in seconds of each of `_SUBCOMMANDS`.

    They use the project in the settings file that `_measure_run` wrote last: the seeded one.
    """
    durations = {}
    for subcommand in _SUBCOMMANDS:
        command: Command = [GOLDENEVAL_PATH, *subcommand.split(), f"--db={database_url}"]
        usage = measure_process(command, directory, _COMMAND_TIMEOUT_SECONDS)
        durations[subcommand] = usage.duration_seconds
    return durations


@contextmanager
def _start_latency_proxy(database_url: str) -> Iterator[str]:
    """Yield the URL of a TCP proxy to `database_url` that adds `_ROUND_TRIP_MS` of latency."""
    upstream_url = sa.make_url(database_url)
    one_way_delay_seconds = _ROUND_TRIP_MS / 1000 / 2
    loop = asyncio.new_event_loop()

    async def forward_stream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while chunk := await reader.read(_PROXY_BUFFER_BYTES):
            loop.call_later(one_way_delay_seconds, writer.write, chunk)
        loop.call_later(one_way_delay_seconds, writer.close)

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        upstream_reader, upstream_writer = await asyncio.open_connection(
            upstream_url.host, upstream_url.port
        )
        await asyncio.gather(
            forward_stream(reader, upstream_writer), forward_stream(upstream_reader, writer)
        )

    server = loop.run_until_complete(asyncio.start_server(handle_connection, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield upstream_url.set(port=server.sockets[0].getsockname()[1]).render_as_string()
    finally:
        loop.call_soon_threadsafe(server.close)


if __name__ == "__main__":
    main()
