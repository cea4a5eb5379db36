"""The work directory of an attempt, from `setup` to `teardown`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from pytest_golden.checks.state import check_state
from pytest_golden.core.concurrency import defer_cancellation
from pytest_golden.core.errors import MeasurementError
from pytest_golden.core.text import format_truncated_list, sanitize_unicode
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.results import Attempt, Check, Status
from pytest_golden.runner.protocols import Limiter, Resource
from pytest_golden.targets.workdir import Workdir, WorkdirConfig

_MAX_DIFF_LENGTH = 50_000


class Workspace:
    """Manage a work directory, or do nothing if neither the item nor the target needs one."""

    def __init__(self, item: Item, config: WorkdirConfig, limiter: Limiter) -> None:
        self._item = item
        self._config = config
        self._limiter = limiter
        self._workdir: Workdir | None = None
        self._diff: str | None = None

    @property
    def path(self) -> Path | None:
        return self._workdir.path if self._workdir else None

    @asynccontextmanager
    async def open_workdir(self) -> AsyncIterator[None]:
        """Create the directory, run `setup` before the block and `teardown` after it."""
        item, is_local = self._item, self._config.is_local
        if not (is_local or item.has_scripts or item.state_checks):
            yield
            return
        uses_external_state = item.has_scripts and not is_local
        resource = Resource.EXTERNAL_STATE if uses_external_state else Resource.WORKDIR
        async with self._limiter.hold_slot(resource):
            self._workdir = Workdir(self._config)
            with closing(self._workdir) as workdir:
                try:
                    await self._run_setup(workdir)
                    yield
                except BaseException:
                    with suppress(MeasurementError):  # report the first error
                        await self._run_teardown(workdir)
                    raise
                await self._run_teardown(workdir)

    async def _run_setup(self, workdir: Workdir) -> None:
        item = self._item
        if item.setup:
            await workdir.run_script("setup", item.setup)
        if item.is_judged or any(check.git_diff_contains for check in item.state_checks):
            await workdir.take_snapshot()

    async def _run_teardown(self, workdir: Workdir) -> None:
        if self._item.teardown:
            await defer_cancellation(workdir.run_script("teardown", self._item.teardown))

    async def add_diff(self, answer: Answer) -> Answer:
        """Return `answer` with the directory's diff. Call it before checks can change files."""
        self._diff = await self._workdir.get_diff() if self._workdir else None
        # An empty diff informs a judge only if the target was expected to change files here.
        expects_changes = self._config.is_local and (self._item.setup or self._item.state_checks)
        if self._diff is None or not (self._diff or expects_changes):
            return answer
        return answer.model_copy(update={"diff": _truncate_diff(sanitize_unicode(self._diff))})

    async def run_state_checks(self, turn: Item) -> AsyncIterator[Check]:
        for check in turn.expected.state:
            assert self._workdir, "an item with state checks has a work directory"
            yield await check_state(check, self._workdir, self._diff or "")

    async def clean_up(self, *, keep: bool = False) -> None:
        if self._workdir:
            await defer_cancellation(asyncio.to_thread(self._workdir.clean_up, keep=keep))

    async def finalize_attempt(self, attempt: Attempt) -> Attempt:
        """Delete the directory, or with `keep_failed` add its path to a failed attempt."""
        has_failed = attempt.status is not Status.PASSED
        keep = bool(self._workdir and self._config.settings.keep_failed and has_failed)
        await self.clean_up(keep=keep)
        if not keep:
            return attempt
        if attempt.answer:
            answer = attempt.answer.model_copy(update={"workdir": str(self.path)})
            return attempt.model_copy(update={"answer": answer})
        # The path comes first, because a long error is truncated.
        error_message = f"(work directory: {self.path}) {attempt.error}"
        return attempt.model_copy(update={"error": error_message})


def _truncate_diff(diff: str) -> str:
    if len(diff) <= _MAX_DIFF_LENGTH:
        return diff
    end_index = diff.rfind("\n", 0, _MAX_DIFF_LENGTH) + 1
    headers = (line for line in diff[end_index:].split("\n") if line.startswith("diff --git "))
    file_names = [header.rpartition(" b/")[2] for header in headers]
    file_list = format_truncated_list(file_names, 50) or "none"
    return f"{diff[:end_index]}[The diff is cut here. Further files that changed: {file_list}]\n"
