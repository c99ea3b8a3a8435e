"""Declared inlets and outlets, in every form."""

import threading
import time

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, AssetAlias, task, task_group
from airflow.sdk.exceptions import AirflowSkipException

from airflow_lineage_provider import AUTO, Dataset, File, HadoopFile, Table, Topic, outlets_of

with DAG("classic", tags=["finance"], doc_md="The classic example.", default_args={"owner": "ada, data-team"}):
    f_in = File(name="/tmp/whole_directory/")
    outs = [File(name="/tmp/%s/{{ execution_date }}" % c) for c in ("cat1", "cat2")]  # noqa: UP031
    first = BashOperator(
        task_id="first",
        bash_command="echo {{ outlets[0].name }}",
        inlets={"auto": False, "task_ids": [], "datasets": [f_in]},
        outlets={"datasets": outs},
        doc_md="Splits the directory.",
    )
    last = EmptyOperator(task_id="last", inlets={"auto": True}, outlets={"datasets": [File(name="/tmp/final")]})
    first >> last

shared = File("s3://lake/{{ params.area }}/{{ task.task_id }}.csv")
with DAG("templates", params={"area": "raw"}, default_args={"inlets": {"datasets": [File("/in/{{ ds }}")]}}):

    @task(outlets=[shared])
    def pick():
        return "eu"

    @task(outlets=[shared, File("gs://b/{{ ti.xcom_pull(task_ids='pick') }}", partition={"dt": "{{ ds }}"})])
    def use(outlets):
        return [shared.name, *(outlet.name for outlet in outlets)]

    pick() >> use()
    BashOperator(
        task_id="broken",
        bash_command="echo {{ outlets[1].name }}",
        outlets=[File("/out/{{ nonsense }}"), File("/out/good")],
    )
    BashOperator(task_id="unrenderable", bash_command="{{ nonsense }}", outlets=[File("/out/{{ ds }}")])
    BashOperator(task_id="fails", bash_command="exit 3", outlets=[File("/out/never")])
    BashOperator.partial(
        task_id="mapped", inlets={"datasets": [Topic("t{{ map_index }}", namespace="broker:9092")]},
        outlets=[HadoopFile("hdfs://NN:8020/part/{{ ti.map_index }}/")],
    ).expand(bash_command=["true"] * 3)  # fmt: skip
    BashOperator.partial(task_id="nothing", outlets=[File("/out/nothing")]).expand(bash_command=[])

    @task(
        inlets=[Asset("postgres://127.0.0.1/shop/public/users"), Table("USERS", conn_id="named"), object()],
        outlets=[Table("Shop.Public.Users", namespace="postgresql://ann:pw@127.0.0.1"), Asset("s3://lake/ready")],
    )
    def spellings():
        pass

    spellings()

with DAG("native", render_template_as_native_obj=True, jinja_environment_kwargs={"trim_blocks": True}):

    @task(outlets=[File("/n/{{ 1 + 1 }}"), Dataset("{{ 40 + 2 }}", namespace="crm://acme")])
    def names(value):
        return value

    names("{% set all = [] %}{% for o in outlets %}{% do all.append(o.name) %}{% endfor %}{{ all }}")

with DAG("inherit"):

    @task(outlets=[File("/up/{{ ds }}")], on_success_callback=lambda context: time.sleep(8))
    def slow_to_finish(**context):
        context["outlets"].append(File("/up/appended/{{ ds }}"))

    @task(outlets=[File("/up/part{{ ti.map_index }}"), File("/up/{{ ds }}")])
    def parts(number):
        pass

    @task
    def writes_nothing():
        pass

    @task.branch(outlets=[File("/up/branch")])
    def branch(task):
        task.outlets.append(File("/up/branch-appended"))
        return "join"

    @task(outlets=[File("/up/skipped")])
    def skips():
        raise AirflowSkipException

    @task(outlets=[File("/up/failed")])
    def fails_after_its_work():
        return threading.Lock()  # which XCom refuses

    @task(inlets=[AUTO], trigger_rule="all_done")
    def heir(inlets):
        return [inlet.name for inlet in inlets]

    join = EmptyOperator(task_id="join")
    slow, chosen, result = slow_to_finish(), branch(), heir()
    chosen >> [join, EmptyOperator(task_id="not_taken")]
    [slow, parts.expand(number=[0, 1]), writes_nothing(), join, skips(), fails_after_its_work()] >> result
    result >> BashOperator(
        task_id="by_name",
        inlets=[outlets_of(slow), outlets_of("nobody"), File("/own")],
        bash_command="echo {{ inlets | map(attribute='name') | join(',') }}",
    )
    BashOperator(task_id="no_heirs", bash_command="true", outlets=[File("/alone")])

    @task_group
    def each(number):
        @task(outlets=[File("/group/{{ ti.map_index }}")])
        def write(number):
            pass

        write(number) >> heir()

    each.expand(number=[0, 1])

with DAG("producer"):

    @task(outlets=[File("s3://lake/daily/{{ ds }}", asset_alias="daily"), AssetAlias("unused"), AssetAlias("used")])
    def produce(outlet_events):
        outlet_events[AssetAlias("used")].add(Asset("s3://lake/resolved"))

    produce()

with DAG("consumer", schedule=[Asset("s3://lake/daily/2027-01-01")]):
    BashOperator(task_id="consume", bash_command="true")
