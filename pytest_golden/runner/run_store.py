"""The storage that a run reads and writes, opened before its first target call."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.git import GitCheckout
from pytest_golden.core.hashing import EMPTY_MATCH_HASH
from pytest_golden.core.text import format_truncated_list
from pytest_golden.models.baselines import BaselineHistory
from pytest_golden.models.items import Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result, Status
from pytest_golden.models.runs import Run, StoredRun
from pytest_golden.runner.lineage import create_run, open_baseline_source, read_baseline_history
from pytest_golden.runner.plan import RunPlan
from pytest_golden.runner.resume import ResumeLoader, find_run_differences
from pytest_golden.storage.artifacts import ArtifactWriter, create_ignored_directory
from pytest_golden.storage.database import Database
from pytest_golden.storage.locations import (
    DATA_DIRECTORY_NAME,
    create_repository,
    get_database_location,
    get_run_directory,
)
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.shards import join_sharded_run
from pytest_golden.storage.spool import AttemptCache
from pytest_golden.storage.writer import ResultWriter, insert_run

_NO_SAVED_ANSWER_MESSAGE = "there is no saved answer"


class RunStore:
    """The database, run directory and baseline of one run. `exit_stack` closes them."""

    # These are set by `open`.
    database: Database
    run: Run
    run_seq: int
    run_directory: Path
    artifact_writer: ArtifactWriter
    result_writer: ResultWriter
    baseline_history: BaselineHistory
    notes: list[str]
    integrity_errors: list[str]

    def __init__(self, plan: RunPlan, exit_stack: ExitStack) -> None:
        self.plan = plan
        self.checkout = GitCheckout(plan.root)
        self.attempt_cache = exit_stack.enter_context(closing(AttemptCache()))
        self._exit_stack = exit_stack

    def open(
        self,
        run_id: str,
        selection: Sequence[ItemKey],
        load_result: Callable[[ItemKey], Result],
        is_last_failed: bool,
    ) -> None:
        """Read the history of `selection`, store a run with `run_id`, and start its writers.

        `load_result` returns a redacted result, and `is_last_failed` is pytest's `--last-failed`.
        """
        settings = self.plan.settings
        if not (settings.db and settings.options.artifacts):
            create_ignored_directory(self.plan.root / DATA_DIRECTORY_NAME)
        self.database = Database(get_database_location(self.plan.root, settings))
        self._exit_stack.callback(self.database.close)
        with self.database.open_snapshot() as connection:
            repository = create_repository(connection, settings, self.checkout)
            self.run = create_run(self.plan, self.checkout, repository.project, run_id)
            self._load_history(repository, selection, is_last_failed)
        self._register_run()
        self._open_artifacts()
        self.result_writer = ResultWriter(self.database, self.run_seq, self.run, load_result)
        self._exit_stack.callback(self.result_writer.stop)

    def read_baseline_history(
        self, repository: RunRepository, run: Run, selection: Sequence[ItemKey]
    ) -> tuple[BaselineHistory, Run]:
        """Return the baseline history of `selection`, and `run` with its `removed_sets`."""
        source = open_baseline_source(repository, self.plan.settings, self.checkout, run)
        return read_baseline_history(source, self.plan, self.checkout, run, selection)

    def get_skipped_result(self, item: Item) -> Result | None:
        """Return a result if the plan skips `item` or a replay has no answer for it."""
        if self._is_replay_answer_missing(item):
            return Result.of(
                item, status=Status.SKIPPED, reason=_NO_SAVED_ANSWER_MESSAGE, is_applicable=False
            )
        return self.plan.get_skipped_result(item)

    def _load_history(
        self, repository: RunRepository, selection: Sequence[ItemKey], is_last_failed: bool
    ) -> None:
        plan = self.plan
        self.notes = _format_watch_warnings(self.run)
        self.notes += self._load_reusable_attempts(repository, selection)
        is_partial = (
            is_last_failed
            or bool(plan.settings.options.shard)
            or len(selection) < len(plan.items)
            or any(self._is_replay_answer_missing(plan.items[key]) for key in selection)
        )
        run = self.run.model_copy(update={"partial": is_partial, "last_failed": is_last_failed})
        self.baseline_history, self.run = self.read_baseline_history(repository, run, selection)
        self.integrity_errors = repository.get_integrity_errors()

    def _load_reusable_attempts(
        self, repository: RunRepository, selection: Sequence[ItemKey]
    ) -> list[str]:
        """Fill `attempt_cache` for a replay, a resume or a shard, and return report notes."""
        options = self.plan.settings.options
        loader = ResumeLoader(self.plan, repository, selection, self.attempt_cache)
        if options.replay:
            return loader.load_replay(options.replay)
        if options.resume:
            loader.load_resumed_run(self.run)
            return [f"This run reused the results of {options.resume}."]
        if options.shard and (sharded_run := repository.find_run(self.run.run_id)):
            loader.load_attempts(sharded_run.run)
        return []

    def _register_run(self) -> None:
        """Insert the run's row, or join the run that another shard has inserted."""
        shard = self.plan.settings.options.shard
        with self.database.open_transaction(is_exclusive=True) as connection:
            if not shard:
                self.run_seq = insert_run(connection, self.run)
                return
            repository = RunRepository(connection, self.run.project)
            if sharded_run := repository.find_run(self.run.run_id):
                self._join_run(repository, sharded_run, shard.number)
            else:
                # Whether a sharded run is partial is known only when its last shard finishes.
                self.run_seq = insert_run(
                    connection, self.run.model_copy(update={"partial": False})
                )

    def _join_run(
        self, repository: RunRepository, sharded_run: StoredRun, shard_number: int
    ) -> None:
        differences = find_run_differences(sharded_run.run, self.run)
        if sharded_run.run.shard_count != self.run.shard_count:
            differences.append("the number of shards")
        if differences:
            raise InputError(
                f"the run id {self.run.run_id} is taken by a run that differs in "
                f"{format_truncated_list(differences)}; pass another --golden-run-id",
                ErrorCode.DUPLICATE,
            )
        join_sharded_run(repository, sharded_run, shard_number)
        self.run_seq = sharded_run.seq
        self.run = self.run.model_copy(update={"run_at": sharded_run.run.run_at})

    def _open_artifacts(self) -> None:
        plan = self.plan
        self.run_directory = get_run_directory(
            plan.root, plan.settings, self.run.evidence, self.run.run_id
        )
        output_directory = self.run_directory
        if shard := plan.settings.options.shard:
            output_directory /= f"shard-{shard.number}-of-{shard.shard_count}"
        self.artifact_writer = ArtifactWriter(output_directory, self.run)
        self._exit_stack.callback(self.artifact_writer.close)

    def _is_replay_answer_missing(self, item: Item) -> bool:
        return (
            self.plan.evidence != "live"
            and item.key not in self.attempt_cache
            and not self.plan.get_skipped_result(item)
        )


def _format_watch_warnings(run: Run) -> list[str]:
    """Return a warning if any `gate.watch` pattern of `run` matches no file."""
    unmatched_patterns = [
        pattern
        for pattern, digest in run.fingerprint.watched_files.items()
        if digest == EMPTY_MATCH_HASH
    ]
    if not unmatched_patterns:
        return []
    return [f"warning: gate.watch matches no file with {format_truncated_list(unmatched_patterns)}"]
