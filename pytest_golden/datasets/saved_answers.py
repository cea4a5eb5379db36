"""Loading of a file of saved answers, which are matched to items by id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.datasets.formats.ask_ai import is_ask_ai, read_ask_ai_answers
from pytest_golden.models.answers import MAX_ANSWER_BYTES, Answer, get_byte_size
from pytest_golden.models.items import MAX_ATTEMPTS, Item
from pytest_golden.models.keys import ItemKey
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.files import YAML_SUFFIXES
from pytest_golden.parsing.json_reader import read_json_values
from pytest_golden.parsing.nodes import LocatedList, ensure_list, resolve_scalars
from pytest_golden.parsing.validation_errors import explain_validation_error

_ENTRY_FORMAT_MESSAGE = 'each entry must look like {"id": "...", "answer": "..."}'
_STRING_KEYS = ("set", "id", "answer")


class SavedAnswersFile:
    """A JSON, JSON Lines or YAML file of answers, or an Ask AI fixture."""

    def __init__(self, path: Path, items: Iterable[Item]) -> None:
        self._path = path
        self._diagnostics = DiagnosticCollector()
        # An entry identifies its item by id or by key.
        self._items_by_identifier: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            self._items_by_identifier[item.id].append(item)
            self._items_by_identifier[item.key].append(item)
        self._answer_counts: Counter[ItemKey] = Counter()
        # An ordered set of the ids that match no item, filled by `iter_answers`.
        self.unmatched_ids: dict[str, None] = {}

    def iter_answers(self) -> Iterator[tuple[ItemKey, Answer]]:
        """Yield (item key, answer) pairs, then raise `DiagnosticError` if there were errors."""
        for line, entry in self._iter_entries():
            try:
                yield from self._match_entry(entry)
            except ValidationError as error:
                for _, message, code in explain_validation_error(error, Answer, "the entry"):
                    self._diagnostics.add(self._path, line, message, code)
            except InputError as error:
                self._diagnostics.add(self._path, line, str(error), error.code)
        self._diagnostics.raise_on_errors()

    def _iter_entries(self) -> Iterator[tuple[int, Any]]:
        if self._path.suffix.lower() in YAML_SUFFIXES:
            return self._iter_yaml_entries()
        return self._iter_json_entries()

    def _iter_json_entries(self) -> Iterator[tuple[int, Any]]:
        for line, value in read_json_values(self._path, self._diagnostics):
            if is_ask_ai(value):
                yield from read_ask_ai_answers(self._path, self._diagnostics)
                return
            for entry in ensure_list(value):
                yield line, entry

    def _iter_yaml_entries(self) -> Iterator[tuple[int, Any]]:
        content = self._diagnostics.read_yaml(self._path, empty_value=None)
        if isinstance(content, LocatedList):
            for line, entry in content.iter_entries():
                yield line, _resolve_entry_scalars(entry)
        elif content:
            message = f"the file must contain a list, and {_ENTRY_FORMAT_MESSAGE}"
            self._diagnostics.add(self._path, 1, message)

    def _match_entry(self, entry: object) -> Iterator[tuple[ItemKey, Answer]]:
        """Yield the answer in `entry` with its item's key, unless it is unmatched or a rerun."""
        if not isinstance(entry, dict) or not {"id", "answer"} <= entry.keys() or "text" in entry:
            raise InputError(_ENTRY_FORMAT_MESSAGE, ErrorCode.INVALID_VALUE)
        identifier = "/".join(str(entry.pop(key)) for key in ("set", "id") if key in entry)
        attempt_number = entry.pop("attempt", 1)
        answer = _build_answer(identifier, entry)
        items = self._items_by_identifier.get(identifier)
        if not items:
            self.unmatched_ids[identifier] = None
            return
        item = items[0]
        if len(items) > 1:
            message = f"several sets have the id {identifier}; write it as {item.key}"
            raise InputError(message, ErrorCode.DUPLICATE)
        if isinstance(attempt_number, int) and attempt_number > item.k:
            return  # a rerun in outputs.jsonl
        self._answer_counts[item.key] += 1
        if self._answer_counts[item.key] == MAX_ATTEMPTS + 1:
            message = f"{identifier} has more than the limit of {MAX_ATTEMPTS} answers"
            raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
        yield item.key, answer


def _resolve_entry_scalars(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    return {
        key: value if key in _STRING_KEYS else resolve_scalars(value)
        for key, value in entry.items()
    }


def _build_answer(identifier: str, fields: dict[str, Any]) -> Answer:
    texts = ensure_list(fields.pop("answer"))
    if not texts or not all(isinstance(text, str) for text in texts):
        message = f"the answer of {identifier} must be text, or one text for each turn"
        raise InputError(message, ErrorCode.INVALID_VALUE)
    if max(map(get_byte_size, texts)) > MAX_ANSWER_BYTES:
        message = f"the answer of {identifier} is over the limit of 1 MB"
        raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
    if len(texts) > 1:
        fields = {"earlier": tuple(map(Answer, texts[:-1]))} | fields
    return Answer(texts[-1], **fields)
