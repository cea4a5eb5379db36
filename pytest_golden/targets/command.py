"""A target that runs as a subprocess in the attempt's work directory."""

import shlex
import shutil
import time
from functools import partial
from os.path import isfile
from pathlib import Path

import httpx

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.config.presets import apply_preset, validate_target_settings
from pytest_golden.config.templates import find_placeholders
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.processes import MAX_OUTPUT_BYTES, ProcessResult, run_process
from pytest_golden.core.text import sanitize_unicode
from pytest_golden.models.answers import MAX_ANSWER_BYTES, Answer, Request
from pytest_golden.targets.base import Target, TargetContext, TargetKind
from pytest_golden.targets.process_errors import raise_for_process_error
from pytest_golden.targets.request_template import render_text, resolve_placeholder
from pytest_golden.targets.stream_parser import CompiledRules, read_answer
from pytest_golden.targets.timing import compute_elapsed_ms
from pytest_golden.targets.workdir import build_environment
from pytest_golden.transport.client import RetryCounter


class CommandTarget(Target):
    """A command whose stdout is the answer, as plain text or as events for the `stream:` rules."""

    def __init__(self, settings: TargetSettings, base_directory: Path) -> None:
        validate_target_settings(settings)
        settings = apply_preset(settings)
        self._settings = settings
        arguments = resolve_command(settings.command or "", base_directory)
        if settings.input == "argument" and "question" not in find_placeholders(arguments):
            arguments.append("{{question}}")
        self._argument_templates = arguments
        self._compiled_rules = CompiledRules(settings.stream) if settings.stream.text else None

    async def ask(self, request: Request, retries: RetryCounter) -> Answer:
        """Run the command without retries, because it may change the work directory."""
        assert request.workdir, "each attempt of a command target has a work directory"
        settings = self._settings
        start_time = time.perf_counter()
        resolver = partial(resolve_placeholder, request, settings)
        result = await run_process(
            [render_text(template, resolver) for template in self._argument_templates],
            request.workdir,
            build_environment(settings),
            settings.timeout,
            stdin=request.question.encode() if settings.input == "stdin" else b"",
            max_output_bytes=MAX_OUTPUT_BYTES if self._compiled_rules else MAX_ANSWER_BYTES,
        )
        raise_for_process_error(result, "the command")
        answer = await self._parse_output(result, start_time)
        observations = {
            "stderr": sanitize_unicode(result.stderr),
            "latency_ms": compute_elapsed_ms(start_time),
        }
        return answer.model_copy(update=observations)

    async def _parse_output(self, result: ProcessResult, start_time: float) -> Answer:
        if not self._compiled_rules:
            first_text_ms = None
            if result.first_output_at is not None:
                first_text_ms = compute_elapsed_ms(start_time, result.first_output_at)
            return Answer(result.stdout.decode("utf-8-sig", "replace"), first_text_ms=first_text_ms)
        headers = {"content-type": self._compiled_rules.framer.media_type}
        response = httpx.Response(200, headers=headers, content=result.stdout)
        answer = await read_answer(self._compiled_rules, response, start_time)
        # The events are parsed after the process exits, so `first_text_ms` is unknown.
        return answer.model_copy(update={"first_text_ms": None})


class CommandTargetKind(TargetKind):
    def validate_settings(self, settings: TargetSettings, context: TargetContext) -> None:
        resolve_command(str(settings.command), context.settings_directory)

    def create_target(self, settings: TargetSettings, context: TargetContext) -> Target:
        return CommandTarget(settings, context.settings_directory)


def resolve_command(command: str, base_directory: Path) -> list[str]:
    """Split `command` into arguments, and resolve its file paths against `base_directory`.

    The paths must be absolute because the command runs in a work directory.
    """
    program, *arguments = shlex.split(command)
    is_path = "/" in program
    if is_path:
        program = str(base_directory / Path(program).expanduser())
    executable = shutil.which(program)
    if not executable:
        cause = f"no executable file {program}" if is_path else f"no program {program} on PATH"
        raise InputError(
            f"the target's command cannot be run: there is {cause}", ErrorCode.NOT_FOUND
        )
    resolved_arguments = [str(Path(executable).absolute())]
    for index, argument in enumerate(arguments):
        is_path_candidate = index == 0 or argument.startswith(("./", "../"))
        path = base_directory / argument
        # isfile does not raise if `argument` is too long for a file name.
        is_file = is_path_candidate and isfile(path)  # noqa: PTH113
        resolved_arguments.append(str(path) if is_file else argument)
    return resolved_arguments
