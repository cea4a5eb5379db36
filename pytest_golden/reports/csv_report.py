"""The CSV report format, with one row per item."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator

from pytest_golden.core.text import escape_controls
from pytest_golden.reports.base import ReportFormat, ResultLoader
from pytest_golden.reports.json_report import outcome_to_dict
from pytest_golden.reports.notices import NON_AUTHORITATIVE
from pytest_golden.reports.views import RunView

_RUN_COLUMNS = ("run_id", "verdict", "evidence", "notice")
_ITEM_COLUMNS = (
    *("set", "item_id", "domain", "status", "standing", "regression", "passes", "k", "score"),
    *("correctness", "judge_status", "verified", "question", "answer", "reason"),
)
# Excel limits a cell to 32,767 UTF-16 code units and moves the excess into new rows.
_MAX_CELL_CHARS = 16_000
# Excel decodes a file as UTF-8 only if it starts with this.
_BYTE_ORDER_MARK = "\ufeff"
_FORMULA_PATTERN = re.compile(r"\s*[=+\-@]")


class CsvFormat(ReportFormat):
    suffixes = (".csv",)

    def render_report(self, view: RunView, load_result: ResultLoader) -> Iterator[str]:
        report = view.report
        notice = NON_AUTHORITATIVE if report.has_unverified else ""
        run_cells = (report.run.run_id, report.verdict, report.run.evidence, notice)
        yield _BYTE_ORDER_MARK + _format_row([*_RUN_COLUMNS, *_ITEM_COLUMNS])
        for outcome in view.outcomes:
            result = load_result(outcome.key)
            item_values = outcome_to_dict(outcome) | {
                "regression": outcome.label in view.regressions,
                "question": result.question,
                "answer": str(result.answer or ""),
            }
            yield _format_row([*run_cells, *(item_values[column] for column in _ITEM_COLUMNS)])


def _format_row(cells: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(_sanitize_cell, cells))
    return buffer.getvalue()


def _sanitize_cell(value: object) -> object:
    """Truncate and escape a string `value`, so that a spreadsheet cannot read it as a formula."""
    if not isinstance(value, str):
        return value
    text = escape_controls(value[: _MAX_CELL_CHARS + 1].replace("\r\n", "\n"))
    if max(len(text), len(value)) > _MAX_CELL_CHARS:
        text = text[:_MAX_CELL_CHARS] + "…"
    if _FORMULA_PATTERN.match(unicodedata.normalize("NFKC", text)):
        return "'" + text
    return text
