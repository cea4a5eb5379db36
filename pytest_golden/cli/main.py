"""The entry point of `goldeneval`, which maps exceptions to exit statuses."""

import sys

import click

# Importing these modules registers their commands.
from pytest_golden.cli import datasets, init, judge, reports, runs  # noqa: F401
from pytest_golden.cli.group import goldeneval
from pytest_golden.core.errors import InputError, StorageError, format_error
from pytest_golden.core.text import escape_controls

# The same values as pytest's, so that exit status 1 always means a failing verdict.
_EXIT_USAGE_ERROR = 4
_EXIT_INTERRUPTED = 2


def main(arguments: list[str] | None = None) -> None:
    """Run `goldeneval` with `arguments`, by default those of the process, and exit."""
    try:
        sys.exit(goldeneval(arguments, "goldeneval", standalone_mode=False))
    except click.ClickException as error:
        error.show()
    except (InputError, StorageError, OSError) as error:
        click.echo(f"Error: {escape_controls(format_error(error))}", err=True)
    except click.Abort:
        sys.exit(_EXIT_INTERRUPTED)
    sys.exit(_EXIT_USAGE_ERROR)
