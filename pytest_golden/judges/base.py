"""The interfaces of a judge and of a judge kind."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pytest_golden.config.endpoints import JUDGE_ENTRY_POINT_GROUP, JudgeSettings
from pytest_golden.config.fingerprints import compute_judge_identity
from pytest_golden.core.registry import ExtensionPoint
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.results import Check, Judgement
lazy from pytest_golden.transport.client import RetryCounter

JUDGE_CHECK_NAME = "judge"
DEFAULT_JUDGE_KIND = "openai"


class Judge(ABC):
    """A judge as the runner calls it. It enforces its own timeout."""

    def __init__(self, name: str, settings: JudgeSettings) -> None:
        self.identity = compute_judge_identity(name, settings)
        self.threshold = settings.threshold

    @abstractmethod
    async def grade_answer(
        self, item: Item, answer: Answer, attempt_id: str, retries: RetryCounter
    ) -> Judgement:
        """Grade `answer` against one of `Item.turn_items`. Raises MeasurementError."""

    @property
    def circuit_open_reason(self) -> str | None:
        """Return why requests are no longer sent, if they are not."""
        return None

    async def aclose(self) -> None:  # noqa: B027 (optional)
        """Release connections and other resources."""


@dataclass(frozen=True)
class JudgeContext:
    """What a judge kind can use besides its settings."""

    settings_directory: Path
    # Await this with each credential that is obtained at run time, so that it is redacted.
    register_secrets: Callable[[Iterable[str]], Awaitable[None]]


class JudgeKind(Protocol):
    """A way to grade answers, which `judge: KIND` or `--golden-judge=KIND` selects."""

    def validate_settings(self, settings: JudgeSettings, context: JudgeContext) -> None:
        """Raise ValueError before the run starts if `settings` cannot work."""
        return

    def create_judge(self, settings: JudgeSettings, context: JudgeContext) -> object:
        """Return a function from `(item, answer)` to a `Judgement`."""
        raise NotImplementedError


JUDGE_KINDS = ExtensionPoint[JudgeKind](
    "judge kind",
    JUDGE_ENTRY_POINT_GROUP,
    JudgeKind,
    {DEFAULT_JUDGE_KIND: "pytest_golden.judges.model_judge:OpenAiJudgeKind"},
    reserved_names=frozenset({"none"}),
)


def judgement_to_check(judgement: Judgement, threshold: float) -> Check:
    """Return a check that passes if the judge passed the answer with at least `threshold`."""
    is_below_threshold = judgement.passed and judgement.correctness < threshold
    grade = f"{judgement.correctness:g}"
    if is_below_threshold:
        grade += f", below the threshold {threshold:g}"
    return Check(
        name=JUDGE_CHECK_NAME,
        passed=judgement.passed and not is_below_threshold,
        reason=f"judge ({grade}): {judgement.reason}",
    )
