"""The work queue in the coordinator's process."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence

from pytest_golden.gate.early_stop import EarlyStopMonitor
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result, Status
from pytest_golden.runner.protocols import Assignment
from pytest_golden.runner.recorder_thread import Recorder, RecorderThread
from pytest_golden.storage.spool import Spool


class ItemScheduler:
    """Track which items are claimed and complete, and decide on reruns and the canary."""

    def __init__(self, recorder: Recorder, thread: RecorderThread, max_drop: float) -> None:
        self._recorder = recorder
        self._thread = thread
        self._max_drop = max_drop
        self._monitor = EarlyStopMonitor(0, max_drop)
        self._is_started = False
        self.items: dict[ItemKey, Item] = {}
        self.groups: dict[str, deque[ItemKey]] = {}
        self._claimed_keys: set[ItemKey] = set()
        self._completed_keys: set[ItemKey] = set()
        self._completion_events: dict[ItemKey, asyncio.Event] = defaultdict(asyncio.Event)
        self._results = Spool[Result]()
        self._rerunning_key: ItemKey | None = None
        self._rerun_unblocked = asyncio.Event()
        self._is_canary_assigned = False

    def start_run(self, selected_keys: Sequence[ItemKey], startup_error: str | None) -> None:
        if self._is_started:
            return
        self._is_started = True
        items, skipped_results = self._recorder.open_run(selected_keys, startup_error)
        self.items = {item.key: item for item in items}
        self._monitor = EarlyStopMonitor(len(items), self._max_drop)
        for result in skipped_results:
            self._results.put(result.key, result)
            self._claimed_keys.add(result.key)
            self._completed_keys.add(result.key)

    def claim_item(self, key: ItemKey) -> Assignment | None:
        if key in self._claimed_keys:
            return None
        self._claimed_keys.add(key)
        return self._recorder.create_assignment(key)

    async def wait_for_result(self, key: ItemKey) -> Result:
        if key not in self._completed_keys:
            await self._completion_events[key].wait()
        return self._results[key]

    def record_attempt_status(self, status: Status) -> None:
        self._monitor.record_attempt(status)
        if self._monitor.has_passing_attempt:
            self._rerun_unblocked.set()

    async def request_reruns(self, key: ItemKey) -> bool:
        """Serialize reruns until some attempt passes, so that an outage costs few requests."""
        self._monitor.record_failed_item()
        while self._rerunning_key and not self._monitor.has_passing_attempt:
            self._rerun_unblocked.clear()
            await self._rerun_unblocked.wait()
        self._rerunning_key = key
        return not self._monitor.should_stop_reruns

    def complete_item(self, result: Result) -> asyncio.Future[None]:
        """Record `result`, and then wake its waiters even if recording failed."""
        self._results.put(result.key, result)
        self._monitor.record_outcome(result)
        if self._rerunning_key == result.key:
            self._rerunning_key = None
            self._rerun_unblocked.set()
        record_future = self._thread.submit_call(self._recorder.record_result, result)
        record_future.add_done_callback(lambda _: self._mark_completed(result.key))
        return asyncio.shield(record_future)

    def _mark_completed(self, key: ItemKey) -> None:
        self._completed_keys.add(key)
        if event := self._completion_events.pop(key, None):
            event.set()

    def claim_canary(self) -> ItemKey | None:
        """Return the best item for the canary, once, if every score so far is 100%."""
        if self._is_canary_assigned or not self._monitor.should_run_canary:
            return None
        self._is_canary_assigned = True
        judged_items = (item for item in self.items.values() if item.is_judged)
        best_item = max(judged_items, key=lambda item: item.canary_priority, default=None)
        return best_item.key if best_item else None

    def close(self) -> None:
        self._results.close()


class LocalWorkQueue:
    """One worker's view of the scheduler. It tracks the items that the worker has to complete."""

    def __init__(self, scheduler: ItemScheduler) -> None:
        self._scheduler = scheduler
        self._pending_keys: set[ItemKey] = set()

    async def start_run(self, selected_keys: Sequence[ItemKey], startup_error: str | None) -> None:
        self._scheduler.start_run(selected_keys, startup_error)

    async def enqueue_group(self, group: str, keys: Sequence[ItemKey]) -> None:
        self._scheduler.groups.setdefault(group, deque(keys))

    async def claim_item(self, key: ItemKey) -> Assignment | None:
        if assignment := self._scheduler.claim_item(key):
            self._pending_keys.add(key)
        return assignment

    async def claim_next_item(self, group: str) -> Assignment | None:
        keys = self._scheduler.groups[group]
        while keys:
            if assignment := await self.claim_item(keys.popleft()):
                return assignment
        return None

    async def request_reruns(self, key: ItemKey) -> bool:
        return await self._scheduler.request_reruns(key)

    async def complete_item(self, result: Result) -> ItemKey | None:
        self._pending_keys.discard(result.key)
        record_future = self._scheduler.complete_item(result)
        canary_key = self._scheduler.claim_canary()
        await record_future
        return canary_key

    async def wait_for_result(self, key: ItemKey) -> Result:
        return await self._scheduler.wait_for_result(key)

    async def abort_items(self, reason: str) -> None:
        items = [self._scheduler.items[key] for key in sorted(self._pending_keys)]
        self._pending_keys.clear()
        results = [Result.of(item, status=Status.ERROR, reason=reason) for item in items]
        await asyncio.gather(*map(self._scheduler.complete_item, results))
