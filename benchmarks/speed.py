"""Benchmark of pytest processes against a loopback server: `python -m benchmarks.speed`."""

import statistics
import subprocess
import tempfile
import venv
from importlib import metadata
from pathlib import Path

from benchmarks.servers import Latencies
from benchmarks.timing import (
    Command,
    Workload,
    measure_process,
    measure_workload,
    prepare_pytest_command,
)

_PROJECT_ROOT = Path(__file__).parent.parent
_WORKLOAD_TIMEOUT_SECONDS = 300
_OVERHEAD_TIMEOUT_SECONDS = 60
_OVERHEAD_ROUND_COUNT = 100
_WORKLOADS = [
    Workload(
        "one of 2,000 items with `-k`",
        2000,
        pytest_arguments=["-k", "[item-7]"],
        selected_item_count=1,
    ),
    Workload("200 items, bot 1 s, judge 0.5 s", 200, Latencies(1, 0.5)),
    Workload("the same with `-n 2`", 200, Latencies(1, 0.5), pytest_arguments=["-n", "2"]),
    Workload("2,000 items, instant servers", 2000),
    Workload("20,000 items, instant servers", 20_000),
]


def main() -> None:
    print("| work | median (range), peak memory |\n|---|---|")
    for workload in _WORKLOADS:
        summary = measure_workload(prepare_pytest_command, workload, _WORKLOAD_TIMEOUT_SECONDS)
        print(f"| {workload.title} | {summary} |", flush=True)
    with tempfile.TemporaryDirectory() as directory_name:
        for title, overhead_ms in _measure_inactive_overhead(Path(directory_name)).items():
            print(f"| installed but unused: {title} | adds {overhead_ms:.0f} ms |")


def _measure_inactive_overhead(directory: Path) -> dict[str, float]:
    """Return the median milliseconds that the inactive plugin adds to pytest, by row title.

    Every round runs all environments, so that drift in the machine's speed affects them equally.
    """

    def measure_seconds(pytest_command: Command) -> float:
        command = [*pytest_command, "test_empty.py"]
        return measure_process(command, directory, _OVERHEAD_TIMEOUT_SECONDS).duration_seconds

    (directory / "test_empty.py").write_text("def test_empty(): pass")
    reference_pytest = _create_environment(directory / "pytest-only")
    full_pytest = _create_environment(directory / "full", _PROJECT_ROOT)
    no_deps_pytest = _create_environment(directory / "no-deps", "--no-deps", _PROJECT_ROOT)
    commands: dict[str, Command] = {
        "the plugin itself": [no_deps_pytest],
        "with its dependencies": [full_pytest],
        "the same with `-p no:anyio`": [full_pytest, "-pno:anyio"],
    }
    overheads_ms: dict[str, list[float]] = {title: [] for title in commands}
    for _ in range(_OVERHEAD_ROUND_COUNT):
        reference_seconds = measure_seconds([reference_pytest])
        for title, command in commands.items():
            overheads_ms[title].append(1000 * (measure_seconds(command) - reference_seconds))
    return {title: statistics.median(samples) for title, samples in overheads_ms.items()}


def _create_environment(venv_directory: Path, *pip_arguments: str | Path) -> Path:
    """Install pytest and `pip_arguments` in a new `venv_directory`, and return pytest's path."""
    venv.create(venv_directory, with_pip=True, symlinks=True)
    pip_command: Command = [venv_directory / "bin/pip", "install", "--quiet"]
    subprocess.run([*pip_command, f"pytest=={metadata.version('pytest')}"], check=True)
    if pip_arguments:
        subprocess.run([*pip_command, *pip_arguments], check=True)
    return venv_directory / "bin/pytest"


if __name__ == "__main__":
    main()
