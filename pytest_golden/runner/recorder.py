"""The part of a run that redacts and stores results, and applies the gate at the end."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from pytest_golden.core.concurrency import BackgroundLoop
from pytest_golden.core.errors import InputError, StorageError, format_error
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Outcome, Result, Status
from pytest_golden.models.runs import GateContext, Report
from pytest_golden.runner.coordinator import Coordinator
from pytest_golden.runner.finalizer import HistoryLoader, RunFinalizer, format_storage_error
from pytest_golden.runner.plan import RunPlan, generate_run_id
from pytest_golden.runner.protocols import Assignment, CanaryResult
from pytest_golden.runner.remote import serve_coordinator
from pytest_golden.runner.rpc import Channel, RpcServer
from pytest_golden.runner.run_store import RunStore
from pytest_golden.runner.worker import Worker
from pytest_golden.storage.spool import Spool


class RunRecorder:
    """Record one run. Nothing is opened or written until a worker starts the run.

    `load_history` adds earlier runs to the reports that show them.
    """

    def __init__(
        self, plan: RunPlan, *, last_failed: bool = False, load_history: HistoryLoader | None = None
    ) -> None:
        self.run_id = plan.settings.options.run_id or generate_run_id()
        self.startup_error: str | None = None
        self.is_started = False
        self._plan = plan
        self._last_failed = last_failed
        self._selected_keys: Sequence[ItemKey] = ()
        self._outcomes: dict[ItemKey, Outcome] = {}
        self._fallback_results: dict[ItemKey, Result] = {}
        # Both are ordered sets.
        self._notes = dict.fromkeys(plan.get_warnings())
        self._run_errors: dict[str, None] = {}
        self._canary_failed = False
        self._assignment_error: str | None = None
        self._storage_stack = ExitStack()
        self._redacted_results = self._storage_stack.enter_context(closing(Spool[Result]()))
        self._store = RunStore(plan, self._storage_stack)
        self._finalizer = RunFinalizer(self._store, load_history)
        self._coordinator = Coordinator(self, plan.settings)
        self._background = BackgroundLoop()
        self._servers: list[RpcServer] = []

    def create_worker(self) -> Worker:
        return Worker(self._plan, self.run_id, self._coordinator.create_client(), self._background)

    def serve_worker(self, channel: Channel) -> None:
        """Serve the worker in the process at the other end of `channel`."""
        self._servers.append(serve_coordinator(self._coordinator, channel, self._background.loop))

    def open_run(
        self, selected_keys: Sequence[ItemKey], startup_error: str | None
    ) -> tuple[list[Item], list[Result]]:
        try:
            if startup_error:
                raise InputError(startup_error)
            load_result = self._redacted_results.__getitem__
            self._store.open(self.run_id, selected_keys, load_result, self._last_failed)
        except (InputError, StorageError, OSError) as error:
            self.startup_error = self._plan.redactor.redact_secrets(format_error(error))
            return [], []
        self.is_started, self._selected_keys = True, selected_keys
        items = [self._plan.items[key] for key in selected_keys]
        skipped_results = list(filter(None, map(self._store.get_skipped_result, items)))
        for result in skipped_results:
            self.record_result(result)
        return [item for item in items if item.key not in self._outcomes], skipped_results

    def create_assignment(self, key: ItemKey) -> Assignment:
        records = self._store.baseline_history.records.get(key, ())
        return Assignment(key, records, self._store.attempt_cache[key], self._assignment_error)

    def add_secrets(self, secrets: Sequence[str]) -> None:
        self._plan.redactor.add_secrets(secrets)

    def record_note(self, text: str) -> None:
        self._notes[self._plan.redactor(text)] = None

    def record_answer(self, key: ItemKey, number: int, answer: Answer) -> None:
        with self._handle_write_error():
            self._store.artifact_writer.write_answer(
                key, number, answer.masked(self._plan.redactor)
            )

    def record_attempt(self, key: ItemKey, attempt: Attempt) -> None:
        with self._handle_write_error():
            scores = attempt.model_copy(update={"answer": None})
            self._store.artifact_writer.write_scores(key, scores.masked(self._plan.redactor))

    def record_result(self, result: Result) -> None:
        if not result.attempts and self._plan.evidence == "live":
            # Otherwise stopping a repeated shard would delete the attempts of its first run.
            attempts = tuple(self._store.attempt_cache[result.key].values())
            result = result.model_copy(update={"attempts": attempts})
        redacted = result.masked(self._plan.redactor)
        self._redacted_results.put(result.key, redacted)
        self._outcomes[result.key] = redacted.outcome
        self._store.result_writer.add(result.key)

    def record_canary(self, result: CanaryResult) -> None:
        self._canary_failed = result.judge_passed
        if result.error_message:
            self._add_run_error(
                f"the judge could not be tested on a wrong answer: {result.error_message}"
            )

    def set_fallback_result(self, key: ItemKey, status: Status, reason: str) -> None:
        """Set what is recorded for `key` if no worker completes it. The first call wins."""
        result = Result.of(self._plan.items[key], status=status, reason=reason)
        self._fallback_results.setdefault(key, result)

    @property
    def progress(self) -> tuple[int, int]:
        """Return the number of completed items and of selected items."""
        return len(self._outcomes), len(self._selected_keys)

    def find_result(self, key: ItemKey) -> Result | None:
        return self._redacted_results[key] if key in self._outcomes else None

    @contextmanager
    def _handle_write_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._add_run_error(format_storage_error(error))
            self._assignment_error = "request not sent, because its answer could not be stored"

    def _add_run_error(self, message: str) -> None:
        self._run_errors[self._plan.redactor(message)] = None

    def finish_run(self, interruption: str | None = None) -> Report:
        """Apply the gate and store the verdict. `interruption` says why the run ended early."""
        self._stop_coordinator()
        if interruption:
            self._add_run_error(f"the run was interrupted: {interruption}")
        for key in self._selected_keys:
            if key not in self._outcomes:
                self.set_fallback_result(key, Status.ERROR, "the run ended before the item started")
                self.record_result(self._fallback_results[key])
        settings = self._plan.settings
        # An explicit baseline never grows by itself, so it must know some item of a full run.
        is_persistent = self._store.run.partial if settings.options.baseline else bool(settings.db)
        context = GateContext(
            run_errors=(*self._store.integrity_errors, *self._run_errors),
            canary_failed=self._canary_failed,
            has_persistent_history=is_persistent,
            notes=(*self._store.notes, *self._notes),
        )
        outcomes = tuple(self._outcomes[key] for key in self._selected_keys)
        return self._finalizer.finalize_run(outcomes, context, self._redacted_results.__getitem__)

    def _stop_coordinator(self) -> None:
        # The loop stops first, or it would record a closed channel as a crashed worker.
        self._background.close()
        self._coordinator.close()
        while self._servers:
            self._servers.pop().close()

    def close(self) -> None:
        self._stop_coordinator()
        self._storage_stack.close()
