"""The `goldeneval history` and `goldeneval compare` commands."""

from dataclasses import replace

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.statistics import compute_p_value
from pytest_golden.reports.comparison import ComparisonTable
from pytest_golden.reports.listings import format_item_history, format_run_list
from pytest_golden.services.history import HistoryService
from pytest_golden.services.project import ProjectContext

_MIN_DISPLAYED_P_VALUE = 1e-6


def list_history(
    project: ProjectContext, item_name: str | None, target: str | None, limit: int
) -> CommandOutput:
    """List the newest `limit` runs, or the newest `limit` results of `item_name`."""
    with project.open_repository() as repository:
        history = HistoryService(repository, project.settings)
        if item_name:
            entries = history.search_item_history(item_name, target)
            if not entries:
                raise InputError(
                    f"no run of the project {repository.project} has the item {item_name}",
                    ErrorCode.NOT_FOUND,
                )
            output = format_item_history(entries[:limit])
        else:
            page = history.list_runs(target, limit=limit)
            output = format_run_list(page.entries, history.list_audit_events(limit))
    return _add_warnings(output, history.get_warnings())


def compare_runs(project: ProjectContext, first_name: str, second_name: str) -> CommandOutput:
    """Compare two runs. `first_name` and `second_name` are run ids or labels."""
    if first_name == second_name:
        raise InputError(
            f"both RUN arguments are {first_name!r}; give two different runs", ErrorCode.DUPLICATE
        )
    with project.open_repository() as repository:
        history = HistoryService(repository, project.settings)
        table = history.compare_runs(
            {name: history.get_run_by_id_or_label(name) for name in (first_name, second_name)}
        )
    p_value = _compute_two_sided_p_value(table)
    displayed_p_value = max(p_value, _MIN_DISPLAYED_P_VALUE)
    line = f"p-value (two-sided exact test): {displayed_p_value:.2g}"
    output = CommandOutput([*table.format_lines(), line], table.to_dict() | {"p_value": p_value})
    return _add_warnings(output, history.get_warnings())


def _compute_two_sided_p_value(table: ComparisonTable) -> float:
    """Run the exact test with one stratum per shared item, ignoring attempts with an error."""
    strata = [
        (first.attempt_statuses.replace("E", ""), second.attempt_statuses.replace("E", ""))
        for first, second in table.shared_rows
    ]
    decrease_p_value = compute_p_value(strata)
    increase_p_value = compute_p_value((second, first) for first, second in strata)
    return min(1, 2 * min(decrease_p_value, increase_p_value))


def _add_warnings(output: CommandOutput, warnings: list[str]) -> CommandOutput:
    data = output.data | {"warnings": warnings}
    return replace(output, lines=[*output.lines, *warnings], data=data)
