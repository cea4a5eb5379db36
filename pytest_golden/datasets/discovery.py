"""Discovery of set files in directories that also contain other files."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from pytest_golden.config.loader import SETTINGS_FILE_NAME
from pytest_golden.core.errors import ErrorCode
from pytest_golden.datasets.columns import get_columns
from pytest_golden.datasets.dialects import find_dialect
from pytest_golden.datasets.formats.ask_ai import is_ask_ai_fixture
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import (
    SUPPORTED_SUFFIXES,
    UNSUPPORTED_SPREADSHEET_SUFFIXES,
    YAML_SUFFIXES,
    find_records,
    read_content,
)
from pytest_golden.parsing.nodes import ensure_list
from pytest_golden.parsing.table_reader import Table, normalize_column_name

# `~$name.xlsx` is Excel's lock file for an open workbook.
_EXCLUDED_PATTERNS = (SETTINGS_FILE_NAME, "*.answers.*", "*.baseline.json", "*.schema.json", "~$*")
_TEST_CASE_KEYS = {"question", "turns", "query", "prompt", "input", "expected", "assert"}
# Check names that are also keys in answer files.
_AMBIGUOUS_CHECK_KEYS = {"reference", "sources"}
# A directory with both of these files is a run directory.
_RUN_MARKER_FILE_NAMES = ("run.json", "outputs.jsonl")
_RUN_FILE_NAMES = (*_RUN_MARKER_FILE_NAMES, "scores.jsonl", "traces.jsonl", "report.json")


def read_set_files(
    paths: Iterable[Path], diagnostics: DiagnosticCollector
) -> Iterator[tuple[Path, Any]]:
    """Yield (path, content) once for each set file in `paths`; content is None if unreadable.

    Only the files in a directory are filtered; a file that `paths` lists is never skipped.
    """
    visited_paths: set[Path] = set()
    for path in paths:
        is_directory = path.is_dir()
        has_set_file = False
        for file_path in _list_candidate_files(path) if is_directory else [path]:
            if file_path.resolve() in visited_paths:
                has_set_file = True
                continue
            file_diagnostics = DiagnosticCollector()
            content = read_content(file_path, file_diagnostics, get_columns())
            if is_directory and _should_skip_file(file_path, content):
                continue
            has_set_file = True
            visited_paths.add(file_path.resolve())
            diagnostics.add_diagnostics(file_diagnostics.get_sorted_diagnostics())
            yield file_path, content
        if not has_set_file:
            message = f"the directory contains no set file ({', '.join(SUPPORTED_SUFFIXES)})"
            diagnostics.add(path, 0, message, ErrorCode.NOT_FOUND)


def _list_candidate_files(directory: Path) -> list[Path]:
    paths = sorted(path for path in directory.rglob("*") if _is_candidate_file(path, directory))
    supported_stems = {path.with_suffix("") for path in paths if _has_supported_suffix(path)}
    # An unsupported spreadsheet is an error, unless a copy exists in a supported format.
    return [
        path
        for path in paths
        if _has_supported_suffix(path) or path.with_suffix("") not in supported_stems
    ]


def _has_supported_suffix(path: Path) -> bool:
    return path.suffix.lower() in SUPPORTED_SUFFIXES


def _is_candidate_file(path: Path, directory: Path) -> bool:
    has_known_suffix = path.suffix.lower() in SUPPORTED_SUFFIXES + UNSUPPORTED_SPREADSHEET_SUFFIXES
    if not has_known_suffix or path.is_dir():
        return False
    # Hidden directories belong to tools; editors and macOS create hidden copies of files.
    is_hidden = any(part.startswith(".") for part in path.relative_to(directory).parts)
    is_run_file = path.name in _RUN_FILE_NAMES and all(
        path.with_name(name).exists() for name in _RUN_MARKER_FILE_NAMES
    )
    is_excluded = any(fnmatch(path.name, pattern) for pattern in _EXCLUDED_PATTERNS)
    return not (is_hidden or is_run_file or is_excluded)


def _should_skip_file(path: Path, content: Any) -> bool:
    """Return True only if `content` is clearly not a set, so that an invalid set is reported."""
    if is_ask_ai_fixture(content):
        return True
    if path.suffix.lower() in YAML_SUFFIXES or find_dialect(content):
        return False
    if isinstance(content, dict):
        return _is_unrelated_document(content)
    keys = _collect_keys(find_records(content))
    check_keys = {name for name, column in get_columns().items() if column.keys[0] == "expected"}
    if (keys & check_keys) - _AMBIGUOUS_CHECK_KEYS:
        return False
    is_label_file = {"answer", "label"} <= keys
    is_answer_file = {"id", "answer"} <= keys and not (
        keys & _TEST_CASE_KEYS or isinstance(content, Table)
    )
    return is_label_file or is_answer_file


def _is_unrelated_document(content: dict[str, Any]) -> bool:
    if {"run_id", "verdict"} <= content.keys() or "json-schema.org" in str(content.get("$schema")):
        return True
    nested_records = [
        record for value in content.values() for record in find_records(ensure_list(value))
    ]
    if _collect_keys([content]) & {"items", "tests"}:
        return False
    return bool(content) and not _collect_keys([content, *nested_records]) & _TEST_CASE_KEYS


def _collect_keys(records: list[dict[str, Any]]) -> set[str]:
    return set(map(normalize_column_name, set().union(*records)))
