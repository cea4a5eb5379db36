"""The built-in gate rules. They read their limits from the settings, and take no arguments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from pytest_golden.core.text import format_count, format_truncated_list, truncate_line
from pytest_golden.gate.base import GateInput, GateRule
from pytest_golden.gate.early_stop import MIN_ITEMS_FOR_SUSPICIOUS_VERDICT
from pytest_golden.models.measurements import Metric
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import Finding, FindingCode, RunStatistics, create_finding

_MAX_LISTED_ERRORS = 3


class RunErrorRule(GateRule):
    """Reject a run that was interrupted, or that could not be recorded."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        for message in gate_input.context.run_errors:
            yield create_finding(FindingCode.RUN_ERROR, message)


class MeasurementRule(GateRule):
    """Reject a run that scored no item, or that lacks a metric of `min_metrics`."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        statistics = gate_input.statistics
        if not statistics.passed and not statistics.failed:
            detail = "" if statistics.total else ": no golden item ran"
            yield create_finding(FindingCode.NOTHING_SCORED, f"nothing was scored{detail}")
        elif not gate_input.run.partial:
            for metric in sorted(gate_input.settings.min_metrics.keys() - statistics.metrics):
                message = f"min_metrics has a minimum for {metric}, but no item measures it"
                yield create_finding(FindingCode.METRIC_UNMEASURED, message)


class MaxErrorsRule(GateRule):
    """Reject more than `max_errors` errors, and any error of a required or verified item."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        max_errors = gate_input.settings.max_errors
        error_outcomes = [outcome for outcome in gate_input.statistics.scored if outcome.had_error]
        if len(error_outcomes) > max_errors:
            yield create_finding(
                FindingCode.TOO_MANY_ERRORS,
                f"{format_count(len(error_outcomes), 'item')} had an error, and max_errors is "
                f"{max_errors}: {_format_errors(error_outcomes)}",
            )
        elif labels := [outcome.label for outcome in error_outcomes if outcome.guarded]:
            message = f"a required or verified item had an error: {format_truncated_list(labels)}"
            yield create_finding(FindingCode.BLOCKING_ITEM_ERROR, message)


def _format_errors(outcomes: list[Outcome]) -> str:
    labels_by_reason = defaultdict(list)
    for outcome in outcomes:
        labels_by_reason[truncate_line(outcome.reason, 160)].append(outcome.label)
    groups = [
        f"{format_truncated_list(labels, 5)} ({reason})"
        for reason, labels in labels_by_reason.items()
    ]
    suffix = "; and more" if len(groups) > _MAX_LISTED_ERRORS else ""
    return "; ".join(groups[:_MAX_LISTED_ERRORS]) + suffix


class BaselineRequiredRule(GateRule):
    """Reject a run without a baseline, as `require_baseline` specifies."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        mode, scored = gate_input.settings.require_baseline, gate_input.statistics.scored
        if not scored or gate_input.comparison.has_baseline:
            return
        is_stateless_ci = gate_input.run.ci and not gate_input.context.has_persistent_history
        if mode == "true":
            yield create_finding(
                FindingCode.BASELINE_MISSING,
                "there is no baseline, and require_baseline is true; "
                "a baseline-eligible run creates one",
            )
        elif mode == "auto" and is_stateless_ci and any(outcome.verified for outcome in scored):
            yield create_finding(
                FindingCode.BASELINE_MISSING,
                "there is no baseline for the verified items, and CI keeps no history; "
                "set --golden-db to a persistent database or --golden-baseline to a file that "
                "has them, or gate.require_baseline to false",
            )


class UniformScoreRule(GateRule):
    """Flag scores that are all zero, or all perfect under a judge that failed the canary."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        statistics = gate_input.statistics
        if statistics.failed >= MIN_ITEMS_FOR_SUSPICIOUS_VERDICT and not statistics.suite_score:
            yield create_finding(
                FindingCode.ALL_SCORES_ZERO,
                f"all {statistics.total} items scored 0; "
                "check that this is the right target for them",
            )
        has_only_max_scores = all(outcome.score == 1 for outcome in statistics.scored)
        if gate_input.context.canary_failed and has_only_max_scores:
            yield create_finding(
                FindingCode.CANARY_FAILED,
                "every item scored 100%, and the judge also passed a deliberately wrong answer",
            )


class ItemRegressionRule(GateRule):
    """Block on a required item that did not pass, and on a confirmed break of a verified item."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        yield from gate_input.comparison.find_item_regressions()


class SuiteRegressionRule(GateRule):
    """Block if the suite score dropped by more than `max_drop`."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        if finding := gate_input.comparison.suite_finding:
            yield finding


class MinPassRateRule(GateRule):
    """Block if the pass rate is below `min_pass_rate`."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        statistics, minimum = gate_input.statistics, gate_input.settings.min_pass_rate
        if statistics.total and statistics.pass_rate < minimum:
            yield create_finding(
                FindingCode.PASS_RATE_BELOW_MINIMUM,
                f"the pass rate {statistics.pass_rate:.1%} ({statistics.passed} of "
                f"{statistics.total}) is below the minimum of {minimum:.1%}",
            )


class MinMetricsRule(GateRule):
    """Block if the mean of a metric is below its entry in `min_metrics`."""

    def evaluate_run(self, arguments: None, gate_input: GateInput) -> Iterator[Finding]:
        minimums = gate_input.settings.min_metrics
        for message in find_metrics_below_minimum(gate_input.statistics, minimums):
            yield create_finding(FindingCode.METRIC_BELOW_MINIMUM, message)


def find_metrics_below_minimum(
    statistics: RunStatistics, minimums: Mapping[Metric, float]
) -> Iterator[str]:
    """Yield a message for each metric whose mean is below its entry in `minimums`."""
    for metric, mean in statistics.metrics.items():
        if mean < minimums.get(metric, 0):
            yield f"the mean {metric} {mean:.3f} is below the minimum of {minimums[metric]:g}"
