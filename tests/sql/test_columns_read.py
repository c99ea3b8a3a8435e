"""Which columns a script needs, whether or not it writes anything from them."""

import pytest

from airflow_lineage_provider.model import WHOLE
from airflow_lineage_provider.sql import analyze
from tests.sql.casefile import CASES


def columns_read(sql, dialect=None):
    found = analyze(sql, dialect, schemas={"known": ["p", "q", "r"]}).lineage.columns_read
    return {dataset.name.lower(): " ".join(sorted(names)).lower() for dataset, names in found.items()}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT x, y + 1 FROM a WHERE z ORDER BY w", {"a": "w x y z"}),
        ("SELECT count(*) FROM a", {"a": ""}),
        ("SELECT 1 FROM a WHERE EXISTS (SELECT * FROM b WHERE b.k = a.k)", {"a": "k", "b": "k"}),
        ("WITH c AS (SELECT x, y FROM a), unused AS (SELECT z FROM b) SELECT x FROM c", {"a": "x y", "b": "z"}),
        ("INSERT INTO t SELECT x FROM (SELECT x, y FROM a) s", {"a": "x y"}),
        ("SELECT a.x FROM a JOIN b USING (k), unnest(a.items) i", {"a": "items k x", "b": "k"}),
        ("SELECT sum(x) OVER w FROM a WINDOW w AS (ORDER BY y), unused AS (ORDER BY z)", {"a": "x y z"}),
        # A star counts where its columns are given out or matched by position, and not where it only passes them on.
        ("WITH c AS (SELECT * FROM a) SELECT x FROM c", {"a": "x"}),
        ("WITH c AS (SELECT * FROM known) SELECT p FROM c", {"known": "p"}),
        ("SELECT * FROM a WHERE x", {"a": "* x"}),
        ("SELECT * FROM known", {"known": "* p q r"}),
        ("SELECT x FROM (SELECT * FROM a UNION ALL SELECT * FROM b) u", {"a": "* x", "b": "* x"}),
        ("SELECT x FROM (SELECT * EXCEPT (y) REPLACE (1 AS z) FROM a) s", {"a": "x y z"}),
        ("CREATE TEMP TABLE s AS SELECT * FROM a; INSERT INTO t (v) SELECT x FROM s", {"a": "* x"}),
        ("COPY a TO STDOUT", {"a": "*"}),
        ("COPY a (x) TO STDOUT", {"a": "x"}),
        # A statement's own target.
        ("DELETE FROM t WHERE day < 5", {"t": "day"}),
        ("DELETE FROM t RETURNING *", {"t": "*"}),
        ("MERGE INTO t USING a ON t.k = a.k WHEN MATCHED THEN UPDATE SET v = a.x", {"t": "k", "a": "k x"}),
        # What moves no data.
        (
            "CREATE UNIQUE INDEX IF NOT EXISTS i ON a (x DESC, lower(y)) INCLUDE (z) WHERE w; TABLE a",
            {"a": "* w x y z"},
        ),
        ("CREATE INDEX ON ONLY a USING gin (x gin_trgm_ops, (y + z), v(10)); SELECT 1 FROM a", {"a": "v x y z"}),
        ("CREATE TABLE t AS SELECT x FROM a; CREATE INDEX i ON t (x)", {"a": "x"}),
        ("COMMENT ON COLUMN s.a.x IS 'y'; COMMENT ON TABLE s.a IS 'z'; SELECT 1 FROM s.a", {"s.a": "x"}),
        (
            "VACUUM (FULL) ANALYZE a (x), b; ANALYZE TABLE b COMPUTE STATISTICS FOR COLUMNS y; SELECT 1 FROM a, b",
            {"a": "x", "b": "y"},
        ),
        ("GRANT SELECT (x, y), INSERT ON TABLE a TO r; OPTIMIZE a ZORDER BY (z); SELECT 1 FROM a", {"a": "x y z"}),
        (
            "ALTER TABLE t ALTER COLUMN x SET NOT NULL, ALTER y TYPE int, DROP z, DROP IF EXISTS w, ADD v int",
            {"t": "x y z"},
        ),
        (
            "ALTER TABLE t ADD CONSTRAINT c FOREIGN KEY (x) REFERENCES b (k), ADD CHECK (y > 0), DROP CONSTRAINT d",
            {"t": "x y"},
        ),
        (
            "ALTER TABLE t RENAME COLUMN x TO y; ALTER TABLE t OWNER TO r; ALTER TABLE t ADD PARTITION (d = 1)",
            {"t": "x"},
        ),
        ("INSERT INTO t VALUES (1, 2) ON CONFLICT (x) WHERE y DO NOTHING", {"t": "x y"}),
        # What is not known does not look like "none".
        ("SELECT x, a.y FROM a, b; SELECT z FROM c", {"a": "* y", "b": "*", "c": "z"}),
        ("SELECT 1 FROM a NATURAL JOIN b", {"a": "*", "b": "*"}),
        ("SELECT x FROM a; SELECT y FROM a WHERE ) (", {"a": "* x"}),
        ("SELECT x FROM a WHERE {{ params.condition }}", {"a": "* x"}),
    ],
)
def test_columns_read(sql, expected):
    assert columns_read(sql) == expected


def test_every_edge_starts_at_a_column_read():
    for case in CASES:
        lineage = analyze(case.sql, case.dialect, *case.defaults, case).lineage
        assert lineage.columns_read.keys() <= lineage.inputs | lineage.outputs, case.title
        for edge in lineage.edges:
            assert edge.source.name in lineage.columns_read[edge.source.dataset], case.title
        assert all(name == WHOLE or "\0" not in name for names in lineage.columns_read.values() for name in names)
