"""`goldeneval init`: probing of the target, and the files for a project's first gated run."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from pytest_golden.config.loader import SETTINGS_FILE_NAME
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.output import CommandOutput
from pytest_golden.core.phrases import NormalizedText
from pytest_golden.core.text import normalize_text
from pytest_golden.services.scaffold.endpoints import InitEndpoints
from pytest_golden.services.scaffold.options import InitOptions
from pytest_golden.services.scaffold.probe import ProbeReport, probe_target
from pytest_golden.services.scaffold.templates import render_settings, render_starter_set
from pytest_golden.services.scaffold.writer import ProjectWriter


def has_settings_file() -> bool:
    return Path(SETTINGS_FILE_NAME).exists()


def init_project(options: InitOptions) -> CommandOutput:
    """Write the missing project files for `options` to the working directory.

    The command fails, after writing them, if no preset can parse the target's response.
    """
    endpoints = InitEndpoints(options)
    _validate_options(options, endpoints)
    report = ProbeReport()
    if options.url:
        report = asyncio.run(
            probe_target(endpoints.target_settings, options.question, endpoints.redactor)
        )
    writer = ProjectWriter(Path.cwd())
    target_values = {"url": "${BOT_URL}"} | endpoints.target_values | report.target_values
    writer.write_settings(
        render_settings(target_values, endpoints.judge_values, report.inferred_rules)
    )
    writer.write_starter_set(
        render_starter_set(options.question, options.expected_phrases, report.answer)
    )
    is_format_unknown = bool(options.url) and not report.answer
    setup_tasks = [_format_stream_rules_task(report)] if is_format_unknown else []
    setup_tasks += _report_missing_phrases(options, report)
    setup_tasks += [
        f"Set the environment variable {name}."
        for name in writer.find_variable_names()
        if endpoints.needs_export(name)
    ]
    ci_tasks = []
    if options.ci_system:
        ci_tasks = writer.write_ci_job(options.ci_system, options.plugin_url)
    pytest_command = writer.build_pytest_command()
    lines = [
        *report.lines,
        *(f"Wrote {name}" for name in writer.written_files),
        *(f"Kept {name}, which already exists" for name in writer.existing_files),
        *_format_task_list("For CI:", ci_tasks),
        *_format_task_list("Before the first run:", setup_tasks),
        "Next, run:",
        f"  {pytest_command}",
    ]
    data = {
        "preset": report.target_values["preset"] if report.answer else None,
        "answer": report.answer.text if report.answer else None,
        "requests": report.requests,
        "events": report.events,
        "written": writer.written_files,
        "kept": writer.existing_files,
        "to_do": [*setup_tasks, *ci_tasks],
        "next": pytest_command,
    }
    return CommandOutput(lines, data, has_failed=is_format_unknown)


def _validate_options(options: InitOptions, endpoints: InitEndpoints) -> None:
    if has_settings_file() and (endpoints.target_values or endpoints.judge_values):
        raise InputError(
            f"{SETTINGS_FILE_NAME} already exists, and init overwrites nothing; "
            "edit it, or move it and run init again",
            ErrorCode.DUPLICATE,
        )
    if not all(map(normalize_text, (options.question, *options.expected_phrases))):
        raise InputError("--question and --expect cannot be blank", ErrorCode.MISSING_VALUE)
    if options.plugin_url.startswith(("http", "git+http")):
        authority = options.plugin_url.partition("//")[2].partition("/")[0]
        if "@" in authority:
            message = "--plugin-url is written to a file, so it cannot contain a credential"
            raise InputError(message, ErrorCode.INVALID_VALUE)


def _format_stream_rules_task(report: ProbeReport) -> str:
    task = f"Describe the response format under `stream:` in {SETTINGS_FILE_NAME}."
    if report.inferred_rules:
        task += " The file has inferred rules as a comment."
    return task


def _report_missing_phrases(options: InitOptions, report: ProbeReport) -> Iterator[str]:
    """Yield a warning for each expected phrase that is not in the answer to the probe."""
    if not report.answer:
        return
    text = NormalizedText(report.answer.text)
    for phrase in options.expected_phrases:
        if not text.contains_phrase(phrase):
            yield f'The answer lacks "{phrase}", so expect the item to fail.'


def _format_task_list(heading: str, tasks: list[str]) -> list[str]:
    return [heading, *(f"  - {task}" for task in tasks)] if tasks else []
