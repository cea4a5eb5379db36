"""Extraction and validation of the verdict in a model judge's output."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from pytest_golden.core.errors import ErrorCode
from pytest_golden.llm.base import InvalidOutputError
from pytest_golden.models.results import Judgement

_VERDICT_KEYS = frozenset({"reason", "correctness", "passed"})
_OBJECT_START_PATTERN = re.compile(r'\{\s*"')
_MAX_CONTENT_LENGTH = 100_000


class InvalidVerdictError(InvalidOutputError):
    """The model's reply does not contain exactly one valid verdict."""

    code = ErrorCode.INVALID_VERDICT


def parse_verdict(content: str, target_text: str) -> Judgement:
    """Return the single verdict in `content`, ignoring code fences, prose and reasoning blocks.

    A verdict that also occurs in `target_text` is ignored, because the target injected it.
    """
    if len(content) > _MAX_CONTENT_LENGTH:
        raise InvalidVerdictError(
            f"the reply is too long to be a verdict: {len(content):,} characters, "
            f"and the limit is {_MAX_CONTENT_LENGTH:,}"
        )
    injected_objects = list(_iter_verdict_objects(target_text)) if '"passed"' in target_text else []
    verdicts = {
        validate_verdict(fields, content)
        for fields in _iter_verdict_objects(_strip_reasoning(content))
        if fields not in injected_objects
    }
    if len(verdicts) != 1:
        description = "several different verdicts" if verdicts else "no verdict"
        raise InvalidVerdictError(f"the reply contains {description}: {content}")
    return verdicts.pop()


def validate_verdict(fields: dict[str, Any], raw_output: str) -> Judgement:
    """Convert `fields` to a judgement, or raise InvalidVerdictError that quotes `raw_output`."""
    if isinstance(fields.get("correctness"), bool):
        raise InvalidVerdictError(f"the verdict's correctness is not a number: {raw_output}")
    try:
        return Judgement(**{key: fields[key] for key in _VERDICT_KEYS & fields.keys()})
    except ValidationError as error:
        details = "; ".join(
            f"{detail['loc'][0]}: {detail['msg'].lower()}" for detail in error.errors()
        )
        raise InvalidVerdictError(f"the verdict is invalid ({details}): {raw_output}") from None


def _strip_reasoning(content: str) -> str:
    """Return `content` without its `<think>` blocks."""
    if content.lstrip().startswith("{") and content.count("{") == 1:
        return content  # a single JSON object, whose `reason` may contain the tag
    # Some chat templates emit the opening tag, so `content` has only the closing tag.
    return content.rpartition("</think>")[2].partition("<think>")[0]


def _iter_verdict_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield each JSON object in `text` that has at least one of `_VERDICT_KEYS`."""
    decoder = json.JSONDecoder(object_pairs_hook=_merge_duplicate_keys, strict=False)
    offset = 0
    while match := _OBJECT_START_PATTERN.search(text, offset):
        try:
            fields, offset = decoder.raw_decode(text, match.start())
        except ValueError, RecursionError:
            offset = match.end()
        else:
            if _VERDICT_KEYS & fields.keys():
                yield fields


def _merge_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return `pairs` as a dict, with None for a key that has conflicting values."""
    last_values = dict(pairs)
    return last_values | {key: None for key, value in pairs if last_values[key] != value}
