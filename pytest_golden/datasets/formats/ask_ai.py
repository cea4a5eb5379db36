"""Conversion of Ask AI datasets to sets, and of Ask AI fixtures to saved answers."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_golden.core.errors import ErrorCode
from pytest_golden.datasets.columns import get_columns
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import find_records, read_content, validate_records
from pytest_golden.parsing.nodes import (
    JsonLiteral,
    LocatedDict,
    create_located_dict,
    create_located_list,
)

_SCHEMA_VERSION = "1.0"
_ANSWER_KEY = "candidate_answer"
_CONTRACT_KEY = "retrieval_contract"
_COLUMNS_BY_CHECK_KEY = {
    "expected_answer_points": "answer_points",
    "expected_sources": "sources",
    "forbidden_claims": "forbidden_claims",
}
_COLUMNS_BY_CASE_KEY = {"id": "id", "query": "question", **_COLUMNS_BY_CHECK_KEY}
_CHECK_KEYS = [*_COLUMNS_BY_CHECK_KEY, _CONTRACT_KEY]
# Keys that distinguish an Ask AI case from other records with a `query`.
_SIGNATURE_KEYS = {*_CHECK_KEYS, _ANSWER_KEY}
_MIN_TYPO_SIMILARITY = 0.85


def is_ask_ai(content: Any) -> bool:
    if isinstance(content, dict):
        return {"dataset_id", "cases"} <= content.keys()
    # Files that predate the first schema version are top-level lists.
    return any("query" in case and _SIGNATURE_KEYS & case.keys() for case in find_records(content))


def is_ask_ai_fixture(content: Any) -> bool:
    return is_ask_ai(content) and any(
        _ANSWER_KEY in case for case in find_records(content, "cases")
    )


def convert_ask_ai(content: Any, path: Path, diagnostics: DiagnosticCollector) -> LocatedDict:
    """Convert the dataset `content` to the native format."""
    items = create_located_list(
        (case.first_line, _convert_case(case, path, diagnostics))
        for case in _extract_cases(content, path, diagnostics)
    )
    if not isinstance(content, LocatedDict):
        return create_located_dict({"items": items}, {"items": 1})
    return create_located_dict(
        {"name": content["dataset_id"], "items": items},
        {"name": content.lines["dataset_id"], "items": content.lines["cases"]},
    )


def read_ask_ai_answers(
    path: Path, diagnostics: DiagnosticCollector
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield (line, saved answer entry) for each case in the fixture `path`.

    The fixture's copy of the expectations is ignored, because it can diverge from the dataset.
    """
    content = read_content(path, diagnostics)
    if content is None:
        return
    if not is_ask_ai_fixture(content):
        message = f"this is an Ask AI dataset, with no {_ANSWER_KEY}; give its fixture"
        diagnostics.add(path, 1, message, ErrorCode.MISSING_VALUE)
        return
    for case in _extract_cases(content, path, diagnostics):
        if missing_keys := {"id", _ANSWER_KEY} - case.keys():
            message = f"{min(missing_keys)} is missing; add it"
            diagnostics.add(path, case.first_line, message, ErrorCode.MISSING_VALUE)
            continue
        sources = case.get("candidate_sources", [])
        yield case.first_line, {"id": case["id"], "answer": case[_ANSWER_KEY], "sources": sources}


def _extract_cases(content: Any, path: Path, diagnostics: DiagnosticCollector) -> list[LocatedDict]:
    if not isinstance(content, LocatedDict):
        return validate_records(content, path, diagnostics)
    version = content.get("schema_version", _SCHEMA_VERSION)
    if version != _SCHEMA_VERSION:
        message = f"schema_version is {version}, and only Ask AI's {_SCHEMA_VERSION} is supported"
        line = content.lines["schema_version"]
        diagnostics.add(path, line, message, ErrorCode.UNSUPPORTED_FORMAT)
    return validate_records(content["cases"], path, diagnostics)


def _convert_case(case: LocatedDict, path: Path, diagnostics: DiagnosticCollector) -> LocatedDict:
    columns = get_columns()
    item = create_located_dict({}, {})
    for key, value in case.items():
        line = case.lines[key]
        if key in _COLUMNS_BY_CASE_KEY:
            columns[_COLUMNS_BY_CASE_KEY[key]].set_value(item, value, line)
        elif key == _CONTRACT_KEY:
            columns["contract"].set_value(item, _convert_contract(value), line)
        elif key == "category" and isinstance(value, str):
            if words := re.findall(r"\w+", value):
                columns["tags"].set_value(item, [f"category:{'-'.join(words)}"], line)
        # Other keys are ignored as metadata, unless they resemble the name of a check.
        elif matches := difflib.get_close_matches(key, _CHECK_KEYS, cutoff=_MIN_TYPO_SIMILARITY):
            message = f"unknown key {key!r}; did you mean {matches[0]!r}?"
            diagnostics.add(path, line, message, ErrorCode.UNKNOWN_KEY)
    return item


def _convert_contract(raw_contract: Any) -> Any:
    if not isinstance(raw_contract, dict):
        return raw_contract
    contract = dict(raw_contract)
    contract["uncached"] = contract.pop("require_uncached", JsonLiteral("true"))
    return contract
