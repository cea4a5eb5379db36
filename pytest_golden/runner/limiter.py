"""The concurrency limits of a run."""

import asyncio
from contextlib import AbstractAsyncContextManager

from pytest_golden.config.settings import Settings
from pytest_golden.runner.protocols import Resource


class SemaphoreLimiter:
    def __init__(self, settings: Settings) -> None:
        self.semaphores = {
            Resource.TARGET: asyncio.Semaphore(settings.target.concurrency),
            Resource.JUDGE: asyncio.Semaphore(settings.judge.concurrency),
            Resource.WORKDIR: asyncio.Semaphore(settings.target.concurrency),
            Resource.EXTERNAL_STATE: asyncio.Semaphore(1),
        }

    def hold_slot(self, resource: Resource) -> AbstractAsyncContextManager[None]:
        return self.semaphores[resource]


class LeaseTable:
    """The slots that one remote worker holds, by an id that the worker chooses.

    A worker that cancels `acquire_slot` cannot know whether the slot was granted, so releasing an
    unknown id does nothing.
    """

    def __init__(self, limiter: SemaphoreLimiter) -> None:
        self._semaphores = limiter.semaphores
        self._leases: dict[int, Resource] = {}

    async def acquire_slot(self, lease_id: int, resource: Resource) -> None:
        await self._semaphores[resource].acquire()
        self._leases[lease_id] = resource

    async def release_slot(self, lease_id: int) -> None:
        if resource := self._leases.pop(lease_id, None):
            self._semaphores[resource].release()

    async def release_all_slots(self) -> None:
        for lease_id in list(self._leases):
            await self.release_slot(lease_id)
