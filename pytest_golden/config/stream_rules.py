"""The `stream:` settings, which map response events to the fields of an answer."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from pytest_golden.core.queries import validate_stream_path
from pytest_golden.models.base import Model, NonBlank, OneOrMany

StreamPath = Annotated[str, AfterValidator(validate_stream_path)]

Framing = Literal["sse", "ndjson", "json"]


class Rule(Model):
    """A filter for the events that have the name `event` and satisfy the condition `when`."""

    event: NonBlank | None = None
    when: StreamPath | None = None


class SignalRule(Rule):
    @model_validator(mode="after")
    def _validate_has_filter(self) -> Self:
        if not (self.event or self.when):
            raise ValueError("would match every event; give it `event` or `when`")
        return self


class ValueRule(Rule):
    # If None, the value is the event's data.
    path: StreamPath | None = None


class ErrorRule(ValueRule):
    """A rule whose `path` selects the error message, and is the filter if there is no other."""

    @model_validator(mode="after")
    def _validate_has_filter(self) -> Self:
        if not (self.event or self.when or self.path):
            raise ValueError("would match every event; give it `event`, `when` or `path`")
        return self


class TextRule(ValueRule):
    replace: bool = False
    # The text up to and including this chunk is discarded if text from another rule follows.
    draft: bool = False


class ListRule(ValueRule):
    replace: bool = False
    distinct: bool = False
    # The result if no event has a value. Some servers send these events only if configured to.
    if_absent: Literal["empty", "unreported"] = "empty"


type Rules[R: Rule] = Annotated[tuple[R, ...], OneOrMany]


class StreamRules(Model):
    """The rules for each key. An omitted key inherits the preset's; an empty list disables it."""

    framing: Framing | None = None
    text: Rules[TextRule] | None = None
    done: Rules[SignalRule] | None = None
    error: Rules[ErrorRule] | None = None
    truncated: Rules[ErrorRule] | None = None
    mark: Rules[SignalRule] | None = None
    rewind: Rules[SignalRule] | None = None
    sources: Rules[ListRule] | None = None
    passages: Rules[ListRule] | None = None
    steps: Rules[ListRule] | None = None
    tool_calls: Rules[ListRule] | None = None
    cached: Rules[ValueRule] | None = None
    usage: Rules[ValueRule] | None = None
    conversation_id: Rules[ValueRule] | None = None

    @property
    def rules_by_key(self) -> dict[str, tuple[Rule, ...]]:
        return {key: rules for key, rules in self if isinstance(rules, tuple)}

    def merge_with_preset(self, preset: Self) -> Self:
        """Return a copy that inherits omitted keys from `preset`; `event` rules only for SSE."""
        framing = self.framing or preset.framing or "sse"
        inherited_rules = {
            key: tuple(rule for rule in rules if framing == "sse" or not rule.event)
            for key, rules in preset.rules_by_key.items()
        }
        return self.model_copy(update={**inherited_rules, **self.rules_by_key, "framing": framing})
