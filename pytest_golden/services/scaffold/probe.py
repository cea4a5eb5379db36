"""Detection of a target's preset for `goldeneval init`, with a report of each probe request."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from httpx_sse import ServerSentEvent

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.redaction import Redactor
from pytest_golden.core.text import format_count, truncate_line
from pytest_golden.models.answers import Answer, Request
from pytest_golden.targets.detection import (
    PLACEHOLDER_MODEL,
    PRESET_NAMES,
    PresetDetector,
    ProbeResult,
)
from pytest_golden.targets.inference import infer_stream_rules, parse_probe_events

STARTER_ITEM_ID = "first-question"

_MAX_LINE_CHARACTERS = 200
_MAX_LEADING_EVENTS = 8
_MAX_TRAILING_EVENTS = 4


@dataclass
class ProbeReport:
    """The result of probing a target. Its texts are redacted."""

    lines: list[str] = field(default_factory=list)
    requests: list[dict[str, Any]] = field(default_factory=list)
    # The keys to add to the target's settings.
    target_values: dict[str, Any] = field(default_factory=dict)
    # None if no preset can parse the response.
    answer: Answer | None = None
    events: list[str] = field(default_factory=list)
    # A value for `stream:`, if no preset can parse the response and these rules can.
    inferred_rules: dict[str, Any] | None = None


async def probe_target(settings: TargetSettings, question: str, redactor: Redactor) -> ProbeReport:
    """Send `question` to the target in each preset's format until a response can be parsed.

    Raise `InputError` if there is no response that settings could be written for.
    """

    async def register_secrets(new_secrets: Iterable[str]) -> None:
        redactor.add_secrets(new_secrets)

    session_id = f"golden-init-{secrets.token_hex(3)}"
    request = Request(question=question, item_id=STARTER_ITEM_ID, session_id=session_id)
    detector = PresetDetector(settings, request, register_secrets)
    presets = [settings.preset] if "preset" in settings.model_fields_set else PRESET_NAMES
    detected_preset = await detector.detect_preset(presets)
    report = _create_report(detector.probes, redactor)
    if not detected_preset:
        await _report_unknown_format(report, detector, redactor)
        return report
    report.target_values = detected_preset.settings
    report.answer = detected_preset.answer.masked(redactor)
    report.lines += [
        f"The target uses the preset {detected_preset.settings['preset']}.",
        f"It answered: {_format_excerpt(detected_preset.answer.text, redactor)}",
    ]
    return report


def _create_report(probes: list[ProbeResult], redactor: Redactor) -> ProbeReport:
    """Return a report that lists the request and the outcome of each of `probes`."""
    report = ProbeReport(lines=[f"Sent {format_count(len(probes), 'request')}:"])
    for probe in probes:
        url = redactor(probe.url)
        body = redactor(json.dumps(probe.request_body, ensure_ascii=False))
        outcome = _format_excerpt(probe.error_message or "answered", redactor)
        report.requests.append({"as": probe.preset, "url": url, "body": body, "outcome": outcome})
        report.lines += [f"  as {probe.preset}: POST {url} {body}", f"    {outcome}"]
    return report


async def _report_unknown_format(
    report: ProbeReport, detector: PresetDetector, redactor: Redactor
) -> None:
    """Add to `report` the events of the most usable response, and stream rules inferred from it."""
    candidates = [
        probe
        for probe in detector.probes
        if probe.is_success and probe.response_body.strip() and "html" not in probe.content_type
    ]
    if not candidates:
        raise _create_probe_error(report, detector.probes)
    best_probe = max(
        candidates, key=lambda probe: (not probe.has_stream_error, len(probe.response_body))
    )
    framing, events = await parse_probe_events(best_probe)
    report.events = [_format_excerpt(line, redactor) for line in _format_events(framing, events)]
    content_type = _format_excerpt(best_probe.content_type, redactor)
    report.lines.append(
        f"No preset can parse the response to {best_probe.preset} ({content_type}):"
    )
    report.lines += [f"  {line}" for line in report.events]
    if best_probe.has_stream_error or not best_probe.is_complete:
        raise _create_probe_error(report, detector.probes)
    report.target_values = detector.get_preset_settings(best_probe.preset)
    rules = infer_stream_rules(framing, events)
    if not rules:
        return
    answer = await detector.reparse_response(best_probe, report.target_values | {"stream": rules})
    if answer:
        report.inferred_rules = rules
        excerpt = _format_excerpt(answer.text, redactor)
        report.lines.append(f"The inferred rules parse it as: {excerpt}")


def _format_excerpt(text: str, redactor: Redactor) -> str:
    return truncate_line(redactor(text), _MAX_LINE_CHARACTERS)


def _format_events(framing: str, events: list[ServerSentEvent]) -> list[str]:
    """Return one line for each of `events`, omitting the middle of a long stream."""
    omitted_count = len(events) - _MAX_LEADING_EVENTS - _MAX_TRAILING_EVENTS
    if omitted_count > 0:
        return [
            *_format_events(framing, events[:_MAX_LEADING_EVENTS]),
            f"({omitted_count} more)",
            *_format_events(framing, events[-_MAX_TRAILING_EVENTS:]),
        ]
    if framing == "sse":
        return [f"event: {event.event}  data: {event.data}" for event in events]
    return [event.data for event in events]


def _create_probe_error(report: ProbeReport, probes: list[ProbeResult]) -> InputError:
    code, remedy = _diagnose_probes(probes)
    lines = ["the target returned no answer.", *report.lines, remedy, "Nothing was written."]
    return InputError("\n".join(lines), code)


def _diagnose_probes(probes: list[ProbeResult]) -> tuple[ErrorCode, str]:
    """Return the error code and the remedy for `probes`, none of which has an answer."""
    if any(
        probe.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) for probe in probes
    ):
        remedy = "The credentials are missing or invalid. Pass them with --token or --header."
        return ErrorCode.UNAUTHORIZED, remedy
    if any(map(_is_placeholder_model_rejected, probes)):
        return ErrorCode.MISSING_VALUE, "Specify the server's model with --model."
    if not probes[-1].is_complete:
        remedy = "Check that the target runs at --url, and ends its response within --timeout."
        return ErrorCode.CONNECTION_FAILED, remedy
    return ErrorCode.INVALID_RESPONSE, (
        "Check the URL and its path, or specify the format with --preset.\n"
        "For a custom request body, run init without --url and write `body:` in the settings."
    )


def _is_placeholder_model_rejected(probe: ProbeResult) -> bool:
    """Return whether `probe` sent `PLACEHOLDER_MODEL` and the server's error mentions the model."""
    body = probe.request_body
    if not isinstance(body, dict) or body.get("model") != PLACEHOLDER_MODEL:
        return False
    is_error_response = not probe.is_success or probe.has_stream_error
    return (
        is_error_response
        and "html" not in probe.content_type
        and b"model" in probe.response_body.lower()
    )
