"""The three interfaces through which a worker reaches the coordinator of a run.

Arguments and results must be picklable, since the coordinator may be in another process.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from pytest_golden.models.answers import Answer
from pytest_golden.models.baselines import BaselineRecord
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Result


class Resource(Enum):
    """Something of which an attempt may have to wait for a slot."""

    TARGET = auto()
    JUDGE = auto()
    WORKDIR = auto()
    # State outside the work directory, which scripts of one item at a time may use.
    EXTERNAL_STATE = auto()


@dataclass(frozen=True, slots=True)
class Assignment:
    """An item that a worker has claimed, with what it needs from the history."""

    key: ItemKey
    baseline_records: Sequence[BaselineRecord] = ()
    # By number: attempts to reuse, and answers that only need scoring.
    saved_attempts: Mapping[int, Attempt] = field(default_factory=dict)
    # If set, the item gets this error and the target is not called.
    error_message: str | None = None


class CanaryResult(NamedTuple):
    """How the judge graded a deliberately wrong answer."""

    judge_passed: bool = False
    error_message: str | None = None


class WorkQueue(Protocol):
    """Assigns each item to exactly one worker, and returns its result to every worker."""

    async def start_run(self, selected_keys: Sequence[ItemKey], startup_error: str | None) -> None:
        """Start the run with the selected items. Only the first call has an effect."""

    async def enqueue_group(self, group: str, keys: Sequence[ItemKey]) -> None:
        """Define the items that `claim_next_item(group)` assigns, unless already defined."""

    async def claim_item(self, key: ItemKey) -> Assignment | None:
        """Return the assignment for `key`, or None if it is already claimed."""

    async def claim_next_item(self, group: str) -> Assignment | None:
        """Return the next unclaimed item of `group`, or None if there is none."""

    async def request_reruns(self, key: ItemKey) -> bool:
        """Wait for permission to rerun a failed item. False means that reruns are pointless."""

    async def complete_item(self, result: Result) -> ItemKey | None:
        """Record `result`. Return an item's key if the caller must run the canary on it."""

    async def wait_for_result(self, key: ItemKey) -> Result: ...

    async def abort_items(self, reason: str) -> None:
        """Complete this worker's unfinished items as errors, so that no test waits for them."""


class Limiter(Protocol):
    """Enforces the concurrency limits across all workers."""

    def hold_slot(self, resource: Resource) -> AbstractAsyncContextManager[None]:
        """Return a context manager that waits for a slot, and releases it on exit."""


class EventSink(Protocol):
    """Receives what a worker observes before an item is complete."""

    async def record_answer(self, key: ItemKey, number: int, answer: Answer) -> None: ...

    async def record_attempt(self, key: ItemKey, attempt: Attempt) -> None: ...

    async def record_canary(self, result: CanaryResult) -> None: ...

    async def record_note(self, text: str) -> None: ...

    async def add_secrets(self, secrets: Sequence[str]) -> None: ...

    async def get_secrets(self, start_index: int) -> list[str]:
        """Return the secrets that all workers have added, from `start_index` on."""


class CoordinatorClient(NamedTuple):
    """One worker's connection to the coordinator."""

    queue: WorkQueue
    limiter: Limiter
    events: EventSink
