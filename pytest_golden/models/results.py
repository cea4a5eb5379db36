"""The results of running an item: checks, attempts and outcomes."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field

from pytest_golden.core.redaction import RedactFunction
from pytest_golden.core.text import truncate_line
from pytest_golden.models.answers import Answer
from pytest_golden.models.base import Model, Surface, Text
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.measurements import Measurements, Metric

_MAX_PREVIEW_LENGTH = 200
_MAX_REASON_LENGTH = 1000


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"


class ItemState(StrEnum):
    """The classification of an item's result relative to its baseline."""

    NEW = "new"
    STEADY = "steady"
    FLAKY = "flaky"  # failed, then passed on a rerun
    SUSPECT = "suspect"  # consecutive failures, too few to confirm a break
    BROKEN = "broken"
    FIXED = "fixed"
    UNRELIABLE = "unreliable"  # has passed no more than half of its attempts
    FAILING = "failing"  # has never passed
    WAIVED = "waived"  # by `known_failing`


class Check(Model):
    name: str = ""
    passed: bool
    reason: Text = ""
    # False if a saved answer lacks the required data. The check then neither passes nor fails.
    measured: bool = True
    # The 1-based turn number, in a conversation.
    turn: int | None = None

    @property
    def failed(self) -> bool:
        return self.measured and not self.passed

    @property
    def reason_with_turn(self) -> str:
        return f"turn {self.turn}: {self.reason}" if self.turn else self.reason


class Judgement(Model):
    reason: Text
    correctness: float = Field(ge=0, le=1)
    passed: bool


class Attempt(Model):
    number: int
    answer: Answer | None = None
    checks: tuple[Check, ...] = ()
    judgement: Judgement | None = None
    metrics: dict[Metric, float] = Field(default_factory=dict)
    error: Text | None = None
    retries: int = 0
    seconds: float = 0

    @property
    def status(self) -> Status:
        if self.error or not any(check.measured for check in self.checks):
            return Status.ERROR
        return Status.FAILED if any(check.failed for check in self.checks) else Status.PASSED

    @property
    def reason(self) -> str:
        return self.error or "; ".join(
            check.reason_with_turn for check in self.checks if check.failed
        )

    def masked(self, redact: RedactFunction) -> Self:
        """Return a copy with `redact` applied to the answer, the error and all reasons."""
        update: dict[str, Any] = {
            "error": self.error and truncate_line(redact(self.error), _MAX_REASON_LENGTH),
            "checks": tuple(
                check.model_copy(update={"reason": redact(check.reason)}) for check in self.checks
            ),
        }
        if self.answer:
            update["answer"] = self.answer.masked(redact)
        if self.judgement:
            reason = redact(self.judgement.reason)
            update["judgement"] = self.judgement.model_copy(update={"reason": reason})
        return self.model_copy(update=update)


class Outcome(Model):
    """An item's result without its attempts, small enough to keep in memory for every item."""

    set_name: str
    item_id: str
    label: str
    fingerprint: str
    surface: Surface = "public"
    domain: str = ""
    tags: tuple[str, ...] = ()
    verified: bool = False
    known_failing: str = ""
    k: int = 1
    status: Status
    attempt_statuses: str = ""
    rerun_statuses: str = ""
    # None if nothing was measured, in which case the item keeps its previous state.
    standing: ItemState | None = None
    # The item was passing in earlier runs while verified or required.
    was_blocking: bool = False
    # False if the item does not apply to this target.
    is_applicable: bool = True
    judge: str = ""
    correctness: float | None = None
    reason: str = ""
    question_preview: str = ""
    answer_preview: str = ""
    retries: int = 0
    seconds: float = 0
    measures: Measurements = Field(default_factory=Measurements)

    @property
    def key(self) -> ItemKey:
        return ItemKey.from_parts(self.set_name, self.item_id)

    @property
    def required(self) -> bool:
        return "required" in self.tags

    @property
    def guarded(self) -> bool:
        """Return whether a confirmed break of this item blocks the build."""
        return self.verified or self.required or self.was_blocking

    @property
    def had_error(self) -> bool:
        return self.status is Status.ERROR or "E" in self.rerun_statuses

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED

    @property
    def passes(self) -> int:
        return self.attempt_statuses.count("P")

    @property
    def score(self) -> float:
        return self.passes / self.k

    @property
    def judge_status(self) -> Literal["ok", "error", "skipped"]:
        if self.status is Status.ERROR:
            return "error"
        return "skipped" if self.correctness is None else "ok"


class Result(Outcome):
    """An item's result with every attempt: the k scheduled ones, then the reruns."""

    question: str = ""
    attempts: tuple[Attempt, ...] = ()

    @classmethod
    def of(cls, item: Item, **fields: Any) -> Self:
        """Return a result with the metadata of `item` and the additional `fields`."""
        return cls(
            set_name=item.set_name,
            item_id=item.id,
            label=item.label,
            fingerprint=item.fingerprint,
            surface=item.surface,
            domain=item.domain,
            tags=item.tags,
            verified=item.verified,
            known_failing=item.known_failing,
            k=item.k,
            question=item.question,
            **fields,
        )

    @classmethod
    def from_outcome(cls, outcome: Outcome, question: str, attempts: Iterable[Attempt]) -> Self:
        return cls(**dict(outcome), question=question, attempts=tuple(attempts))

    @property
    def answer(self) -> Answer | None:
        """Return the answer of the first failed scheduled attempt, or else the first answer."""
        answered_attempts = [attempt for attempt in self.attempts[: self.k] if attempt.answer]
        for attempt in answered_attempts:
            if attempt.status is Status.FAILED:
                return attempt.answer
        return answered_attempts[0].answer if answered_attempts else None

    @property
    def outcome(self) -> Outcome:
        fields = {name: getattr(self, name) for name in Outcome.model_fields}
        # A populated `model_fields_set` would use more memory than the fields.
        return Outcome.model_construct(set(), **fields)

    def masked(self, redact: RedactFunction) -> Self:
        """Return a copy for storage and display, with previews and with `redact` applied."""
        question = redact(self.question)
        answer = self.answer
        answer_text = redact(answer.text) if answer else ""
        update = {
            "question": question,
            "question_preview": truncate_line(question, _MAX_PREVIEW_LENGTH),
            "answer_preview": truncate_line(answer_text, _MAX_PREVIEW_LENGTH),
            "reason": truncate_line(redact(self.reason), _MAX_REASON_LENGTH),
            "attempts": tuple(attempt.masked(redact) for attempt in self.attempts),
        }
        return self.model_copy(update=update)


def encode_statuses(attempts: Iterable[Attempt]) -> str:
    """Return one letter for each of `attempts`: P (passed), F (failed) or E (error)."""
    return "".join(attempt.status[0].upper() for attempt in attempts)


def compute_item_status(statuses: str, required_pass_count: int) -> Status:
    """Return the status for `statuses`, which is `ERROR` if errors leave it undetermined."""
    pass_count = statuses.count("P")
    if pass_count >= required_pass_count:
        return Status.PASSED
    is_undetermined = pass_count + statuses.count("E") >= required_pass_count
    return Status.ERROR if is_undetermined else Status.FAILED
