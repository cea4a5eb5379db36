"""Access to the coordinator from another process."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pytest_golden.models.answers import Answer
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Result
from pytest_golden.runner.limiter import LeaseTable
from pytest_golden.runner.protocols import (
    Assignment,
    CanaryResult,
    CoordinatorClient,
    EventSink,
    Resource,
    WorkQueue,
)
from pytest_golden.runner.rpc import Channel, RpcClient, RpcServer
lazy from pytest_golden.runner.coordinator import Coordinator


def serve_coordinator(
    coordinator: Coordinator, channel: Channel, loop: asyncio.AbstractEventLoop
) -> RpcServer:
    """Serve the worker at the other end of `channel`, and clean up after it if it disconnects."""
    client, leases = coordinator.create_client(), LeaseTable(coordinator.limiter)

    async def release_worker() -> None:
        await leases.release_all_slots()
        await client.queue.abort_items("the worker that was running it crashed")

    services = {WorkQueue: client.queue, LeaseTable: leases, EventSink: client.events}
    return RpcServer(channel, loop, services, release_worker)


def connect_to_coordinator(channel: Channel, loop: asyncio.AbstractEventLoop) -> CoordinatorClient:
    rpc = RpcClient(channel, loop)
    return CoordinatorClient(RemoteWorkQueue(rpc), RemoteLimiter(rpc), RemoteEventSink(rpc))


class RemoteLimiter:
    def __init__(self, rpc: RpcClient) -> None:
        self._rpc = rpc
        self._lease_ids = itertools.count()

    @asynccontextmanager
    async def hold_slot(self, resource: Resource) -> AsyncIterator[None]:
        lease_id = next(self._lease_ids)
        try:
            await self._rpc.call_method(LeaseTable.acquire_slot, lease_id, resource)
            yield
        finally:
            # Also after a cancelled acquire, which may have been granted in the meantime.
            self._rpc.send_notification(LeaseTable.release_slot, lease_id)


@dataclass(frozen=True)
class RemoteWorkQueue:
    rpc: RpcClient

    async def start_run(self, selected_keys: Sequence[ItemKey], startup_error: str | None) -> None:
        await self.rpc.call_method(WorkQueue.start_run, selected_keys, startup_error)

    async def enqueue_group(self, group: str, keys: Sequence[ItemKey]) -> None:
        await self.rpc.call_method(WorkQueue.enqueue_group, group, keys)

    async def claim_item(self, key: ItemKey) -> Assignment | None:
        return await self.rpc.call_method(WorkQueue.claim_item, key)

    async def claim_next_item(self, group: str) -> Assignment | None:
        return await self.rpc.call_method(WorkQueue.claim_next_item, group)

    async def request_reruns(self, key: ItemKey) -> bool:
        return await self.rpc.call_method(WorkQueue.request_reruns, key)

    async def complete_item(self, result: Result) -> ItemKey | None:
        return await self.rpc.call_method(WorkQueue.complete_item, result)

    async def wait_for_result(self, key: ItemKey) -> Result:
        return await self.rpc.call_method(WorkQueue.wait_for_result, key)

    async def abort_items(self, reason: str) -> None:
        await self.rpc.call_method(WorkQueue.abort_items, reason)


@dataclass(frozen=True)
class RemoteEventSink:
    rpc: RpcClient

    async def record_answer(self, key: ItemKey, number: int, answer: Answer) -> None:
        await self.rpc.call_method(EventSink.record_answer, key, number, answer)

    async def record_attempt(self, key: ItemKey, attempt: Attempt) -> None:
        await self.rpc.call_method(EventSink.record_attempt, key, attempt)

    async def record_canary(self, result: CanaryResult) -> None:
        await self.rpc.call_method(EventSink.record_canary, result)

    async def record_note(self, text: str) -> None:
        await self.rpc.call_method(EventSink.record_note, text)

    async def add_secrets(self, secrets: Sequence[str]) -> None:
        await self.rpc.call_method(EventSink.add_secrets, secrets)

    async def get_secrets(self, start_index: int) -> list[str]:
        return await self.rpc.call_method(EventSink.get_secrets, start_index)
