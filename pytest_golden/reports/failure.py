"""The pytest failure message of an item that did not pass."""

from collections.abc import Iterator

from pytest_golden.core.text import escape_controls, format_count, truncate_line
from pytest_golden.models.answers import split_turns
from pytest_golden.models.results import Attempt, ItemState, Result, Status

_MAX_REASON_CHARS = 400
_MAX_QUOTE_CHARS = 2000
_MAX_DISPLAYED_ATTEMPTS = 3
_MAX_STDERR_LINES = 10
_STATE_DESCRIPTIONS = {
    ItemState.BROKEN: "It passed in earlier runs, and is confirmed broken.",
    ItemState.SUSPECT: "It passed in earlier runs. It is not confirmed broken yet.",
    ItemState.FLAKY: "It is flaky: another attempt passed.",
    ItemState.UNRELIABLE: "It is unreliable: it has passed no more than half of its attempts.",
    ItemState.WAIVED: "It is marked known_failing, so it is no regression.",
}


def format_failure(result: Result, location: str) -> str:
    """Return the failure message for `result`, whose item is defined at `location`.

    The reason comes first, because CI dashboards display little more than the first line.
    """
    lines = [truncate_line(result.reason, _MAX_REASON_CHARS), "", f"{location}: {result.label}"]
    lines += _format_quote("question", result.question)
    if result.k > 1:
        lines.append(f"{result.passes} of {result.k} attempts passed")
    unsuccessful_attempts = [
        attempt for attempt in result.attempts[: result.k] if attempt.status is not Status.PASSED
    ]
    for attempt in unsuccessful_attempts[:_MAX_DISPLAYED_ATTEMPTS]:
        heading = "answer" if result.k == 1 else f"answer {attempt.number}"
        lines += _format_attempt(attempt, heading)
    if result.standing in _STATE_DESCRIPTIONS:
        description = _STATE_DESCRIPTIONS[result.standing]
        if result.rerun_statuses:
            description += f" It was rerun {format_count(len(result.rerun_statuses), 'time')}."
        lines.append(description)
    return escape_controls("\n".join(lines))


def _format_attempt(attempt: Attempt, heading: str) -> Iterator[str]:
    answer = attempt.answer
    if answer:
        for turn_number, turn in enumerate(split_turns(answer), 1):
            turn_heading = f"{heading}, turn {turn_number}" if answer.earlier else heading
            yield from _format_quote(turn_heading, turn.text)
    for check in attempt.checks:
        if not check.passed:
            status = "failed" if check.measured else "not measured"
            reason = truncate_line(check.reason_with_turn, _MAX_QUOTE_CHARS)
            yield f"{status} {check.name}: {reason}"
    if attempt.error:
        yield f"error: {attempt.error}"
    if answer and answer.stderr:
        stderr_tail = "\n".join(answer.stderr.splitlines()[-_MAX_STDERR_LINES:])
        yield from _format_quote("standard error", stderr_tail)
    if answer and answer.workdir:
        yield f"work directory: {answer.workdir}"


def _format_quote(heading: str, text: str) -> Iterator[str]:
    yield f"{heading}:"
    # The prefix prevents a quoted line from being read as plugin output or as a CI command.
    for line in text[:_MAX_QUOTE_CHARS].splitlines() or [""]:
        yield f"  | {line}"
    if len(text) > _MAX_QUOTE_CHARS:
        yield f"  ({len(text) - _MAX_QUOTE_CHARS:,} more characters are in outputs.jsonl)"
