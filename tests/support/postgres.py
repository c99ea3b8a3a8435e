"""A scratch PostgreSQL server on loopback."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg2
import pytest

from tests.support.collector import free_port


class Postgres:
    user = "lineage"
    password = "pg-Secr3t-7731"

    def __init__(self, port):
        self.port = port
        self.namespace = f"postgres://127.0.0.1:{port}"

    def url(self, database="postgres"):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, database="postgres"):
        with contextlib.closing(psycopg2.connect(self.url(database))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, name=None):
        """Create an empty database, and return its URL."""
        name = name or f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextlib.contextmanager
def running_postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL is not installed")
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    server = Postgres(free_port())
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "-A", "trust", "-U", server.user, "-E", "UTF8", "--no-locale")
        options = f"-p {server.port} -h 127.0.0.1 -k {folder} -F"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", options, "start")
        try:
            yield server
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
