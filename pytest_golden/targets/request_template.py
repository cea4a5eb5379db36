"""Substitution of placeholders such as `{{question}}`, in one pass so that values stay literal."""

import json
import re
from collections.abc import Callable
from typing import Any

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.config.templates import PLACEHOLDER, REQUEST_FIELDS
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.models.answers import Request

_DEFAULT_MESSAGE_TEMPLATE = {"role": "{{role}}", "content": "{{text}}"}
# The value of `conversation_id` in the first turn. A key with this value is omitted.
_OMITTED = object()

type PlaceholderResolver = Callable[[str], object]


def render_text(
    template: str, resolver: PlaceholderResolver, escape_value: Callable[[str], str] = str
) -> str:
    """Replace the placeholders in `template`. A value that is not a string is written as JSON."""

    def render_placeholder(match: re.Match[str]) -> str:
        value = resolver(match[1])
        if value is _OMITTED:
            return ""
        return escape_value(value if isinstance(value, str) else json.dumps(value))

    return PLACEHOLDER.sub(render_placeholder, template)


def render_data(template: object, resolver: PlaceholderResolver) -> Any:
    """Render `template` recursively. A string that is one placeholder keeps the value's type."""
    if isinstance(template, dict):
        values_by_key = {key: render_data(child, resolver) for key, child in template.items()}
        return {key: value for key, value in values_by_key.items() if value is not _OMITTED}
    if isinstance(template, list):
        values: list[Any] = []
        for child in template:
            value = render_data(child, resolver)
            if _get_placeholder_name(child) == "messages":
                values.extend(value)  # flattened, so that a system message can precede them
            elif value is not _OMITTED:
                values.append(value)
        return values
    if name := _get_placeholder_name(template):
        return resolver(name)
    return render_text(template, resolver) if isinstance(template, str) else template


def resolve_placeholder(request: Request, settings: TargetSettings, name: str) -> object:
    """Return the value of the placeholder `name`. Raises MeasurementError if it has none."""
    if name in REQUEST_FIELDS:
        return getattr(request, name)
    if name == "model":
        return settings.model
    if name == "messages":
        return _render_messages(request, settings.message or _DEFAULT_MESSAGE_TEMPLATE)
    if name == "conversation_id":
        return _get_conversation_id(request)
    try:
        return request.vars[name.removeprefix("vars.")]
    except KeyError:
        raise MeasurementError(
            f"the request needs {name}, which this item does not set", ErrorCode.MISSING_VALUE
        ) from None


def _get_placeholder_name(template: object) -> str | None:
    """Return the placeholder's name if `template` is exactly one placeholder."""
    match = PLACEHOLDER.fullmatch(template) if isinstance(template, str) else None
    return match[1] if match else None


def _render_messages(request: Request, template: object) -> list[Any]:
    history = [text for turn in request.earlier for text in (turn.question, turn.answer.text)]
    messages = [
        {"number": number, "role": "user" if number % 2 else "assistant", "text": text}
        for number, text in enumerate([*history, request.question], start=1)
    ]
    return [render_data(template, message.get) for message in messages]


def _get_conversation_id(request: Request) -> object:
    """Return the most recent conversation id, or `_OMITTED` in the first turn."""
    if not request.earlier:
        return _OMITTED
    for turn in reversed(request.earlier):
        if turn.answer.conversation_id:
            return turn.answer.conversation_id
    raise MeasurementError(
        "the server returned no conversation id, so the next turn cannot be sent",
        ErrorCode.MISSING_VALUE,
    )
