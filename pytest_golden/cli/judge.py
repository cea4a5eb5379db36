"""The `calibrate` command, which measures the judge's agreement with human labels."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from pytest_golden.cli.group import FILE_PATH, register_command
from pytest_golden.core.output import CommandOutput
lazy from pytest_golden.services.calibration.grading import calibrate_judge
lazy from pytest_golden.services.project import ProjectContext


@register_command("calibrate")
@click.argument("labels_path", metavar="LABELS", type=FILE_PATH)
@click.option(
    "--map",
    "column_mappings",
    multiple=True,
    metavar="NAME=COLUMN",
    help="Read the field NAME from COLUMN.",
)
@click.option(
    "--references",
    "references_path",
    type=FILE_PATH,
    help="Take each question's references from this file.",
)
@click.option(
    "--set",
    "set_paths",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Grade each answer against the item that its id names.",
)
@click.option(
    "--min-kappa", type=click.FloatRange(0, 1), help="Exit with status 1 if kappa is lower."
)
@click.option("--judge", "judge_url", metavar="URL|none", help="The judge's URL.")
@click.option("--judge-model", metavar="NAME", help="The judge's model.")
@click.option(
    "--concurrency", type=click.IntRange(1, 1000), help="The maximum number of concurrent calls."
)
def run_calibration(
    project: ProjectContext,
    labels_path: Path,
    column_mappings: tuple[str, ...],
    references_path: Path | None,
    set_paths: tuple[Path, ...],
    min_kappa: float | None,
    judge_url: str | None,
    judge_model: str | None,
    concurrency: int | None,
) -> CommandOutput:
    """Measure how well the judge, and the phrases alone, agree with human labels.

    LABELS is a table or a list of records, with question, answer, reference and label.
    """
    if references_path and set_paths:
        raise click.UsageError("--references and --set are mutually exclusive")
    overrides = {
        "judge": judge_url,
        "judge-model": judge_model,
        "concurrency": str(concurrency) if concurrency else None,
    }
    return calibrate_judge(
        project,
        labels_path,
        column_mappings=column_mappings,
        references_path=references_path,
        set_paths=set_paths,
        min_kappa=min_kappa,
        overrides=overrides,
        track_progress=_show_progress_bar,
    )


@contextmanager
def _show_progress_bar(step_count: int) -> Iterator[Callable[[], None]]:
    """Yield a function that advances a bar of `step_count` steps, drawn only on a terminal."""
    is_hidden = not sys.stderr.isatty()
    with click.progressbar(
        length=step_count, label="Judging", show_pos=True, file=sys.stderr, hidden=is_hidden
    ) as progress_bar:
        yield lambda: progress_bar.update(1)
