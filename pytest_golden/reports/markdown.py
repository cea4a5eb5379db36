"""The Markdown report format: a summary for a pull request comment or a CI job page."""

import re
from collections.abc import Iterator
from itertools import groupby

import regex

from pytest_golden.core.text import (
    escape_controls,
    format_count,
    format_truncated_list,
    truncate_line,
)
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import Report, Verdict
from pytest_golden.reports.base import ReportFormat, ResultLoader
from pytest_golden.reports.notices import format_notices
from pytest_golden.reports.terminal import format_score, format_status
from pytest_golden.reports.views import EXAMPLE_SET_NOTICE, RunView

# GitHub rejects a comment of more than 65,536 characters. The margin is for text that a job adds.
MAX_MARKDOWN_BYTES = 60_000
_MAX_ITEMS = 10
_MAX_DOMAINS = 15
_MAX_LINE_CHARS = 600
_MAX_PREVIEW_CHARS = 200
_MAX_DOMAIN_CHARS = 60
_TRUNCATION_NOTICE = "\n\nThe summary is truncated to fit a comment.\n"
# A word that no Markdown renderer interprets as markup, a link or a mention.
_PLAIN_WORD_PATTERN = regex.compile(
    r"\(?(?:\d+\.\d+|[\p{L}\p{M}\p{N}]+(?:['-][\p{L}\p{M}]+)*)%?\)?[.,:;]?"
)


class MarkdownFormat(ReportFormat):
    suffixes = (".md",)
    needs_history = True

    def render_report(self, view: RunView, load_result: ResultLoader) -> Iterator[str]:
        return render_markdown(view)


def render_markdown(view: RunView) -> Iterator[str]:
    """Yield the summary of `view`, truncated to `MAX_MARKDOWN_BYTES`."""
    remaining_bytes = MAX_MARKDOWN_BYTES - len(_TRUNCATION_NOTICE)
    for line in _iter_lines(view):
        remaining_bytes -= len(line.encode()) + 1
        if remaining_bytes < 0:
            yield _TRUNCATION_NOTICE
            return
        yield line + "\n"


def _iter_lines(view: RunView) -> Iterator[str]:
    """Yield the sections in order of importance, because truncation removes the last ones."""
    report = view.report
    reasons = report.decision.reasons
    yield from _format_header(report)
    yield from _format_section("Why", [f"- {_escape_sentence(reason)}" for reason in reasons])
    notices = dict.fromkeys([*view.warnings, *format_notices(report)])
    notice_lines = [f"- {_escape_sentence(notice)}" for notice in notices if notice not in reasons]
    yield from _format_section("Notices", notice_lines)
    yield from _format_section("Items that did not pass", _format_unsuccessful_items(view))
    change_lines = [
        f"- {change_type}: {_format_code_span(format_truncated_list(labels))}"
        for change_type, labels in report.decision.changes.items()
    ]
    yield from _format_section("Changes", change_lines)
    if len(report.by_domain) > 1:
        yield _format_domains(report)


def _format_header(report: Report) -> Iterator[str]:
    run = report.run
    statistics = report.tally
    icon = "✅" if report.verdict is Verdict.OK else "❌"
    yield f"### {icon} Golden gate: {report.verdict}\n"
    if report.has_unverified:
        yield f"> **{EXAMPLE_SET_NOTICE}**\n"
    attributes = {
        "run": run.run_id,
        "target": run.target,
        "label": run.label,
        "commit": run.commit[:8],
    }
    attribute_list = ", ".join(
        f"{name} {_format_code_span(value)}" for name, value in attributes.items() if value
    )
    yield (
        f"**{statistics.passed} of {format_count(statistics.total, 'item')} passed "
        f"({statistics.pass_rate:.1%})**: {statistics.failed} failed, "
        f"{format_count(statistics.errors, 'error')}, {statistics.skipped} skipped. "
        f"Evidence: {run.evidence}; {attribute_list}.\n"
    )


def _format_section(heading: str, lines: list[str]) -> list[str]:
    return [f"#### {heading}\n", *lines, ""] if lines else []


def _format_unsuccessful_items(view: RunView) -> list[str]:
    outcomes = view.unsuccessful_outcomes
    lines = [_format_item(view, outcome) for outcome in outcomes[:_MAX_ITEMS]]
    if omitted_labels := [outcome.label for outcome in outcomes[_MAX_ITEMS:]]:
        label_list = _format_code_span(format_truncated_list(omitted_labels))
        lines.append(f"- and {len(omitted_labels)} more: {label_list}")
    return lines


def _format_item(view: RunView, outcome: Outcome) -> str:
    last_passing = view.last_passing_answers.get(outcome.key)
    previews = {
        "question": outcome.question_preview,
        "reason": outcome.reason,
        "answer": outcome.answer_preview,
        "last passing answer": last_passing.answer if last_passing else "",
    }
    status = f"{format_status(outcome)} ({format_score(outcome)})"
    if outcome.label in view.regressions:
        status = f"**regression**, {status}"
    preview_lines = [
        f"  - {name}: {_format_code_span(text, _MAX_PREVIEW_CHARS)}"
        for name, text in previews.items()
        if text.strip()
    ]
    return "\n".join([f"- {_format_code_span(outcome.label)}: {status}", *preview_lines])


def _format_domains(report: Report) -> str:
    domains = sorted(report.by_domain.items(), key=lambda entry: entry[1].pass_rate)
    lines = [
        f"- {_format_code_span(name, _MAX_DOMAIN_CHARS)}: "
        f"{statistics.passed} of {statistics.total} ({statistics.pass_rate:.0%})"
        for name, statistics in domains[:_MAX_DOMAINS]
    ]
    opening_tags = "<details><summary>By domain, lowest pass rate first</summary>\n"
    return "\n".join([opening_tags, *lines, "\n</details>"])


def _escape_sentence(text: str) -> str:
    """Put the words of `text` that could be markup in code spans. Messages quote user text."""
    words = escape_controls(truncate_line(text, _MAX_LINE_CHARS)).split()
    parts = []
    for is_plain, group in groupby(enumerate(words), lambda entry: _is_plain_word(*entry)):
        part = " ".join(word for _, word in group)
        parts.append(part if is_plain else _format_code_span(part))
    return " ".join(parts)


def _is_plain_word(index: int, word: str) -> bool:
    is_list_marker = index == 0 and word[:-1].isdigit() and word[-1] in ".)"
    return bool(_PLAIN_WORD_PATTERN.fullmatch(word)) and not is_list_marker


def _format_code_span(text: str, max_chars: int = _MAX_LINE_CHARS) -> str:
    """Return `text` as a code span, because GitHub autolinks even backslash-escaped text."""
    line = escape_controls(truncate_line(text, max_chars))
    delimiter = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    if delimiter == "`":
        return f"`{line or ' '}`"
    return f"{delimiter} {line} {delimiter}"
