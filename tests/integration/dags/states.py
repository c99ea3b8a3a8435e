"""Every way in which a task can end."""

import os
import signal
import time
from datetime import timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.date_time import DateTimeSensorAsync
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, Asset, BaseOperator, Metadata, task, task_group
from airflow.sdk.exceptions import AirflowSkipException

from airflow_lineage_provider import AUTO, File

DEFAULTS = {"outlets": [File("/out/{{ task.task_id }}")], "retry_delay": timedelta(seconds=1)}


class DefersTwice(BaseOperator):
    def execute(self, context):
        self.outlets.append(File("/out/before-deferring"))
        self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=3)), method_name="again")

    def again(self, context, event):
        self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=3)), method_name="done")

    def done(self, context, event):
        pass


class OwnPostExecute(BaseOperator):
    def execute(self, context):
        pass

    def post_execute(self, context, result=None):
        self.outlets.append(File("/out/late"))
        yield Metadata(Asset("noted"), {"rows": 1})


with DAG("states", default_args=DEFAULTS):

    @task(retries=1)
    def retries(ti):
        assert ti.try_number == 2, "not yet"

    @task
    def skips():
        raise AirflowSkipException

    @task(execution_timeout=timedelta(seconds=1))
    def times_out():
        time.sleep(60)

    @task(retries=1)
    def killed():
        os.kill(os.getpid(), signal.SIGKILL)

    @task.sensor(mode="reschedule", poke_interval=4)
    def pokes(task_reschedule_count):
        return task_reschedule_count >= 2

    @task(inlets=[AUTO])
    def heir(inlets):
        return sorted(inlet.name for inlet in inlets)

    retries(), pokes(), killed()
    [skips(), times_out()] >> BashOperator(task_id="never_runs", bash_command="true")
    DateTimeSensorAsync(task_id="ends_in_trigger", target_time="2020-01-01", end_from_trigger=True)
    hooked = OwnPostExecute(
        task_id="hooked",
        outlets=[Asset("noted")],
        post_execute=lambda context, result: context["ti"].xcom_push("hook", "ran"),
    )
    [DefersTwice(task_id="defers"), hooked] >> heir()

for name in ("marked", "marked_run"):
    with DAG(name, default_args=DEFAULTS):
        BashOperator(task_id="long", bash_command="sleep 600")

with DAG("cleared", default_args=DEFAULTS):
    BashOperator(task_id="quick", bash_command="true")

with DAG("cleared_midway", default_args=DEFAULTS):
    BashOperator(task_id="long", bash_command="sleep {{ 600 if ti.try_number == 1 else 0 }}")

with DAG("timed_out", default_args=DEFAULTS, dagrun_timeout=timedelta(seconds=12)):
    BashOperator(task_id="long", bash_command="sleep 600")

with DAG("loops", default_args=DEFAULTS):

    @task_group
    def body():
        @task(outlets=[File("/loop/{{ loop.index }}")])
        def write():
            pass

        write() >> heir()

    @task_group
    def fatal():
        killed.override(retries=0)()

    if hasattr(body, "loop"):
        body.loop(max_iterations=2) >> heir.override(task_id="after")()
        fatal.loop(max_iterations=1)
