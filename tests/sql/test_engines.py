"""Random queries, with a real database's own account of the columns that each one reads."""

import contextlib
import random
import sqlite3

import psycopg2
import pytest

from airflow_lineage_provider.sql import analyze

TABLES = {"a": ["k", "p", "q"], "b": ["k", "q", "r"], "c": ["r", "s", "u"], "d": ["v", "w"]}
DDL = [f"CREATE TABLE {name} ({', '.join(f'{column} int' for column in columns)})" for name, columns in TABLES.items()]


class Generator:
    """Every column of a subquery is used by the query around it, so all that is read reaches the result."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def query(self, depth, tables, outer=(), width=None):
        rng, tables, prefix = self.rng, dict(tables), ""
        width, needed = width or rng.randint(1, 3), []
        if depth and rng.random() < 0.3:
            name = rng.choice(["c", "cte"])  # which may hide a table
            body = self.query(depth - 1, {n: c for n, c in tables.items() if n != name}, width=2)
            prefix, tables[name], needed = f"WITH {name} (p, z) AS ({body}) ", ["p", "z"], [name]
        branches = [self.select(depth, tables, outer, width, needed) for _ in range(rng.choice([1, 1, 1, 2]))]
        return prefix + f" {rng.choice(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])} ".join(branches)

    def select(self, depth, tables, outer, width, needed):
        rng, scope, used, sources = self.rng, {}, [], []
        for at, name in enumerate(needed + rng.sample(sorted(tables), rng.randint(1, 2))):
            alias, columns = f"t{at}", tables[name]  # inner aliases hide outer ones
            if name not in needed and depth and rng.random() < 0.3:
                name, columns = f"(SELECT * FROM ({self.query(depth - 1, tables, width=2)}) i)", ["o0", "o1"]
            if columns != TABLES.get(name):
                used += [f"{alias}.{column}" for column in columns]
            scope[alias] = columns
            on = f" ON t0.{rng.choice(scope['t0'])} = {alias}.{rng.choice(columns)}" if at else ""
            sources.append(f"{rng.choice([' JOIN ', ' LEFT JOIN ']) if at else ''}{name} {alias}{on}")
        scopes = [scope, *outer]
        items = [f"{self.value(depth, tables, scopes)} AS o{at}" for at in range(width)]
        conditions = [f"{column} > 0" for column in (*used, self.value(depth, tables, scopes))]
        return f"SELECT {', '.join(items)} FROM {''.join(sources)} WHERE {' AND '.join(conditions)}"

    def value(self, depth, tables, scopes):
        shapes = ["{}", "{} + {}", "coalesce({}, {})", "CASE WHEN {} > 1 THEN {} ELSE {} END"]
        if depth and self.rng.random() < 0.25:
            inner = self.query(depth - 1, tables, scopes, width=1)
            return self.rng.choice([f"({inner})", f"CASE WHEN {self.column(scopes)} IN ({inner}) THEN 1 END"])
        return self.rng.choice(shapes).format(*(self.column(scopes) for _ in range(3)))

    def column(self, scopes):
        """A column in sight, without its table wherever the database can tell which is meant."""
        visible = {alias: columns for scope in reversed(scopes) for alias, columns in scope.items()}
        alias = self.rng.choice(sorted(visible))
        name = self.rng.choice(visible[alias])
        owners = next(found for scope in scopes if (found := [a for a in scope if name in scope[a]]))
        return name if len(owners) == 1 and name[0] != "o" and self.rng.random() < 0.6 else f"{alias}.{name}"


def reads(query, dialect):
    """The sources of a view's edges, which are also the columns that the bare query reads."""
    found = analyze(f"CREATE VIEW result AS {query}", dialect, schemas=TABLES).to_dict()
    assert found["errors"] == [], query
    sources = {edge["source"] for edge in found["columns"]}
    bare = analyze(query, dialect, schemas=TABLES).lineage.columns_read
    assert {f"{table}.{name}" for table, names in bare.items() for name in names} == sources, query
    return sources


@pytest.fixture(scope="module")
def queries():
    return [Generator(seed).query(2, TABLES) for seed in range(150)]


def test_sqlite_authorizes_the_same_reads(queries):
    with contextlib.closing(sqlite3.connect(":memory:", cached_statements=0)) as connection:
        connection.executescript(";".join(DDL))
        authorized = set()

        def authorize(action, table, column, *_):
            if action == sqlite3.SQLITE_READ and column:
                authorized.add(f"{table}.{column}")
            return sqlite3.SQLITE_OK

        connection.set_authorizer(authorize)
        for query in queries:
            authorized.clear()
            connection.execute(f"EXPLAIN {query}")
            assert reads(query, "sqlite") == authorized, query


def test_postgresql_records_the_same_dependencies(queries, postgres):
    with contextlib.closing(psycopg2.connect(postgres.new_database())) as connection:
        cursor = connection.cursor()
        cursor.execute(";".join(DDL))
        for query in queries:
            cursor.execute(f"DROP VIEW IF EXISTS result; CREATE VIEW result AS {query}")
            cursor.execute("""
                SELECT attrelid::regclass || '.' || attname FROM pg_depend
                JOIN pg_rewrite rule ON rule.oid = objid AND ev_class = 'result'::regclass
                JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid""")
            assert reads(query, "postgres") == {name for (name,) in cursor}, query
