"""Conversion of promptfoo tests to import records: variables to fields, assertions to checks."""

import csv
import glob
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import regex

from pytest_golden.core.errors import ErrorCode
from pytest_golden.datasets.columns import get_columns
from pytest_golden.datasets.conversion import ConversionWarnings, ImportRecord
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import SUPPORTED_SUFFIXES, read_content
from pytest_golden.parsing.nodes import (
    JsonLiteral,
    LocatedDict,
    ParseError,
    create_located_dict,
    ensure_list,
)
from pytest_golden.parsing.table_reader import Table

_FILE_PREFIX = "file://"
_MAX_VARIABLE_COMBINATIONS = 1000
_VARIABLE_REFERENCE = re.compile(r"\{\{\s*(\w+)\s*}}")
_TEMPLATE_OR_FILE_REFERENCE = re.compile(r"\{\{|\{%|^file://|^package:")
# `type(threshold):value`. A cell that does not start with a type is the exact expected answer.
_ASSERTION_CELL = re.compile(
    r"([a-z][a-z0-9]*(?:-[a-z0-9]+)*)(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL
)
_VALUELESS_ASSERTION_TYPE = re.compile(r"(not-)?(is|contains|context|answer)-.*|moderation")
# Maps an assertion type, without the `i` of `icontains`, to a column name and to a function
# that builds the column's value from the assertion's strings.
_CHECKS_BY_ASSERTION_TYPE: dict[str, tuple[str, Callable[[list[str]], Any]]] = {
    "contains": ("must_include", list),
    "contains-all": ("must_include", list),
    "contains-any": ("must_include", lambda texts: [{"any": texts}]),
    "not-contains": ("must_not_include", list),
    "not-contains-any": ("must_not_include", list),
    "regex": ("must_match", list),
    "not-regex": ("must_not_match", list),
    "equals": ("must_match", lambda texts: [rf"\A{_escape_regex(texts[0])}\Z"]),
    "not-equals": ("must_not_match", lambda texts: [rf"\A{_escape_regex(texts[0])}\Z"]),
    "starts-with": ("must_match", lambda texts: [rf"\A{_escape_regex(texts[0])}"]),
    "not-starts-with": ("must_not_match", lambda texts: [rf"\A{_escape_regex(texts[0])}"]),
    "llm-rubric": ("rubric", list),
    "grade": ("rubric", list),
    "g-eval": ("rubric", list),
    "model-graded-closedqa": ("rubric", list),
    "factuality": ("reference", "".join),
    "model-graded-factuality": ("reference", "".join),
}


class PromptfooImporter:
    def __init__(self, diagnostics: DiagnosticCollector, warnings: ConversionWarnings) -> None:
        self._diagnostics = diagnostics
        self._warnings = warnings

    def iter_records(self, content: Any, path: Path) -> Iterator[ImportRecord]:
        """Yield the records of `content`, which is a configuration, a list of tests or a table."""
        config = content
        if not isinstance(config, LocatedDict):
            config = create_located_dict({"tests": content}, {})
        for key in config.keys() - {"tests", "defaultTest"}:
            if key != "prompts" or not all(map(_is_single_variable, ensure_list(config[key]))):
                self._warnings.add(f"the setting {key}", path, config.lines[key])
        default_test = config.get("defaultTest", {})
        if not isinstance(default_test, dict):
            self._warnings.add("a defaultTest in another file", path, config.lines["defaultTest"])
            default_test = {}
        for test_path, line, test in self._iter_tests(config.get("tests"), path):
            base_record = ImportRecord(test_path, line, {})
            _copy_fields(default_test, base_record)
            _copy_fields(test, base_record)
            for record in self._expand_variables(base_record):
                self._import_assertions(default_test, record)
                self._import_assertions(test, record)
                yield record

    def _iter_tests(
        self, tests: Any, path: Path, *, is_included_file: bool = False
    ) -> Iterator[tuple[Path, int, Any]]:
        """Yield (path, line, test) for `tests`, following file references one level deep."""
        if isinstance(tests, Table):
            yield from ((path, line, _parse_test_row(row)) for line, row in tests.iter_entries())
            return
        for test in ensure_list(tests):
            if isinstance(test, LocatedDict):
                yield path, test.first_line, test
                continue
            is_reference = isinstance(test, str) and not is_included_file
            included_paths = _resolve_file_reference(test, path.parent) if is_reference else []
            if not included_paths:
                message = f"the tests {test!r} are not in a YAML, JSON or table file here"
                code = ErrorCode.NOT_FOUND if is_reference else ErrorCode.INVALID_VALUE
                self._diagnostics.add(path, 0, message, code)
            for included_path in included_paths:
                content = read_content(included_path, self._diagnostics, ["__expected"])
                if content is not None:
                    yield from self._iter_tests(content, included_path, is_included_file=True)

    def _expand_variables(self, record: ImportRecord) -> Iterator[ImportRecord]:
        """Yield a copy of `record` for each combination of its variables that list strings."""
        variables = {name: record.fields[name] for name in sorted(record.variable_names)}
        for name, value in variables.items():
            if isinstance(value, str) and value.startswith(_FILE_PREFIX):
                self._add_warning(f"the file that the variable {name} names", record)
                del record.fields[name]
        list_variables = {
            name: value
            for name, value in variables.items()
            if value and isinstance(value, list) and isinstance(value[0], str)
        }
        if record.fields.get("test.options") == {"disableVarExpansion": "true"}:
            del record.fields["test.options"]
            list_variables = {}
        if math.prod(map(len, list_variables.values())) > _MAX_VARIABLE_COMBINATIONS:
            message = (
                f"the lists under vars make more than {_MAX_VARIABLE_COMBINATIONS:,} tests; "
                "shorten them"
            )
            self._diagnostics.add(record.path, record.line, message, ErrorCode.LIMIT_EXCEEDED)
            return
        for values in itertools.product(*list_variables.values()):
            fields = record.fields | dict(zip(list_variables, values, strict=True))
            yield replace(record, fields=fields, item=create_located_dict({}, {}))

    def _import_assertions(self, parent: dict[str, Any], record: ImportRecord) -> None:
        """Add the assertions of `parent`, a test or an `assert-set`, to the item of `record`."""
        for assertion in ensure_list(parent.get("assert") or []):
            raw_type = assertion.get("type") if isinstance(assertion, dict) else None
            assertion_type = "" if raw_type is None else str(raw_type)
            if not assertion_type:
                self._add_warning("the assertion with no type", record)
            elif assertion_type == "assert-set" and "threshold" not in assertion:
                self._import_assertions(assertion, record)
            elif not self._import_assertion(assertion_type, assertion, record):
                self._add_warning(f"the assertion {assertion_type}", record)

    def _import_assertion(
        self, assertion_type: str, assertion: dict[str, Any], record: ImportRecord
    ) -> bool:
        """Add `assertion` to the item of `record`, and return whether that was possible."""
        # With a transform it does not test the answer, and with weight 0 it never fails.
        if "transform" in assertion or assertion.get("weight") == "0":
            return False
        check = _convert_assertion(assertion_type, assertion, record)
        if check is None:
            return False
        column_name, value = check
        try:
            get_columns()[column_name].set_value(record.item, value, record.line)
        except ParseError:
            return False
        is_case_sensitive = assertion_type.removeprefix("not-").startswith("contains")
        if is_case_sensitive and column_name.startswith("must"):
            self._add_warning(f"the letter case that {assertion_type} demands", record)
        imported_keys = {"type", "value"}
        if assertion_type == "latency":
            imported_keys.add("threshold")
        for key in assertion.keys() - imported_keys:
            self._add_warning(f"the {key} of {assertion_type}", record)
        return True

    def _add_warning(self, description: str, record: ImportRecord) -> None:
        self._warnings.add(description, record.path, record.line)


