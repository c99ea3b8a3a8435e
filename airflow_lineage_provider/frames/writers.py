"""``to_csv`` and its kin: once pandas has written a frame, that becomes an outlet of the running task."""

import attrs
import pandas as pd

from airflow_lineage_provider.datasets import Dataset
from airflow_lineage_provider.frames import locations
from airflow_lineage_provider.frames.output_lineage import OutputColumn, columns_of, levels_of, lineage_of
from airflow_lineage_provider.frames.plain_values import decisions
from airflow_lineage_provider.frames.rules.call import Call
from airflow_lineage_provider.frames.tables import SLOT, axes
from airflow_lineage_provider.integration import running
from airflow_lineage_provider.model import Change, Gap, Lineage, merge

FORMATS = {"to_csv", "to_excel", "to_feather", "to_json", "to_orc", "to_parquet", "to_pickle", "to_sql"}


def record(call: Call) -> bool:
    """Record a write. False if it went to no dataset, as when ``to_csv()`` returns its text."""
    if not (target := _target(call)):
        return False
    call.owner.__dict__[SLOT] = call.subject.but(written=target.id)
    if running.attempt:
        table = call.subject.but(rows=call.subject.rows | decisions.picks(call.caller))
        lineage = lineage_of(table, _written(call), target.id)
        if call.take("if_exists") in ("append", "delete_rows") or "a" in call.take("mode", "w"):
            lineage = attrs.evolve(lineage, schemas={d: s for d, s in lineage.schemas.items() if d != target.id})
        elif call.name == "to_sql":  # otherwise pandas has just created the table
            lineage = attrs.evolve(lineage, changes={target.id: Change("CREATE")})
        running.add_lineage(merge(target.lineage(written=True), lineage))
    return True


def _target(call: Call) -> Dataset | None:
    if call.name != "to_sql":
        return locations.file_at(call.take("path_or_buf", call.take("path", call.take("excel_writer"))))
    try:
        return locations.database_of(call.take("con")).table(call.take("name"), call.take("schema"))
    except LookupError as error:
        running.add_lineage(Lineage(gaps=(Gap(f"A frame was written to a table, but {error}"),)))
        return None


def _written(call: Call) -> list[OutputColumn]:
    """The columns that reached the dataset, under the names that they have there."""
    table, index = call.subject, axes(call.owner)[0]
    columns = columns_of(call.owner, table)
    if (chosen := call.take("columns")) is not None and table.ndim == 2:
        columns = [column for label in chosen for column in columns if column.label == label]
    if pd.api.types.is_list_like(header := call.take("header")):
        columns = [attrs.evolve(column, label=label) for column, label in zip(columns, header, strict=True)]
    if not call.take("index", True) or call.take("orient") in ("records", "values") or call.name == "to_orc":
        return columns
    levels, given = levels_of(index, table), call.take("index_label") or []
    labels = [given] if isinstance(given, str) else list(given) or [level.label for level in levels]
    if call.name == "to_sql":
        unnamed = "index" if len(levels) == 1 and "index" not in table.labels else None
        labels = [label or unnamed or f"level_{position}" for position, label in enumerate(labels)]
    named = [attrs.evolve(level, label=label) for level, label in zip(levels, labels, strict=True) if label is not None]
    return named + columns
