"""The settings, items and extensions of a run, validated before any request is sent."""

import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from pytest_golden.checks.evaluation import get_argument_validators
from pytest_golden.config.loader import load_settings
from pytest_golden.config.options import OptionValues
from pytest_golden.config.presets import validate_target_settings
from pytest_golden.config.secrets import create_redactor
from pytest_golden.config.settings import Settings
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.git import is_in_ci
from pytest_golden.core.redaction import Redactor
from pytest_golden.core.registry import Registry, report_extension_errors
from pytest_golden.core.text import format_truncated_list
from pytest_golden.datasets.loader import load_sets
from pytest_golden.gate.base import GATE_RULES
from pytest_golden.models.items import ONLY_NEGATIVE_WARNING, GoldenSet, Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Result, Status
from pytest_golden.models.runs import AnswerSource
from pytest_golden.models.state_checks import STATE_NOT_REPLAYABLE_MESSAGE
from pytest_golden.parsing.diagnostics import DiagnosticCollector, format_location
from pytest_golden.reports.base import infer_report_format
from pytest_golden.reports.failure import format_failure

NO_TARGET_MESSAGE = (
    "there is no target; give --golden-target=URL, name one in golden.config.yaml, "
    "or return one from a golden_target fixture"
)
NO_JUDGE_MESSAGE = (
    "rubric, reference, refuses and grounded need a judge; give --golden-judge=URL, "
    "or --golden-judge=none to run only the other checks"
)


@dataclass(frozen=True, repr=False)
class RunPlan:
    root: Path
    paths: Sequence[Path]
    settings: Settings
    sets: Sequence[GoldenSet]
    registry: Registry
    redactor: Redactor
    # The name of the format and the path of each requested report.
    report_files: Sequence[tuple[str, Path]] = ()

    @cached_property
    def items(self) -> dict[ItemKey, Item]:
        return {item.key: item for golden_set in self.sets for item in golden_set.items}

    @cached_property
    def shard_items(self) -> dict[ItemKey, Item]:
        """Return this shard's items, assigned round-robin so that it gets part of every set."""
        number, total = self.settings.options.shard or (1, 1)
        return dict(islice(self.items.items(), number - 1, None, total))

    @property
    def evidence(self) -> AnswerSource:
        options = self.settings.options
        return (options.evidence or "fixture") if options.replay else "live"

    def get_skipped_result(self, item: Item) -> Result | None:
        """Return the result for `item` if the settings exclude it."""
        if item.surface not in self.settings.target.surfaces:
            reason = f"the target does not serve the {item.surface} surface"
            return Result.of(item, status=Status.SKIPPED, reason=reason, is_applicable=False)
        if self.evidence != "live" and item.state_checks:
            reason = STATE_NOT_REPLAYABLE_MESSAGE
            return Result.of(item, status=Status.SKIPPED, reason=reason, is_applicable=False)
        if item.is_judge_only and self.settings.is_judge_disabled:
            reason = "only a judge can check it, and the judge is none"
            return Result.of(item, status=Status.SKIPPED, reason=reason)
        return None

    def find_missing_endpoints(
        self, *, uses_target: bool, judged_items: Sequence[Item]
    ) -> str | None:
        """Return an error if the configured target or judge is needed, and there is none."""
        settings, messages = self.settings, []
        if uses_target and self.evidence == "live" and not settings.target.is_configured:
            messages.append(NO_TARGET_MESSAGE)
        labels = [item.label for item in judged_items if item.needs_judge]
        if labels and not (settings.judge.is_configured or settings.is_judge_disabled):
            messages.append(f"{format_truncated_list(labels, 5)}: {NO_JUDGE_MESSAGE}")
        return "\n".join(messages) or None

    def get_warnings(self) -> list[str]:
        labels = [
            f"{item.label} ({format_location(item.path, item.line)})"
            for item in self.items.values()
            if item.has_only_negative_checks
        ]
        label_list = format_truncated_list(labels, 5)
        return [f"warning: {ONLY_NEGATIVE_WARNING}: {label_list}"] if labels else []

    def format_failure(self, result: Result) -> str:
        item = self.items[result.key]
        return format_failure(result.masked(self.redactor), format_location(item.path, item.line))


def generate_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"


