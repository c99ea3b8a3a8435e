import json

import pandas as pd
import pytest

from airflow_lineage_provider.datasets import File, Table
from airflow_lineage_provider.frames import column_origins, recipe_of, step, to_openlineage, to_prov, track
from airflow_lineage_provider.model import Field
from tests.support.prov import read_prov
from tests.support.spec import validate_event

ORDERS = "/data/orders.csv"


def orders():
    data = {"region": ["tahiti", "tonga", "tahiti"], "spend": [1234.5, 20.0, 30.0], "units": [1, 2, 3]}
    return track(pd.DataFrame(data), File(ORDERS))


@step("score")
def score(df):
    df = df[df["units"] > 1].copy()
    df["score"] = df["spend"] * 2
    return df


def report():
    df = orders()
    df["net"] = df["spend"] * 0.85
    return score(df.rename(columns={"region": "area"}))


def test_a_recipe_lists_inputs_steps_intermediate_frames_and_the_output():
    recipe = recipe_of(report())
    [source] = recipe.inputs
    assert source.name == ORDERS
    assert source.columns[1:] == (Field("spend", "float64"), Field("units", "int64"))
    assert [one.name for one in recipe.steps] == ["set", "rename", "score"]
    frames = [source, *recipe.intermediates, recipe.output]
    assert [(one.inputs, one.output) for one in recipe.steps] == [((frames[n],), frames[n + 1]) for n in range(3)]
    assert [field.name for field in recipe.output.columns] == ["area", "spend", "units", "net", "score"]


@pytest.mark.parametrize("width", [3, 300])
def test_each_step_has_the_types_of_its_own_moment(width):
    df = track(pd.DataFrame([range(width)]).add_prefix("c"), ORDERS)
    df["c1"] = df["c2"] / 2
    df["new"] = df["c1"] > 0
    df["c1"] = df["c0"]
    recipe = recipe_of(df)
    types = [[field.type for field in one.output.columns if field.name in ("c1", "new")] for one in recipe.steps]
    assert types == [["float64"], ["float64", "bool"], ["int64", "bool"]]
    assert (recipe.origins["new"], recipe.origins["c1"]) == ({(ORDERS, "c2")}, {(ORDERS, "c0")})


def test_origins_and_notes():
    origins, notes = column_origins(recipe_of(report()))
    assert origins == {
        "area": {(ORDERS, "region")},
        "spend": {(ORDERS, "spend")},
        "units": {(ORDERS, "units")},
        "net": {(ORDERS, "spend")},
        "score": set(),
    }
    assert notes == {"score": 'No known origin: it was added inside the step "score".'}


def test_assign_is_one_step_and_a_column_from_another_frame_makes_that_an_input_of_its_step():
    rates = track(pd.DataFrame({"rate": [1, 2, 3]}), "s3://lake/rates.csv")
    [only] = recipe_of(orders().assign(a=lambda d: d.spend, b=rates.rate)).steps
    assert (only.name, [frame.name for frame in only.inputs]) == ("assign", [ORDERS, "rates.csv"])


def test_a_step_that_overwrites_a_column_from_others_leaves_a_note():
    @step("fix")
    def fix(df):
        df["spend"] = df["units"]
        df["units"] = df["units"].fillna(0)

    df = orders()
    fix(df)
    recipe = recipe_of(df)
    assert [one.name for one in recipe.steps] == ["fix"]
    assert recipe.notes == {"spend": 'Origins only partly known: it may have been changed inside the step "fix".'}


def test_a_step_may_build_plain_frames_and_return_several():
    @step("rebuild")
    def rebuild(*, df):
        return pd.DataFrame(df.to_dict("list")), df.head(1)

    rebuilt, first = map(recipe_of, rebuild(df=orders()))
    assert rebuilt.origins["spend"] == first.origins["spend"] == {(ORDERS, "spend")}
    assert (len(rebuilt.notes), first.notes) == (3, {})
    assert [one.name for one in rebuilt.steps + first.steps] == ["rebuild", "rebuild"]


def test_a_step_leaves_plain_frames_plain():
    assert type(score(pd.DataFrame({"units": [2], "spend": [1]}))) is pd.DataFrame


def test_every_column_of_a_plain_frame_is_unknown():
    recipe = recipe_of(pd.DataFrame({"a": [1]}))
    assert (recipe.inputs, recipe.origins, list(recipe.notes)) == ((), {"a": set()}, ["a"])


@pytest.mark.parametrize("misuse", [lambda: track([1], ORDERS), lambda: track(orders(), 1), lambda: step(score)])
def test_misuse_is_refused_by_name(misuse):
    with pytest.raises(TypeError, match="takes a"):
        misuse()


def test_no_cell_value_or_literal_is_in_a_recipe():
    df = orders().astype({"region": "category"}).query("region == 'tahiti'")
    df["x"] = df.spend.max() + df.spend * 987.25
    recipe = recipe_of(df)
    everything = repr(recipe) + json.dumps([to_openlineage(recipe), to_prov(recipe)])
    assert not [value for value in ("tahiti", "tonga", "1234.5", "987.25") if value in everything]


def test_the_openlineage_event():
    event = to_openlineage(recipe_of(report(), Table("shop.public.report", namespace="postgres://db")))
    validate_event(json.loads(json.dumps(event)))
    assert (event["eventType"], event["job"]["facets"]["jobType"]["integration"]) == ("COMPLETE", "PANDAS")
    assert "/2-0-2/" in event["schemaURL"]
    [source], [output] = event["inputs"], event["outputs"]
    assert [field["name"] for field in source["facets"]["schema"]["fields"]] == ["region", "spend", "units"]
    assert (output["namespace"], output["name"]) == ("postgres://db:5432", "shop.public.report")
    assert "added inside the step" in output["facets"]["schema"]["fields"][-1]["description"]
    columns = output["facets"]["columnLineage"]
    assert columns["fields"].keys() == {"area", "spend", "units", "net"}
    assert [(one["field"], one["transformations"][0]["subtype"]) for one in columns["dataset"]] == [("units", "FILTER")]


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (lambda df: df[["spend"]], {"spend spend IDENTITY"}),
        (lambda df: df.spend.abs(), {"spend spend TRANSFORMATION"}),
        (lambda df: df.spend.where(df.units > 1), {"spend spend TRANSFORMATION", "units spend CONDITIONAL"}),
        (lambda df: df.sort_values("units").spend, {"spend spend IDENTITY", "units * SORT"}),
        (
            lambda df: df.groupby("region").spend.sum(),
            {"spend spend AGGREGATION", "region region IDENTITY", "region * GROUP_BY"},
        ),
        (lambda df: df.groupby("region").spend.transform("sum"), {"spend spend AGGREGATION", "region spend WINDOW"}),
        (lambda df: df.merge(df[["units"]]).spend, {"spend spend IDENTITY", "units * JOIN"}),
    ],
)
def test_edges_say_how_a_column_is_used(work, expected):
    edges = recipe_of(work(orders())).lineage.edges
    assert {f"{edge.source.name} {edge.target.name} {edge.subtype}" for edge in edges} == expected


def test_prov_has_frames_as_entities_and_steps_as_activities():
    found = read_prov(json.dumps(to_prov(recipe_of(report(), ORDERS))))
    assert sorted(found["entity"]) == [ORDERS, ORDERS, "frame 1", "frame 2"]
    assert found["used"] == [("set", ORDERS), ("rename", "frame 1"), ("score", "frame 2")]
    assert found["wasGeneratedBy"] == [("frame 1", "set"), ("frame 2", "rename"), (ORDERS, "score")]
