"""The base class of all models, and shared field types."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from pytest_golden.core.text import sanitize_unicode


class Model(BaseModel):
    # Deferred validator construction shortens startup. Errors omit inputs, which may be secrets.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        hide_input_in_errors=True,
    )


def validate_not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank; write some text or remove it")
    return text


def _wrap_in_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _validate_not_none(value: object) -> object:
    if value is None:
        raise ValueError("is empty; fill it in or remove it")
    return value


NonBlank = Annotated[str, AfterValidator(validate_not_blank)]
Text = Annotated[str, BeforeValidator(sanitize_unicode)]
OneOrMany = BeforeValidator(_wrap_in_list)
# Rejects an explicit null in a field whose default of None means that the key is absent.
NotNull = BeforeValidator(_validate_not_none)
Surface = Literal["public", "internal"]
