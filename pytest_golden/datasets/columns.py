"""Table columns derived from the fields of `ItemSpec`, and parsing of their cells."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from pytest_golden.core.errors import ErrorCode
from pytest_golden.models.items import ItemSpec
from pytest_golden.parsing.nodes import (
    JsonLiteral,
    LocatedDict,
    ParseError,
    UnquotedScalar,
    attach_line,
    create_located_dict,
    ensure_list,
)
from pytest_golden.parsing.table_reader import normalize_column_name
from pytest_golden.parsing.validation_errors import iter_model_types
from pytest_golden.parsing.yaml_reader import parse_yaml

_BULLET = re.compile(r"^[-•]\s+")
# A Python, JSON or YAML list literal. `[citation needed]` is a phrase and does not match.
_LIST_LITERAL = re.compile(r"""\[\s*(["'{].*|[^][]*, [^][]*)?]""", re.DOTALL)
_LEADING_KEY = re.compile(r"""\{?\s*["']?(\w+)["']?\s*:""")


@dataclass(frozen=True)
class Column:
    """An item key that a table column can set."""

    # The key path within the item, such as ("expected", "contract", "uncached").
    keys: tuple[str, ...]
    is_list: bool = False
    # True if the value or its list entries cannot be strings, so that the cell contains YAML.
    is_nested: bool = False
    # The keys that make a list entry a mapping instead of a string, such as `any`.
    variant_keys: tuple[str, ...] = ()
    is_boolean: bool = False

    def parse_cell(self, cell: str) -> Any:
        """Return the value of `cell`. Raise `ParseError` if it must be YAML and is invalid."""
        if self.is_nested:
            return _parse_yaml_cell(cell)
        if (self.is_boolean or self.keys[0] == "vars") and cell in ("TRUE", "FALSE"):
            return JsonLiteral(cell.lower())  # spreadsheet programs convert booleans to upper case
        if not self.is_list:
            return cell
        if _LIST_LITERAL.fullmatch(cell):
            with suppress(ParseError):
                return _parse_yaml_cell(cell)
        if self.keys == ("tags",):
            return re.findall(r"[^\s,;]+", cell)
        lines = filter(None, map(str.strip, cell.split("\n")))
        return [self._parse_list_entry(_BULLET.sub("", line)) for line in lines]

    def set_value(self, item: LocatedDict, value: Any, line: int) -> None:
        """Set this column's key in `item` to `value`, extending an existing list or mapping.

        Raise `ParseError` if `value` conflicts with an existing value.
        """
        key = self.keys[-1]
        parent = self._ensure_parent(item, line)
        existing_value = parent.get(key)
        if existing_value is None:
            merged_value = value
        elif self.is_list:
            merged_value = ensure_list(existing_value) + ensure_list(value)
        elif _are_disjoint_mappings(existing_value, value):
            merged_value = existing_value | value
        else:
            raise self._create_conflict_error(line)
        parent.set_entry(key, attach_line(merged_value, line), line)

    def _parse_list_entry(self, text: str) -> Any:
        key_match = _LEADING_KEY.match(text)
        if not key_match or key_match[1] not in self.variant_keys:
            return UnquotedScalar(text)
        entry = _parse_yaml_cell(text)
        if isinstance(entry, dict) and isinstance(entry.get("any"), str):
            raise ParseError(0, "has any without brackets; write it as any: [a, b]")
        return entry

    def _ensure_parent(self, item: LocatedDict, line: int) -> LocatedDict:
        """Return the mapping in `item` that contains this column's key, creating it if absent."""
        parent = item
        for key in self.keys[:-1]:
            parent.lines.setdefault(key, line)
            parent = parent.setdefault(key, create_located_dict({}, {}))
            if not isinstance(parent, LocatedDict):
                raise self._create_conflict_error(line)
        return parent

    def _create_conflict_error(self, line: int) -> ParseError:
        message = f"gives {'.'.join(self.keys)} a second value; keep one"
        return ParseError(line, message, ErrorCode.DUPLICATE)


def find_column(heading: str, custom_checks: Collection[str] = ()) -> Column | None:
    """Return the variable, custom check or built-in column that `heading` names, or None."""
    prefix, _, variable_name = heading.strip().partition(".")
    if variable_name and prefix.lower() == "vars":
        return Column(("vars", variable_name))
    name = normalize_column_name(heading)
    for check_name in custom_checks:
        if name.removeprefix("expected.") == check_name.lower():
            return Column(("expected", check_name), is_nested=True)
    return get_columns().get(name) or get_columns().get(name.replace("-", "_"))


@cache
def get_columns() -> dict[str, Column]:
    """Return the built-in columns by dotted key path and by every suffix of that path.

    If two columns share a name, the one with the shorter key path takes precedence.
    """
    columns_by_name: dict[str, Column] = {}
    for column in sorted(_iter_model_columns(ItemSpec, ()), key=lambda column: len(column.keys)):
        for start_index in reversed(range(len(column.keys))):
            columns_by_name.setdefault(".".join(column.keys[start_index:]), column)
    return columns_by_name


def get_short_column_names() -> list[str]:
    """Return the names in `get_columns` that have no dot, for use in suggestions."""
    return [name for name in get_columns() if "." not in name]


def _parse_yaml_cell(cell: str) -> Any:
    value, duplicate_key_errors = parse_yaml(cell.encode(errors="replace"))
    if duplicate_key_errors:
        raise duplicate_key_errors[0]
    return value


def _are_disjoint_mappings(left: object, right: object) -> bool:
    return isinstance(left, dict) and isinstance(right, dict) and left.keys().isdisjoint(right)


def _iter_model_columns(model: type[BaseModel], parent_keys: tuple[str, ...]) -> Iterator[Column]:
    for name, field in model.model_fields.items():
        keys = (*parent_keys, field.alias or name)
        value_types = list(_iter_union_members(field.annotation))
        nested_models = list(iter_model_types(field.annotation))
        list_types = [member for member in value_types if get_origin(member) in (tuple, list)]
        if list_types:
            entry_types = _iter_union_members(get_args(list_types[0])[0])
            is_nested = bool(nested_models) and str not in entry_types
            variant_keys = tuple(key for variant in nested_models for key in variant.model_fields)
            yield Column(keys, is_list=True, is_nested=is_nested, variant_keys=variant_keys)
        else:
            is_mapping = any(get_origin(member) is dict for member in value_types)
            is_nested = bool(nested_models) or is_mapping
            yield Column(keys, is_nested=is_nested, is_boolean=bool in value_types)
            for nested_model in nested_models:
                yield from _iter_model_columns(nested_model, keys)


def _iter_union_members(annotation: Any) -> Iterator[Any]:
    """Yield the types that `annotation` allows, unwrapping `Annotated` and unions."""
    if get_origin(annotation) is Annotated:
        yield from _iter_union_members(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _iter_union_members(member)
    else:
        yield annotation
