"""Create the store."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def required(**types: Any) -> list[Any]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def create(name: str, *columns: Any, **indexes: list[str]) -> None:
    table = f"lineage_{name}"
    key = sa.Column("id", Id, primary_key=True, autoincrement=False)
    op.create_table(table, key, *required(digest=sa.LargeBinary), *columns)
    op.create_index(f"{table}_digest", table, ["digest"], unique=True)
    for index, covered in indexes.items():
        op.create_index(f"{table}_{index}", table, covered)


def upgrade() -> None:
    create("datasets", *required(namespace=sa.Text, name=sa.Text, folded=sa.Text, leaf=sa.Text), leaf=["leaf"])
    create("jobs", *required(namespace=sa.Text, name=sa.Text, source=sa.Text, leaf=sa.Text), leaf=["leaf"])
    create(
        "shapes",
        *required(job_id=Id, has_gaps=sa.Boolean, column_names=sa.Text, outline=sa.LargeBinary, body=sa.LargeBinary),
    )
    create("job_facets", *required(body=sa.LargeBinary))
    op.create_table(
        "lineage_mentions",
        *required(dataset_id=Id, role=sa.SmallInteger, job_id=Id, shape_id=Id),
        sa.PrimaryKeyConstraint("dataset_id", "role", "job_id", "shape_id"),
        sqlite_with_rowid=False,
    )
    create(
        "runs",
        *required(job_id=Id, kind=sa.SmallInteger, uuid=sa.Text, state=sa.Text, time=sa.BigInteger),
        *required(batch=sa.BigInteger, adopted=sa.Boolean),
        *(sa.Column(name, sa.Text) for name in ("parent", "root", "dag_id", "dag_run_id", "task_id")),
        sa.Column("started", sa.BigInteger),
        sa.Column("previous_close", sa.BigInteger),
        sa.Column("map_index", sa.Integer),
        job=["job_id", "time"],
        batch=["job_id", "batch"],
        time=["time"],
        uuid=["uuid"],
        dag=["dag_id", "job_id"],
    )
    for name in ("parent", "root"):
        where = sa.and_(sa.column("adopted", sa.Boolean), sa.column(name).is_not(None))
        op.create_index(f"lineage_runs_{name}", "lineage_runs", [name], sqlite_where=where, postgresql_where=where)
    create(
        "events",
        *required(run_id=Id, state=sa.Text, time=sa.BigInteger, shape_id=Id, job_facets_id=Id, body=sa.LargeBinary),
        run=["run_id"],
        shape=["shape_id", "time"],
    )
