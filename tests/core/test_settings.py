import re
from pathlib import Path

import attrs
import pytest

from airflow_lineage_provider import settings

OPTIONS = settings.provider_info()["config"][settings.SECTION]["options"]


def load(**values):
    return settings.load(lambda section, key: values.get(key) if section == settings.SECTION else None)


def test_provider_yaml_describes_exactly_the_settings():
    assert OPTIONS.keys() == attrs.fields_dict(settings.Settings).keys() - {"home"}
    assert load(**{key: option["default"] for key, option in OPTIONS.items()}) == settings.Settings()
    assert load(**{key: option["example"] for key, option in OPTIONS.items()}).transport["type"] == "http"


def test_the_reference_is_provider_yaml():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| `?(.*?)`? ?\| (.*) \|$", page, re.MULTILINE)
    assert rows == [
        (key, o["default"] or "", o["description"] + (f" For example: `{o['example']}`" if o["example"] else ""))
        for key, o in OPTIONS.items()
    ]


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("disabled", "perhaps"),
        ("flush_timeout", "nan"),
        ("transport", "[]"),
        ("transport", '{"url": "hunter2'),
        ("rewrite_rules", '[{"name": "("}]'),
        ("rewrite_rules", '[{"name": "a", "to_name": "\\\\2"}]'),
        ("rewrite_rules", '[{"nmae": "a"}]'),
    ],
)
def test_a_bad_value_names_its_option(key, text):
    with pytest.raises(settings.SettingsError, match=rf"\[lineage_provider\] {key}: ") as caught:
        load(**{key: text})
    assert "hunter2" not in str(caught.value)


def test_the_file_is_read_as_people_save_it_and_the_environment_wins(tmp_path, monkeypatch):
    text = "[lineage_provider]\n\nFlush_Timeout = 2\ndisabled = TRUE\nstore_url_cmd = echo sqlite:///a%%20b\n"
    (tmp_path / "airflow.cfg").write_text(text + "[openlineage]\nnamespace: prod\n", "utf-8-sig", newline="\r\n")
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("AIRFLOW__LINEAGE_PROVIDER__DISABLED", "false")
    assert settings.load() == settings.Settings(flush_timeout=2, namespace="prod", store_url="sqlite:///a%20b")
