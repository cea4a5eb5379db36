"""The errors and warnings that `goldeneval validate` reports."""

from enum import StrEnum
from typing import Literal, NamedTuple

from pytest_golden.core.errors import ErrorCode
from pytest_golden.models.items import Item
from pytest_golden.parsing.diagnostics import format_location

type FindingLevel = Literal["error", "warning"]


class LintCode(StrEnum):
    """The type of a finding in a set that loads. The values appear in `validate --json`."""

    # Static rules
    CONTRADICTORY_CHECKS = "contradictory_checks"
    ONLY_NEGATIVE_CHECKS = "only_negative_checks"
    ONLY_RUBRIC = "only_rubric"
    UNSPLIT_PHRASE_LIST = "unsplit_phrase_list"
    UNREAD_SHEET = "unread_sheet"
    DUPLICATE_QUESTION = "duplicate_question"
    NO_REQUIRED_ITEM = "no_required_item"
    # Dry runs: `--red` and `--green`
    DRY_RUN_ERROR = "dry_run_error"
    NO_SIGNAL = "no_signal"
    STATE_CHECKS_ALREADY_PASS = "state_checks_already_pass"
    MISSING_SOLUTION = "missing_solution"
    FAILING_SOLUTION = "failing_solution"
    UNCHECKED_SOLUTION = "unchecked_solution"


class ValidationFinding(NamedTuple):
    level: FindingLevel
    # An `ErrorCode` if the set does not load.
    code: LintCode | ErrorCode
    # `path:line`, or `path` if the finding has no line.
    location: str
    message: str
    # None unless the finding concerns one loaded item.
    item_label: str | None = None

    def to_dict(self) -> dict[str, str]:
        """Return the finding as an element of `findings` in `validate --json`."""
        return {
            "level": self.level,
            "code": self.code.value,
            "place": self.location,
            "problem": self.message,
            "item": self.item_label or "",
        }

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.location, self.level, self.item_label, self.message]))


def create_item_finding(
    item: Item, level: FindingLevel, code: LintCode, message: str
) -> ValidationFinding:
    """Return a finding with the location and the label of `item`."""
    location = format_location(item.path, item.line)
    return ValidationFinding(level, code, location, message, item.label)
