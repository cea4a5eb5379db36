"""The protocol of a gate rule, and the data that a rule evaluates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from pytest_golden.config.settings import GateSettings
from pytest_golden.core.registry import ExtensionPoint
from pytest_golden.gate.regression import BaselineComparison
from pytest_golden.models.baselines import BaselineHistory
from pytest_golden.models.results import Outcome
from pytest_golden.models.runs import Finding, GateContext, Run, RunStatistics


@dataclass(frozen=True)
class GateInput:
    """A finished run with its baseline and the gate's settings."""

    run: Run
    outcomes: Sequence[Outcome]
    history: BaselineHistory
    settings: GateSettings
    context: GateContext

    @cached_property
    def statistics(self) -> RunStatistics:
        return RunStatistics(self.outcomes)

    @cached_property
    def comparison(self) -> BaselineComparison:
        # A replay ignores an item without a saved answer, even if the item was edited.
        is_live = self.run.evidence == "live"
        outcomes = [outcome for outcome in self.outcomes if is_live or outcome.is_applicable]
        return BaselineComparison(outcomes, self.history, self.settings.max_drop)


class GateRule(Protocol):
    """A condition on a run, which a project enables under `gate.rules`."""

    def validate_arguments(self, arguments: Any) -> None:
        """Raise ValueError if the rule's value under `gate.rules` is invalid."""
        return

    def evaluate_run(self, arguments: Any, gate_input: GateInput) -> Finding | Iterable[Finding]:
        """Return one finding for each violation, or none if the run meets the rule."""
        raise NotImplementedError


# Built-in rules always apply. Findings with the same verdict are listed in this order.
GATE_RULES = ExtensionPoint[GateRule](
    "gate rule",
    "pytest_golden.gate_rules",
    GateRule,
    {
        "run_errors": "pytest_golden.gate.rules:RunErrorRule",
        "measurements": "pytest_golden.gate.rules:MeasurementRule",
        "max_errors": "pytest_golden.gate.rules:MaxErrorsRule",
        "require_baseline": "pytest_golden.gate.rules:BaselineRequiredRule",
        "uniform_scores": "pytest_golden.gate.rules:UniformScoreRule",
        "item_regressions": "pytest_golden.gate.rules:ItemRegressionRule",
        "max_drop": "pytest_golden.gate.rules:SuiteRegressionRule",
        "min_pass_rate": "pytest_golden.gate.rules:MinPassRateRule",
        "min_metrics": "pytest_golden.gate.rules:MinMetricsRule",
    },
)
