"""Normalize outputs, so that only what must stay compatible is compared."""

import json
import re
from functools import cache

from tests.integration.compatibility.scenario import FIXTURES, read_tables

MESSAGE_KEYS = {
    *("reason", "reasons", "notes", "notices", "troubles", "error", "warnings", "detail"),
    *("problem", "problems", "faults", "resealed", "to_do", "advice"),
}
VOLATILE_KEYS = {
    *("run_at", "at", "seconds", "latency_ms", "first_text_ms", "workdir"),
    *("digest", "run_digest", "rows_digest", "seal"),
}
# Text from the judge or the user, under the same keys as the product's messages.
USER_TEXTS = frozenset({"", "graded", "word count", "Edited by hand", "The change is intended"})


def load_fixture(name):
    return json.loads((FIXTURES / name).read_text(encoding="utf-8"))


def map_scalars(value, function, path=()):
    """Apply `function(scalar, path)` to each scalar. `path` holds the enclosing keys."""
    if isinstance(value, dict):
        return {key: map_scalars(child, function, (*path, key)) for key, child in value.items()}
    if isinstance(value, list):
        return [map_scalars(child, function, path) for child in value]
    return function(value, path)


@cache
def read_stored_strings():
    strings = set()
    map_scalars(read_tables(FIXTURES / "history.sqlite"), lambda value, _: strings.add(value))
    return USER_TEXTS | strings


def mask_messages(output, preserved=USER_TEXTS):
    """Mask each English message that is not in `preserved`."""

    def mask_message(value, path):
        if not isinstance(value, str) or value in preserved:
            return value
        if "metric_meanings" in path:
            return "<message>"
        if "callouts" in path:
            return value.partition(" (")[0]
        is_message = path[-1] in MESSAGE_KEYS
        return "<message>" if is_message or (path[-1] == "outcome" and " " in value) else value

    return map_scalars(output, mask_message)


def mask_unstored_messages(output):
    return mask_messages(output, read_stored_strings())


def mask_volatile_values(output):
    """Replace times, durations, row hashes and temporary paths with their type."""

    def mask_value(value, path):
        if value is not None and VOLATILE_KEYS.intersection(path):
            return re.sub(r".+", "<string>", value) if isinstance(value, str) else "<number>"
        if isinstance(value, str):
            value = re.sub(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", "<time> ", value)
            return re.sub(r"golden-init-\w+", "<session id>", value)
        return value

    return map_scalars(output, mask_value)


def normalize_new_output(output):
    return mask_volatile_values(mask_messages(output))


def remove_annotations(schema, parent_key=""):
    """Return a JSON Schema or an OpenAPI document without titles and descriptions."""
    if isinstance(schema, list):
        return [remove_annotations(child) for child in schema]
    if not isinstance(schema, dict):
        return schema
    annotations = () if parent_key == "properties" else ("title", "description", "summary")
    return {
        key: sorted(child)
        if key == "required" and isinstance(child, list)
        else remove_annotations(child, key)
        for key, child in schema.items()
        if key not in annotations
    }


def inline_definitions(schema):
    """Replace each `$ref` with its definition, or with its depth if it is recursive."""

    def resolve_node(node, references):
        if isinstance(node, list):
            return [resolve_node(child, references) for child in node]
        if not isinstance(node, dict):
            return node
        resolved = {k: resolve_node(v, references) for k, v in node.items() if k not in keywords}
        if not (name := node.get("$ref", "").removeprefix("#/$defs/")):
            return resolved
        if name in references:
            return {"$ref": references[::-1].index(name), **resolved}
        return resolve_node(schema["$defs"][name], (*references, name)) | resolved

    keywords = ("$ref", "$defs")
    return resolve_node(schema, ())
