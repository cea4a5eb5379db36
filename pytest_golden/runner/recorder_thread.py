"""The interface of a recorder, and the thread in which it is called."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Protocol

from pytest_golden.core.batching import BatchExecutor
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Result
from pytest_golden.runner.protocols import Assignment, CanaryResult


class Recorder(Protocol):
    """Persists a run. The `record_` methods are called in order, in one separate thread."""

    def open_run(
        self, selected_keys: Sequence[ItemKey], startup_error: str | None
    ) -> tuple[list[Item], list[Result]]:
        """Return the items to run and the results of skipped items; both empty on an error."""

    def create_assignment(self, key: ItemKey) -> Assignment: ...

    def add_secrets(self, secrets: Sequence[str]) -> None: ...

    def record_answer(self, key: ItemKey, number: int, answer: Answer) -> None: ...

    def record_attempt(self, key: ItemKey, attempt: Attempt) -> None: ...

    def record_result(self, result: Result) -> None: ...

    def record_canary(self, result: CanaryResult) -> None: ...

    def record_note(self, text: str) -> None: ...


class RecorderThread(BatchExecutor):
    """Run recorder calls off the event loop, where redaction would distort measured latency."""

    def __init__(self) -> None:
        super().__init__("golden-recorder")

    async def run_call[*Ts](self, method: Callable[[*Ts], None], *args: *Ts) -> None:
        """Wait for the call. It is not cancelled with its caller, so that nothing is lost."""
        await asyncio.shield(self.submit_call(method, *args))
