"""The API's response models.

The names of the public classes are the released OpenAPI schema names, so they must not change.
"""

from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, Field

from pytest_golden.models.results import Outcome, Status
from pytest_golden.models.runs import AnswerSource, Verdict


class Problem(BaseModel):
    """An error response."""

    detail: str


# `ItemState` under its released schema name.
class Standing(StrEnum):
    """The state of an item relative to its baseline."""

    NEW = "new"
    STEADY = "steady"
    FLAKY = "flaky"
    SUSPECT = "suspect"
    BROKEN = "broken"
    FIXED = "fixed"
    UNRELIABLE = "unreliable"
    FAILING = "failing"
    WAIVED = "waived"


class ItemResult(BaseModel):
    """An item's result in one run."""

    item_id: str = Field(description="`set/id` if two sets of the run share the id.")
    key: str = Field(description="`set/id`, which identifies the item across runs.")
    domain: str
    question_preview: str
    score: float = Field(description="The judge's correctness where there is one, else passes / k.")
    passed: bool
    reason: str
    judge_status: Literal["ok", "error", "skipped"]
    status: Status
    standing: Standing | None
    passes: int
    k: int
    verified: bool
    answer_preview: str
    fingerprint: str = Field(description="Changes when the item is edited.")

    @classmethod
    def from_outcome(cls, outcome: Outcome) -> Self:
        return cls(
            item_id=outcome.label,
            key=outcome.key,
            domain=outcome.domain,
            question_preview=outcome.question_preview,
            score=outcome.score if outcome.correctness is None else outcome.correctness,
            passed=outcome.passed,
            reason=outcome.reason,
            judge_status=outcome.judge_status,
            status=outcome.status,
            standing=Standing(outcome.standing) if outcome.standing else None,
            passes=outcome.passes,
            k=outcome.k,
            verified=outcome.verified,
            answer_preview=outcome.answer_preview,
            fingerprint=outcome.fingerprint,
        )


class _RunFields(BaseModel):
    run_id: str | None = None
    run_at: datetime | None = None
    evidence: AnswerSource | None = None
    target: str | None = None
    label: str = ""
    branch: str = ""
    commit: str = ""
    partial: bool = False


class _RunSummaryFields(_RunFields):
    verdict: Verdict | None = Field(default=None, description="Null if there is none yet.")
    passed: int = 0
    total: int = Field(default=0, description="Passed, failed and errors; not the skipped items.")
    pass_rate: float = 0
    has_unverified: bool = False


class _IntegrityFields(BaseModel):
    warnings: list[str] = Field(description="Integrity errors in the rows that were read.")


class _PageFields(_IntegrityFields):
    count: int = Field(description="The number of entries on all pages.")
    offset: int
    limit: int


class Quality(_IntegrityFields, _RunSummaryFields):
    """A run with its verdict and item results."""

    reasons: list[str] = []
    regressions: list[str] = []
    notices: list[str] = []
    items: list[ItemResult] = Field(default=[], description="Regressions first.")


class RunPage(_PageFields, Quality):
    """A run with one page of its item results."""


class ListedRun(_RunSummaryFields):
    """An entry of the run list."""

    accepted: str | None = Field(description="The reason for accepting it as the baseline, if any.")


class Runs(_PageFields):
    """One page of the run list."""

    runs: list[ListedRun]


class Sighting(_RunFields):
    """An entry of an item's history: a run and the item's result in it."""

    item: ItemResult


class ItemHistory(_PageFields):
    """One page of an item's history."""

    runs: list[Sighting]
