"""Compilation and validation of JMESPath and jq expressions."""

import functools
import json
from collections.abc import Callable
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.visitor import TreeInterpreter
lazy import jq  # type: ignore[import-not-found]

Query = Callable[[Any], Any]


class _CustomFunctions(Functions):
    """The functions `from_json` and `items`, for servers that embed JSON in a string."""

    @signature({"types": ["string"]})
    def _func_from_json(self, text: str) -> Any:
        return json.loads(text)

    @signature({"types": ["object"]})
    def _func_items(self, mapping: dict[str, Any]) -> list[list[Any]]:
        return [list(pair) for pair in mapping.items()]


# jmespath.search builds an interpreter for each call, which costs more than most searches.
_INTERPRETER = TreeInterpreter(jmespath.Options(custom_functions=_CustomFunctions()))


@functools.cache
def compile_jmespath(expression: str) -> Query:
    """Return a function that evaluates `expression` on JSON data."""
    tree = parse_jmespath(expression)
    if tree["type"] == "field":  # fast path for the typical text rule, evaluated on every event
        key = tree["value"]
        return lambda data: data.get(key) if isinstance(data, dict) else None
    return functools.partial(_INTERPRETER.visit, tree)


def parse_jmespath(expression: str) -> Any:
    """Return the syntax tree of `expression`. Raises ValueError if it is not JMESPath."""
    try:
        return jmespath.compile(expression).parsed
    except (JMESPathError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(":").removesuffix(", for expression")
        raise ValueError(
            f"is {expression!r}, which is not JMESPath ({cause}); write it like items[0].name"
        ) from None


def validate_stream_path(expression: str) -> str:
    """Return `expression`. Raises ValueError if it is invalid or has a likely mistake."""
    _validate_node(parse_jmespath(expression))
    return expression


def compile_jq(expression: str) -> Any:
    """Return the jq program for `expression`. Raises ValueError if it does not compile."""
    try:
        return jq.compile(expression)
    except ValueError as error:
        cause = str(error).partition("\n")[0].removeprefix("jq: error: ").partition(" at <")[0]
        raise ValueError(f"is not a jq expression ({cause})") from None


def build_jq_predicate(condition: str) -> str:
    """Return a jq expression that tests `condition`, and is false if that raises an error."""
    # The line break terminates a trailing comment in `condition`.
    return f"any(try ({condition}\n) catch false; .)"


def _validate_node(node: Any) -> None:
    """Reject unknown functions and unquoted literals, which compile but fail on evaluation."""
    if not isinstance(node, dict):
        return
    is_call = node["type"] == "function_expression"
    if is_call and node["value"] not in _CustomFunctions.FUNCTION_TABLE:
        raise ValueError(f"calls {node['value']}(), which JMESPath does not have")
    if node["type"] == "comparator" and node["children"][1]["type"] == "field":
        name = node["children"][1]["value"]
        literal = f"`{name}`" if name in ("true", "false", "null") else f"'{name}'"
        raise ValueError(
            f"compares with a field called {name}; write {literal} for the value, "
            f"or @.{name} for the field"
        )
    for child in node["children"]:
        _validate_node(child)
