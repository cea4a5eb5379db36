"""Loading and validation of golden sets from files and directories."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import regex
from pydantic import ValidationError

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.core.hashing import compute_digest
from pytest_golden.core.text import format_suggestion
from pytest_golden.datasets.defaults import KEYS_WITHOUT_DEFAULTS, apply_defaults
from pytest_golden.datasets.dialects import convert_to_native_format
from pytest_golden.datasets.discovery import read_set_files
from pytest_golden.models.items import GoldenSet, Item, ItemSpec
from pytest_golden.parsing.diagnostics import DiagnosticCollector, find_line, format_location
from pytest_golden.parsing.nodes import (
    LocatedDict,
    LocatedList,
    create_located_dict,
    ensure_list,
    resolve_scalars,
)
from pytest_golden.parsing.validation_errors import explain_validation_error, format_unknown_key

_SET_KEYS = ["name", "defaults", "items"]
_ITEM_KEYS = frozenset(ItemSpec.model_fields)
# Printable characters, plus the zero-width joiners that emoji and Persian require.
_SET_NAME = regex.compile(r"[^\p{C}\p{Zl}\p{Zp}](?:[^\p{C}\p{Zl}\p{Zp}]|[\u200c\u200d]){0,199}")
_NO_CUSTOM_CHECKS: ArgumentValidators = MappingProxyType({})

# Maps the name of a custom check to a function that raises InputError for invalid arguments.
type ArgumentValidators = Mapping[str, Callable[[Any], None]]


def load_sets(
    paths: Iterable[Path],
    diagnostics: DiagnosticCollector,
    custom_checks: ArgumentValidators = _NO_CUSTOM_CHECKS,
) -> list[GoldenSet]:
    """Return the sets in `paths` with their valid items, and add all errors to `diagnostics`."""
    sets_by_name: dict[str, GoldenSet] = {}
    for path, content in read_set_files(paths, diagnostics):
        golden_set = load_set_content(content, path, diagnostics, custom_checks)
        if golden_set is None:
            continue
        first_set = sets_by_name.setdefault(golden_set.name, golden_set)
        if first_set is not golden_set:
            message = (
                f"the set name {golden_set.name!r} is also used by "
                f"{format_location(first_set.path)}; give one of them another `name:`"
            )
            diagnostics.add(path, 1, message, ErrorCode.DUPLICATE)
    return _flag_duplicate_ids(list(sets_by_name.values()))


def load_set_content(
    content: Any,
    path: Path,
    diagnostics: DiagnosticCollector,
    custom_checks: ArgumentValidators = _NO_CUSTOM_CHECKS,
) -> GoldenSet | None:
    """Build a set from the located `content` of `path`, in any format and dialect."""
    return _SetLoader(path, diagnostics, custom_checks).load_set(content)


class _SetLoader:
    def __init__(
        self, path: Path, diagnostics: DiagnosticCollector, custom_checks: ArgumentValidators
    ) -> None:
        self._path = path
        self._diagnostics = diagnostics
        self._custom_checks = custom_checks

    def load_set(self, content: Any) -> GoldenSet | None:
        if content is None:
            return None
        document = convert_to_native_format(
            content, self._path, self._diagnostics, self._custom_checks
        )
        if document is None:
            return None
        for key in document.keys() - {*_SET_KEYS, "$schema"}:
            message = f"unknown key {key!r}; {format_suggestion(key, _SET_KEYS)}"
            self._add_error(document.lines[key], message, ErrorCode.UNKNOWN_KEY)
        set_name = self._read_name(document)
        defaults = self._read_defaults(document)
        entries = document.get("items")
        if not isinstance(entries, LocatedList) or not entries:
            message = "the set has no items; write `items:` and below it a list of `- id: ...`"
            self._add_error(document.lines.get("items", 1), message, ErrorCode.MISSING_VALUE)
            return None
        self._report_duplicate_ids(entries)
        items = (
            self._build_item(entry, line, set_name, defaults)
            for line, entry in entries.iter_entries()
        )
        # Hash the raw content, so that the hash is independent of the registered custom checks.
        return GoldenSet(
            name=set_name,
            path=self._path,
            hash=compute_digest(content)[:16],
            items=tuple(filter(None, items)),
        )

    def _add_error(
        self, line: int, message: str, code: ErrorCode = ErrorCode.INVALID_VALUE
    ) -> None:
        self._diagnostics.add(self._path, line, message, code)

    def _read_name(self, document: LocatedDict) -> str:
        name = document.get("name", self._path.stem)
        if isinstance(name, str) and name.strip() and _SET_NAME.fullmatch(name):
            return name.strip()
        reason = "name must be one short line of text" if name else "name is empty"
        self._add_error(
            document.lines.get("name", 1),
            f"{reason}; without it, the file's name is used",
            ErrorCode.INVALID_VALUE if name else ErrorCode.MISSING_VALUE,
        )
        return self._path.stem

    def _read_defaults(self, document: LocatedDict) -> LocatedDict:
        defaults = document.get("defaults", create_located_dict({}, {}))
        if not isinstance(defaults, LocatedDict):
            message = "defaults must be a mapping, such as `domain: x`"
            self._add_error(document.lines["defaults"], message)
            return create_located_dict({}, {})
        for key in defaults.keys() & KEYS_WITHOUT_DEFAULTS:
            message = f"{key} cannot have a default; give it in each item"
            self._add_error(defaults.lines[key], message)
        return defaults

    def _report_duplicate_ids(self, entries: LocatedList) -> None:
        first_lines: dict[str, int] = {}
        for line, entry in entries.iter_entries():
            item_id = entry.get("id") if isinstance(entry, LocatedDict) else None
            if not isinstance(item_id, str):
                continue
            if item_id in first_lines:
                message = (
                    f"duplicate id {str(item_id)!r}, first used on line {first_lines[item_id]}; "
                    "rename one of them"
                )
                self._add_error(line, message, ErrorCode.DUPLICATE)
            first_lines.setdefault(item_id, line)

    def _build_item(
        self, entry: object, line: int, set_name: str, defaults: LocatedDict
    ) -> Item | None:
        if not isinstance(entry, LocatedDict):
            self._add_error(
                line, "an item must be a mapping with the keys id, question and expected"
            )
            return None
        merged_entry = apply_defaults(defaults, entry)
        fields = {key: value for key, value in merged_entry.items() if key in _ITEM_KEYS}
        for key in merged_entry.keys() - fields.keys():
            message = format_unknown_key(key, ItemSpec)
            self._add_error(merged_entry.lines[key], message, ErrorCode.UNKNOWN_KEY)
        try:
            self._convert_fields(fields)
            return Item(**fields, set_name=set_name, path=self._path, line=line)
        except ValidationError as error:
            for key_path, message, code in explain_validation_error(
                error, ItemSpec, "the item", self._custom_checks
            ):
                self._add_error(find_line(merged_entry, key_path, line), message, code)
        return None

    def _convert_fields(self, fields: dict[str, Any]) -> None:
        """Convert `fields` in place to the arguments of `Item`.

        Scalars remain strings, except in JSON data and in values that are passed to user code.
        """
        if "vars" in fields:
            fields["vars"] = resolve_scalars(fields["vars"])
        if "turns" in fields:
            fields["turns"] = [
                dict(turn) if isinstance(turn, dict) else turn
                for turn in ensure_list(fields["turns"])
            ]
            checks_by_turn = enumerate(map(self._extract_custom_checks, fields["turns"]))
            fields["turn_custom"] = {index: checks for index, checks in checks_by_turn if checks}
        if checks := self._extract_custom_checks(fields):
            fields["custom"] = checks

    def _extract_custom_checks(self, fields: Any) -> dict[str, Any]:
        """Remove the custom checks from `fields["expected"]`, and return their arguments by name.

        Also resolve the scalars of the built-in `json` checks, which remain.
        """
        expected = fields.get("expected") if isinstance(fields, dict) else None
        if not isinstance(expected, dict):
            return {}
        fields["expected"] = builtin_checks = dict(expected)
        if "json" in builtin_checks:
            builtin_checks["json"] = [
                self._resolve_json_check(entry) for entry in ensure_list(builtin_checks["json"])
            ]
        checks = {
            key: resolve_scalars(builtin_checks.pop(key))
            for key in expected
            if key in self._custom_checks
        }
        for name, arguments in checks.items():
            self._validate_custom_check(name, arguments, find_line(expected, (name,), 0))
        return checks

    def _validate_custom_check(self, name: str, arguments: Any, line: int) -> None:
        try:
            self._custom_checks[name](arguments)
        except InputError as error:
            self._add_error(line, str(error))

    def _resolve_json_check(self, entry: Any) -> Any:
        if not isinstance(entry, LocatedDict):
            return entry
        if "equals" in entry and entry["equals"] is None:
            # None would equal the result of any misspelt path.
            message = "equals is empty; give a value, or write null"
            self._add_error(entry.lines["equals"], message, ErrorCode.MISSING_VALUE)
        return entry | {
            key: resolve_scalars(entry[key]) for key in entry.keys() & {"equals", "schema"}
        }


def _flag_duplicate_ids(sets: list[GoldenSet]) -> list[GoldenSet]:
    """Return copies of `sets` with `has_duplicate_id` set on each item whose id is not unique."""
    id_counts = Counter(item.id for golden_set in sets for item in golden_set.items)

    def flag_item(item: Item) -> Item:
        if id_counts[item.id] > 1:
            return item.model_copy(update={"has_duplicate_id": True})
        return item

    return [
        golden_set.model_copy(update={"items": tuple(map(flag_item, golden_set.items))})
        for golden_set in sets
    ]
