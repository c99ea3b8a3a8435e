import json

import pytest
import yaml

from airflow_lineage_provider.catalogs.datahub.files import ImportFailure, lineage_file, load, loading
from tests.catalogs.samples import FILES, field, node
from tests.support.catalogs import JsonServer, Refusal

CLEAN = (FILES / "lineage.yml").read_text(encoding="utf-8")
ENTITY = "{name: a, type: dataset, platform: hive}"


@pytest.fixture
def read(tmp_path):
    def read(content, name="lineage.yml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(tmp_path / name)

    return read


def edges(source):
    return {entity.name: sorted(up.name for up in found.upstreams) for entity, found in source.nodes.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        f"# Shop\n---\n{CLEAN}\n---\n",
        CLEAN.replace("version: 1\n", ""),
        CLEAN.replace("version: 1", "version: '1'").replace("type: dataset", "type: Dataset"),
        CLEAN.replace("platform: s3", "platform: 'urn:li:dataPlatform:s3', env: prod, platform_instance: null"),
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
    ],
)
def test_a_file_as_people_save_it(read, content):
    assert read(content).nodes == load(FILES / "lineage.yml").nodes


def test_json_escapes(read):
    names = ["😀", r"\ud83d\ude00"]
    assert list(edges(read(json.dumps({"lineage": list(map(node, names))}), "x.json"))) == names


def test_toml(read):
    entity = 'entity = {{ name = "{}", type = "dataset", platform = "hive" }}'.format
    assert edges(read(f"[[lineage]]\n{entity('b')}\n[[lineage.upstream]]\n{entity('a')}\n", "x.toml")) == {"b": ["a"]}


def test_grand_upstreams_are_kept_and_repeats_are_merged(read):
    entries = [node("c", node("b", "a")), node("c", "z", "z"), node("no", "2024"), node("alone")]
    found = read(json.dumps({"lineage": entries}).replace('"no"', "no").replace('"2024"', "2024"))
    assert edges(found) == {"c": ["b", "z"], "b": ["a"], "no": ["2024"], "alone": []}


def test_anchors_and_merges(read):
    text = f"lineage:\n- &n\n  entity: &e {ENTITY}\n- entity: {{<<: *e, name: b}}\n  upstream: [*n]"
    assert edges(read(text)) == {"a": [], "b": ["a"]}


def chain(depth):
    opening = "".join(f"{{entity: {{name: t{n}, type: dataset, platform: x}}, upstream: [" for n in range(depth))
    return f"lineage: [{opening}{']}' * depth}]"


def test_depth_is_free_up_to_its_limit(read):
    assert len(read(chain(400)).nodes) == 399
    with pytest.raises(ImportFailure, match="line 1: nested over 400 upstreams deep"):
        read(chain(450))
    with pytest.raises(ImportFailure, match=r"line 1: .*(deep|nesting depth)"):
        read("[" * 1_000_000)


def test_other_limits(read, monkeypatch):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(30))
    with pytest.raises(ImportFailure, match="line 8: over 10,000,000 values once aliases are expanded"):
        read(bomb)
    monkeypatch.setattr(lineage_file, "MAX_LINKS", 99)
    ten = [field("t", n) for n in range(10)]
    with pytest.raises(ImportFailure, match="over 99 column edges"):
        read(json.dumps({"lineage": [node("t") | {"fineGrainedLineages": [{"upstreams": ten, "downstreams": ten}]}]}))
    monkeypatch.setattr(loading, "MAX_BYTES", 2**20)
    with pytest.raises(ImportFailure, match="over 1 MB"):
        read(CLEAN + " " * 2**20)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "line 1: version is '2', but must be 1"),
        (
            "    upstream:",
            "    upstreams:",
            "line 4: a lineage entry has an unknown key 'upstreams'; did you mean upstream?",
        ),
        ("          platform: postgres\n", "", "line 5: entity needs platform"),
        ("          type: dataset", "          type: chart", "line 7: type is 'chart', but must be dataset"),
        ("env: DEV", "env: LIVE", "line 20: env is 'LIVE', but must be CERT or CORP"),
        ("name: shop.mart", "name: urn:li:shop.mart", "line 6: name must be a plain name, not a URN"),
        ("name: shop.mart.totals", "name: ''", "line 6: name is empty"),
        ("name: shop.mart.totals", "name: [a]", "line 6: name must be text"),
        ("name: shop.mart.totals", 'name: "a\\0"', "line 6: name holds a control character"),
        ("name: shop.mart.totals", "name: ${NOT_SET}.t", "line 6: name: the environment variable NOT_SET is not set"),
        ("totals,PROD),total)", "totals,PROD),total", "line 12: upstreams holds 'urn:li:schemaField:"),
        ("confidenceScore: 0.5", "confidenceScore: .nan", "line 16: confidenceScore must be a number from 0 to 1"),
        ("confidenceScore: 0.5", "upstreamType: ROW", "line 16: upstreamType is 'ROW'"),
        ("confidenceScore: 0.5", "upstreams: []", "line 16: 'upstreams' is given twice"),
        ("      - entity:\n", "        entity:\n", "line 4: upstream must be a list"),
        ("      env: DEV", "\tenv: DEV", "line 20: not valid YAML (there is a tab here)"),
        ("version: 1", "version:\xa01", "line 2: not valid YAML (there is a no-break space here)"),
        ("version: 1\n", "version: 1\n---\n", "line 3: a second YAML document"),
        ("env: DEV", "env: &e [*e]", "line 20: an alias needs an anchor that ends before it"),
        (CLEAN, "# nothing\n", "the file is empty"),
        (CLEAN, "- a", "line 1: a lineage file must be a mapping with lineage"),
    ],
)
def test_an_error_gives_its_line_and_cause(read, old, new, message):
    with pytest.raises(ImportFailure) as raised:
        read(CLEAN.replace(old, new, 1))
    assert f"lineage.yml: {message}" in str(raised.value)