def _copy_fields(test: dict[str, Any], record: ImportRecord) -> None:
    for key, value in test.items():
        if key == "vars" and isinstance(value, dict):
            record.fields |= value
            record.variable_names |= value.keys()
        elif key == "metadata" and isinstance(value, dict):
            record.fields |= {f"metadata.{name}": child for name, child in value.items()}
        elif key != "assert":
            record.fields[f"test.{key}"] = value


def _escape_regex(text: str) -> str:
    return regex.escape(text, literal_spaces=True)


def _is_single_variable(prompt: Any) -> bool:
    return bool(_VARIABLE_REFERENCE.fullmatch(str(prompt).strip()))


def _resolve_file_reference(reference: str, directory: Path) -> list[Path]:
    pattern = reference.removeprefix(_FILE_PREFIX)
    # `Path.glob` rejects an absolute pattern.
    names = glob.glob(pattern, root_dir=directory, recursive=True)  # noqa: PTH207
    return [directory / name for name in sorted(names) if name.lower().endswith(SUPPORTED_SUFFIXES)]


def _convert_assertion(
    assertion_type: str, assertion: dict[str, Any], record: ImportRecord
) -> tuple[str, Any] | None:
    """Return the column name and value that are equivalent to `assertion`, or None."""
    value = assertion.get("value")
    if assertion_type in ("is-refusal", "not-is-refusal"):
        return "refuses", JsonLiteral("true" if assertion_type == "is-refusal" else "false")
    if assertion_type == "latency" and "threshold" in assertion:
        return "max_latency_ms", assertion["threshold"]
    if assertion_type == "is-json" and not isinstance(value, str):
        return "json", [{"path": "answer", "schema": value or {"type": ["object", "array"]}}]
    check = _CHECKS_BY_ASSERTION_TYPE.get(assertion_type.replace("icontains", "contains"))
    if check is None:
        return None
    if isinstance(value, str) and assertion_type.endswith(("-any", "-all")):
        reader = csv.reader([value.replace("\n", " ")], skipinitialspace=True)
        value = [cell.strip() for cell in next(reader, [])]
    if not value or not all(isinstance(text, str) for text in ensure_list(value)):
        return None
    texts = [_substitute_variables(text, record) for text in ensure_list(value)]
    if any(map(_TEMPLATE_OR_FILE_REFERENCE.search, texts)):
        return None
    column_name, build_value = check
    return column_name, build_value(texts)


def _substitute_variables(text: str, record: ImportRecord) -> str:
    def get_replacement(match: re.Match[str]) -> str:
        value = record.fields.get(match[1])
        return value if isinstance(value, str) else match[0]

    return _VARIABLE_REFERENCE.sub(get_replacement, text)


def _parse_test_row(row: LocatedDict) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "metadata": {}, "assert": []}
    for heading, cell in row.items():
        if heading.startswith("__expected"):
            test["assert"].append(_parse_assertion_cell(cell))
        elif heading.startswith("__metadata:"):
            test["metadata"][heading.partition(":")[2].removesuffix("[]")] = cell
        elif heading.startswith("__"):
            test[heading.removeprefix("__")] = cell
        else:
            test["vars"][heading] = str(cell)
    return test


def _parse_assertion_cell(cell: str) -> dict[str, Any]:
    match = _ASSERTION_CELL.fullmatch(cell)
    if not match or not (match[2] or match[3] or _VALUELESS_ASSERTION_TYPE.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    fields = {"type": match[1], "threshold": match[2], "value": (match[3] or "").strip()}
    return {key: value for key, value in fields.items() if value}
