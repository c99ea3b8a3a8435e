"""What the ``Lineage`` holds beyond tables and edges, and the options of ``analyze``."""

import pytest

from airflow_lineage_provider import naming
from airflow_lineage_provider.model import (
    WHOLE,
    Change,
    DatasetId,
    Field,
    Gap,
    Lineage,
    Partition,
    Receiver,
    Schema,
    Symlink,
)
from airflow_lineage_provider.sql import analyze
from tests.sql.casefile import CASES


def table(name):
    return DatasetId("", name)


def lineage(sql, dialect="postgres", **options):
    return analyze(sql, dialect, **options).lineage


def sources(found):
    return {output.name: {source.name for source in inputs} for output, inputs in found.sources.items()}


def pairs(found):
    return {(edge.target.name, f"{edge.source.dataset}.{edge.source.name}") for edge in found.edges}


def test_the_dictionary():
    assert analyze("INSERT INTO b (x) SELECT md5(y) FROM a WHERE z", "postgres", "db", "s").to_dict() == {
        "inputs": ["db.s.a"],
        "outputs": ["db.s.b"],
        "errors": [],
        "columns": [
            {"target": "db.s.b.*", "source": "db.s.a.z", "type": "INDIRECT", "subtype": "FILTER"},
            {
                "target": "db.s.b.x",
                "source": "db.s.a.y",
                "type": "DIRECT",
                "subtype": "TRANSFORMATION",
                "masking": True,
            },
        ],
    }


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("postgresql://Host", '"Sales".Orders'),
        ("snowflake://acme", "orders"),
        ("mysql://h", "Orders"),
        ("mssql://h", "[Raw Feed].Orders"),
        ("bigquery", "d.Orders"),
        ("sqlite:///tmp/a.db", "main.Orders"),
        ("duckdb:///tmp/a.duckdb", "Orders"),
    ],
)
@pytest.mark.parametrize("defaults", [("Db", "Sch"), ("Db", None), (None, None)])
def test_a_table_has_the_name_that_a_declaration_gives(namespace, name, defaults):
    found = analyze(f"SELECT 1 FROM {name}", None, *defaults, namespace=namespace).lineage
    assert found.inputs == {naming.table(namespace, name, *defaults)}


def test_each_output_has_its_own_sources():
    found = lineage("""
        CREATE TEMP TABLE w AS SELECT x FROM a;
        WITH unused AS (SELECT 1 FROM d), one AS (INSERT INTO t (x) SELECT x FROM w) INSERT INTO u (y) SELECT y FROM b;
        TRUNCATE v; SELECT * FROM c""")
    assert sources(found) == {"t": {"a"}, "u": {"b"}, "v": set()}
    assert found.only_read == {table("c"), table("d")}


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO t (a, b) VALUES (%s, %s)",
        "INSERT INTO t VALUES (1), (?)",
        "INSERT INTO t VALUES %s",
        "INSERT INTO t SELECT * FROM unnest(%(ids)s)",
        "INSERT INTO t (a) SELECT :a",
        "COPY t FROM STDIN",
        "UPDATE t SET a = %s WHERE k = %s",
        "CREATE TEMP TABLE w (a int); COPY w FROM STDIN; INSERT INTO t (a) SELECT a FROM w",
    ],
)
def test_rows_from_the_calling_program_are_not_traced(sql):
    found = lineage(sql)
    assert (found.outputs, found.inputs, found.sources) == ({table("t")}, set(), {})


@pytest.mark.parametrize(
    ("sql", "inputs"),
    [
        ("INSERT INTO t (a, b) SELECT x, %s FROM s WHERE y = %s", {"s"}),
        ("MERGE INTO t USING s ON true WHEN NOT MATCHED THEN INSERT (a) VALUES (%s)", {"s"}),
        ("INSERT INTO t VALUES (1)", set()),
        ("DELETE FROM t WHERE a = %s", set()),
    ],
)
def test_a_placeholder_that_brings_no_rows_changes_nothing(sql, inputs):
    assert sources(lineage(sql)) == {"t": inputs}


def test_only_complete_schemas_that_the_script_made_are_given():
    class Learned:
        def schema(self, dataset):
            return Schema((Field("a"),), learned=True) if dataset.name == "old" else None

    found = lineage(
        """
        CREATE TABLE listed (id numeric(9, 2) NOT NULL, note string COMMENT 'free text', PRIMARY KEY (id));
        ALTER TABLE listed ADD COLUMNS (more map<string, int>);
        CREATE TABLE selected AS SELECT x, 1 AS y FROM s;
        CREATE TABLE unknown AS SELECT * FROM s;
        CREATE TABLE stale AS SELECT * FROM old;
        CREATE TABLE IF NOT EXISTS old (b int);
        INSERT INTO other (a) SELECT x FROM s""",
        "spark",
        schemas=Learned(),
    )
    assert found.schemas == {
        table("listed"): Schema(
            (Field("id", "numeric(9, 2)"), Field("note", "string", "free text"), Field("more", "map<string, int>"))
        ),
        table("selected"): Schema((Field("x"), Field("y"))),
    }


