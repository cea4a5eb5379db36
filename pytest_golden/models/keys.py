"""The identifier of an item across runs."""

from typing import Any, Self

from pydantic_core import CoreSchema, core_schema


class ItemKey(str):
    """The text `set_name/item_id`. A set name may contain a slash; an item id cannot."""

    __slots__ = ()

    @classmethod
    def from_parts(cls, set_name: str, item_id: str) -> Self:
        return cls(f"{set_name}/{item_id}")

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())

    @property
    def set_name(self) -> str:
        return self.rpartition("/")[0]

    @property
    def item_id(self) -> str:
        return self.rpartition("/")[2]
