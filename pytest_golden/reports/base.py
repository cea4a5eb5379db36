"""The protocol of a report format, and the writing of a report file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.registry import ExtensionPoint, Registry, report_extension_errors
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result
from pytest_golden.reports.views import RunView

type ResultLoader = Callable[[ItemKey], Result]


class ReportFormat(Protocol):
    """A text format, which `--format NAME` or the suffix of an output file selects."""

    # File name endings in lower case, with the dot.
    suffixes: Sequence[str] = ()
    # Whether the view must include earlier runs and last passing answers.
    needs_history: bool = False

    def render_report(self, view: RunView, load_result: ResultLoader) -> Iterable[str]:
        """Yield the report's text in chunks. `load_result` returns an item's redacted attempts."""
        raise NotImplementedError


REPORT_FORMATS = ExtensionPoint[ReportFormat](
    "report format",
    "pytest_golden.reports",
    ReportFormat,
    {
        "json": "pytest_golden.reports.json_report:JsonFormat",
        "markdown": "pytest_golden.reports.markdown:MarkdownFormat",
        "csv": "pytest_golden.reports.csv_report:CsvFormat",
        "html": "pytest_golden.reports.html:HtmlFormat",
    },
)


def infer_report_format(path: Path, registry: Registry) -> str:
    """Return the name of the format with the longest suffix that matches `path`."""
    names_by_suffix: dict[str, str] = {}
    for name in registry.list_names(REPORT_FORMATS):
        for suffix in registry.get(REPORT_FORMATS, name).suffixes:
            names_by_suffix.setdefault(suffix, name)
    if matches := [suffix for suffix in names_by_suffix if path.name.lower().endswith(suffix)]:
        return names_by_suffix[max(matches, key=len)]
    raise InputError(
        f"{path} has no suffix of a report format; use one of: {', '.join(names_by_suffix)}",
        ErrorCode.UNSUPPORTED_FORMAT,
    )


def render_report(
    format_name: str, registry: Registry, view: RunView, load_result: ResultLoader
) -> Iterator[str]:
    """Yield the report's text. Raises InputError if the format's implementation raises."""
    with report_extension_errors(REPORT_FORMATS, format_name):
        for chunk in registry.get(REPORT_FORMATS, format_name).render_report(view, load_result):
            if not isinstance(chunk, str):
                raise TypeError(f"render_report must yield str, got {type(chunk).__name__}")
            yield chunk


def write_report(path: Path, chunks: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)
