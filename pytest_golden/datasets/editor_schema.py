"""JSON Schemas for editors, generated from the models that validate sets and settings."""

from collections.abc import Collection
from typing import Any, override

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from pytest_golden.config.settings import SettingsFile
from pytest_golden.datasets.defaults import KEYS_WITHOUT_DEFAULTS
from pytest_golden.models.base import OneOrMany
from pytest_golden.models.items import ItemSpec

_SCALAR_SCHEMA = {"type": ["string", "number", "boolean"]}


class _EditorSchemaGenerator(GenerateJsonSchema):
    """A generator of schemas that accept the same input as the loader.

    An editor parses `7` as a number and `yes` as a string; the loader reads both as source text.
    """

    @override
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | _SCALAR_SCHEMA

    @override
    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        return {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no"]}]}

    @override
    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        booleans = {"true": True, "false": False}
        return {"enum": [booleans.get(choice, choice) for choice in schema["expected"]]}

    @override
    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])  # None represents an omitted key

    @override
    def default_schema(self, schema: Any) -> JsonSchemaValue:
        json_schema = super().default_schema(schema)
        return {key: value for key, value in json_schema.items() if key != "default" or value}

    @override
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    @override
    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        json_schema = super().function_before_schema(schema)
        if schema["function"]["function"] is OneOrMany.func and "items" in json_schema:
            return {"anyOf": [json_schema, json_schema["items"]]}
        return json_schema


class _SettingsSchemaGenerator(_EditorSchemaGenerator):
    """A generator of schemas that also accept `${NAME}` for every field."""

    @override
    def model_field_schema(self, schema: Any) -> JsonSchemaValue:
        variable_schema = {"type": "string", "pattern": r"\$\{\w+\}"}
        return {"anyOf": [super().model_field_schema(schema), variable_schema]}


def build_set_schema(custom_checks: Collection[str] = ()) -> dict[str, Any]:
    """Return the schema of a set file, which allows `custom_checks` under `expected`."""
    item_schema = ItemSpec.model_json_schema(schema_generator=_EditorSchemaGenerator)
    definitions = item_schema.pop("$defs")
    definitions["Expected"]["properties"] |= {name: {} for name in custom_checks}
    item_schema["oneOf"] = [{"required": ["question"]}, {"required": ["turns"]}]
    default_properties = {
        key: property_schema
        for key, property_schema in item_schema["properties"].items()
        if key not in KEYS_WITHOUT_DEFAULTS
    }
    item_list_schema = {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/Item"}}
    set_properties = {
        "$schema": _SCALAR_SCHEMA,
        "name": _SCALAR_SCHEMA,
        "defaults": _build_object_schema(default_properties),
        "items": item_list_schema,
    }
    return {
        "$schema": _EditorSchemaGenerator.schema_dialect,
        "title": "A golden set",
        "anyOf": [_build_object_schema(set_properties) | {"required": ["items"]}, item_list_schema],
        "$defs": definitions | {"Item": item_schema},
    }


def build_settings_schema() -> dict[str, Any]:
    schema = SettingsFile.model_json_schema(schema_generator=_SettingsSchemaGenerator)
    schema["properties"]["judge"]["anyOf"].append({"type": "string", "examples": ["none"]})
    return {"$schema": _SettingsSchemaGenerator.schema_dialect} | schema


def _build_object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": False, "properties": properties}
