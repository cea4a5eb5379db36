"""The `goldeneval report` command: a stored run rendered in a report format."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.registry import Registry
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result
from pytest_golden.models.runs import StoredRun
from pytest_golden.reports.base import REPORT_FORMATS, ResultLoader, render_report, write_report
from pytest_golden.reports.views import RunView
from pytest_golden.services.history import HistoryService
from pytest_golden.services.project import ProjectContext
from pytest_golden.storage.queries import get_questions
from pytest_golden.storage.spool import AttemptCache


@dataclass(frozen=True)
class PreparedReport:
    """A stored run that has been loaded and verified, and can be rendered without the database."""

    format_name: str
    registry: Registry
    view: RunView
    load_result: ResultLoader

    def render_chunks(self) -> Iterator[str]:
        return render_report(self.format_name, self.registry, self.view, self.load_result)

    def write_file(self, output_path: Path | None) -> CommandOutput:
        """Write the report to `output_path`, which defaults to `RUN_ID.FORMAT`."""
        run_id = self.view.report.run.run_id
        verdict = self.view.report.verdict
        warnings = self.view.warnings
        output_path = output_path or Path(f"{run_id}.{self.format_name}")
        write_report(output_path, self.render_chunks())
        return CommandOutput(
            [f"wrote {output_path}: the run {run_id} is {verdict}", *warnings],
            {"file": str(output_path), "run_id": run_id, "verdict": verdict, "warnings": warnings},
        )


@contextmanager
def prepare_report(
    project: ProjectContext, run_id: str | None, target: str | None, format_name: str
) -> Iterator[PreparedReport]:
    """Load the run `run_id`, or the latest full live run of `target`.

    All rows are read and verified before rendering, because a report starts with the verdict.
    """
    needs_history = project.registry.get(REPORT_FORMATS, format_name).needs_history
    with closing(AttemptCache()) as attempt_cache:
        with project.open_repository() as repository:
            history = HistoryService(repository, project.settings)
            stored_run = history.get_run(run_id) if run_id else _get_latest_run(history, target)
            attempt_cache.add(repository.iter_attempts(stored_run))
            questions = get_questions(repository, stored_run)
            view = history.build_run_view(stored_run, should_load_last_passing=needs_history)
        outcomes = {outcome.key: outcome for outcome in view.report.outcomes}

        def load_result(key: ItemKey) -> Result:
            return Result.from_outcome(outcomes[key], questions[key], attempt_cache[key].values())

        yield PreparedReport(format_name, project.registry, view, load_result)


def _get_latest_run(history: HistoryService, target: str | None) -> StoredRun:
    if stored_run := history.find_latest_run(target):
        return stored_run
    target_clause = f" of the target {target}" if target else ""
    raise InputError(
        f"there is no full live run{target_clause}; give a RUN_ID from `goldeneval history`",
        ErrorCode.NOT_FOUND,
    )
