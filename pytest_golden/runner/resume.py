"""Loading of the earlier attempts that a resumed run, a repeated shard or a replay reuses."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.redaction import REDACTED
from pytest_golden.core.text import format_truncated_list
from pytest_golden.datasets.saved_answers import SavedAnswersFile
from pytest_golden.models.answers import Answer
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Status
from pytest_golden.models.runs import Run, StoredRun
from pytest_golden.runner.plan import RunPlan
from pytest_golden.storage.artifacts import find_artifact_runs, read_artifact_attempts
from pytest_golden.storage.locations import get_run_directory
from pytest_golden.storage.repository import RunRepository
from pytest_golden.storage.spool import AttemptCache


class ResumeLoader:
    """A loader that fills `attempt_cache` with earlier attempts for the items in `selection`."""

    def __init__(
        self,
        plan: RunPlan,
        repository: RunRepository,
        selection: Collection[ItemKey],
        attempt_cache: AttemptCache,
    ) -> None:
        self._plan = plan
        self._repository = repository
        self._selection = selection
        self._attempt_cache = attempt_cache

    def load_resumed_run(self, run: Run) -> None:
        """Load the attempts of `run.resumed_from`. Raises InputError if it cannot be resumed."""
        earlier_run = self._find_run(run.resumed_from)
        if not earlier_run:
            raise InputError(
                f"there is no live run {run.resumed_from} to resume", ErrorCode.NOT_FOUND
            )
        if differences := find_run_differences(earlier_run, run):
            raise InputError(
                f"{earlier_run.run_id} cannot be resumed: "
                f"{format_truncated_list(differences)} changed",
                ErrorCode.INVALID_VALUE,
            )
        # Follow `resumed_from`, because a killed run may not have copied all attempts it reused.
        visited_ids = set()
        while earlier_run and earlier_run.run_id not in visited_ids:
            visited_ids.add(earlier_run.run_id)
            self.load_attempts(earlier_run)
            parent_id = earlier_run.resumed_from
            earlier_run = self._find_run(parent_id) if parent_id else None

    def load_attempts(self, run: Run) -> None:
        """Load the attempts of `run` from both the database and its run directory.

        Only the database has other machines' attempts, and only the files have uncommitted ones.
        """
        if stored_run := self._repository.find_run(run.run_id):
            self._cache_attempts(self._iter_stored_attempts(stored_run))
        for directory, artifact_run in self._find_artifact_runs(run.run_id).items():
            if artifact_run.run_at == run.run_at:  # excludes another run with the same id
                self._cache_attempts(read_artifact_attempts(directory))

    def load_replay(self, source: Path | str) -> list[str]:
        """Load the answers in `source`, a file path or a run id, and return report notes."""
        if isinstance(source, str):
            return self._load_replayed_run(self._repository.get_run(source))
        answers_file = SavedAnswersFile(source, self._plan.items.values())
        notes = self._cache_replayed_answers(answers_file.iter_answers())
        return notes + _format_notes(
            "Saved answers that belong to no item", answers_file.unmatched_ids
        )

    def _find_run(self, run_id: str) -> Run | None:
        if stored_run := self._repository.find_run(run_id):
            return stored_run.run
        return next(iter(self._find_artifact_runs(run_id).values()), None)

    def _find_artifact_runs(self, run_id: str) -> dict[Path, Run]:
        directory = get_run_directory(self._plan.root, self._plan.settings, "live", run_id)
        return find_artifact_runs(directory)

    def _iter_stored_attempts(self, stored_run: StoredRun) -> Iterator[tuple[ItemKey, Attempt]]:
        self._repository.verify_run(stored_run.seq)
        yield from self._repository.iter_item_attempts(stored_run, self._selection)

    def _cache_attempts(self, attempts: Iterable[tuple[ItemKey, Attempt]]) -> None:
        self._attempt_cache.add((key, _drop_redacted_answer(attempt)) for key, attempt in attempts)

    def _load_replayed_run(self, stored_run: StoredRun) -> list[str]:
        stored_questions = self._repository.get_stored_questions(stored_run)
        attempt_counts = {}
        changed_keys = []
        for key in self._selection:
            if key not in stored_questions:
                continue
            if stored_questions[key].text == self._plan.redactor(self._plan.items[key].question):
                attempt_counts[key] = stored_questions[key].attempt_count
            else:
                changed_keys.append(key)
        # Reruns are numbered after the scheduled attempts, and are not replayed.
        notes = self._cache_replayed_answers(
            (key, attempt.answer)
            for key, attempt in self._iter_stored_attempts(stored_run)
            if attempt.answer and attempt.number <= attempt_counts.get(key, 0)
        )
        return notes + _format_notes(
            "Not replayed, because the stored question differs", changed_keys
        )

    def _cache_replayed_answers(self, answers: Iterable[tuple[ItemKey, Answer]]) -> list[str]:
        """Cache `answers` as unscored attempts, and return a note on the items that are omitted."""
        answer_counts: Counter[ItemKey] = Counter()
        redacted_keys: dict[ItemKey, None] = {}  # an ordered set
        for key, answer in answers:
            if _is_redacted(answer):
                redacted_keys[key] = None
            else:
                answer_counts[key] += 1
                self._attempt_cache.add([(key, Attempt(number=answer_counts[key], answer=answer))])
        # Scoring only an item's unredacted answers would overestimate its pass rate.
        for key in redacted_keys:
            self._attempt_cache.discard(key)
        return _format_notes(f"Not replayed, because an answer contains {REDACTED}", redacted_keys)


def find_run_differences(earlier_run: Run, run: Run) -> list[str]:
    """Return the names of the differences that prevent merging `earlier_run` into `run`."""
    # Each shard may call a separate instance of the target.
    should_compare_endpoint = not run.shard_count
    expected = _get_merge_properties(run, should_compare_endpoint)
    actual = _get_merge_properties(earlier_run, should_compare_endpoint)
    return [name for name in expected if actual[name] != expected[name]]


def _get_merge_properties(run: Run, should_include_endpoint: bool) -> dict[str, object]:
    """Return the properties that must be equal in merged runs, by their name in messages."""
    endpoint_fingerprint = run.fingerprint.target if should_include_endpoint else None
    return {
        "the commit": run.commit,
        "the items": {set_ref.name: set_ref.hash for set_ref in run.sets},
        "--golden-k": run.fingerprint.k,
        "the target": (run.target, run.evidence, endpoint_fingerprint),
        "the judge": run.fingerprint.judge,
        "the watched files": run.fingerprint.watched_files,
    }


def _is_redacted(answer: Answer) -> bool:
    """Return whether `answer` has redacted text, in which checks would miss a forbidden value."""
    return REDACTED in answer.model_dump_json()


def _drop_redacted_answer(attempt: Attempt) -> Attempt:
    """Return `attempt` without its answer if that is both unscored and redacted."""
    if attempt.status is Status.ERROR and attempt.answer and _is_redacted(attempt.answer):
        return attempt.model_copy(update={"answer": None})
    return attempt


def _format_notes(heading: str, names: Collection[str]) -> list[str]:
    """Return one note that lists `names` after `heading`, or none if `names` is empty."""
    return [f"{heading}: {format_truncated_list(list(names))}."] if names else []
