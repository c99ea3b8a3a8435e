"""What must hold for any events."""

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_lineage_provider.model import Change, Field, Lineage, Schema
from tests.support.events import column_pairs, declared, foreign, moment, pairs, run_of, short, table, task

tables = st.sampled_from("abcde")
minutes = st.integers(1, 6)  # few, so that times often tie
states = st.sampled_from(["COMPLETE", "COMPLETE", "COMPLETE", "FAIL", "ABORT"])
statement = st.builds("{}{} > {}{}".format, tables, st.just(".x"), tables, st.sampled_from(["", ".x", ".y", ".*"]))
scripts = st.lists(statement, max_size=2)


@st.composite
def tasks(draw):
    texts, lineage = draw(scripts), Lineage()
    if draw(st.booleans()):
        target = table(draw(tables))
        schemas = {target: Schema((Field("x", draw(tables)), Field("y")))} if draw(st.booleans()) else {}
        changes = {target: Change("CREATE" if schemas else "DROP")}
        lineage = Lineage(outputs=frozenset([target]), sources={target: frozenset()}, schemas=schemas, changes=changes)
    return task(
        draw(st.sampled_from(["d.t", "d.u", "e.t"])),
        draw(minutes),
        *texts,
        lineage=lineage,
        state=draw(states),
        run=draw(st.sampled_from("rs")),
        index=draw(st.integers(0, 1)),
        attempt=draw(st.integers(1, 2)),
        query=draw(st.sampled_from([None, None, "query.1", "manual_query.1"])),
    )


@st.composite
def others(draw):
    if draw(st.integers(0, 3)) == 0:
        return [declared("import", draw(minutes), *draw(scripts))]
    name, number = draw(st.sampled_from(["app", "stage"])), draw(st.integers(0, 1))
    parent = run_of("app", number) if name == "stage" else run_of("d.t", "rs"[number], 0, 1)
    state = draw(states | st.just("START"))
    return [foreign(name, draw(minutes), *draw(scripts), state=state, run=number, parent=parent)]


histories = st.lists(tasks() | others(), min_size=3, max_size=12).map(lambda runs: [e for run in runs for e in run])


def graph_of(store):
    graph = store.around(None)
    return graph, {dataset: store.schema(dataset) for dataset in graph.datasets}


def everything(store):
    found = sorted(store.dataset_ids())
    return (
        graph_of(store),
        graph_of(store.at(moment(3))),
        graph_of(store.only(["d"])),
        [store.dataset(dataset) for dataset in found[:2]],
        store.runs(queries=True, limit=None),
        list(store.events()),
    )


@settings(max_examples=30)
@given(histories, st.randoms(use_true_random=False))
def test_order_duplicates_and_rebuilding_change_nothing(emptied, events, random):
    store = emptied()
    store.add(events)
    expected = everything(store)
    assert {msgspec.json.encode(e, order="sorted") for e in expected[-1]} == {
        msgspec.json.encode(e, order="sorted") for e in events
    }
    store, shuffled = emptied(), events + random.choices(events, k=3)
    random.shuffle(shuffled)
    while shuffled:
        store.add([shuffled.pop() for _ in range(min(random.randint(1, 3), len(shuffled)))])
    assert everything(store) == expected
    store.rebuild()
    assert graph_of(store) == expected[0]


@settings(max_examples=25)
@given(histories, minutes)
def test_pruning_keeps_every_later_graph(emptied, events, cutoff):
    store = emptied()
    store.add(events)
    views = [store.at(moment(minute)) for minute in {cutoff, cutoff + 1, 9}]
    expected = list(map(graph_of, views))
    store.prune(moment(cutoff))
    assert list(map(graph_of, views)) == expected
    store.rebuild()
    assert list(map(graph_of, views)) == expected


@settings(max_examples=25)
@given(st.lists(st.lists(statement, min_size=1, max_size=3), min_size=1, max_size=5))
def test_traces_reach_what_a_plain_search_reaches(emptied, jobs):
    store = emptied()
    store.add(event for number, texts in enumerate(jobs) for event in task(f"d.t{number}", 1, *texts))
    told = {text.replace(" ", "") for texts in jobs for text in texts}
    links = {tuple(side[0] for side in text.split(">")) for text in told}
    start = jobs[0][0][0]
    for direction, way in (("downstream", 1), ("upstream", -1)):
        depths = {start: 0}
        for depth in range(1, 6):
            depths = {link[::way][1]: depth * way for link in links if link[::way][0] in depths} | depths
        graph = store.trace(table(start), direction, columns=True)
        assert {short(dataset): node.depth for dataset, node in graph.datasets.items()} == depths
        assert pairs(graph) == {">".join(link) for link in links if link[::way][0] in depths}
        assert column_pairs(graph) == {t for t in told if len(t) == 7 and t.split(">")[::way][0][0] in depths}
