"""Alembic's entry point. The caller holds the store's write lock, and commits."""

from alembic import context

from airflow_lineage_provider.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