@pytest.mark.parametrize(
    ("sql", "change"),
    [
        ("CREATE TABLE t (a int)", Change("CREATE")),
        ("CREATE TABLE IF NOT EXISTS t (a int)", None),
        ("CREATE OR REPLACE VIEW t AS SELECT 1", Change("OVERWRITE")),
        ("INSERT OVERWRITE TABLE t SELECT 1", Change("OVERWRITE")),
        ("INSERT OVERWRITE TABLE t PARTITION (d = 1) SELECT 1", None),
        ("TRUNCATE TABLE t", Change("TRUNCATE")),
        ("DROP TABLE t", Change("DROP")),
        ("DROP TABLE t; CREATE TABLE t (a int)", Change("CREATE")),
        ("ALTER TABLE t ADD COLUMN a int", Change("ALTER")),
        ("ALTER TABLE s RENAME TO t", Change("RENAME", table("s"))),
        ("CREATE TABLE w (a int); DROP TABLE t; ALTER TABLE w RENAME TO t", Change("OVERWRITE")),
        ("INSERT INTO t VALUES (1)", None),
    ],
)
def test_changes(sql, change):
    assert lineage(sql, "spark").changes == ({table("t"): change} if change else {})


def test_literal_partitions_and_locations():
    found = lineage(
        """CREATE TABLE t (a int) PARTITIONED BY (d string, h int) LOCATION 's3://b/t';
        INSERT INTO t PARTITION (d = '2027-01-02', h = 5) VALUES (1);
        INSERT INTO u PARTITION (d = '***') VALUES (1)""",
        "hive",
    )
    assert found.partitions == {Partition(table("t"), True, (("d", "2027-01-02"), ("h", "5")))}
    assert found.symlinks == {Symlink(table("t"), DatasetId("s3://b", "t"), "LOCATION")}


def test_a_gap_follows_its_column_through_a_temporary_table():
    found = lineage("CREATE TEMP TABLE w AS SELECT x, y FROM a, b; CREATE TABLE t AS SELECT x AS z FROM w")
    reason = "Column x could come from more than one table (a, b). Qualify it, or declare their columns"
    assert found.gaps == (Gap(reason, table("t"), "z", 1),)


def test_a_column_that_is_selected_and_grouped_by_has_one_gap():
    assert [gap.column for gap in lineage("CREATE TABLE t AS SELECT x FROM a, b GROUP BY 1").gaps] == ["x"]


def test_a_file_that_only_defines_a_procedure_is_about_its_body():
    sql = "DROP PROCEDURE IF EXISTS p; CREATE PROCEDURE p(n int) BEGIN INSERT INTO t (a) SELECT x + n FROM s; END"
    assert pairs(lineage(sql, "mysql")) == {("a", "s.x")}
    assert lineage([sql], "mysql") == Lineage()  # what a session ran
    assert lineage(f"{sql}; TRUNCATE u", "mysql").outputs == {table("u")}


def test_texts_share_a_session_and_earlier_ones_can_be_left_out():
    texts = [
        "SET search_path = d; CREATE TABLE kept AS SELECT k FROM r",
        "CREATE TEMP TABLE w AS SELECT x FROM s; CREATE TEMP TABLE idle AS SELECT * FROM q; nonsense here",
        "CREATE TABLE t AS SELECT * FROM w, kept; DROP TABLE kept",
    ]
    found = lineage(texts, since=2)
    assert sources(found) == {"d.t": {"d.s", "d.kept"}, "d.kept": set()}
    assert found.inputs == {table("d.s"), table("d.kept")}
    assert pairs(found) == {("x", "d.s.x"), ("k", "d.kept.k")}
    assert found.gaps == ()
    assert lineage(texts[1:2]).outputs == set()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT x + 1, y AS b FROM s WHERE z", {("A", "s.x"), ("b", "s.y"), (WHOLE, "s.z")}),
        ("SELECT 1; SELECT *, y + 1 AS b FROM s", {("A", "s.A"), ("b", "s.y")}),
    ],
)
def test_a_bare_query_can_be_given_a_target(sql, expected):
    assert pairs(lineage(sql, into=Receiver(table("frame"), ("A", "b"), by_name=True))) == expected


def test_listed_schemas_are_named_as_sql_would_name_them():
    found = analyze("CREATE TABLE t AS SELECT * FROM s", "snowflake", "db", "raw", {"s": {"id": "int", '"Note"': None}})
    assert pairs(found.lineage) == {("ID", "DB.RAW.S.ID"), ("Note", "DB.RAW.S.Note")}


def test_an_unknown_dialect_is_a_gap():
    found = lineage("DELETE FROM t", "klingon")
    assert found.outputs == {table("t")}
    assert "klingon" in found.gaps[0].reason


@pytest.mark.parametrize("case", CASES[::5], ids=lambda case: case.title)
def test_a_file_as_an_editor_saves_it_gives_the_same(case):
    saved = "\ufeff\r\n" + case.sql.replace("\n", "\r\n")
    assert analyze(saved, case.dialect, *case.defaults, case).to_dict() == case.analysis()


@pytest.mark.parametrize(
    ("sql", "doubted"),
    [
        ("BEGIN; CREATE TABLE t AS SELECT x FROM a; ROLLBACK", True),
        ("SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT", True),
        ("ROLLBACK; DELETE FROM t; COMMIT; SELECT x FROM a; ROLLBACK", False),
        ("DO $$ BEGIN DELETE FROM t; EXCEPTION WHEN others THEN ROLLBACK; END $$", False),
    ],
)
def test_a_write_that_is_rolled_back_is_no_fact(sql, doubted):
    assert ["rolls back" in gap.reason for gap in analyze(sql, "postgres").lineage.gaps] == [True] * doubted
