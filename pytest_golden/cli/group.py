"""The `goldeneval` group, command registration, and the options that all commands share."""

import functools
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override
lazy import logging

import click

from pytest_golden.core.output import CommandOutput
from pytest_golden.core.text import escape_controls
lazy from pytest_golden.core.logs import LOG_FORMAT, logger
lazy from pytest_golden.services.project import ProjectContext

FILE_PATH = click.Path(dir_okay=False, path_type=Path)
_LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")

type CommandFunction = Callable[..., CommandOutput]

target_option = click.option("--target", metavar="NAME", help="The target's name in the history.")
log_level_option = click.option(
    "--log-level",
    type=click.Choice(_LOG_LEVELS, case_sensitive=False),
    metavar="LEVEL",
    help=f"Log to standard error at this level: {', '.join(_LOG_LEVELS)}.",
)


class _CommandGroup(click.Group):
    @override
    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name == "run":  # Click would suggest `prune`
            context.fail("only pytest runs sets: pytest --golden-set=PATH")
        return super().get_command(context, name)


@click.group(
    "goldeneval", cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="pytest-golden-set")
def goldeneval() -> None:
    """Manage golden sets, and the results that `pytest --golden-set` has stored."""


def register_command(name: str) -> Callable[[CommandFunction], click.Command]:
    """Return a decorator that adds a function to `goldeneval` as the command `name`.

    The command gets the common options. The function receives a `ProjectContext` and the values of
    its own options, and the `CommandOutput` that it returns is printed.
    """

    def register_function(function: CommandFunction) -> click.Command:
        @functools.wraps(function)
        def run_command(
            config: str | None, db: str | None, as_json: bool, log_level: str | None, **options: Any
        ) -> int:
            with log_to_stderr(log_level):
                project = ProjectContext({"config": config, "db": db})
                with project.redactor.redact_errors():
                    output = function(project, **options)
            return print_output(output, as_json=as_json)

        click_command = goldeneval.command(name)(run_command)
        click_command.params += [
            click.Option(["--config"], metavar="FILE", help="The settings file."),
            click.Option(["--db"], metavar="URL", help="The history database."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."),
        ]
        return log_level_option(click_command)

    return register_function


def print_output(output: CommandOutput, *, as_json: bool) -> int:
    """Print `output` as JSON or as text, and return the command's exit status."""
    if as_json:
        click.echo(json.dumps(output.data, indent=1))
    else:
        click.echo(escape_controls("\n".join(output.lines)))
    return int(output.has_failed)


@contextmanager
def log_to_stderr(level: str | None) -> Iterator[None]:
    """Write the package's log records of at least `level` to standard error, within the block.

    If `level` is None, the logger is not changed.
    """
    if level is None:
        yield
        return
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter(LOG_FORMAT))
    original_level = logger.level
    logger.setLevel(level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(original_level)
