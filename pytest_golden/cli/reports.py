"""The `report` and `serve` commands."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

import click

from pytest_golden.cli.group import register_command, target_option
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
lazy from pytest_golden.dashboard.app import serve_dashboard
lazy from pytest_golden.reports.base import infer_report_format
lazy from pytest_golden.services.project import ProjectContext
lazy from pytest_golden.services.reporting import prepare_report

_DASHBOARD_DEPENDENCIES = ("fastapi", "itsdangerous")


@register_command("report")
@click.argument("run_id", required=False)
@target_option
@click.option(
    "-o",
    "--output",
    "output_path",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The file to write. Its suffix selects the format.",
)
@click.option(
    "--format",
    "format_name",
    metavar="NAME",
    help="html, markdown, json, csv or an installed format. "
    "Without --output, all but html are printed.",
)
def run_report_command(
    project: ProjectContext,
    run_id: str | None,
    target: str | None,
    output_path: Path | None,
    format_name: str | None,
) -> CommandOutput:
    """Write a stored run as HTML, Markdown, JSON or CSV.

    By default, the latest full live run is written to RUN_ID.html.
    """
    is_json_output = _is_json_output()
    if not format_name:
        if output_path:
            format_name = infer_report_format(output_path, project.registry)
        else:
            format_name = "json" if is_json_output else "html"
    if is_json_output and not output_path and format_name not in ("json", "html"):
        raise click.UsageError(f"--json and --format {format_name} cannot both print; add --output")
    with prepare_report(project, run_id, target, format_name) as prepared_report:
        if output_path or format_name == "html":
            return prepared_report.write_file(output_path)
        for chunk in prepared_report.render_chunks():
            click.echo(chunk.encode(), nl=False)
    raise click.exceptions.Exit


@register_command("serve")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The host name or IP address to bind."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8377,
    show_default=True,
    help="The port to bind. 0 selects a free port.",
)
def run_serve_command(project: ProjectContext, host: str, port: int) -> NoReturn:
    """Serve the read-only dashboard and its API.

    If GOLDEN_DASHBOARD_TOKEN is set, every request requires that token. It must be set unless
    --host is a loopback address.
    """
    if not all(map(find_spec, _DASHBOARD_DEPENDENCIES)):
        raise InputError(
            "the dashboard needs the extra `dashboard`; "
            "in a clone of pytest-golden-set, run: pip install '.[dashboard]'",
            ErrorCode.NOT_FOUND,
        )
    serve_dashboard(project, host, port, _print_dashboard_url)
    raise click.exceptions.Exit


def _is_json_output() -> bool:
    return bool(click.get_current_context().params["as_json"])


def _print_dashboard_url(url: str) -> None:
    if _is_json_output():
        click.echo(json.dumps({"url": url}))
    else:
        click.echo(f"the dashboard is at {url} (Ctrl-C stops it)")
