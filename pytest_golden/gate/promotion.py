"""The conditions for promoting a build, which are stricter than the gate's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_golden.core.text import format_count, format_truncated_list
from pytest_golden.gate.rules import find_metrics_below_minimum
from pytest_golden.models.measurements import METRIC_THRESHOLDS, Metric
from pytest_golden.models.runs import Report, Verdict

# The names of the conditions identify them in `--json`, so their text is fixed.
_FIXTURE_RUN_CONDITION = "a fixture run on today's sets"
_LIVE_RUN_CONDITION = "a whole live run that is ok and not stale"


@dataclass(frozen=True)
class PromotionCondition:
    name: str
    is_met: bool
    # The run on which the condition was evaluated, or None if there is no such run.
    run_id: str | None
    detail: str = ""


def evaluate_fixture_conditions(
    report: Report | None, changed_sets: Sequence[str]
) -> Iterator[PromotionCondition]:
    """Yield the conditions on `report`, a fixture run after which `changed_sets` were edited."""
    if not report:
        yield PromotionCondition(
            _FIXTURE_RUN_CONDITION, False, None, "make one with --golden-replay"
        )
        return
    detail = _format_labeled_list("changed", changed_sets) or ""
    yield PromotionCondition(_FIXTURE_RUN_CONDITION, not changed_sets, report.run.run_id, detail)
    yield _evaluate_all_passed(report)


def evaluate_live_conditions(
    report: Report | None, min_metrics: Mapping[Metric, float], removed_ids: Sequence[str]
) -> Iterator[PromotionCondition]:
    """Yield the conditions on the live run `report`. `min_metrics` overrides default thresholds."""
    if not report:
        yield PromotionCondition(
            _LIVE_RUN_CONDITION, False, None, "there is none for this commit and target"
        )
        return
    yield _create_condition(_LIVE_RUN_CONDITION, report, _find_live_run_error(report))
    yield _create_condition("no answer was cached", report, _find_cache_error(report))
    yield _evaluate_contracts(report)
    yield _evaluate_metrics(report, min_metrics)
    removed_list = format_truncated_list(removed_ids) if removed_ids else None
    yield _create_condition("no item id was dropped", report, removed_list)


def _create_condition(
    name: str, report: Report, error_message: str | None, success_detail: str = ""
) -> PromotionCondition:
    """Return the condition `name` on `report`, which is met if `error_message` is None."""
    detail = error_message or success_detail
    return PromotionCondition(name, error_message is None, report.run.run_id, detail)


def _evaluate_all_passed(report: Report) -> PromotionCondition:
    labels = [outcome.label for outcome in report.tally.scored if not outcome.passed]
    error_message = _format_labeled_list("not passed", labels) or _find_verdict_error(report)
    detail = format_count(report.tally.total, "item")
    return _create_condition("it is ok, and every item passed", report, error_message, detail)


def _evaluate_contracts(report: Report) -> PromotionCondition:
    outcomes = [outcome for outcome in report.tally.scored if outcome.measures.contract]
    violations = [
        f"{outcome.label} ({outcome.measures.contract})"
        for outcome in outcomes
        if outcome.measures.contract != "passed"
    ]
    return _create_condition(
        "every contract was measured and passed",
        report,
        format_truncated_list(violations) or None,
        format_count(len(outcomes), "contract"),
    )


def _evaluate_metrics(report: Report, min_metrics: Mapping[Metric, float]) -> PromotionCondition:
    violations = find_metrics_below_minimum(report.tally, {**METRIC_THRESHOLDS, **min_metrics})
    means = [f"{metric} {mean:.3f}" for metric, mean in report.tally.metrics.items()]
    return _create_condition(
        "the metrics reach their thresholds",
        report,
        "; ".join(violations) or None,
        "; ".join(means) or "no item has a metric",
    )


def _find_live_run_error(report: Report) -> str | None:
    if report.run.partial:
        return "it is partial"
    if report.run.evidence != "live":
        return f"it is {report.run.evidence}"
    return _find_verdict_error(report)


def _find_cache_error(report: Report) -> str | None:
    outcomes = report.tally.scored
    if cached_labels := [outcome.label for outcome in outcomes if outcome.measures.cached]:
        return _format_labeled_list("cached", cached_labels)
    unreported_labels = [outcome.label for outcome in outcomes if outcome.measures.cached is None]
    return _format_labeled_list("cache status not reported", unreported_labels)


def _find_verdict_error(report: Report) -> str | None:
    if report.verdict is Verdict.OK:
        return None
    return f"{report.verdict}: {report.decision.reasons[0]}"


def _format_labeled_list(heading: str, names: Sequence[str]) -> str | None:
    return f"{heading}: {format_truncated_list(names)}" if names else None
