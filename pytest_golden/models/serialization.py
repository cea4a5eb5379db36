"""Mappers between the models and their JSON format in the history, run directories and reports.

The keys on the left are a released format and are inputs of stored hashes. The attribute names on
the right may change freely.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from enum import Enum
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from pytest_golden.models.answers import Answer, ToolCall
from pytest_golden.models.base import Model
from pytest_golden.models.measurements import METRIC_THRESHOLDS, Measurements
from pytest_golden.models.results import Attempt, Check, Judgement, Outcome
from pytest_golden.models.runs import (
    Decision,
    Finding,
    FindingCode,
    GateContext,
    Run,
    RunFingerprint,
    SetRef,
    Verdict,
)


class _Field(NamedTuple):
    attribute: str
    # Returns the mapper of a nested model, or of each element of a tuple of models.
    get_mapper: Callable[[], Mapper[Any]] | None = None
    # The JSON data has an empty string where the model has None.
    is_empty_if_none: bool = False


class Mapper[M: Model]:
    """Convert a model to JSON data and back. `fields` maps each JSON key to an attribute."""

    def __init__(self, model: type[M], fields: Mapping[str, str | _Field]) -> None:
        self._model = model
        self.fields = {
            key: _Field(field) if isinstance(field, str) else field for key, field in fields.items()
        }

    def to_dict(self, instance: M, *, omit_none: bool = False) -> dict[str, Any]:
        data = {}
        for key, field in self.fields.items():
            if (value := getattr(instance, field.attribute)) is not None:
                data[key] = _encode_value(value, field, omit_none)
            elif field.is_empty_if_none:
                data[key] = ""
            elif not omit_none:
                data[key] = None
        return data

    def from_dict(self, data: object) -> M:
        """Return the model for `data`. Raises ValueError for an unknown key or invalid value."""
        return self._model.model_validate(self._decode_fields(data))

    def from_row(self, row: Mapping[str, Any]) -> M:
        """Return the model for `row`, which must have every mapped key and may have others."""
        return self.from_dict({key: row[key] for key in self.fields})

    def _decode_fields(self, data: object) -> dict[str, Any]:
        if not isinstance(data, dict) or data.keys() - self.fields.keys():
            keys = ", ".join(self.fields)
            raise ValueError(f"a stored {self._model.__name__} must be an object with keys: {keys}")
        values = {}
        for key, value in data.items():
            field = self.fields[key]
            if field.get_mapper and value is not None:
                decode = field.get_mapper().from_dict
                value = list(map(decode, value)) if isinstance(value, list) else decode(value)
            values[field.attribute] = None if field.is_empty_if_none and value == "" else value
        return values


def _encode_value(value: Any, field: _Field, omit_none: bool) -> Any:
    if field.get_mapper:
        mapper = field.get_mapper()
        if isinstance(value, tuple):
            return [mapper.to_dict(element, omit_none=omit_none) for element in value]
        return mapper.to_dict(value, omit_none=omit_none)
    return to_jsonable_python(value) if isinstance(value, tuple | dict | Enum | datetime) else value


class _FindingMapper(Mapper[Finding]):
    def from_dict(self, data: object) -> Finding:
        """Return the finding, with the code restored if its verdict is `below-floor`."""
        finding = super().from_dict(data)
        if finding.verdict is not Verdict.BELOW_FLOOR:
            return finding
        # The reason for a metric contains its settings key.
        if any(metric in finding.reason for metric in METRIC_THRESHOLDS):
            return finding.model_copy(update={"code": FindingCode.METRIC_BELOW_MINIMUM})
        return finding.model_copy(update={"code": FindingCode.PASS_RATE_BELOW_MINIMUM})


TOOL_CALL_MAPPER = Mapper(ToolCall, {"name": "name", "arguments": "arguments"})
ANSWER_MAPPER: Mapper[Answer] = Mapper(
    Answer,
    {
        "text": "text",
        "sources": "sources",
        "passages": "passages",
        "steps": "steps",
        "tool_calls": _Field("tool_calls", lambda: TOOL_CALL_MAPPER),
        "cached": "cached",
        "usage": "usage",
        "first_text_ms": "first_text_ms",
        "latency_ms": "latency_ms",
        "conversation_id": "conversation_id",
        "diff": "diff",
        "stderr": "stderr",
        "workdir": "workdir",
        "earlier": _Field("earlier", lambda: ANSWER_MAPPER),
    },
)
CHECK_MAPPER = Mapper(
    Check,
    {
        "name": "name",
        "passed": "passed",
        "reason": "reason",
        "measured": "measured",
        "turn": "turn",
    },
)
JUDGEMENT_MAPPER = Mapper(
    Judgement, {"reason": "reason", "correctness": "correctness", "passed": "passed"}
)
ATTEMPT_MAPPER = Mapper(
    Attempt,
    {
        "number": "number",
        "answer": _Field("answer", lambda: ANSWER_MAPPER),
        "checks": _Field("checks", lambda: CHECK_MAPPER),
        "judgement": _Field("judgement", lambda: JUDGEMENT_MAPPER),
        "metrics": "metrics",
        "error": _Field("error", is_empty_if_none=True),
        "retries": "retries",
        "seconds": "seconds",
    },
)
MEASUREMENTS_MAPPER = Mapper(
    Measurements,
    {
        "metrics": "metrics",
        "first_text_ms": "first_text_ms",
        "latency_ms": "latency_ms",
        "usage": "usage",
        "cached": "cached",
        "contract": "contract",
        "unmeasured": "unmeasured",
    },
)
OUTCOME_MAPPER = Mapper(
    Outcome,
    {
        "set_name": "set_name",
        "item_id": "item_id",
        "label": "label",
        "fingerprint": "fingerprint",
        "surface": "surface",
        "domain": "domain",
        "tags": "tags",
        "verified": "verified",
        "known_failing": "known_failing",
        "k": "k",
        "status": "status",
        "marks": "attempt_statuses",
        "reask_marks": "rerun_statuses",
        "standing": "standing",
        "held": "was_blocking",
        "applies": "is_applicable",
        "judge": "judge",
        "correctness": "correctness",
        "reason": "reason",
        "question_preview": "question_preview",
        "answer_preview": "answer_preview",
        "retries": "retries",
        "seconds": "seconds",
        "measures": _Field("measures", lambda: MEASUREMENTS_MAPPER),
    },
)
SET_REF_MAPPER = Mapper(SetRef, {"name": "name", "hash": "hash", "path": "path"})
RUN_FINGERPRINT_MAPPER = Mapper(
    RunFingerprint,
    {
        "set_paths": "set_paths",
        "watched": "watched_files",
        "source": "target",
        "judge": "judge",
        "k": "k",
    },
)
RUN_MAPPER = Mapper(
    Run,
    {
        "run_id": "run_id",
        "run_at": "run_at",
        "project": "project",
        "target": "target",
        "evidence": "evidence",
        "label": "label",
        "commit": "commit",
        "commit_time": "commit_time",
        "branch": "branch",
        "ci": "ci",
        "sets": _Field("sets", lambda: SET_REF_MAPPER),
        "retired_sets": "removed_sets",
        "partial": "partial",
        "last_failed": "last_failed",
        "conditions": _Field("fingerprint", lambda: RUN_FINGERPRINT_MAPPER),
        "resumed_from": "resumed_from",
        "shards": "shard_count",
    },
)
GATE_CONTEXT_MAPPER = Mapper(
    GateContext,
    {
        "troubles": "run_errors",
        "judge_fooled": "canary_failed",
        "lasting_history": "has_persistent_history",
        "notes": "notes",
    },
)
FINDING_MAPPER = _FindingMapper(Finding, {"verdict": "verdict", "reason": "reason"})
DECISION_MAPPER = Mapper(
    Decision,
    {
        "findings": _Field("findings", lambda: FINDING_MAPPER),
        "regressions": "regressions",
        "callouts": "changes",
        "notes": "notes",
        "has_baseline": "has_baseline",
        "feeds_baseline": "is_baseline_eligible",
        "removed": "removed_keys",
        "fall": _Field("suite_regression", is_empty_if_none=True),
    },
)
