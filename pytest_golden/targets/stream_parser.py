"""Parsing of a response's events into an `Answer`, according to the `stream:` rules."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import httpx
from httpx_sse import ServerSentEvent
from pydantic_core import from_json

from pytest_golden.config.stream_rules import ErrorRule, ListRule, Rule, StreamRules, TextRule
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.queries import Query, compile_jmespath
from pytest_golden.core.text import format_truncated_list
from pytest_golden.models.answers import Answer
from pytest_golden.targets.answer_parts import (
    ListBuilder,
    ListConverter,
    TextBuilder,
    assemble_tool_calls,
    convert_to_strings,
    create_type_error,
)
from pytest_golden.targets.timing import compute_elapsed_ms
from pytest_golden.transport.client import RequestError
from pytest_golden.transport.streaming import FRAMERS

_LIST_CONVERTERS: dict[str, ListConverter] = {
    "sources": partial(convert_to_strings, "sources"),
    "passages": partial(convert_to_strings, "passages"),
    "steps": list,
    "tool_calls": assemble_tool_calls,
}
# The type of each scalar observation, and its description for error messages.
_SCALAR_TYPES = {"cached": (bool, "true or false"), "conversation_id": (str | int, "a string")}

# Takes the parser, the rule, the value at its path and the event's data.
# Returns whether it handled the event.
type _RuleHandler = Callable[[StreamParser, Any, Any, str], bool]
# A rule with its compiled `when` and `path` queries.
type _CompiledRule = tuple[Rule, Query | None, Query | None]
# The handler and the rules of one `stream:` key.
type _RuleGroup = tuple[_RuleHandler, list[_CompiledRule]]


class CompiledRules:
    """The `stream:` rules, compiled once and indexed by event name."""

    def __init__(self, rules: StreamRules) -> None:
        self.rules = rules
        self.framer = FRAMERS[str(rules.framing)]
        event_names = {
            rule.event for key_rules in rules.rules_by_key.values() for rule in key_rules
        }
        self.groups_by_event = {name: self._compile_groups(name) for name in event_names if name}
        self.default_groups = self._compile_groups(None)

    def _compile_groups(self, event_name: str | None) -> list[_RuleGroup]:
        """Compile the rules that apply to `event_name`, which include those without `event`."""
        rules_by_key = self.rules.rules_by_key
        groups: list[_RuleGroup] = []
        for key, handler in _RULE_HANDLERS.items():
            rules = [rule for rule in rules_by_key.get(key, ()) if rule.event in (None, event_name)]
            if rules:
                groups.append((handler, [_compile_rule(rule) for rule in rules]))
        return groups


async def read_answer(
    compiled_rules: CompiledRules, response: httpx.Response, start_time: float
) -> Answer:
    """Parse the events of `response` into an answer, with latencies measured from `start_time`."""
    parser = StreamParser(compiled_rules, start_time)
    await compiled_rules.framer.read_events(response, parser.handle_event)
    return parser.build_answer()


class StreamParser:
    """The parser state of one response."""

    def __init__(self, compiled_rules: CompiledRules, start_time: float) -> None:
        self._compiled_rules = compiled_rules
        self._rules = compiled_rules.rules
        self._start_time = start_time
        self._text_builder = TextBuilder()
        self._list_builders = {
            key: ListBuilder(getattr(self._rules, key) or ()) for key in _LIST_CONVERTERS
        }
        self._observations: dict[str, Any] = {}
        self._first_text_ms: float | None = None
        self._is_complete = not self._rules.done
        self._unhandled_event_names: set[str] = set()

    def handle_event(self, event: ServerSentEvent) -> None:
        """Apply the first matching rule of each `stream:` key to `event`."""
        event_name, data = event.event, event.data
        compiled_rules = self._compiled_rules
        groups = compiled_rules.groups_by_event.get(event_name, compiled_rules.default_groups)
        try:
            payload, is_json = _parse_json(data), True
        except ValueError, RecursionError:
            payload, is_json = data, False
        is_handled = False
        for handler, rules in groups:
            for rule, when_query, path_query in rules:
                try:
                    if when_query and not when_query(payload):
                        continue
                    value = path_query(payload) if path_query else payload
                except (ValueError, TypeError) as error:
                    raise MeasurementError(
                        f"a stream rule fails on {data}: {error}", ErrorCode.INVALID_RESPONSE
                    ) from None
                if handler(self, rule, value, data):
                    is_handled = True
                    break
        if not is_handled:
            self._unhandled_event_names.add(event_name)
            if groups and not is_json and self._is_json_required(event_name, data):
                raise RequestError(
                    "the response contains invalid JSON", is_retryable=True, body=data
                )

    def build_answer(self) -> Answer:
        """Return the answer. Raises RequestError if it is truncated or has no content."""
        list_observations = {
            key: self._list_builders[key].build_list(convert_entries)
            for key, convert_entries in _LIST_CONVERTERS.items()
        }
        if not self._is_complete:
            message = f"the response was truncated before its end event{self._format_event_hint()}"
            raise RequestError(message, ErrorCode.TRUNCATED_RESPONSE, is_retryable=True)
        # A tool call without text is a valid answer, which the `tools` checks must receive.
        if not (self._text_builder.deltas or list_observations["tool_calls"]):
            message = (
                f"the response has no text that matches stream.text{self._format_event_hint()}"
            )
            raise RequestError(message, is_retryable=False)
        return Answer(
            "".join(self._text_builder.deltas),
            first_text_ms=self._first_text_ms,
            latency_ms=compute_elapsed_ms(self._start_time),
            **list_observations,
            **self._observations,
        )

    def handle_error(self, rule: ErrorRule, value: Any, data: str) -> NoReturn:
        raise RequestError(
            "the stream has an error event", is_retryable=True, body=_get_error_message(value, data)
        )

    def handle_truncation(self, rule: ErrorRule, value: Any, data: str) -> NoReturn:
        reason = _get_error_message(value, data)
        raise MeasurementError(
            f"the answer was truncated, for example at a token limit: {reason}",
            ErrorCode.TRUNCATED_RESPONSE,
        )

    def handle_text(self, rule: TextRule, value: Any, data: str) -> bool:
        if not rule.path:
            value = _extract_plain_text(value, data)
        if value is None:
            return False
        if not isinstance(value, str):
            raise create_type_error("text", "a string", value)
        if value and self._first_text_ms is None:
            self._first_text_ms = compute_elapsed_ms(self._start_time)
        self._text_builder.add_delta(value, rule)
        return True

    def handle_mark(self, *_: object) -> bool:
        self._text_builder.save_checkpoint()
        self._list_builders["sources"].save_checkpoint()
        return True

    def handle_rewind(self, *_: object) -> bool:
        """Discard the text and sources since the checkpoint. Tool calls cannot be undone."""
        self._text_builder.restore_checkpoint()
        self._list_builders["sources"].restore_checkpoint()
        return True

    def handle_done(self, *_: object) -> bool:
        self._is_complete = True
        return True

    def handle_list(self, rule: ListRule, value: Any, data: str, *, key: str) -> bool:
        if value is None:
            return False
        self._list_builders[key].add_entries(value, rule)
        return True

    def handle_scalar(self, rule: Rule, value: Any, data: str, *, key: str) -> bool:
        if value is None or value == "":
            return False
        expected_type, type_description = _SCALAR_TYPES[key]
        if not isinstance(value, expected_type):
            raise create_type_error(key, type_description, value)
        self._observations[key] = value if expected_type is bool else str(value)
        return True

    def handle_usage(self, rule: Rule, value: Any, data: str) -> bool:
        if value is None:
            return False
        if not isinstance(value, dict):
            raise create_type_error("usage", "an object of counts", value)
        if token_counts := {name: count for name, count in value.items() if type(count) is int}:
            self._observations.setdefault("usage", {}).update(token_counts)
        return True

    def _is_json_required(self, event_name: str, data: str) -> bool:
        """Return whether skipping `data` could lose content. Other events may be heartbeats."""
        if self._rules.framing != "sse" or data.lstrip().startswith("{"):
            return True
        groups = self._compiled_rules.groups_by_event.get(event_name, []) if data else []
        return any(
            rule.event and path_query for _, rules in groups for rule, _, path_query in rules
        )

    def _format_event_hint(self) -> str:
        """List the unhandled event names, which can show that the rules are for another format."""
        name_list = format_truncated_list(sorted(self._unhandled_event_names - {"message"}))
        return f" (unhandled events: {name_list})" if name_list else ""


# In the order in which they apply to one event.
_RULE_HANDLERS: dict[str, _RuleHandler] = {
    "error": StreamParser.handle_error,
    "truncated": StreamParser.handle_truncation,
    "rewind": StreamParser.handle_rewind,
    "text": StreamParser.handle_text,
    **{key: partial(StreamParser.handle_list, key=key) for key in _LIST_CONVERTERS},
    **{key: partial(StreamParser.handle_scalar, key=key) for key in _SCALAR_TYPES},
    "usage": StreamParser.handle_usage,
    "mark": StreamParser.handle_mark,
    "done": StreamParser.handle_done,
}


def _compile_rule(rule: Rule) -> _CompiledRule:
    path = getattr(rule, "path", None)
    condition = rule.when
    if not condition and not rule.event and isinstance(rule, ErrorRule):
        condition = path
    when_query = compile_jmespath(condition) if condition else None
    path_query = compile_jmespath(path) if path else None
    return rule, when_query, path_query


def _parse_json(data: str) -> Any:
    try:
        return from_json(data)
    except ValueError:
        # The fast parser rejects a lone surrogate, which occurs when deltas split an emoji.
        return json.loads(data)


def _get_error_message(value: object, data: str) -> str:
    """Return `value` if it is a non-empty string, and otherwise the event's `data`."""
    return value if value and isinstance(value, str) else data


def _extract_plain_text(payload: object, data: str) -> str | None:
    """Return the text for a rule without `path`, or None for an object such as a role frame."""
    if isinstance(payload, dict):
        return None
    # Whitespace around a quoted word indicates a plain-text delta, not a JSON string.
    return payload if isinstance(payload, str) and data == data.strip() else data
