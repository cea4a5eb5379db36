"""The commands for stored runs. Service imports are lazy, so that `--help` starts quickly."""

from pathlib import Path

import click

from pytest_golden.cli.group import FILE_PATH, register_command, target_option
from pytest_golden.core.output import CommandOutput
lazy from pytest_golden.models.runs import AnswerSource
lazy from pytest_golden.services.baseline_export import write_baseline
lazy from pytest_golden.services.browsing import compare_runs, list_history
lazy from pytest_golden.services.gating import check_stored_gate
lazy from pytest_golden.services.maintenance import (
    accept_or_reseal,
    prune_runs,
    prune_texts,
    verify_history,
)
lazy from pytest_golden.services.project import ProjectContext
lazy from pytest_golden.services.promotion import check_promotion


@register_command("gate")
@click.argument("run_id", required=False)
@target_option
@click.option(
    "--promotion",
    "is_promotion",
    is_flag=True,
    help="Also require a passing fixture run and the other promotion conditions.",
)
def run_gate_command(
    project: ProjectContext, run_id: str | None, target: str | None, is_promotion: bool
) -> CommandOutput:
    """Print a stored run's verdict, without calling a model.

    RUN_ID defaults to the latest full live run of this commit and target.
    """
    if is_promotion:
        return check_promotion(project, run_id, target)
    return check_stored_gate(project, run_id, target)


@register_command("accept")
@click.argument("run_id", required=False)
@click.option("--reason", required=True, help="The justification to store in the history.")
@click.option(
    "--reseal", "should_reseal", is_flag=True, help="Accept an edited history in its current state."
)
def run_accept_command(
    project: ProjectContext, run_id: str | None, reason: str, should_reseal: bool
) -> CommandOutput:
    """Accept a run as the baseline, which clears its regressions."""
    if not (run_id or should_reseal):
        raise click.UsageError("give a RUN_ID, or --reseal")
    return accept_or_reseal(project, run_id, reason, should_reseal=should_reseal)


@register_command("history")
@click.argument("item_name", metavar="[ITEM]", required=False)
@target_option
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="The maximum number of rows.",
)
def run_history_command(
    project: ProjectContext, item_name: str | None, target: str | None, limit: int
) -> CommandOutput:
    """List the newest runs, or the results of ITEM in them."""
    return list_history(project, item_name, target, limit)


@register_command("compare")
@click.argument("first_name", metavar="RUN")
@click.argument("second_name", metavar="RUN")
def run_compare_command(
    project: ProjectContext, first_name: str, second_name: str
) -> CommandOutput:
    """Compare two runs, each named by id or label."""
    return compare_runs(project, first_name, second_name)


@register_command("verify")
def run_verify_command(project: ProjectContext) -> CommandOutput:
    """Check that no stored run was edited or removed."""
    return verify_history(project)


@register_command("prune")
@click.option(
    "--older-than",
    "max_age_days",
    type=click.IntRange(0, 100_000),
    metavar="DAYS",
    help="Remove runs older than DAYS days.",
)
@click.option(
    "--keep",
    "keep_count",
    type=click.IntRange(1),
    metavar="N",
    help="Remove all but the newest N runs.",
)
@click.option(
    "--texts",
    "texts_run_id",
    metavar="RUN_ID",
    help="Remove only this run's questions and answers.",
)
@click.option("--dry-run", "is_dry_run", is_flag=True, help="Only print what would be removed.")
def run_prune_command(
    project: ProjectContext,
    max_age_days: int | None,
    keep_count: int | None,
    texts_run_id: str | None,
    is_dry_run: bool,
) -> CommandOutput:
    """Remove old runs, or one run's texts. The hash chain stays valid."""
    has_retention_limit = max_age_days is not None or keep_count is not None
    if bool(texts_run_id) == has_retention_limit:
        raise click.UsageError("give --older-than or --keep, or else --texts")
    if texts_run_id:
        return prune_texts(project, texts_run_id, is_dry_run=is_dry_run)
    return prune_runs(project, max_age_days, keep_count or 0, is_dry_run=is_dry_run)


@register_command("baseline")
@click.argument("baseline_path", metavar="FILE", type=FILE_PATH)
@target_option
@click.option(
    "--evidence",
    "answer_source",
    type=click.Choice(["live", "fixture", "production"]),
    help="The answer source. Default: live.",
)
def run_baseline_command(
    project: ProjectContext,
    baseline_path: Path,
    target: str | None,
    answer_source: AnswerSource | None,
) -> CommandOutput:
    """Write a *.baseline.json for --golden-baseline, or merge into one."""
    return write_baseline(project, baseline_path, target, answer_source)
