"""The protocol of a check type, and the context in which a check is evaluated."""

from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.core.registry import ExtensionPoint
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import Expected
from pytest_golden.models.items import Item
from pytest_golden.models.measurements import Metric
from pytest_golden.models.results import Check

type CheckOutput = bool | Check | Sequence[Check] | Iterator[Check]


@dataclass
class CheckContext:
    """One answer and its item. For a conversation, `item` is the turn that is being checked."""

    item: Item
    answer: Answer
    # False for a saved answer, which may lack observations such as the latency.
    is_live: bool = True
    has_judge: bool = False
    # Filled by the built-in checks.
    metrics: dict[Metric, float] = field(default_factory=dict)

    @cached_property
    def text(self) -> NormalizedText:
        return NormalizedText(self.answer.text)


class CheckType(Protocol):
    """A key under `expected`. Its value in the set file is passed as `arguments`."""

    def validate_arguments(self, arguments: Any) -> None:
        """Raise ValueError when the set is loaded if `arguments` are invalid."""
        return

    def check_answer(
        self, arguments: Any, context: CheckContext
    ) -> CheckOutput | Awaitable[CheckOutput]:
        """Return whether the answer passes, or one or more `Check` objects with reasons."""
        raise NotImplementedError


# Each built-in implements a family of keys, which `Expected` validates and passes to it.
CHECK_TYPES = ExtensionPoint[CheckType](
    "check",
    "pytest_golden.checks",
    CheckType,
    {
        "expected.text": "pytest_golden.checks.text:TextCheck",
        "expected.tools": "pytest_golden.checks.structured:ToolCheck",
        "expected.json": "pytest_golden.checks.structured:JsonPathCheck",
        "expected.contract": "pytest_golden.checks.contract:ContractCheck",
        "expected.overlap": "pytest_golden.checks.overlap:OverlapCheck",
    },
    reserved_names=frozenset(Expected.model_fields),
    async_methods=frozenset({"check_answer"}),
)


def require_observation[T](value: T | None, observation_name: str, check_name: str) -> T:
    """Return `value`. Raises MeasurementError if it is None, which means unreported."""
    if value is None:
        raise MeasurementError(
            f"{check_name} cannot be checked, because the target does not report "
            f"{observation_name}; have the target report it, or remove the check",
            ErrorCode.MISSING_VALUE,
        )
    return value
