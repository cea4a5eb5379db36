"""The checks under `state`, which inspect an attempt's work directory and its diff."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.processes import run_process
from pytest_golden.core.queries import build_jq_predicate
from pytest_golden.core.text import format_count
from pytest_golden.models.results import Check
from pytest_golden.models.state_checks import FileText, LogQuery, StateCheck
from pytest_golden.targets.process_errors import raise_for_process_error
from pytest_golden.targets.workdir import Workdir

MAX_FILE_BYTES = 100_000_000
# Runs in a subprocess, because jq cannot be interrupted and can read environment variables.
_COUNT_RECORDS_SCRIPT = """\
import sys, jq
program = jq.compile(sys.argv[1])
try:
    print(sum(program.input_text(sys.stdin.buffer.read().decode())))
except ValueError as error:
    print(error)
"""

# Whether the check passed, and the reason.
type _CheckOutcome = tuple[bool, str]


class _PreconditionError(Exception):
    """A file is missing or invalid, which fails the check before its condition is evaluated."""


async def check_state(check: StateCheck, workdir: Workdir, diff: str) -> Check:
    """Evaluate `check` against the files in `workdir`, or against `diff`."""
    try:
        passed, reason = await _evaluate_check(check, workdir, diff)
    except _PreconditionError as error:
        passed, reason = False, str(error)
    return Check(name=check.check_type, passed=passed, reason=reason)


async def _evaluate_check(check: StateCheck, workdir: Workdir, diff: str) -> _CheckOutcome:
    if check.file_exists:
        _resolve_existing_path(workdir.path, check.file_exists)
        return True, f"{check.file_exists} exists"
    if check.file_contains:
        return _check_file_contains(workdir.path, check.file_contains)
    if check.log_contains:
        return await _check_log_contains(workdir, check.log_contains)
    if check.git_diff_contains:
        return _check_diff_contains(diff, check.git_diff_contains)
    assert check.cmd_exit0, "a StateCheck has exactly one of its five keys"
    return await _check_command_succeeds(workdir, check.cmd_exit0)


def _check_file_contains(root_directory: Path, expected: FileText) -> _CheckOutcome:
    passed = _normalize_newlines(expected.text) in _read_text(root_directory, expected.path)
    return passed, f'{expected.path} {"has" if passed else "lacks"} "{expected.text}"'


def _check_diff_contains(diff: str, expected_text: str) -> _CheckOutcome:
    normalized_text = _normalize_newlines(expected_text)
    passed = any(normalized_text in block for block in _iter_added_blocks(diff))
    return passed, f'the added lines {"have" if passed else "lack"} "{expected_text}"'


async def _check_command_succeeds(workdir: Workdir, script: str) -> _CheckOutcome:
    result = await workdir.run_check(script)
    outcome = result.error_with_output if result.error_message else "succeeded"
    return not result.error_message, f"`{script.strip()}` {outcome}"


async def _check_log_contains(workdir: Workdir, query: LogQuery) -> _CheckOutcome:
    root_directory = workdir.path
    paths = sorted(path.relative_to(root_directory) for path in root_directory.glob(query.files))
    if not paths:
        raise _PreconditionError(f"no file matches {query.files}")
    result = await run_process(
        [sys.executable, "-S", "-P", "-c", _COUNT_RECORDS_SCRIPT, build_jq_predicate(query.where)],
        root_directory,
        {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "PYTHONUTF8": "1"},
        workdir.timeout_seconds,
        stdin="\n".join(_read_text(root_directory, path) for path in paths).encode(),
    )
    raise_for_process_error(result, "log_contains cannot be checked: jq")
    output = result.stdout.decode().strip()
    if not output.isdigit():
        raise _PreconditionError(f"{query.files} is not JSON: {output}")
    record_count = int(output)
    reason = f"{query.files} has {format_count(record_count, 'record')} with {query.where}"
    return record_count > 0, reason


def _resolve_existing_path(root_directory: Path, relative_path: str | Path) -> Path:
    """Resolve the symlinks in `relative_path`, which must exist inside `root_directory`."""
    path = Path(os.path.realpath(root_directory / relative_path))
    if not path.is_relative_to(root_directory):
        raise _PreconditionError(
            f"{relative_path} is a symlink to a path outside the work directory"
        )
    if not path.exists():
        raise _PreconditionError(f"{relative_path} does not exist")
    return path


def _read_text(root_directory: Path, relative_path: str | Path) -> str:
    path = _resolve_existing_path(root_directory, relative_path)
    if not path.is_file():
        raise _PreconditionError(f"{relative_path} is not a file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise MeasurementError(
            f"{relative_path} exceeds the limit of {MAX_FILE_BYTES / 1e6:g} MB for a check",
            ErrorCode.LIMIT_EXCEEDED,
        )
    return _normalize_newlines(path.read_bytes().decode("utf-8-sig", "replace"))


def _normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n")


def _iter_added_blocks(diff: str) -> Iterator[str]:
    """Yield each block of consecutive added lines in `diff`."""
    is_in_hunk = False
    added_lines: list[str] = []
    for line in _normalize_newlines(diff).split("\n"):
        if is_in_hunk and line.startswith("+"):
            added_lines.append(f"{line[1:]}\n")
            continue
        if added_lines:
            yield "".join(added_lines)
        added_lines = []
        is_in_hunk = line.startswith("@@") or (is_in_hunk and not line.startswith("diff "))
