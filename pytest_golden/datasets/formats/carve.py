"""Conversion of carve's `{suite, cases}` files to the native format."""

import difflib
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.text import format_suggestion
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.nodes import (
    LocatedDict,
    LocatedList,
    attach_line,
    create_located_dict,
    create_located_list,
    resolve_scalars,
)

_ITEM_KEYS_BY_CASE_KEY = {
    "id": "id",
    "prompt": "question",
    "version": "version",
    "k": "k",
    "tags": "tags",
}
_CASE_KEYS = [*_ITEM_KEYS_BY_CASE_KEY, "setup", "assert"]
_MIN_TYPO_SIMILARITY = 0.8
_SETUP_PREFIX = 'export CARVE_SRC="${CARVE_SRC:-$GOLDEN_PROJECT_DIR}"\n'
# Maps an assertion type to its list under `expected` and to the key of its entry in that list.
_CHECKS_BY_ASSERTION_TYPE = {
    "contains": ("must_match", "literal"),
    "not_contains": ("must_not_match", "literal"),
    "regex": ("must_match", "js"),
    "not_regex": ("must_not_match", "js"),
    "llm-rubric": ("rubric", None),
    "file_exists": ("state", "file_exists"),
    "file_contains": ("state", "file_contains"),
    "cmd_exit0": ("state", "cmd_exit0"),
    "git_diff_contains": ("state", "git_diff_contains"),
    "log_contains": ("state", "log_contains"),
}
# The value of these assertion types has two operands, separated by `::`.
_OPERAND_NAMES = {"file_contains": ("path", "text"), "log_contains": ("files", "where")}


def is_carve(content: object) -> bool:
    return isinstance(content, LocatedDict) and "cases" in content and "items" not in content


def convert_carve(
    content: LocatedDict, path: Path, diagnostics: DiagnosticCollector
) -> LocatedDict:
    """Convert `content`, keeping its line numbers so that diagnostics refer to the carve file."""
    cases = content["cases"]
    cases_line = content.lines["cases"]
    items = create_located_list([])
    if isinstance(cases, LocatedList):
        converter = _CaseConverter(path, diagnostics)
        for line, case in cases.iter_entries():
            items.append_entry(converter.convert_case(case, line), line)
    else:
        diagnostics.add(path, cases_line, "cases must be a list")
    document = create_located_dict({"items": items}, {"items": cases_line})
    if not _is_null(content.get("suite")):
        document.set_entry("name", content["suite"], content.lines["suite"])
    return document


class _CaseConverter:
    def __init__(self, path: Path, diagnostics: DiagnosticCollector) -> None:
        self._path = path
        self._diagnostics = diagnostics

    def convert_case(self, case: object, line: int) -> object:
        if not isinstance(case, LocatedDict):
            return case  # the loader reports it
        fields = {key: value for key, value in case.items() if not _is_null(value)}
        for key in fields.keys() - _CASE_KEYS:
            self._report_misspelt_key(key, case.lines[key])
        if "prompt" not in fields:
            message = "the case has no prompt, which is its question"
            self._diagnostics.add(self._path, line, message, ErrorCode.MISSING_VALUE)
        item = create_located_dict({}, {})
        for case_key, item_key in _ITEM_KEYS_BY_CASE_KEY.items():
            if case_key in fields:
                item.set_entry(item_key, fields[case_key], case.lines[case_key])
        if "setup" in fields:
            setup = fields["setup"]
            if isinstance(setup, str):
                setup = _SETUP_PREFIX + setup
            item.set_entry("setup", setup, case.lines["setup"])
        assertions_line = case.lines.get("assert", line)
        expected = self._convert_assertions(fields.get("assert"), assertions_line)
        item.set_entry("expected", expected, assertions_line)
        return item

    def _report_misspelt_key(self, key: str, line: int) -> None:
        # carve ignores unknown keys, but `tag` or `setpu` would silently change the result.
        if difflib.get_close_matches(key.lower(), _CASE_KEYS, cutoff=_MIN_TYPO_SIMILARITY):
            message = f"unknown key {key!r}; {format_suggestion(key, _CASE_KEYS)}"
            self._diagnostics.add(self._path, line, message, ErrorCode.UNKNOWN_KEY)

    def _convert_assertions(self, assertions: object, assertions_line: int) -> LocatedDict:
        expected = create_located_dict({}, {})
        if not isinstance(assertions, LocatedList) or not assertions:
            message = 'assert must be a list of {"type": ..., "value": ...}'
            code = ErrorCode.INVALID_VALUE if assertions else ErrorCode.MISSING_VALUE
            self._diagnostics.add(self._path, assertions_line, message, code)
            return expected
        for line, assertion in assertions.iter_entries():
            try:
                check_key, entry = _convert_assertion(assertion)
            except InputError as error:
                self._diagnostics.add(self._path, line, str(error), error.code)
                continue
            if check_key not in expected:
                expected.set_entry(check_key, create_located_list([]), line)
            expected[check_key].append_entry(attach_line(entry, line), line)
        return expected


def _convert_assertion(assertion: object) -> tuple[str, object]:
    """Return the key under `expected` and the list entry that are equivalent to `assertion`."""
    fields = assertion if isinstance(assertion, dict) else {}
    assertion_type = str(fields.get("type", ""))
    value = fields.get("value")
    if assertion_type not in _CHECKS_BY_ASSERTION_TYPE:
        suggestion = format_suggestion(assertion_type, list(_CHECKS_BY_ASSERTION_TYPE))
        message = f"unknown assert type {assertion_type!r}; {suggestion}"
        raise InputError(message, ErrorCode.INVALID_VALUE)
    if not value or not isinstance(resolve_scalars(value), str):
        message = f"the value of {assertion_type} must be text that is not empty"
        raise InputError(message, ErrorCode.INVALID_VALUE)
    if operand_names := _OPERAND_NAMES.get(assertion_type):
        left, _, right = value.partition("::")
        if not (left and right):
            syntax = "::".join(operand_names).upper()
            message = f"the value of {assertion_type} must be written as {syntax}"
            raise InputError(message, ErrorCode.INVALID_VALUE)
        value = dict(zip(operand_names, (left, right), strict=True))
    check_key, entry_key = _CHECKS_BY_ASSERTION_TYPE[assertion_type]
    return check_key, {entry_key: value} if entry_key else value


def _is_null(value: object) -> bool:
    return resolve_scalars(value) is None
