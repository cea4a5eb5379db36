"""The table definitions. A change here requires a migration and a new `REVISION`."""

import sqlalchemy as sa

REVISION = "0001"
VERSION_TABLE = "golden_schema_version"
metadata = sa.MetaData()


def _define_columns(
    column_type: sa.types.TypeEngine[object] | type, names: str
) -> list[sa.Column[object]]:
    """Return a NOT NULL column of `column_type` for each of the space-separated `names`."""
    return [sa.Column(name, column_type, nullable=False) for name in names.split()]


def _define_item_columns() -> list[sa.Column[object]]:
    """Return the columns that the results and attempts tables have in common."""
    return [
        sa.Column("run_seq", sa.ForeignKey("golden_runs.seq"), primary_key=True),
        sa.Column("set_name", sa.Text, primary_key=True),
        sa.Column("item_id", sa.Text, primary_key=True),
        *_define_columns(sa.Text, "run_id digest"),
    ]


runs = sa.Table(
    "golden_runs",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    *_define_columns(sa.Text, "run_id project target evidence label commit branch resumed_from"),
    sa.Column("run_at", sa.DateTime(timezone=True), nullable=False),
    *_define_columns(sa.BigInteger, "commit_time"),
    *_define_columns(sa.Boolean, "ci partial last_failed feeds"),
    *_define_columns(sa.JSON, "sets retired_sets conditions"),
    *_define_columns(sa.Integer, "shards"),
    # Both are null until the run has finished.
    sa.Column("verdict", sa.Text),
    sa.Column("decision", sa.JSON(none_as_null=True)),
    sa.UniqueConstraint("project", "run_id", name="golden_runs_by_id"),
    sqlite_autoincrement=True,
)

results = sa.Table(
    "golden_results",
    metadata,
    *_define_item_columns(),
    sa.Column("run_at", sa.DateTime(timezone=True), nullable=False),
    *_define_columns(sa.Text, "label fingerprint surface domain known_failing judge judge_status"),
    *_define_columns(sa.Text, "status marks reask_marks reason"),
    *_define_columns(sa.Text, "question question_preview answer_preview"),
    *_define_columns(sa.Boolean, "passed verified required held applies"),
    *_define_columns(sa.Integer, "k retries"),
    *_define_columns(sa.Double, "score seconds"),
    *_define_columns(sa.JSON, "tags measures"),
    sa.Column("standing", sa.Text),
    sa.Column("correctness", sa.Double),
    sa.Index("golden_results_by_item", "set_name", "item_id", "run_seq"),
    sa.Index("golden_results_by_standing", "standing", "run_seq"),
)

attempts = sa.Table(
    "golden_attempts",
    metadata,
    *_define_item_columns(),
    sa.Column("number", sa.Integer, primary_key=True),
    *_define_columns(sa.Text, "status error"),
    *_define_columns(sa.Integer, "retries"),
    *_define_columns(sa.Double, "seconds"),
    *_define_columns(sa.JSON, "checks observations metrics"),
    sa.Column("answer", sa.Text),
    sa.Column("judgement", sa.JSON(none_as_null=True)),
)

# One row for each finished shard of a sharded run.
shards = sa.Table(
    "golden_shards",
    metadata,
    sa.Column("run_seq", sa.ForeignKey("golden_runs.seq"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    *_define_columns(sa.JSON, "circumstances"),
    *_define_columns(sa.Boolean, "last_failed"),
)

# The append-only audit log. It has no foreign key, because entries remain after a run is pruned.
seals = sa.Table(
    "golden_seals",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    *_define_columns(sa.Text, "project run_id action reason run_digest rows_digest seal"),
    *_define_columns(sa.Integer, "run_seq result_count"),
    sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    sa.Index("golden_seals_by_project", "project", "seq"),
    sqlite_autoincrement=True,
)