def build_plan(
    root: Path, paths: Sequence[Path], options: OptionValues, registry: Registry
) -> RunPlan:
    """Load the settings and the sets at `paths`. Raises InputError with every error in them."""
    diagnostics = DiagnosticCollector()
    settings = load_settings(root, options, diagnostics)
    if settings:
        for message in _find_option_conflicts(settings):
            diagnostics.add("the options", 0, message)
        _validate_gate_rules(settings, registry, diagnostics)
    sets = load_sets(paths, diagnostics, get_argument_validators(registry))
    redactor = create_redactor(settings) if settings else Redactor()
    with redactor.redact_errors():
        diagnostics.raise_on_errors()
    assert settings, "load_settings adds a diagnostic when it returns None"
    validate_target_settings(settings.target)
    if k := settings.options.k:
        sets = [_set_attempt_count(golden_set, k) for golden_set in sets]
    return RunPlan(
        root, paths, settings, sets, registry, redactor, _list_report_files(settings, registry)
    )


def build_plans(
    root: Path,
    paths: Sequence[Path],
    options: OptionValues,
    registry: Registry,
    target_names: Sequence[str],
) -> dict[str, RunPlan]:
    """Return a plan for each of several targets by name, or one plan under the empty name."""
    if len(set(target_names)) < 2:
        return {"": build_plan(root, paths, options, registry)}
    plans = {
        name: build_plan(root, paths, {**options, "target": name}, registry)
        for name in target_names
    }
    if any(plan.settings.target_name != name for name, plan in plans.items()):
        raise InputError("to run several targets, name each of them in golden.config.yaml")
    first_plan = plans[target_names[0]]
    if first_plan.evidence != "live":
        raise InputError("--golden-replay calls no target, so --golden-target cannot repeat")
    run_id = first_plan.settings.options.run_id or generate_run_id()
    return {
        name: _add_target_suffix(plan, run_id, first_plan.redactor) for name, plan in plans.items()
    }


def _add_target_suffix(plan: RunPlan, run_id: str, redactor: Redactor) -> RunPlan:
    """Return `plan` with the target's name in its run ids and report file names."""
    name, options = plan.settings.target_name, plan.settings.options
    run_ids = {
        "run_id": f"{run_id}-{name}",
        "resume": options.resume and f"{options.resume}-{name}",
    }
    return replace(
        plan,
        settings=plan.settings.model_copy(update={"options": options.model_copy(update=run_ids)}),
        redactor=redactor,
        report_files=[
            (format_name, path.with_stem(f"{path.stem}.{name}"))
            for format_name, path in plan.report_files
        ],
    )


def _set_attempt_count(golden_set: GoldenSet, k: int) -> GoldenSet:
    items = tuple(item.copy_with_attempt_count(k) for item in golden_set.items)
    return golden_set.model_copy(update={"items": items})


def _list_report_files(settings: Settings, registry: Registry) -> list[tuple[str, Path]]:
    options = settings.options
    report_files = [
        ("json", options.report_json),
        ("markdown", options.report_markdown),
        ("html", options.report_html),
        *((infer_report_format(path, registry), path) for path in options.report_files),
    ]
    return [(format_name, path) for format_name, path in report_files if path]


def _validate_gate_rules(
    settings: Settings, registry: Registry, diagnostics: DiagnosticCollector
) -> None:
    for name, arguments in settings.gate.rules.items():
        try:
            if name in GATE_RULES.builtins:
                message = f"{name} is a built-in gate rule, which always applies; remove it here"
                raise InputError(message, ErrorCode.DUPLICATE)
            with report_extension_errors(GATE_RULES, name):
                registry.get(GATE_RULES, name).validate_arguments(arguments)
        except InputError as error:
            diagnostics.add("gate.rules", 0, str(error), error.code)


def _find_option_conflicts(settings: Settings) -> Iterator[str]:
    options = settings.options
    if options.evidence and not options.replay:
        yield "--golden-evidence describes saved answers; give them with --golden-replay"
    if options.resume and options.replay:
        yield "a replay cannot be resumed; run it again"
    if options.resume and options.shard:
        yield "to resume a shard, run it again with the same run id and no --golden-resume"
    if options.shard and not options.run_id:
        yield "--golden-shard needs a --golden-run-id that all shards share"
    if options.shard and is_in_ci() and not settings.db:
        yield "--golden-shard needs a --golden-db that all shards share"
