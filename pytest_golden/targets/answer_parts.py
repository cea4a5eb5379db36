"""Builders that accumulate an answer's text, lists and tool calls from stream events."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_golden.config.stream_rules import ListRule, TextRule
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.models.answers import ToolCall, get_byte_size, validate_answer_size

type ListConverter = Callable[[list[Any]], list[Any]]


class TextBuilder:
    """A size-limited buffer of text deltas, with a checkpoint for `stream.mark` and `rewind`."""

    def __init__(self) -> None:
        self.deltas: list[str] = []
        self._size_bytes = 0
        self._checkpoint_index = 0
        self._is_draft = False

    def add_delta(self, delta: str, rule: TextRule) -> None:
        """Append `delta`, clearing the buffer first if `rule` replaces it or supersedes a draft."""
        if rule.draft:
            self._is_draft = True
            if not delta:
                return
        if rule.replace or (self._is_draft and delta and not rule.draft):
            self._is_draft = rule.draft
            self._checkpoint_index = 0
            self.restore_checkpoint()
        self._size_bytes += get_byte_size(delta)
        validate_answer_size(self._size_bytes)
        self.deltas.append(delta)

    def save_checkpoint(self) -> None:
        self._checkpoint_index = len(self.deltas)

    def restore_checkpoint(self) -> None:
        self._size_bytes -= sum(map(get_byte_size, self.deltas[self._checkpoint_index :]))
        del self.deltas[self._checkpoint_index :]


class ListBuilder:
    """The entries of one list observation, with a checkpoint for `stream.mark` and `rewind`."""

    def __init__(self, rules: Sequence[ListRule]) -> None:
        self._entries: list[Any] = []
        self._checkpoint_index = 0
        self._should_deduplicate = any(rule.distinct for rule in rules)
        self._is_reported = any(rule.if_absent == "empty" for rule in rules)

    def add_entries(self, value: object, rule: ListRule) -> None:
        """Append the elements of `value` if it is a list, and otherwise `value` itself."""
        self._is_reported = True
        if rule.replace:
            self._entries = []
            self._checkpoint_index = 0
        self._entries += value if isinstance(value, list) else [value]

    def save_checkpoint(self) -> None:
        self._checkpoint_index = len(self._entries)

    def restore_checkpoint(self) -> None:
        del self._entries[self._checkpoint_index :]

    def build_list(self, convert_entries: ListConverter) -> list[Any] | None:
        """Return the result of `convert_entries`, or None if the observation is unreported."""
        entries = convert_entries(self._entries)
        if self._should_deduplicate:
            entries = list({repr(entry): entry for entry in entries}.values())
        return entries if self._is_reported else None


@dataclass
class _ToolCallBuilder:
    name: str = ""
    parsed_arguments: Any = None
    argument_fragments: list[str] = field(default_factory=list)

    def build_tool_call(self) -> ToolCall:
        if not self.name:
            raise MeasurementError(
                "stream.tool_calls selected a tool call without a name", ErrorCode.INVALID_RESPONSE
            )
        raw_arguments = "".join(self.argument_fragments)
        if not raw_arguments:
            return ToolCall(name=self.name, arguments=self.parsed_arguments)
        try:
            return ToolCall(name=self.name, arguments=json.loads(raw_arguments))
        except ValueError, RecursionError:
            # Invalid JSON is a defect of the target, so keep it for the checks.
            return ToolCall(name=self.name, arguments=raw_arguments)


def assemble_tool_calls(entries: Sequence[Any]) -> list[ToolCall]:
    """Merge `entries` into tool calls.

    An entry is a tool name, or a delta with any of the keys `name`, `arguments`, `id` and `index`.
    """
    builders: list[_ToolCallBuilder] = []
    builders_by_id: dict[str, _ToolCallBuilder] = {}
    builders_by_index: dict[str, _ToolCallBuilder] = {}
    for entry in entries:
        delta = entry if isinstance(entry, dict) else {"name": entry}
        name = delta.get("name") or ""
        call_id = delta.get("id")
        index = delta.get("index")
        # Some servers use one index for all calls, and some repeat the name in each delta.
        is_call_start = name and (call_id or index is None)
        builder = builders_by_id.get(str(call_id))
        if not builder and not is_call_start:
            builder = builders_by_index.get(str(index))
        if not builder or (name and builder.name not in ("", name)):
            builder = _ToolCallBuilder()
            builders.append(builder)
        builders_by_index[str(index)] = builder
        if call_id:
            builders_by_id[str(call_id)] = builder
        builder.name = builder.name or name
        arguments = delta.get("arguments")
        if isinstance(arguments, str):
            builder.argument_fragments.append(arguments)
        elif arguments is not None:
            builder.parsed_arguments = arguments
    return [builder.build_tool_call() for builder in builders]


def convert_to_strings(key: str, entries: list[Any]) -> list[str]:
    """Return `entries` as strings. Raises MeasurementError for any type but str and int."""
    for entry in entries:
        if type(entry) not in (str, int):
            raise create_type_error(key, "a string or a list of strings", entry)
    return list(map(str, entries))


def create_type_error(key: str, expected_type: str, value: object) -> MeasurementError:
    """Return the error for a rule under `stream.<key>` whose `value` is not `expected_type`."""
    formatted_value = json.dumps(value, ensure_ascii=False)
    return MeasurementError(
        f"stream.{key} must select {expected_type}, got {formatted_value}",
        ErrorCode.INVALID_RESPONSE,
    )
