"""The intermediate record of an import, and the warnings of an import or export."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_golden.core.text import format_count
from pytest_golden.parsing.diagnostics import format_location
from pytest_golden.parsing.nodes import LocatedDict, create_located_dict


@dataclass
class ImportRecord:
    """A source record and the item that is being built from it."""

    path: Path
    line: int
    # The source values that remain to be mapped to item keys, by column name.
    fields: dict[str, Any]
    item: LocatedDict = field(default_factory=lambda: create_located_dict({}, {}))
    # The fields that become `vars`, unless they are mapped to another key.
    variable_names: set[str] = field(default_factory=set)


class ConversionWarnings:
    """Descriptions of the data that a conversion dropped or changed, with their locations.

    The descriptions are the keys of `not_carried_over` in `--json`, so their text is fixed.
    """

    def __init__(self) -> None:
        # Each inner dict is an ordered set of (path, line).
        self._locations: dict[str, dict[tuple[Path, int], None]] = defaultdict(dict)

    def add(self, description: str, path: Path, line: int) -> None:
        self._locations[description][path, line] = None

    def format_lines(self) -> Iterator[str]:
        if self._locations:
            yield "Not carried over:"
        for description, locations in sorted(self._locations.items()):
            text = f"  {description}: {format_location(*next(iter(locations)))}"
            if len(locations) > 1:
                text += f" and {format_count(len(locations) - 1, 'other location')}"
            yield text

    def group_locations(self) -> dict[str, list[str]]:
        """Return the `path:line` strings of all warnings, by description."""
        paths = {path for locations in self._locations.values() for path, _ in locations}
        display_paths = {path: format_location(path) for path in paths}
        return {
            description: [f"{display_paths[path]}:{line}" for path, line in locations]
            for description, locations in sorted(self._locations.items())
        }
