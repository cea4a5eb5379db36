"""A new run's git metadata and fingerprint, and the selection and loading of its baseline."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pytest_golden.config.fingerprints import compute_judge_fingerprint, compute_target_fingerprint
from pytest_golden.config.settings import Settings
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.git import GitCheckout, is_in_ci
from pytest_golden.core.hashing import hash_file_patterns
from pytest_golden.gate.baseline_runs import select_comparable_runs
from pytest_golden.models.baselines import BaselineHistory, BaselineRecord
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.runs import Run, RunFingerprint, SetRef, StoredRun
from pytest_golden.runner.plan import RunPlan
from pytest_golden.storage.baseline_file import BaselineFile
from pytest_golden.storage.baseline_reader import BaselineReader
from pytest_golden.storage.repository import RunRepository

type BaselineSource = BaselineReader | BaselineFile


def create_run(plan: RunPlan, checkout: GitCheckout, project: str, run_id: str) -> Run:
    options = plan.settings.options
    set_refs = tuple(
        SetRef(
            name=golden_set.name,
            hash=golden_set.hash,
            path=checkout.get_relative_path(golden_set.path),
        )
        for golden_set in plan.sets
    )
    return Run(
        run_id=run_id,
        run_at=datetime.now(UTC),
        project=project,
        target=plan.settings.target_name,
        evidence=plan.evidence,
        label=plan.redactor(options.label),
        commit=checkout.commit,
        commit_time=checkout.commit_time,
        branch=checkout.branch,
        ci=is_in_ci(),
        sets=set_refs,
        fingerprint=_compute_run_fingerprint(plan, checkout),
        resumed_from=options.resume or "",
        shard_count=options.shard.shard_count if options.shard else 0,
    )


def select_baseline_runs(
    repository: RunRepository,
    settings: Settings,
    checkout: GitCheckout,
    target: str,
    answer_source: str,
) -> list[StoredRun]:
    """Return the runs, newest first, that a new run at `checkout` is compared with."""
    return [
        stored_run
        for stored_run in select_target_runs(repository, target, answer_source)
        if _is_in_lineage(stored_run.run, settings, checkout)
    ]


def select_target_runs(
    repository: RunRepository, target: str, answer_source: str
) -> list[StoredRun]:
    """Return the runs of `target` and `answer_source`, newest first; in CI, only the CI runs."""
    return select_comparable_runs(repository.runs, target, answer_source, is_ci=is_in_ci())


def open_baseline_source(
    repository: RunRepository, settings: Settings, checkout: GitCheckout, run: Run
) -> BaselineSource:
    """Return the file or run named by `--golden-baseline`, or else the runs that precede `run`."""
    baseline_option = settings.options.baseline
    if not baseline_option:
        candidates = select_baseline_runs(repository, settings, checkout, run.target, run.evidence)
        excluded_ids = (run.run_id, run.resumed_from)
        earlier_runs = [
            stored_run for stored_run in candidates if stored_run.run.run_id not in excluded_ids
        ]
        return BaselineReader(repository, earlier_runs)
    if isinstance(baseline_option, Path):
        baseline_file = BaselineFile.read(baseline_option)
        _validate_answer_source(baseline_file.answer_source, run)
        return baseline_file
    baseline_run = repository.get_run(baseline_option)
    _validate_answer_source(baseline_run.run.evidence, run)
    if not baseline_run.decision:
        raise InputError(
            f"the run {baseline_option} has not finished, so it cannot be the baseline",
            ErrorCode.INVALID_VALUE,
        )
    return BaselineReader(repository, [baseline_run], is_explicit=True)


def read_baseline_history(
    source: BaselineSource,
    plan: RunPlan,
    checkout: GitCheckout,
    run: Run,
    selection: Collection[ItemKey],
) -> tuple[BaselineHistory, Run]:
    """Return the baseline history of `selection`, and `run` with its `removed_sets` filled in."""
    loaded_sets = {set_ref.name for set_ref in run.sets}
    records = source.get_records(selection)
    new_keys = [key for key in selection if not _find_last_eligible_record(records.get(key, ()))]
    baseline_sets = source.get_sets() if new_keys or not run.partial else []
    current_sets = [set_ref.name for set_ref in baseline_sets if set_ref.name in loaded_sets]
    removed_sets = [
        set_ref.name
        for set_ref in baseline_sets
        if set_ref.name not in loaded_sets and _is_set_removed(set_ref, plan, checkout)
    ]
    removed_keys = [
        key
        for set_name in current_sets + removed_sets
        for key in source.get_item_keys(set_name)
        if key not in plan.items
    ]
    if removed_keys:
        records |= source.get_records(removed_keys)
    removed_records = {
        key: record
        for key in removed_keys
        if (record := _find_last_eligible_record(records.get(key, ())))
    }
    # A new key inherits the records of a removed key with its fingerprint. Otherwise renaming a
    # set file would reset the baseline of its items, and hide their regressions.
    removed_keys_by_fingerprint = {
        record.fingerprint: key for key, record in removed_records.items()
    }
    for key in new_keys:
        if old_key := removed_keys_by_fingerprint.get(plan.items[key].fingerprint):
            records[key] = [*records[old_key], *records.get(key, ())]
    if run.partial:
        return BaselineHistory(records), run
    has_suite_regression = not loaded_sets.isdisjoint(source.get_regressed_sets())
    history = BaselineHistory(records, removed_records, has_suite_regression)
    return history, run.model_copy(update={"removed_sets": tuple(removed_sets)})


def _compute_run_fingerprint(plan: RunPlan, checkout: GitCheckout) -> RunFingerprint:
    settings = plan.settings
    return RunFingerprint(
        set_paths=tuple(map(checkout.get_relative_path, plan.paths)),
        watched_files=hash_file_patterns(settings.directory, settings.gate.watch),
        target=compute_target_fingerprint(settings.target),
        judge=compute_judge_fingerprint(settings.judge, is_disabled=settings.is_judge_disabled),
        k=settings.options.k,
    )


def _is_in_lineage(run: Run, settings: Settings, checkout: GitCheckout) -> bool:
    """Return whether `run` is on this branch and not ahead, or a baseline-branch ancestor."""
    if run.branch == checkout.branch:
        return not checkout.is_ancestor_of(run.commit, run.commit_time)
    if run.branch == (settings.gate.baseline_branch or checkout.default_branch):
        return checkout.is_descendant_of(run.commit, run.commit_time)
    return False


def _validate_answer_source(baseline_source: str, run: Run) -> None:
    if baseline_source != run.evidence:
        raise InputError(
            f"the baseline has evidence={baseline_source!r}, "
            f"but this run has evidence={run.evidence!r}",
            ErrorCode.INVALID_VALUE,
        )


def _find_last_eligible_record(records: Sequence[BaselineRecord]) -> BaselineRecord | None:
    return next((record for record in reversed(records) if record.is_baseline_eligible), None)


def _is_set_removed(set_ref: SetRef, plan: RunPlan, checkout: GitCheckout) -> bool:
    """Return whether `set_ref`, which `plan` did not load, counts as removed.

    A set file that exists outside `plan.paths` belongs to another CI job.
    """
    set_path = checkout.get_absolute_path(set_ref.path)
    if not set_path.exists():
        return True
    return any(set_path.is_relative_to(search_path.resolve()) for search_path in plan.paths)
