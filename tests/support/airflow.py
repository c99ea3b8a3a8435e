"""Real Airflow in a scratch home: an API server and a scheduler on loopback."""

import contextlib
import json
import os
import secrets
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import psutil
import requests

from tests.support.collector import free_port, wait_for

# Airflow's supervisor sleeps 5 s if a task's sockets close just before it can be reaped. A task that is
# rescheduled meanwhile is then failed by the scheduler, with or without this package.
_PROMPT_EXIT = """
import multiprocessing, time
from airflow.sdk.execution_time.supervisor import WatchedSubprocess

def service(self, max_wait_time, _service=WatchedSubprocess._service_subprocess, **kwargs):
    if self._open_sockets:
        return _service(self, max_wait_time, **kwargs)
    time.sleep(0.005)
    return self._check_subprocess_exit(**kwargs)

WatchedSubprocess._service_subprocess = service
multiprocessing.set_forkserver_preload(["__main__", "prompt_exit"])
"""
_NEW_DATABASES = {}


class Airflow:
    """``config`` takes options as ``{"CORE__PARALLELISM": 2}``, and ``env`` any other variables."""

    def __init__(self, home, dags=(), config=None, env=None, python=sys.executable):
        self.home, self.bin = Path(home), Path(python).parent
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = {}
        (self.home / "dags").mkdir(parents=True, exist_ok=True)
        for dag in dags:
            shutil.copy(dag, self.home / "dags")
        options = {
            "API__HOST": "127.0.0.1",
            "API__PORT": self.port,
            "API__BASE_URL": self.url,
            "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": True,
            "CORE__PARALLELISM": 4,
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.3,
            "WORKERS__EXECUTION_API_TIMEOUT": 120,  # the first request builds the API, which is slow on a busy host
            **(config or {}),
        }
        variables = {
            "PATH": f"{self.bin}{os.pathsep}{os.defpath}",
            "HOME": self.home,
            "AIRFLOW_HOME": self.home,
            "AWS_EC2_METADATA_DISABLED": "true",
            "DATAHUB_TELEMETRY_ENABLED": "false",
            **{f"AIRFLOW__{key}": value for key, value in options.items()},
            **(env or {}),
        }
        self.env = {key: json.dumps(v) if isinstance(v, dict | list) else str(v) for key, v in variables.items()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """End the servers, their children, and the relay that detached from them."""
        doomed = [p for p in psutil.process_iter(["environ"]) if self._owns(p.info["environ"] or {})]
        # Airflow's own processes overwrite their environment with their title, so those are found by descent.
        for server in self.processes.values():
            if server.poll() is None:
                doomed += [process := psutil.Process(server.pid), *process.children(recursive=True)]
        for process in doomed:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self.processes.values():
            process.wait()

    def _owns(self, environment):
        return environment.get("AIRFLOW_HOME") == str(self.home)

    def command(self, program, *arguments, check=True, errors=False):
        """Run ``airflow`` or ``airflow-lineage``, and return what it printed, with standard error if ``errors``."""
        line = [self.bin / program, *arguments]
        done = subprocess.run(line, env=self.env, cwd=self.home, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout + done.stderr * errors

    def spawn(self, component, *arguments):
        with (self.home / f"{component}.log").open("a") as log:
            line = [self.bin / "airflow", component, *arguments]
            self.processes[component] = subprocess.Popen(line, env=self.env, cwd=self.home, stdout=log, stderr=log)

    def migrate(self):
        """A new SQLite database is the same every time, and making one takes ten seconds."""
        file = self.home / "airflow.db"
        if "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN" in self.env or file.exists():
            self.command("airflow", "db", "migrate")
        elif self.bin in _NEW_DATABASES:
            file.write_bytes(_NEW_DATABASES[self.bin])
        else:
            self.command("airflow", "db", "migrate")
            with contextlib.closing(sqlite3.connect(file)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            _NEW_DATABASES[self.bin] = file.read_bytes()
        return self

    def start(self, components=("api-server", "scheduler")):
        self.migrate().command("airflow", "dags", "reserialize")
        (self.home / "plugins").mkdir(exist_ok=True)
        (self.home / "plugins" / "prompt_exit.py").write_text(_PROMPT_EXIT)
        for component in components:
            self.spawn(component, *([] if component == "api-server" else ["--skip-serve-logs"]))
        wait_for(self._answers, 240, "the API server")
        return self

    def _check_alive(self):
        """Fail at once, rather than at a time limit, if a server has crashed. One killed on purpose has not."""
        for component, process in self.processes.items():
            assert (process.poll() or 0) <= 0, (self.home / f"{component}.log").read_text()[-3000:]

    def _answers(self):
        self._check_alive()
        with contextlib.suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/api/v2/version", timeout=60).ok

    def api(self, method, path, body=None):
        self._check_alive()
        token = requests.get(f"{self.url}/auth/token", timeout=60).json()["access_token"]
        headers = {"Authorization": f"Bearer {token}"}
        response = requests.request(method, f"{self.url}/api/v2{path}", json=body, headers=headers, timeout=60)
        assert response.ok, response.text
        return response.json()

    def trigger(self, dag, **body):
        """Start a DAG run, and return its path in the API."""
        body = {"dag_run_id": secrets.token_hex(6), "logical_date": None, **body}
        return f"/dags/{dag}/dagRuns/{self.api('POST', f'/dags/{dag}/dagRuns', body)['dag_run_id']}"

    def finish(self, run, seconds=300):
        """Wait for a DAG run to end, and return its tasks' states."""
        wait_for(lambda: self.api("GET", run)["state"] in ("success", "failed"), seconds, run, pause=1)
        return self.states(run)

    def states(self, run):
        """States by task id; a mapped task's ids end in ``[index]``."""
        return {
            ti["task_id"] + (f"[{ti['map_index']}]" if ti["map_index"] >= 0 else ""): ti["state"]
            for ti in self.api("GET", f"{run}/taskInstances?limit=100")["task_instances"]
        }

    def log(self, dag, task):
        return "".join(path.read_text() for path in self.home.glob(f"logs/dag_id={dag}/*/task_id={task}/**/*.log"))
