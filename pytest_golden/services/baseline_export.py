"""The `goldeneval baseline` command, which merges stored runs into a baseline file."""

from collections.abc import Sequence
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_count
from pytest_golden.gate.baseline import select_relevant_records
from pytest_golden.models.runs import AnswerSource, StoredRun
from pytest_golden.runner.lineage import select_baseline_runs
from pytest_golden.services.project import ProjectContext
from pytest_golden.storage.baseline_file import BaselineFile
from pytest_golden.storage.baseline_reader import BaselineReader

_MAX_MERGE_KEYS = 40


def write_baseline(
    context: ProjectContext, path: Path, target: str | None, answer_source: AnswerSource | None
) -> CommandOutput:
    """Create or update the baseline file at `path` with the finished runs that it lacks.

    `target` and `answer_source` default to those of an existing file, and must match them.
    """
    old_file = _load_or_create_file(context, path, target, answer_source)
    with context.open_repository() as repository:
        baseline_runs = select_baseline_runs(
            repository, context.settings, context.checkout, old_file.target, old_file.answer_source
        )
        new_runs = [
            stored_run
            for stored_run in baseline_runs
            if stored_run.decision and _is_unmerged(stored_run, old_file)
        ]
        new_file = _merge_runs(old_file, BaselineReader(repository, new_runs), new_runs)
        repository.require_integrity()
    if not new_file.items:
        raise InputError(
            f"no {new_file.answer_source} run of the target {new_file.target} is "
            "baseline-eligible; that requires the verdict ok or below-floor",
            ErrorCode.NOT_FOUND,
        )
    new_file.write(path)
    item_count = len(new_file.items)
    run_ids = [stored_run.run.run_id for stored_run in new_runs]
    summary = (
        f"{path}: {format_count(item_count, 'item')}, {format_count(len(run_ids), 'run')} merged in"
    )
    return CommandOutput([summary], {"file": str(path), "items": item_count, "runs": run_ids})


def _load_or_create_file(
    context: ProjectContext, path: Path, target: str | None, answer_source: AnswerSource | None
) -> BaselineFile:
    if not path.exists():
        return BaselineFile(
            target=target or context.settings.target_name, answer_source=answer_source or "live"
        )
    baseline_file = BaselineFile.read(path)
    actual = baseline_file.target, baseline_file.answer_source
    expected = target or baseline_file.target, answer_source or baseline_file.answer_source
    if actual != expected:
        raise InputError(
            f"{path} has (target, evidence)={actual!r}, expected {expected!r}; "
            "omit --target and --evidence, or write another file",
            ErrorCode.INVALID_VALUE,
        )
    return baseline_file


def _format_merge_key(stored_run: StoredRun) -> str:
    """Return the identifier of `stored_run` in a baseline file. Keys sort chronologically.

    Acceptance changes the key, so that the run is merged again and resets the baseline.
    """
    run = stored_run.run
    merge_key = f"{run.run_at:%Y-%m-%dT%H:%M:%S.%fZ} {run.run_id}"
    return f"{merge_key} accepted" if stored_run.acceptance_reason else merge_key


def _is_unmerged(stored_run: StoredRun, baseline_file: BaselineFile) -> bool:
    merge_key = _format_merge_key(stored_run)
    merge_keys = baseline_file.merge_keys
    # A run that predates a full list may have been merged, and its key evicted since.
    if len(merge_keys) >= _MAX_MERGE_KEYS and merge_key < min(merge_keys):
        return False
    return merge_key not in merge_keys


def _merge_runs(
    baseline_file: BaselineFile, reader: BaselineReader, new_runs: Sequence[StoredRun]
) -> BaselineFile:
    """Return a copy of `baseline_file` with the records of `new_runs`, which `reader` reads."""
    # Only a full run shows that an item or a set was removed.
    full_run_sets = {set_ref.name for set_ref in reader.get_sets()}
    superseded_sets = full_run_sets.union(
        *(stored_run.run.removed_sets for stored_run in reader.eligible_runs.values())
    )
    keys = {key for set_name in full_run_sets for key in reader.get_item_keys(set_name)}
    keys.update(key for key in baseline_file.items if key.set_name not in superseded_sets)
    keys.update(reader.get_added_keys())
    old_records = baseline_file.get_records(keys)
    new_records = reader.get_records(keys)
    records = {
        key: select_relevant_records([*old_records.get(key, ()), *new_records.get(key, ())])
        for key in keys
    }
    set_paths = baseline_file.set_paths | {
        set_ref.name: set_ref.path
        for stored_run in reversed(new_runs)
        for set_ref in stored_run.run.sets
    }
    set_names = {key.set_name for key in keys} & set_paths.keys()
    merge_keys = sorted([*baseline_file.merge_keys, *map(_format_merge_key, new_runs)])
    regressed_sets = baseline_file.get_regressed_sets() - full_run_sets
    regressed_sets |= reader.get_regressed_sets()
    return baseline_file.copy_with_records(records).model_copy(
        update={
            "merge_keys": tuple(merge_keys[-_MAX_MERGE_KEYS:]),
            "regressed_sets": tuple(sorted(regressed_sets)),
            "set_paths": {set_name: set_paths[set_name] for set_name in sorted(set_names)},
        }
    )
