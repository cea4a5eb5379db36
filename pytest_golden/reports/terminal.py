"""Terminal output for one run: the progress line, the summary and the verdict."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from pytest_golden.core.text import (
    escape_controls,
    format_count,
    format_table,
    format_truncated_list,
    truncate_line,
)
from pytest_golden.models.results import ItemState, Outcome, Status
from pytest_golden.models.runs import LOW_SCORE_THRESHOLD, Decision, Report, RunStatistics
from pytest_golden.reports.measurements import count_reruns, count_retries, format_measurements
from pytest_golden.reports.notices import format_notices

_PROGRESS_BAR_CHARS = 20
_MAX_ITEM_ROWS = 50
_MAX_CHANGE_LABELS = 50
_MAX_LOW_SCORE_LABELS = 20
_MAX_GROUP_NAME_CHARS = 40
_MIN_REASON_CHARS = 40
# States that add no information to an item's status.
_UNDISPLAYED_STATES = (None, ItemState.NEW, ItemState.STEADY, ItemState.FAILING)


def format_progress(completed_count: int, total_count: int, elapsed_seconds: float) -> str:
    """Return a progress bar, with the estimated remaining time once an item has completed."""
    filled_chars = _PROGRESS_BAR_CHARS * completed_count // total_count
    bar = ("#" * filled_chars).ljust(_PROGRESS_BAR_CHARS, "-")
    line = f"golden [{bar}] {completed_count}/{total_count} items"
    if not completed_count:
        return line
    remaining_seconds = elapsed_seconds * (total_count - completed_count) / completed_count
    return f"{line}, about {timedelta(seconds=round(remaining_seconds))} left"


def format_summary(report: Report, width: int, *, should_list_all: bool = False) -> list[str]:
    """Return the summary of `report` for a terminal of `width` columns."""
    lines = [
        *_format_item_table(report, width, should_list_all),
        *_format_group_table("domain", report.by_domain),
        *_format_group_table("category", report.by_category),
        *_format_statistics(report),
        *_format_changes(report.decision),
        *format_notices(report),
    ]
    return list(map(escape_controls, lines))


def format_verdict(report: Report, target: str = "") -> list[str]:
    """Return the verdict line and one line per reason. Pass `target` if there are several."""
    statistics = report.tally
    title = f"golden gate for {target}" if target else "golden gate"
    pass_count_text = f"{statistics.passed} of {format_count(statistics.total, 'item')} passed"
    return [
        f"{title}: {report.verdict} ({pass_count_text})",
        *(escape_controls(f"  - {reason}") for reason in report.decision.reasons),
    ]


def format_status(outcome: Outcome) -> str:
    if outcome.standing in _UNDISPLAYED_STATES:
        return str(outcome.status)
    return f"{outcome.status}, {outcome.standing}"


def format_score(outcome: Outcome) -> str:
    if outcome.status is Status.SKIPPED:
        return "-"
    judge_suffix = "" if outcome.correctness is None else f", judge {outcome.correctness:.2f}"
    return f"{outcome.passes}/{outcome.k}{judge_suffix}"


def _format_item_table(report: Report, width: int, should_list_all: bool) -> Iterator[str]:
    outcomes = list(report.outcomes)
    if not should_list_all and len(outcomes) > _MAX_ITEM_ROWS:
        outcomes = _select_notable_outcomes(outcomes)[:_MAX_ITEM_ROWS]
    if outcomes:
        rows = [
            ("item", "result", "score"),
            *(
                (outcome.label, format_status(outcome), format_score(outcome))
                for outcome in outcomes
            ),
        ]
        # The placeholder column preserves the padding before the reason.
        prefixes = format_table([(*row, "|") for row in rows])
        max_reason_chars = max(_MIN_REASON_CHARS, width - len(prefixes[0]))
        reasons = ["reason", *(outcome.reason for outcome in outcomes)]
        for prefix, reason in zip(prefixes, reasons, strict=True):
            yield (prefix.removesuffix("|") + truncate_line(reason, max_reason_chars)).rstrip()
    if omitted_count := len(report.outcomes) - len(outcomes):
        yield f"{format_count(omitted_count, 'item')} not shown; -v lists all"
    yield ""


def _select_notable_outcomes(outcomes: list[Outcome]) -> list[Outcome]:
    """Return the outcomes other than plain passes, broken ones first and skipped ones last."""
    return sorted(
        (
            outcome
            for outcome in outcomes
            if not outcome.passed or outcome.standing not in _UNDISPLAYED_STATES
        ),
        key=lambda outcome: (
            outcome.standing is not ItemState.BROKEN,
            outcome.status is Status.SKIPPED,
        ),
    )


def _format_group_table(heading: str, groups: Mapping[str, RunStatistics]) -> list[str]:
    if not groups:
        return []
    rows = [
        (
            truncate_line(name, _MAX_GROUP_NAME_CHARS),
            f"{statistics.passed}/{statistics.total}",
            f"{statistics.pass_rate:.0%}",
            f"{statistics.suite_score:.1f}",
        )
        for name, statistics in groups.items()
    ]
    return [*format_table([(heading, "passed", "rate", "score"), *rows]), ""]


def _format_statistics(report: Report) -> Iterator[str]:
    run = report.run
    statistics = report.tally
    label_suffix = f", label {run.label}" if run.label else ""
    yield f"run {run.run_id}: target {run.target}, {run.evidence} evidence{label_suffix}"
    if not statistics.total:
        return
    lower_bound, upper_bound = statistics.interval
    yield (
        f"pass rate {statistics.pass_rate:.1%} "
        f"(95% interval {lower_bound:.0%} to {upper_bound:.0%}): "
        f"{statistics.passed} passed, {statistics.failed} failed, "
        f"{format_count(statistics.errors, 'error')}, {statistics.skipped} skipped"
    )
    if any(outcome.k > 1 for outcome in statistics.scored):
        yield (
            f"suite score {statistics.suite_score:.1f}, "
            f"pass@k {statistics.pass_at_k:.1%}, pass^k {statistics.pass_pow_k:.1%}"
        )
    low_score_labels = [
        f"{outcome.label} ({outcome.score:.0%})" if outcome.k > 1 else outcome.label
        for outcome in report.low_scoring_outcomes
    ]
    if low_score_labels:
        label_list = format_truncated_list(low_score_labels, _MAX_LOW_SCORE_LABELS)
        yield f"under {LOW_SCORE_THRESHOLD:.0%}: {label_list}"
    retry_count = count_retries(report)
    rerun_count = count_reruns(report)
    if retry_count or rerun_count:
        yield f"retries {retry_count}, reruns {rerun_count}"
    yield from format_measurements(statistics)


def _format_changes(decision: Decision) -> Iterator[str]:
    if decision.has_baseline or decision.regressions:
        label_list = format_truncated_list(decision.regressions, _MAX_CHANGE_LABELS)
        yield f"regressions: {label_list or 'none'}"
    for change_type, labels in decision.changes.items():
        yield f"{change_type}: {format_truncated_list(labels, _MAX_CHANGE_LABELS)}"
