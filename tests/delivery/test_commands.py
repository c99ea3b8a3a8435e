import json
import os

from airflow_lineage_provider.delivery.outbox import Record, new_name
from airflow_lineage_provider.model import Gap, Lineage, merge
from tests.support.collector import free_port, wait_for
from tests.support.events import statements, table
from tests.support.host import http, whole


def doctor(host):
    done = host.command("doctor", "--format", "json")
    found = json.loads(done.stdout)
    assert done.returncode == any(finding["level"] == "problem" for finding in found)
    return {level: " ".join(f["message"] for f in found if f["level"] == level) for level in ("ok", "note", "problem")}


def test_a_fresh_home_is_healthy_and_stays_untouched(host, tmp_path):
    host.configure({"AIRFLOW_HOME": tmp_path / "fresh"})
    assert "embedded store" in doctor(host)["ok"]
    assert host.command("flush").stdout == "Nothing is waiting.\n"
    assert not (tmp_path / "fresh").exists()


def test_reading_commands_see_what_no_relay_has_taken_in(host):
    lineage = merge(statements("a > b"), Lineage(gaps=(Gap("[red]Its columns are not known", table("a")),)))
    host.outbox.append(new_name("w"), Record(whole("dag.task", lineage=lineage)).encode())
    assert "shop.public.b" in host.command("datasets").stdout
    done = host.command("doctor", "--format", "table")
    assert "dag.task: [red]Its columns are not known (shop.public.a)" in done.stdout
    assert done.returncode == 0


def test_doctor_reports_what_fails_waits_and_was_refused(host, collector):
    collector.answer = lambda *_: 400
    dead = f"http://127.0.0.1:{free_port()}"
    children = [http(collector), {"type": "http", "url": dead.replace("//", "//ann:hunter22@")}]
    host.configure(transport={"type": "composite", "transports": children})
    assert f"{dead} is failing" in doctor(host)["problem"]  # before any event

    host.send(whole())
    wait_for(lambda: getattr(host.destination(collector.url), "refused", 0) == 2)
    done = host.command("flush", "--timeout", "0.2")
    assert (done.returncode, f"2 events still wait for {dead}" in done.stderr) == (1, True)
    host.kill_relay()
    found = doctor(host)
    for fact in ("Waiting: 2", "refused 2 events", "HTTP 400", "Not running"):
        assert fact in found["problem"]
    assert "The store is not written" in found["note"]
    assert "hunter22" not in str(found) + done.stderr

    host.command("flush", "--discard", "--timeout", "0")
    assert (host.destination(collector.url).refused, host.destination(dead).waiting) == (0, 2)


def test_doctor_counts_records_that_are_not_taken_in_and_warns_before_any_is_dropped(host):
    host.configure(outbox_max_mb=1, transport={"type": "console"})
    host.outbox.append(name := new_name("w"), bytes(600_000))
    os.utime(host.outbox.inbox / name, (0, 0))
    problems = doctor(host)["problem"]
    assert "holds 0.6 of 1 MB" in problems
    assert "minutes for the relay" in problems


def test_doctor_names_the_opt_outs_that_keep_events_from_a_backend(host, collector):
    opt_outs = {"AIRFLOW__OPENLINEAGE__SELECTIVE_ENABLE": True, "AIRFLOW__OPENLINEAGE__EMISSION_POLICY": []}
    host.configure({"OPENLINEAGE_URL": collector.url, **opt_outs})
    assert "(from your OpenLineage settings, limited by selective_enable)" in doctor(host)["ok"]


def test_doctor_asks_for_a_shared_store_under_a_remote_executor(host, postgres):
    celery = {"AIRFLOW__CORE__EXECUTOR": "LocalExecutor,CeleryExecutor"}
    host.configure(celery)
    assert "store_url" in doctor(host)["problem"]
    host.configure(celery, store_url=postgres.new_database())
    assert doctor(host)["problem"] == ""


def test_doctor_names_a_misspelt_option_or_type(host):
    (host.home / "airflow.cfg").write_text("[lineage_provider]\nstore_uri = sqlite:///a\ningest_token_cmd = echo t\n")
    host.configure(flush_timout=1, transport={"type": "htp"})
    problems = doctor(host)["problem"]
    assert "no option store_uri. Did you mean store_url?" in problems
    assert "no option flush_timout. Did you mean flush_timeout?" in problems
    assert "Failed to import htp: a type must be a known one" in problems
    assert "ingest_token" not in problems


def test_a_percent_sign_that_would_stop_airflow_stops_doctor(host):
    (host.home / "airflow.cfg").write_text("[lineage_provider]\nstore_url = postgresql://u:a%40Xk7q2@127.0.0.1:1/db\n")
    done = host.command("doctor")
    assert (done.returncode, "store_url: write each % as %%" in done.stderr, "Xk7q2" in done.stderr) == (1, True, False)
