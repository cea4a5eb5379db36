"""The state that all workers of a run share. It is used on one event loop only."""

from collections.abc import Sequence

from pytest_golden.config.settings import Settings
from pytest_golden.models.answers import Answer
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt
from pytest_golden.runner.limiter import SemaphoreLimiter
from pytest_golden.runner.protocols import CanaryResult, CoordinatorClient
from pytest_golden.runner.recorder_thread import Recorder, RecorderThread
from pytest_golden.runner.work_queue import ItemScheduler, LocalWorkQueue


class Coordinator:
    """Own the work queue, the limiter and the event sink of one run."""

    def __init__(self, recorder: Recorder, settings: Settings) -> None:
        self._recorder_thread = RecorderThread()
        self._scheduler = ItemScheduler(recorder, self._recorder_thread, settings.gate.max_drop)
        self._events = LocalEventSink(recorder, self._recorder_thread, self._scheduler)
        self.limiter = SemaphoreLimiter(settings)

    def create_client(self) -> CoordinatorClient:
        return CoordinatorClient(LocalWorkQueue(self._scheduler), self.limiter, self._events)

    def close(self) -> None:
        """Wait for pending recorder calls. The event loop must have stopped."""
        self._recorder_thread.close()
        self._scheduler.close()


class LocalEventSink:
    def __init__(
        self, recorder: Recorder, thread: RecorderThread, scheduler: ItemScheduler
    ) -> None:
        self._recorder = recorder
        self._thread = thread
        self._scheduler = scheduler
        self._secrets: list[str] = []

    async def record_answer(self, key: ItemKey, number: int, answer: Answer) -> None:
        await self._thread.run_call(self._recorder.record_answer, key, number, answer)

    async def record_attempt(self, key: ItemKey, attempt: Attempt) -> None:
        self._scheduler.record_attempt_status(attempt.status)
        await self._thread.run_call(self._recorder.record_attempt, key, attempt)

    async def record_canary(self, result: CanaryResult) -> None:
        await self._thread.run_call(self._recorder.record_canary, result)

    async def record_note(self, text: str) -> None:
        await self._thread.run_call(self._recorder.record_note, text)

    async def add_secrets(self, secrets: Sequence[str]) -> None:
        self._secrets += secrets
        self._recorder.add_secrets(secrets)

    async def get_secrets(self, start_index: int) -> list[str]:
        return self._secrets[start_index:]
