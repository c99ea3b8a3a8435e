"""What a column's removal would break."""

import pytest

from airflow_lineage_provider.model import Gap, Lineage, merge
from tests.support.events import analysed, order_readers, statements, table, task
from tests.support.manual import blocks


@pytest.fixture
def orders(store):
    store.add(order_readers())


def tree(command, *arguments):
    return command(*arguments, "--format", "tree").out.replace("shop.public.", "")


def answers(command, column):
    found = command("downstream", "orders", "--column", column).json()
    return {reader["job"]["name"]: reader["uses_column"] for reader in found["readers"]}


def test_the_manuals_example(orders, command):
    [example] = blocks("commands.md", "console")
    typed, _, printed = example.partition("\n")
    assert command(*typed.removeprefix("$ airflow-lineage").split(), "--format", "tree").out == printed


def test_the_same_as_json(orders, command):
    assert answers(command, "discount") == {
        **dict.fromkeys(["load.net", "bi.average", "ops.purge"], True),
        **dict.fromkeys(["check.count", "check.status", "load.ids"], False),
        **dict.fromkeys(["bi.dump", "py.export", "model"], None),
    }
    found = command("downstream", "orders.discount").json()
    writers = {writer["job"]["name"]: writer["writes_column"] for writer in found["writers"]}
    assert writers == {"load.orders": True, "ops.purge": None, "ops.reset": None}
    assert [(read["job"]["name"], read["name"]) for read in found["reads"]] == [
        ("bi.average", "discount"),
        ("ops.purge", "discount"),
    ]
    assert [job["id"]["name"] for job in found["jobs"] if not job["certain"]] == ["bi.dump", "py.export", "py.zip"]


def test_a_column_that_only_a_check_reads_is_known(orders, command):
    result = command("downstream", "orders.STATUS")
    assert (result.err, [read["job"]["name"] for read in result.json()["reads"]]) == ("", ["check.status"])


def test_a_column_that_no_task_names_still_gets_an_answer(orders, command):
    assert True not in answers(command, "legacy").values()
    assert "no lineage names a column 'discont'" in (note := command("downstream", "orders.discont").err)
    assert "Did you mean discount?" in note


def test_depth_counts_the_readers_that_it_hides(orders, command):
    assert "Affects     Owners  Gaps\nbi.average\n" in tree(command, "downstream", "orders.discount", "--depth", 0)
    assert tree(command, "downstream", "orders.discount", "--depth", 0).startswith("orders.discount\n└── 5 more\n")
    assert "└── csv  py.export  (columns not known)\n    └── 1 more\n" in tree(
        command, "downstream", "orders.discount", "--depth", 1
    )


@pytest.mark.parametrize(
    "sibling", [Lineage(inputs=frozenset([table("orders")])), Lineage(gaps=(Gap("The SQL could not be read"),))]
)
def test_what_one_run_leaves_unknown_is_unknown_for_its_task(store, command, sibling):
    store.add(task("d.t", 1, run="r", index=0, lineage=analysed("SELECT id FROM orders")))
    assert answers(command, "discount") == {"d.t": False}
    store.add(task("d.t", 2, run="r", index=1, lineage=sibling))
    assert (answers(command, "discount"), answers(command, "id")) == ({"d.t": None}, {"d.t": True})


def test_only_gaps_that_bear_on_the_column_are_listed(store, command):
    gaps = (Gap("of y", table("b"), "y"), Gap("of z", table("b"), "z"), Gap("of e", table("e")))
    store.add(task("d.t", 1, "a.x > b.y", "c > e", lineage=Lineage(gaps=gaps)))
    assert tree(command, "downstream", "a.x").endswith("Gaps\nd.t              of y (b.y)\n")


def test_a_column_that_feeds_itself(store, command):
    store.add(task("d.t", 1, lineage=analysed("UPDATE orders SET amount = amount * 2")))
    assert "└── orders.amount  d.t  (transformation; updated in place)" in tree(command, "upstream", "orders.amount")


def test_a_query_whose_rows_go_to_a_file_is_sure_to_be_affected(store, command):
    store.add(task("d.t", 1, lineage=merge(statements("orders > csv"), analysed("SELECT discount FROM orders"))))
    assert tree(command, "downstream", "orders.discount").splitlines()[1:4] == [
        "└── csv  d.t  (columns not known)",
        "",
        "Affects  Owners  Gaps",
    ]


@pytest.mark.parametrize("other", ["Address", "address.city"])
def test_another_spelling_is_not_taken_for_another_column(store, command, other):
    store.add(task("d.one", 1, lineage=analysed("SELECT address FROM orders")))
    store.add(task("d.two", 1, "orders >", lineage=Lineage(columns_read={table("orders"): frozenset([other])})))
    assert answers(command, "address") == {"d.one": True, "d.two": None}
    assert answers(command, other) == {"d.one": None, "d.two": True}
    assert "d.two  (columns not known)" in tree(command, "downstream", "orders.address")
