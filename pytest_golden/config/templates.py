"""Detection and validation of the `{{name}}` placeholders in request templates."""

import json
import re
from collections.abc import Sequence

from pydantic import AfterValidator

PLACEHOLDER = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")
REQUEST_FIELDS = ("question", "session_id", "surface", "item_id")


def find_placeholders(template: object) -> list[str]:
    """Return the name of each placeholder in the JSON data `template`."""
    return PLACEHOLDER.findall(json.dumps(template, ensure_ascii=False))


def _create_placeholder_validator(valid_names: Sequence[str]) -> AfterValidator:
    def validate_placeholders[T](template: T) -> T:
        for name in find_placeholders(template):
            if re.sub(r"^vars\..+", "vars.NAME", name) not in valid_names:
                choices = ", ".join(f"{{{{{valid_name}}}}}" for valid_name in valid_names)
                raise ValueError(f"has the unknown placeholder {{{{{name}}}}}; use {choices}")
        return template

    return AfterValidator(validate_placeholders)


RequestTemplate = _create_placeholder_validator(
    (*REQUEST_FIELDS, "messages", "conversation_id", "model", "vars.NAME")
)
MessageTemplate = _create_placeholder_validator(("role", "text", "number"))
