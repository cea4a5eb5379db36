"""Side-by-side comparison of runs on their shared items."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pytest_golden.core.text import (
    escape_controls,
    format_count,
    format_table,
    format_truncated_list,
)
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import Report, RunStatistics
from pytest_golden.reports.json_report import outcome_to_dict, run_to_dict, statistics_to_dict
from pytest_golden.reports.measurements import summarize_calls
from pytest_golden.reports.notices import NON_AUTHORITATIVE
from pytest_golden.reports.terminal import format_score, format_summary

_MAX_ITEM_ROWS = 50
_MAX_EXCLUDED_LABELS = 20
_MAX_CELL_CHARS = 40
_SHORT_COMMIT_CHARS = 8


class SummaryRow(NamedTuple):
    """A run attribute or statistic, with one cell per run."""

    key: str
    heading: str
    cells: list[str]


class SummarySection(NamedTuple):
    """A titled section of pytest's terminal summary."""

    title: str
    lines: list[str]
    # Whether the last line is the notice about unverified items.
    ends_with_warning: bool


class ComparisonTable:
    """A table with one column per run. The keys of `reports` are the column headings.

    An item is shared if every run scored it with the same fingerprint.
    """

    def __init__(self, reports: Mapping[str, Report]) -> None:
        self._headings = list(reports)
        self.reports = list(reports.values())
        outcome_maps = [
            {(outcome.key, outcome.fingerprint): outcome for outcome in report.tally.scored}
            for report in self.reports
        ]
        shared_versions = set(outcome_maps[0]).intersection(*outcome_maps[1:])
        # One row per shared item, with its outcomes in column order.
        self.shared_rows = [
            [outcomes[item_version] for outcomes in outcome_maps]
            for item_version in outcome_maps[0]
            if item_version in shared_versions
        ]
        self.differing_rows = [row for row in self.shared_rows if _has_different_results(row)]
        excluded_labels = (
            outcome.label
            for outcomes in outcome_maps
            for item_version, outcome in outcomes.items()
            if item_version not in shared_versions
        )
        self.excluded_labels = list(dict.fromkeys(excluded_labels))
        self._column_statistics = [
            RunStatistics(row[index] for row in self.shared_rows) for index in range(len(reports))
        ]

    @property
    def has_unverified(self) -> bool:
        return any(not outcome.verified for row in self.shared_rows for outcome in row)

    def format_lines(self) -> list[str]:
        summary_rows = [[row.heading, *row.cells] for row in self.iter_summary_rows()]
        item_rows = [
            [row[0].label, *map(_format_outcome_cell, row)]
            for row in self.differing_rows[:_MAX_ITEM_ROWS]
        ]
        lines = format_table([["", *self._headings], *summary_rows, *item_rows])
        shared_count_text = format_count(len(self.shared_rows), "shared item")
        lines.append(f"{len(self.differing_rows)} of {shared_count_text} differ")
        if self.excluded_labels:
            label_list = format_truncated_list(self.excluded_labels, _MAX_EXCLUDED_LABELS)
            lines.append(f"excluded (changed or not in every run): {label_list}")
        if self.has_unverified:
            lines.append(f"{NON_AUTHORITATIVE}: no expert has verified some of these items.")
        return lines

    def iter_summary_rows(self) -> Iterator[SummaryRow]:
        """Yield the runs' attributes and verdicts, then their statistics on the shared items."""
        yield from self._iter_attribute_rows()
        yield SummaryRow("verdict", "verdict", [report.verdict for report in self.reports])
        yield from self._iter_statistic_rows()

    def to_dict(self) -> dict[str, Any]:
        return {
            "runs": [
                {
                    **run_to_dict(report.run),
                    "verdict": report.verdict,
                    **statistics_to_dict(statistics),
                }
                for report, statistics in zip(self.reports, self._column_statistics, strict=True)
            ],
            "items": [list(map(outcome_to_dict, row)) for row in self.shared_rows],
            "left_out": self.excluded_labels,
        }

    def _iter_attribute_rows(self) -> Iterator[SummaryRow]:
        """Yield the run attributes, except rows that are empty or repeat the headings."""
        runs = [report.run for report in self.reports]
        rows = [
            SummaryRow("run_id", "run id", [run.run_id for run in runs]),
            SummaryRow("label", "label", [run.label for run in runs]),
            SummaryRow("target", "target", [run.target for run in runs]),
            SummaryRow("evidence", "evidence", [run.evidence for run in runs]),
            SummaryRow("commit", "commit", [run.commit[:_SHORT_COMMIT_CHARS] for run in runs]),
        ]
        for row in rows:
            cells = [cell[:_MAX_CELL_CHARS] for cell in row.cells]
            if any(cells) and cells != self._headings:
                yield row._replace(cells=cells)

    def _iter_statistic_rows(self) -> Iterator[SummaryRow]:
        columns = self._column_statistics
        cells = [f"{column.pass_rate:.1%} ({column.passed}/{column.total})" for column in columns]
        yield SummaryRow("pass_rate", "pass rate", cells)
        cells = [f"{column.suite_score:.1f}" for column in columns]
        yield SummaryRow("suite_score", "suite score", cells)
        latencies = [summarize_calls(column)["latency_ms"] for column in columns]
        if any(latencies):
            cells = [f"{latency['median']:,.0f}" if latency else "-" for latency in latencies]
            yield SummaryRow("latency_ms", "median ms", cells)
        for metric in dict.fromkeys(name for column in columns for name in column.metrics):
            means = [column.metrics.get(metric) for column in columns]
            cells = ["-" if mean is None else f"{mean:.2f}" for mean in means]
            yield SummaryRow(metric, metric, cells)


def iter_summary_sections(
    reports: Mapping[str, Report], width: int, *, should_list_all: bool
) -> Iterator[SummarySection]:
    """Yield the terminal summary of each target, then their comparison if there are several."""
    for target, report in reports.items():
        title = f"golden set: {target}" if target else "golden set"
        lines = format_summary(report, width, should_list_all=should_list_all)
        yield SummarySection(title, lines, report.has_unverified)
    if len(reports) > 1:
        table = ComparisonTable(reports)
        lines = list(map(escape_controls, table.format_lines()))
        yield SummarySection("golden set: side by side", lines, table.has_unverified)


def _has_different_results(outcomes: list[Outcome]) -> bool:
    return len({(outcome.status, outcome.score) for outcome in outcomes}) > 1


def _format_outcome_cell(outcome: Outcome) -> str:
    return f"{outcome.status} {format_score(outcome)}"
