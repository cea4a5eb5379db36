"""Conversion of runs, results and attempts to database rows, and back."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Outcome, Result
from pytest_golden.models.runs import Decision, Run
from pytest_golden.models.serialization import (
    ATTEMPT_MAPPER,
    DECISION_MAPPER,
    OUTCOME_MAPPER,
    RUN_MAPPER,
)

type Row = Mapping[Any, Any]


def to_utc(timestamp: datetime) -> datetime:
    """Convert `timestamp` to UTC. SQLite drops the zone, and PostgreSQL uses the session's."""
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def get_row_key(row: Row) -> ItemKey:
    return ItemKey.from_parts(row["set_name"], row["item_id"])


def run_to_row(run: Run) -> dict[str, Any]:
    return RUN_MAPPER.to_dict(run) | {"run_at": run.run_at} | decision_to_columns(None)


def decision_to_columns(decision: Decision | None) -> dict[str, Any]:
    return {
        "verdict": decision and decision.verdict.value,
        "decision": decision and DECISION_MAPPER.to_dict(decision),
        "feeds": bool(decision and decision.is_baseline_eligible),
    }


def row_to_run(row: Row) -> Run:
    return RUN_MAPPER.from_row({**row, "run_at": to_utc(row["run_at"])})


def row_to_decision(row: Row) -> Decision | None:
    return DECISION_MAPPER.from_dict(row["decision"]) if row["decision"] else None


def result_to_row(run: Run, run_seq: int, result: Result) -> dict[str, Any]:
    return OUTCOME_MAPPER.to_dict(result) | {
        "run_seq": run_seq,
        "run_id": run.run_id,
        "run_at": run.run_at,
        "question": result.question,
        "score": result.score if result.correctness is None else result.correctness,
        "passed": result.passed,
        "required": result.required,
        "judge_status": result.judge_status,
    }


def row_to_outcome(row: Row) -> Outcome:
    return OUTCOME_MAPPER.from_row(row)


def attempts_to_rows(run: Run, run_seq: int, result: Result) -> Iterator[dict[str, Any]]:
    for attempt in result.attempts:
        row = ATTEMPT_MAPPER.to_dict(attempt, omit_none=True)
        observations = row.pop("answer", {})
        yield row | {
            "run_seq": run_seq,
            "run_id": run.run_id,
            "set_name": result.set_name,
            "item_id": result.item_id,
            "status": attempt.status.value,
            "answer": observations.pop("text", None),
            "observations": observations,
            "judgement": row.get("judgement"),
        }


def row_to_attempt(row: Row) -> Attempt:
    answer = None if row["answer"] is None else {"text": row["answer"], **row["observations"]}
    return ATTEMPT_MAPPER.from_row({**row, "answer": answer})
