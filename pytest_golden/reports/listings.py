"""The output of `goldeneval history`: the run list and the history of one item.

Both give the recorded verdict of a run, with its acceptance as a separate value.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_table, truncate_line
from pytest_golden.reports.json_report import outcome_to_dict, run_to_dict
from pytest_golden.reports.terminal import format_score, format_status
from pytest_golden.reports.views import AuditEvent, ItemHistoryEntry, RunSummary

_TIME_HEADING = "time (UTC)"
_RUN_HEADINGS = (
    *("run", _TIME_HEADING, "target", "evidence"),
    *("branch", "commit", "label", "passed", "verdict"),
)
_ITEM_HEADINGS = (
    *("run", _TIME_HEADING, "target", "evidence"),
    *("item", "fingerprint", "result", "score", "reason"),
)
_EVENT_HEADINGS = ("run", _TIME_HEADING, "change", "reason")
_MAX_LABEL_CHARS = 30
_MAX_REASON_CHARS = 80


def format_run_list(summaries: Sequence[RunSummary], events: Sequence[AuditEvent]) -> CommandOutput:
    """Return a table of `summaries`, followed by a table of `events` if there are any."""
    lines = ["no runs"]
    if summaries:
        lines = format_table([_RUN_HEADINGS, *map(_format_run_row, summaries)])
    if events:
        lines += ["", *format_table([_EVENT_HEADINGS, *map(_format_event_row, events)])]
    runs = [
        _recorded_run_to_dict(summary) | {"passed": summary.passed, "total": summary.total}
        for summary in summaries
    ]
    return CommandOutput(lines, {"runs": runs, "changes": list(map(_event_to_dict, events))})


def format_item_history(entries: Sequence[ItemHistoryEntry]) -> CommandOutput:
    lines = format_table([_ITEM_HEADINGS, *map(_format_item_row, entries)])
    return CommandOutput(lines, {"runs": list(map(_item_entry_to_dict, entries))})


def _format_run_row(summary: RunSummary) -> tuple[str, ...]:
    run = summary.run
    return (
        run.run_id,
        _format_timestamp(run.run_at),
        run.target,
        run.evidence,
        run.branch,
        run.commit[:8],
        truncate_line(run.label, _MAX_LABEL_CHARS),
        f"{summary.passed}/{summary.total}",
        _format_recorded_verdict(summary),
    )


def _format_item_row(entry: ItemHistoryEntry) -> tuple[str, ...]:
    run = entry.run
    outcome = entry.outcome
    return (
        run.run_id,
        _format_timestamp(run.run_at),
        run.target,
        run.evidence,
        outcome.key,
        outcome.fingerprint[:6],
        format_status(outcome),
        format_score(outcome),
        truncate_line(outcome.reason, _MAX_REASON_CHARS),
    )


def _format_event_row(event: AuditEvent) -> tuple[str, ...]:
    return event.run_id, _format_timestamp(event.timestamp), event.action, event.reason


def _format_timestamp(timestamp: datetime) -> str:
    return f"{timestamp:%Y-%m-%d %H:%M}"


def _format_recorded_verdict(summary: RunSummary) -> str:
    parts = [summary.recorded_verdict or "unfinished"]
    if summary.run.partial:
        parts.append("partial")
    if summary.acceptance_reason:
        parts.append("accepted")
    return ", ".join(parts)


def _recorded_run_to_dict(entry: RunSummary | ItemHistoryEntry) -> dict[str, Any]:
    return run_to_dict(entry.run) | {
        "verdict": entry.recorded_verdict,
        "accepted": entry.acceptance_reason,
    }


def _item_entry_to_dict(entry: ItemHistoryEntry) -> dict[str, Any]:
    item = outcome_to_dict(entry.outcome) | {"fingerprint": entry.outcome.fingerprint}
    return _recorded_run_to_dict(entry) | {"item": item}


def _event_to_dict(event: AuditEvent) -> dict[str, Any]:
    return {
        "at": event.timestamp.isoformat(),
        "run_id": event.run_id,
        "action": event.action,
        "reason": event.reason,
    }
