"""Rows as hashable tuples, so that decoding and hashing can be cached by row content.

An edited row is a different cache key, so a cached value is never stale.
"""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from pytest_golden.storage.serialization import Row

type RawRow = tuple[Any, ...]

ROW_CACHE_SIZE = 20_000


class RawRowReader:
    """A reader of one table that leaves JSON columns as text until `decode_row` is called."""

    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self._column_names = table.c.keys()
        self._json_columns = [column.name for column in table.c if isinstance(column.type, sa.JSON)]

    def read_project_rows(self, connection: sa.Connection, project: str) -> Iterator[RawRow]:
        """Return the rows of `project`, oldest first."""
        columns = self._table.c
        expressions = (
            sa.cast(column, sa.Text) if column.name in self._json_columns else column
            for column in columns
        )
        query = sa.select(*expressions).where(columns.project == project).order_by(columns.seq)
        return map(tuple, connection.execute(query).all())

    def decode_row(self, raw_row: RawRow) -> Row:
        """Return `raw_row` as a mapping by column name, with its JSON columns parsed."""
        row = dict(zip(self._column_names, raw_row, strict=True))
        for name in self._json_columns:
            if row[name] is not None:
                row[name] = json.loads(row[name])
        return row
