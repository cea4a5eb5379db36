"""The output of a `goldeneval` command."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class CommandOutput:
    """A command's result as text `lines` and as `data` for `--json`."""

    lines: Sequence[str]
    data: dict[str, Any]
    has_failed: bool = False
