"""Caveats that every report states about a run."""

from enum import Enum, auto
from typing import NamedTuple

from pytest_golden.core.text import format_truncated_list
from pytest_golden.models.runs import Report

NON_AUTHORITATIVE = "NON-AUTHORITATIVE"


class NoticeCode(Enum):
    RUN_NOTE = auto()
    PARTIAL_RUN = auto()
    UNMEASURED_CHECKS = auto()
    NOT_JUDGED = auto()
    NO_BASELINE = auto()
    UNVERIFIED_ITEMS = auto()


class Notice(NamedTuple):
    code: NoticeCode
    message: str


def build_notices(report: Report) -> list[Notice]:
    statistics = report.tally
    notices = [Notice(NoticeCode.RUN_NOTE, note) for note in report.decision.notes]
    if report.run.partial:
        message = "This run is partial: the gate saw only the selected items."
        notices.append(Notice(NoticeCode.PARTIAL_RUN, message))
    if labels := [
        f"{outcome.label} ({', '.join(outcome.measures.unmeasured)})"
        for outcome in statistics.scored
        if outcome.measures.unmeasured
    ]:
        label_list = format_truncated_list(labels)
        message = f"Not measured, because the saved answers lack the data: {label_list}."
        notices.append(Notice(NoticeCode.UNMEASURED_CHECKS, message))
    if statistics.total and not report.judged:
        message = "Nothing was judged: only the checks that need no judge count."
        notices.append(Notice(NoticeCode.NOT_JUDGED, message))
    if statistics.total and not report.decision.has_baseline:
        message = "There is no baseline, so regressions were not checked."
        notices.append(Notice(NoticeCode.NO_BASELINE, message))
    if unverified_count := sum(not outcome.verified for outcome in statistics.scored):
        message = (
            f"{NON_AUTHORITATIVE}: no expert has verified "
            f"{unverified_count} of {statistics.total} items."
        )
        notices.append(Notice(NoticeCode.UNVERIFIED_ITEMS, message))
    return notices


def format_notices(report: Report) -> list[str]:
    return [notice.message for notice in build_notices(report)]
