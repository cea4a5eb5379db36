"""`goldeneval validate`: load errors, lint findings and dry runs, without calling a target."""

from collections.abc import Sequence
from pathlib import Path

from pytest_golden.config.settings import Settings
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import format_count, format_suggestion, truncate_line
from pytest_golden.services.project import ProjectContext
from pytest_golden.services.set_loading import DEFAULT_SET_DIRECTORY, load_project_sets
from pytest_golden.services.validation.findings import ValidationFinding
from pytest_golden.services.validation.lint import find_sets_without_required_item, lint_sets
lazy from pytest_golden.services.judge_check import check_judge
lazy from pytest_golden.services.validation.dry_run import run_dry_runs

_MAX_MESSAGE_CHARACTERS = 1000


def validate_sets(
    project: ProjectContext,
    paths: Sequence[Path],
    target_name: str | None,
    *,
    should_run_red: bool,
    should_run_green: bool,
    should_check_judge: bool,
    is_strict: bool,
) -> CommandOutput:
    """Return the findings in the sets at `paths`, or in the default directory if it is empty.

    Dry runs use the settings of the target `target_name`. `is_strict` makes warnings errors.
    """
    settings = _select_target(project.settings, target_name)
    golden_sets, diagnostics = load_project_sets(project, _resolve_set_paths(project.root, paths))
    items = [item for golden_set in golden_sets for item in golden_set.items]
    findings = [
        ValidationFinding("error", diagnostic.code, diagnostic.location, diagnostic.message)
        for diagnostic in diagnostics
    ]
    findings += lint_sets(golden_sets)
    if not diagnostics:  # otherwise the required item may be one that failed to load
        findings += find_sets_without_required_item(golden_sets)
    if should_run_red or should_run_green:
        findings += run_dry_runs(
            items,
            settings,
            project.root,
            should_run_red=should_run_red,
            should_run_green=should_run_green,
        )
    if is_strict:
        findings = [finding._replace(level="error") for finding in findings]
    findings = [_redact_finding(finding, project) for finding in findings]
    output = _build_output(findings, len(golden_sets), len(items))
    return _append_judge_check(output, project) if should_check_judge else output


def _select_target(settings: Settings, target_name: str | None) -> Settings:
    if not target_name:
        return settings
    if target_name not in settings.targets:
        suggestion = format_suggestion(target_name, list(settings.targets))
        raise InputError(
            f"--target: there is no target {target_name}; {suggestion}", ErrorCode.NOT_FOUND
        )
    return settings.model_copy(update={"target_name": target_name})


def _resolve_set_paths(root: Path, paths: Sequence[Path]) -> list[Path]:
    if paths:
        return [path.absolute() for path in paths]
    default_directory = root / DEFAULT_SET_DIRECTORY
    if not default_directory.is_dir():
        message = f"there is no directory {DEFAULT_SET_DIRECTORY}; specify the sets to validate"
        raise InputError(message, ErrorCode.NOT_FOUND)
    return [default_directory]


def _redact_finding(finding: ValidationFinding, project: ProjectContext) -> ValidationFinding:
    """Redact the message of `finding` before truncating it, so that no secret is split."""
    message = truncate_line(project.redactor(finding.message), _MAX_MESSAGE_CHARACTERS)
    return finding._replace(message=message)


def _build_output(
    findings: Sequence[ValidationFinding], set_count: int, item_count: int
) -> CommandOutput:
    error_count = sum(finding.level == "error" for finding in findings)
    warning_count = len(findings) - error_count
    summary = (
        f"{format_count(item_count, 'item')} in {format_count(set_count, 'set')}: "
        f"{format_count(error_count, 'error')}, {format_count(warning_count, 'warning')}"
    )
    data = {
        "sets": set_count,
        "items": item_count,
        "errors": error_count,
        "warnings": warning_count,
        "findings": [finding.to_dict() for finding in findings],
    }
    return CommandOutput([*map(str, findings), summary], data, has_failed=error_count > 0)


def _append_judge_check(output: CommandOutput, project: ProjectContext) -> CommandOutput:
    judge_output = check_judge(project)
    return CommandOutput(
        [*output.lines, *judge_output.lines],
        output.data | {"judge": judge_output.data},
        has_failed=output.has_failed or judge_output.has_failed,
    )
