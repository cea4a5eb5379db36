"""The request to a target, and the target's answer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, Field, JsonValue

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.redaction import RedactFunction
from pytest_golden.core.text import map_text, sanitize_unicode
from pytest_golden.models.base import Model, Surface, Text

MAX_ANSWER_BYTES = 1_000_000
JsonData = Annotated[JsonValue, BeforeValidator(sanitize_unicode)]


class ToolCall(Model):
    name: Text
    arguments: JsonData = None


class Answer(Model):
    """An answer's text and observations. An observation is None if the target omits it."""

    text: Text
    sources: tuple[Text, ...] | None = None
    passages: tuple[Text, ...] | None = None
    steps: tuple[JsonData, ...] | None = None
    tool_calls: tuple[ToolCall, ...] | None = None
    cached: bool | None = None
    usage: dict[str, int] | None = None
    first_text_ms: float | None = None
    latency_ms: float | None = None
    # The server's id for the conversation, which is sent with the next turn.
    conversation_id: Text | None = None
    # The changes to the working directory since `setup`.
    diff: Text | None = None
    # The tail of a command target's stderr.
    stderr: Text | None = None
    # The path of the working directory, if it was kept.
    workdir: Text | None = None
    # The answers to a conversation's earlier turns.
    earlier: tuple[Answer, ...] | None = None

    def __init__(self, text: str | None = None, **observations: Any) -> None:
        super().__init__(**{"text": text, **observations})

    def masked(self, redact: RedactFunction) -> Answer:
        """Return a copy with `redact` applied to every string."""
        return _redact_value(self, redact)

    def __str__(self) -> str:
        return self.text


class Exchange(Model):
    """A completed turn of a conversation."""

    question: str
    answer: Answer


class Request(Model):
    """The input of a target for one attempt. It excludes the item's expectations."""

    question: str
    item_id: str
    session_id: str
    surface: Surface = "public"
    vars: dict[str, JsonValue] = Field(default_factory=dict)
    # The preceding turns of the conversation.
    earlier: tuple[Exchange, ...] = ()
    # Set for a command target, and for an item with scripts or state checks.
    workdir: Path | None = None


def get_byte_size(text: str) -> int:
    """Return the size of `text` in UTF-8."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def validate_answer_size(size_bytes: int) -> None:
    if size_bytes > MAX_ANSWER_BYTES:
        raise MeasurementError("the answer is over the limit of 1 MB", ErrorCode.LIMIT_EXCEEDED)


def split_turns(answer: Answer) -> list[Answer]:
    """Return the answer of each turn, ending with `answer`."""
    return [*(answer.earlier or ()), answer]


def join_turns(answers: Sequence[Answer]) -> Answer:
    """Return the last of `answers`, with the others as its `earlier` field."""
    last_answer = answers[-1]
    earlier_answers = tuple(answers[:-1]) or None
    if last_answer.earlier is earlier_answers:
        return last_answer
    return last_answer.model_copy(update={"earlier": earlier_answers})


def _redact_value[T](value: T, redact: RedactFunction) -> T:
    """Apply `redact` to the strings in `value`, except field names, which are not target output."""
    if isinstance(value, Model):
        fields = {name: _redact_value(child, redact) for name, child in value if child is not None}
        return value.model_copy(update=fields)
    if isinstance(value, tuple):
        return cast("T", tuple(_redact_value(element, redact) for element in value))
    return cast("T", map_text(value, redact))
