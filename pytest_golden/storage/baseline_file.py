"""The baseline file: JSON with one line for each item.

Its keys are a released format. They are spelled out in each `validation_alias` for reading and in
each `to_dict` for writing, so attribute names may change freely.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError

from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.models.base import Model
from pytest_golden.models.baselines import BaselineRecord
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import ItemState
from pytest_golden.models.runs import AnswerSource, SetRef
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.parsing.json_reader import read_json_values

_SKIPPED_STATE = "skipped"
_STATE_PATTERN = "|".join([*ItemState, _SKIPPED_STATE])
# One record: the attempt statuses or `-`, `+` and the rerun statuses if there are any, `:` and the
# item state unless it is steady, and `!` if the run was accepted.
_RECORD_PATTERN = rf"(-|[PFE]+)(?:\+([PFE]+))?(?::({_STATE_PATTERN}))?(!)?"


class _RecordGroup(Model):
    """Consecutive records of one item with the same fingerprint, judge and flags."""

    model_config = ConfigDict(validate_by_name=True)

    fingerprint: str = Field(validation_alias="fingerprint")
    judge: str = Field(default="", validation_alias="judge")
    is_verified: bool = Field(default=False, validation_alias="verified")
    is_required: bool = Field(default=False, validation_alias="required")
    was_blocking: bool = Field(default=False, validation_alias="held")
    encoded_records: str = Field(
        validation_alias="runs", pattern=f"^{_RECORD_PATTERN}( {_RECORD_PATTERN})*$"
    )

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object, without the keys that have their default value."""
        optional_fields = {
            "judge": self.judge,
            "verified": self.is_verified,
            "required": self.is_required,
            "held": self.was_blocking,
        }
        return {
            "fingerprint": self.fingerprint,
            **{key: value for key, value in optional_fields.items() if value},
            "runs": self.encoded_records,
        }

    def iter_records(self) -> Iterator[BaselineRecord]:
        matches = re.findall(_RECORD_PATTERN, self.encoded_records)
        for attempt_statuses, rerun_statuses, state, accepted_suffix in matches:
            yield BaselineRecord(
                self.fingerprint,
                self.judge,
                attempt_statuses.strip("-"),
                rerun_statuses,
                None if state == _SKIPPED_STATE else ItemState(state or ItemState.STEADY),
                self.is_verified,
                self.is_required,
                is_blocking=self.is_verified or self.is_required or self.was_blocking,
                is_accepted=bool(accepted_suffix),
            )


class BaselineFile(Model):
    """The baseline records of one target and answer source."""

    model_config = ConfigDict(validate_by_name=True)

    format_version: Literal[1] = Field(default=1, validation_alias="format")
    target: str = Field(validation_alias="target")
    answer_source: AnswerSource = Field(validation_alias="evidence")
    # Identifies the newest merged runs, so that no run is merged twice.
    merge_keys: tuple[str, ...] = Field(default=(), validation_alias="merged")
    set_paths: dict[str, str] = Field(default_factory=dict, validation_alias="set_paths")
    regressed_sets: tuple[str, ...] = Field(default=(), validation_alias="slipped")
    items: dict[ItemKey, tuple[_RecordGroup, ...]] = Field(
        default_factory=dict, validation_alias="items"
    )

    @classmethod
    def read(cls, path: Path) -> Self:
        """Parse the file at `path`. Raises InputError if it is not a valid baseline file."""
        diagnostics = DiagnosticCollector()
        documents = [document for _, document in read_json_values(path, diagnostics)]
        diagnostics.raise_on_errors()
        document = documents[0] if len(documents) == 1 else None
        try:
            return cls.model_validate(document, by_alias=True, by_name=False)
        except ValidationError as error:
            key_path = ".".join(map(str, error.errors()[0]["loc"]))
        if key_path == "format":
            raise InputError(
                f"{path} was written by a newer release; upgrade pytest-golden-set",
                ErrorCode.UNSUPPORTED_FORMAT,
            )
        message = f"{path} is not a baseline file in the format that `goldeneval baseline` writes"
        if key_path:
            message += f": invalid or missing key {key_path}"
        raise InputError(message, ErrorCode.INVALID_VALUE)

    def write(self, path: Path) -> None:
        """Replace the file at `path` atomically, so that a full disk cannot destroy the old one."""
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_name(f".{path.name}.new")
        temporary_path.write_bytes(self._format_json().encode())
        temporary_path.replace(path.resolve())

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.format_version,
            "target": self.target,
            "evidence": self.answer_source,
            "merged": self.merge_keys,
            "set_paths": self.set_paths,
            "slipped": self.regressed_sets,
            "items": {
                key: [group.to_dict() for group in groups] for key, groups in self.items.items()
            },
        }

    def get_regressed_sets(self) -> set[str]:
        return set(self.regressed_sets)

    def get_sets(self) -> list[SetRef]:
        return [SetRef(name=name, hash="", path=path) for name, path in self.set_paths.items()]

    def get_item_keys(self, set_name: str) -> Collection[ItemKey]:
        return [key for key in self.items if key.set_name == set_name]

    def get_records(self, keys: Collection[ItemKey]) -> dict[ItemKey, list[BaselineRecord]]:
        """Return the records, oldest first, of each of `keys` that is in the file."""
        return {
            key: [record for group in self.items[key] for record in group.iter_records()]
            for key in keys
            if key in self.items
        }

    def copy_with_records(self, records_by_key: Mapping[ItemKey, list[BaselineRecord]]) -> Self:
        """Return a copy whose items are replaced by the non-empty entries of `records_by_key`."""
        items = {
            key: tuple(_group_records(records))
            for key, records in sorted(records_by_key.items())
            if records
        }
        return self.model_copy(update={"items": items})

    def _format_json(self) -> str:
        header = self.to_dict()
        item_lines = ",\n  ".join(
            json.dumps({key: groups}, ensure_ascii=False)[1:-1]
            for key, groups in header.pop("items").items()
        )
        header_json = json.dumps(header, ensure_ascii=False, indent=1).removesuffix("\n}")
        return header_json + ',\n "items": {\n  ' + item_lines + "\n }\n}\n"


def _group_records(records: Iterable[BaselineRecord]) -> Iterator[_RecordGroup]:
    for group_key, group in groupby(records, _get_group_key):
        fingerprint, judge, is_verified, is_required, was_blocking = group_key
        yield _RecordGroup(
            fingerprint=fingerprint,
            judge=judge,
            is_verified=is_verified,
            is_required=is_required,
            was_blocking=was_blocking,
            encoded_records=" ".join(map(_encode_record, group)),
        )


def _get_group_key(record: BaselineRecord) -> tuple[str, str, bool, bool, bool]:
    was_blocking = record.is_blocking and not (record.verified or record.required)
    return record.fingerprint, record.judge, record.verified, record.required, was_blocking


def _encode_record(record: BaselineRecord) -> str:
    """Return `record` in the syntax of `_RECORD_PATTERN`."""
    text = record.attempt_statuses or "-"
    if record.rerun_statuses:
        text += f"+{record.rerun_statuses}"
    if record.state is not ItemState.STEADY:
        text += f":{record.state or _SKIPPED_STATE}"
    if record.is_accepted:
        text += "!"
    return text
