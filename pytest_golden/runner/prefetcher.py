"""Background prefetch of queued items while the caller waits for one result."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pytest_golden.core.errors import MeasurementError, format_error
from pytest_golden.core.logs import logger
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result, Status
from pytest_golden.runner.item_runner import ItemRunner
from pytest_golden.runner.protocols import Assignment, WorkQueue


class Prefetcher:
    """Keep up to `window_size` prefetched items running. It is used on one event loop only."""

    def __init__(self, queue: WorkQueue, items: Mapping[ItemKey, Item], window_size: int) -> None:
        self._queue = queue
        self._items = items
        self._window = asyncio.Semaphore(window_size)
        self._prefetch_task: asyncio.Task[None] | None = None
        self._is_draining = False
        self._item_tasks: set[asyncio.Task[None]] = set()

    async def get_result(
        self, key: ItemKey, runner: ItemRunner, group: str, group_keys: Sequence[ItemKey]
    ) -> Result:
        """Return the result for `key`, and prefetch `group_keys` until `drain_items` is called."""
        if assignment := await self._queue.claim_item(key):
            self._start_item(assignment, runner)
        if group_keys and not self._prefetch_task:
            await self._queue.enqueue_group(group, group_keys)
            self._prefetch_task = asyncio.create_task(self._prefetch_group(group, runner))
        return await self._queue.wait_for_result(key)

    async def _prefetch_group(self, group: str, runner: ItemRunner) -> None:
        while await self._window.acquire():
            if self._is_draining or not (assignment := await self._queue.claim_next_item(group)):
                self._window.release()
                return
            self._start_item(assignment, runner).add_done_callback(lambda _: self._window.release())

    def _start_item(self, assignment: Assignment, runner: ItemRunner) -> asyncio.Task[None]:
        task = asyncio.create_task(self._run_assignment(assignment, runner))
        self._item_tasks.add(task)
        task.add_done_callback(self._item_tasks.discard)
        return task

    async def _run_assignment(self, assignment: Assignment, runner: ItemRunner) -> None:
        item = self._items[assignment.key]
        try:
            if assignment.error_message:
                raise MeasurementError(assignment.error_message)
            result = await runner.run_item(item, assignment)
        except Exception as error:  # without a result, its test would wait forever
            logger.debug("%s could not be run", item.key, exc_info=error)
            result = Result.of(item, status=Status.ERROR, reason=format_error(error))
        if canary_key := await self._queue.complete_item(result):
            await runner.attempt_runner.run_canary(self._items[canary_key])

    async def drain_items(self) -> None:
        """Stop claiming items, and wait for those that are running."""
        self._is_draining = True
        try:
            # Shielded, so that after an interrupt `cancel_items` is the only one to cancel them.
            if self._prefetch_task:
                await asyncio.shield(self._prefetch_task)
            await asyncio.shield(asyncio.gather(*self._item_tasks))
            self._prefetch_task = None
        finally:
            self._is_draining = False

    async def cancel_items(self) -> None:
        """Cancel the running items, and wait for their teardown, which has its own timeout."""
        tasks = [*filter(None, [self._prefetch_task]), *self._item_tasks]
        self._prefetch_task = None
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(MeasurementError):  # the coordinator has already ended the run
            await self._queue.abort_items("the run stopped before the item finished")
