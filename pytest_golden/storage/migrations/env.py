"""The Alembic environment, which uses the connection that `database.run_migrations` passes."""

from alembic import context

from pytest_golden.storage.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
