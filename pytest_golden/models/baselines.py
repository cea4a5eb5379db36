"""Per-item records of earlier runs, and the baselines that are built from them."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Self

from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import ItemState, Outcome

MAX_BASELINE_RUNS = 20


class ItemChange(Enum):
    """The reason why an item is not comparable with its latest baseline record."""

    EDITED = auto()
    JUDGE_CHANGED = auto()


@dataclass(frozen=True, slots=True)
class BaselineRecord:
    """The outcome of one item in one earlier run."""

    fingerprint: str
    judge: str
    attempt_statuses: str
    rerun_statuses: str
    state: ItemState | None
    verified: bool = False
    required: bool = False
    is_blocking: bool = False
    # An ineligible run contributes no samples, but still propagates the state `broken`.
    is_baseline_eligible: bool = True
    # Whether the run is an accepted baseline.
    is_accepted: bool = False

    @classmethod
    def from_outcome(
        cls, outcome: Outcome, *, is_baseline_eligible: bool, is_accepted: bool = False
    ) -> Self:
        return cls(
            outcome.fingerprint,
            outcome.judge,
            outcome.attempt_statuses,
            outcome.rerun_statuses,
            outcome.standing,
            outcome.verified,
            outcome.required,
            outcome.guarded,
            is_baseline_eligible,
            is_accepted,
        )

    def apply_acceptance(self, *, has_error: bool, has_suite_regression: bool) -> Self:
        """Return this record as part of an accepted run, which resets the item's baseline.

        The earlier samples are kept if `has_error`, or if the item is steady, was not demoted and
        `has_suite_regression` is false.
        """
        is_demoted = self.is_blocking and not (self.verified or self.required)
        is_unchanged = self.state is ItemState.STEADY and not (is_demoted or has_suite_regression)
        return replace(self, is_baseline_eligible=True, is_accepted=not (has_error or is_unchanged))

    @property
    def is_baseline_sample(self) -> bool:
        return self.is_accepted or (
            self.is_baseline_eligible and self.state not in (None, ItemState.BROKEN)
        )


@dataclass(frozen=True, slots=True)
class BaselineHistory:
    """The records of earlier runs that the gate compares a run with."""

    # Each list is in chronological order.
    records: dict[ItemKey, list[BaselineRecord]] = field(default_factory=dict)
    # The last record of each item that was removed from its set since the set's last full run.
    removed: dict[ItemKey, BaselineRecord] = field(default_factory=dict)
    # The suite test detected a regression, and no later full run has recovered to the baseline.
    has_suite_regression: bool = False


@dataclass(frozen=True, slots=True)
class Baseline:
    """The samples and the state that one item is compared with."""

    # One string of P and F for each earlier run with the current fingerprint, oldest first.
    run_statuses: tuple[str, ...] = ()
    # The statuses of the scheduled attempts, without reruns.
    scheduled_statuses: str = ""
    is_broken: bool = False
    was_broken_with_judge: bool = False
    # The item was passing while verified or required, so a break blocks even after demotion.
    was_blocking: bool = False
    # The latest baseline sample, regardless of its fingerprint.
    last_record: BaselineRecord | None = None
    # How the item differs from `last_record`.
    change: ItemChange | None = None
