"""Combination of the rules' findings into the decision on a run."""

from collections.abc import Iterable, Sequence
from typing import Any

from pytest_golden.core.errors import InputError
from pytest_golden.core.logs import logger
from pytest_golden.core.registry import Registry, report_extension_errors
from pytest_golden.gate.base import GATE_RULES, GateInput, GateRule
from pytest_golden.gate.regression import BaselineComparison
from pytest_golden.models.baselines import BaselineHistory
from pytest_golden.models.results import ItemState, Outcome
from pytest_golden.models.runs import Decision, Finding, FindingCode, Verdict, create_finding

# The other rules need the results of all shards.
_SHARD_RULES = ("run_errors", "max_errors", "item_regressions")


def evaluate_gate(gate_input: GateInput, registry: Registry) -> Decision:
    """Apply the built-in rules and those under `gate.rules` to a run."""
    findings = _apply_rules(
        [*GATE_RULES.builtins, *gate_input.settings.rules], gate_input, registry
    )
    # A missing baseline leaves the run eligible, or no first baseline could be created.
    is_eligible = all(
        finding.verdict is Verdict.BELOW_FLOOR or finding.code == FindingCode.BASELINE_MISSING
        for finding in findings
    )
    comparison = gate_input.comparison
    return Decision(
        findings=findings,
        regressions=comparison.get_regressed_labels(comparison.suite_regression),
        changes=comparison.list_changes(),
        notes=gate_input.context.notes,
        has_baseline=comparison.has_baseline,
        is_baseline_eligible=is_eligible and not gate_input.run.last_failed,
        removed_keys=tuple(gate_input.history.removed),
        suite_regression=comparison.suite_regression,
    )


def evaluate_shard_gate(gate_input: GateInput, registry: Registry) -> Decision:
    """Apply only the per-item rules, to one shard of a run."""
    comparison = gate_input.comparison
    return Decision(
        findings=_apply_rules(_SHARD_RULES, gate_input, registry),
        regressions=comparison.get_regressed_labels(),
        changes=comparison.list_changes(),
        notes=gate_input.context.notes,
        has_baseline=comparison.has_baseline,
    )


def apply_acceptance(decision: Decision, outcomes: Sequence[Outcome], reason: str) -> Decision:
    """Clear the regressions against the baseline. A required item still has to pass."""
    new_outcomes = [
        outcome.model_copy(update={"standing": outcome.standing and ItemState.NEW})
        for outcome in outcomes
    ]
    comparison = BaselineComparison(new_outcomes, BaselineHistory())
    retained_findings = [
        finding for finding in decision.findings if finding.verdict is not Verdict.REGRESSED
    ]
    update = {
        "findings": tuple(retained_findings),
        "regressions": comparison.get_regressed_labels(),
        "notes": (*decision.notes, f"This run was accepted as the baseline: {reason}"),
    }
    return decision.model_copy(update=update).copy_with_findings(comparison.find_item_regressions())


def _apply_rules(
    names: Iterable[str], gate_input: GateInput, registry: Registry
) -> tuple[Finding, ...]:
    findings: list[Finding] = []
    for name in names:
        arguments = gate_input.settings.rules.get(name)
        rule_findings = _apply_rule(name, registry.get(GATE_RULES, name), arguments, gate_input)
        logger.debug("gate rule %s: %d finding(s)", name, len(rule_findings))
        for finding in rule_findings:
            logger.debug("%s [%s]: %s", finding.verdict, finding.code or name, finding.reason)
        findings += rule_findings
    return tuple(findings)


def _apply_rule(name: str, rule: GateRule, arguments: Any, gate_input: GateInput) -> list[Finding]:
    """Return the findings of `rule` other than `ok`. A rule that raises makes the run `unable`."""
    try:
        with report_extension_errors(GATE_RULES, name):
            output = rule.evaluate_run(arguments, gate_input)
            findings = [output] if isinstance(output, Finding) else list(output)
            for finding in findings:
                if not isinstance(finding, Finding):
                    raise ValueError(f"evaluate_run must return Finding objects, got {finding!r}")
    except InputError as error:
        return [create_finding(FindingCode.RULE_FAILED, str(error))]
    return [finding for finding in findings if finding.verdict is not Verdict.OK]
