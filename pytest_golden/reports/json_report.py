"""The JSON report format, and the mappers that `--json` output shares with it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_golden.core.text import escape_controls
from pytest_golden.models.measurements import METRIC_DESCRIPTIONS
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import Report, Run, RunStatistics
from pytest_golden.models.serialization import MEASUREMENTS_MAPPER, RUN_MAPPER
from pytest_golden.reports.base import ReportFormat, ResultLoader
from pytest_golden.reports.measurements import count_reruns, count_retries, summarize_calls
from pytest_golden.reports.notices import format_notices
from pytest_golden.reports.views import RunView

# The keys of `RUN_MAPPER` that reports include.
_PUBLIC_RUN_KEYS = (
    *("run_id", "run_at", "project", "target", "evidence", "label", "commit", "branch", "ci"),
    *("sets", "partial", "resumed_from", "shards"),
)


class JsonFormat(ReportFormat):
    suffixes = (".json",)

    def render_report(self, view: RunView, load_result: ResultLoader) -> Iterator[str]:
        summary_json = _encode_json(summary_to_dict(view.report), indent=1)
        yield summary_json.removesuffix("\n}") + ',\n "items": ['
        # One chunk per item, so that only one item's answers are in memory at a time.
        for index, outcome in enumerate(view.report.outcomes):
            answer_text = str(load_result(outcome.key).answer or "")
            separator = "," if index else ""
            item_json = _encode_json(outcome_to_dict(outcome) | {"answer": answer_text})
            yield f"{separator}\n  {item_json}"
        yield "\n ]\n}\n"


def summary_to_dict(report: Report) -> dict[str, Any]:
    """Return all keys of `report.json` except `items`."""
    statistics = report.tally
    decision = report.decision
    return {
        **run_to_dict(report.run),
        "verdict": report.verdict,
        "reasons": decision.reasons,
        "notices": format_notices(report),
        "has_unverified": report.has_unverified,
        "has_baseline": decision.has_baseline,
        "judged": report.judged,
        **statistics_to_dict(statistics),
        "by_domain": _groups_to_dict(report.by_domain),
        "by_category": _groups_to_dict(report.by_category),
        "weak": [outcome.label for outcome in report.low_scoring_outcomes],
        "retries": count_retries(report),
        "reasks": count_reruns(report),
        **summarize_calls(statistics),
        "metric_meanings": {metric: METRIC_DESCRIPTIONS[metric] for metric in statistics.metrics},
        "regressions": decision.regressions,
        "callouts": decision.changes,
    }


def run_to_dict(run: Run) -> dict[str, Any]:
    stored_values = RUN_MAPPER.to_dict(run)
    return {key: stored_values[key] for key in _PUBLIC_RUN_KEYS}


def statistics_to_dict(statistics: RunStatistics) -> dict[str, Any]:
    return {
        "passed": statistics.passed,
        "failed": statistics.failed,
        "errors": statistics.errors,
        "skipped": statistics.skipped,
        "total": statistics.total,
        "pass_rate": statistics.pass_rate,
        "pass_rate_interval": statistics.interval,
        "suite_score": statistics.suite_score,
        "pass_at_k": statistics.pass_at_k,
        "pass_pow_k": statistics.pass_pow_k,
        "metrics": statistics.metrics,
    }


def outcome_to_dict(outcome: Outcome) -> dict[str, Any]:
    return {
        "set": outcome.set_name,
        "item_id": outcome.item_id,
        "status": outcome.status,
        "passes": outcome.passes,
        "k": outcome.k,
        "score": outcome.score,
        "reason": outcome.reason,
        **MEASUREMENTS_MAPPER.to_dict(outcome.measures),
        "standing": outcome.standing,
        "reasks": len(outcome.rerun_statuses),
        "judge_status": outcome.judge_status,
        "correctness": outcome.correctness,
        "domain": outcome.domain,
        "tags": outcome.tags,
        "verified": outcome.verified,
        "retries": outcome.retries,
        "seconds": outcome.seconds,
    }


def _groups_to_dict(groups: Mapping[str, RunStatistics]) -> dict[str, Any]:
    return {name: statistics_to_dict(statistics) for name, statistics in groups.items()}


def _encode_json(value: object, indent: int | None = None) -> str:
    """Encode `value`, with non-ASCII text unescaped unless it has terminal control characters."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return text if escape_controls(text) == text else json.dumps(value, indent=indent)