def test_another_encoding_is_named(read):
    with pytest.raises(ImportFailure, match="line 18: not UTF-8"):
        read(CLEAN.encode("cp1252"))


def test_every_error_is_reported_once(read):
    with pytest.raises(ImportFailure) as raised:
        read(CLEAN.replace("type: dataset", "type: table"))
    assert [line.split(": ")[1] for line in str(raised.value).splitlines()] == [f"line {n}" for n in (3, 7, 19, 24, 25)]


def test_variables_expand_as_in_datahub(read, monkeypatch):
    monkeypatch.setenv("DB", "shop")
    names = ["${DB}.t", "$DB", "${NOT_SET:-x}", "a$DB", "$NOT_SET"]
    assert list(edges(read(json.dumps({"lineage": list(map(node, names))})))) == ["shop.t", "shop", "x", *names[3:]]


def test_a_recipe_gives_its_file_mode_and_sink(monkeypatch):
    monkeypatch.setenv("GMS_SERVER", "http://gms:8080")
    monkeypatch.setenv("GMS_TOKEN", "sesame")
    found = load(FILES / "recipe.yml")
    assert (found.nodes, found.recipe.preserve_upstream) == (load(FILES / "lineage.yml").nodes, False)
    assert found.recipe.sink == {"host": "http://gms:8080", "password": "sesame", "extra": {"timeout_sec": 10}}
    assert "sesame" not in repr(found)


def test_a_recipe_may_name_a_url(read, monkeypatch):
    with JsonServer() as server:
        text = f"source: {{type: datahub-lineage-file, config: {{file: '{server.url}/l.yml?key=sesame'}}}}"
        server.fault = Refusal(200, CLEAN)
        assert read(text).nodes == load(FILES / "lineage.yml").nodes
        monkeypatch.setattr(loading, "MAX_BYTES", 200)
        with pytest.raises(ImportFailure, match="the file is over"):
            read(text)
        server.fault = Refusal(403, "")
        with pytest.raises(ImportFailure, match=r"^the file at line 1 of the recipe: cannot be fetched: HTTP 403$"):
            read(text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("datahub-lineage-file", "${GMS_TOKEN}", "line 3: source.type is '${GMS_TOKEN}'"),
        ("datahub-rest", "datahub-kafka", "line 8: sink.type is 'datahub-kafka', but must be datahub-rest"),
        ("./lineage.yml", "${GMS_TOKEN}.yml", "${GMS_TOKEN}.yml: cannot be read: No such file"),
        ("false", "${GMS_TOKEN}", "line 6: preserve_upstream must be true or false"),
        ("${GMS_TIMEOUT:-10}", "${GMS_TOKEN}", "line 12: timeout_sec must be a number"),
        ("${GMS_TOKEN}", "'sesame", "not valid YAML"),
        ("${GMS_TOKEN}", "${GMS_TOKEN:1:x:$GMS_TOKEN", None),
        ("pipeline_name: shop", "transformers: [{type: x}]", "line 1: transformers cannot be run here"),
    ],
)
def test_a_recipes_errors_show_no_secret(read, monkeypatch, old, new, message):
    monkeypatch.setenv("GMS_SERVER", "http://gms:8080")
    monkeypatch.setenv("GMS_TOKEN", "sesame")
    with pytest.raises(ImportFailure) as raised:
        read((FILES / "recipe.yml").read_text().replace(old, new), "recipe.yml")
    assert (message or "line 11: token") in str(raised.value) and "sesame" not in str(raised.value)
