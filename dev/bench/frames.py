"""Tracked against plain pandas, side by side in CPU time: python dev/bench/frames.py [SECTION ...]"""

import argparse
import gc
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames import column_origins, recipe_of, to_openlineage, to_prov, track

Work = Callable[[pd.DataFrame], Any]
SOURCE = "/data/orders.csv"
REGIONS = pd.DataFrame({"region": list("abcdefgh"), "tax": np.linspace(0.1, 0.2, 8)})


def orders(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "customer": random.integers(0, max(rows // 20, 1), rows),
            "region": REGIONS["region"].take(random.integers(0, 8, rows)).array,
            "spend": random.random(rows) * 100,
            "units": random.integers(1, 9, rows),
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D"),
        }
    )


def readings(columns: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).random((100, columns))).add_prefix("c")


def arithmetic(df: pd.DataFrame) -> Any:
    df["net"] = df["spend"] * 0.85
    df["share"] = df["net"] / df["spend"].sum()
    df["size"] = np.where(df["units"] > 4, df["net"], 0)
    df.loc[df["units"] == 1, "net"] = 0
    return df


def report(df: pd.DataFrame) -> Any:
    return (
        df[df["spend"] > 5]
        .merge(REGIONS, on="region")
        .assign(gross=lambda d: d["spend"] * (1 + d["tax"]), month=lambda d: d["day"].dt.month)
        .groupby(["region", "month"], as_index=False)
        .agg(gross=("gross", "sum"), customers=("customer", "nunique"))
        .sort_values("gross")
    )


def windows(df: pd.DataFrame) -> Any:
    df = df.sort_values("day")
    df["total"] = df.groupby("customer")["spend"].transform("sum")
    df["trend"] = df["spend"].rolling(7).mean()
    return pd.concat([df, df]).pivot_table(index="region", columns="units", values="total")


def whole_frame(df: pd.DataFrame) -> Any:
    df = ((df - df.mean()) / df.std()).fillna(0)
    df = pd.concat([df[df["c0"] > 0], df.head(3)]).merge(df[["c1"]], on="c1")
    return df.groupby(df["c0"] > 1).sum().rename(columns=str.upper)


def column_by_column(df: pd.DataFrame) -> Any:
    for name in df.columns:
        df[name] = df[name] / df[name].max()
    return df


def loop(count: int) -> Work:
    def work(df: pd.DataFrame) -> Any:
        for _ in range(count // 3):  # a read, a sum and a write each
            df["spend"] = df["spend"] + 1
        return df

    return work


def branching_loop(count: int) -> Work:
    def work(df: pd.DataFrame) -> Any:
        for _ in range(count // 5):
            if df["units"].max() > 0:
                df["spend"] = df["spend"] + 1
        return df

    return work


def seconds(function: Callable[..., Any], *args: Any) -> float:
    gc.collect()
    start = time.process_time()
    result = function(*args)
    end = time.process_time()
    del result  # only now, since a plain frame is kept alive by the caller and a tracked one is not
    return end - start


def compared(work: Work, data: pd.DataFrame, budget: float = 1.5) -> str:
    """Plain pandas' best time, and the ratio of tracked to that. They take turns until ``budget`` seconds are used."""
    plain: list[float] = []
    tracked: list[float] = []
    least = 2 if len(data) > 1_000_000 else 1  # the first to touch so much memory pays the kernel for it
    while len(plain) < least or (sum(plain + tracked) < budget and len(plain) < 25):
        plain.append(seconds(work, data.copy()))
        tracked.append(seconds(lambda df: work(track(df, SOURCE)), data.copy()))
    return f"{milliseconds(min(plain))}, x{min(tracked) / min(plain):.2f}"


def milliseconds(time: float) -> str:
    return f"{time * 1e3:,.{1 if time < 0.1 else 0}f} ms"


def heading(name: str, sizes: Iterable[int]) -> None:
    print()
    row(name, map("{:,}".format, sizes))


def row(name: str, cells: Iterable[object]) -> None:
    print(f"{name:<34}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def exports(frames: list[pd.DataFrame]) -> None:
    row("recipe_of", (milliseconds(seconds(recipe_of, df)) for df in frames))
    recipes = list(map(recipe_of, frames))
    for function in (column_origins, to_openlineage, to_prov):
        function(recipes[0])  # for its imports
        row(function.__name__, (milliseconds(seconds(function, recipe)) for recipe in recipes))


def rows() -> None:
    sizes = (1_000, 1_000_000, 10_000_000)
    heading("Rows: plain, and tracked to plain", sizes)
    frames = list(map(orders, sizes))
    for work in (arithmetic, report, windows):
        row(work.__name__, (compared(work, df) for df in frames))


def columns() -> None:
    sizes = (10, 1_000, 10_000)
    heading("Columns", sizes)
    for work in (whole_frame, column_by_column):
        row(work.__name__, (compared(work, readings(size), 0.5) for size in sizes))
    exports([whole_frame(track(readings(size), SOURCE)) for size in sizes])


def operations() -> None:
    sizes = (100, 10_000, 100_000)
    heading("Operations on ten rows", sizes)
    for make in (loop, branching_loop):
        row(make.__name__, (compared(make(size), orders(10), 0.5) for size in sizes))
    exports([loop(size)(track(orders(10), SOURCE)) for size in sizes])
    tracemalloc.start()
    df = loop(10_000)(track(orders(10), SOURCE))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    print(f"history: {kept / len(recipe_of(df).steps):.0f} bytes a step")


def stored() -> None:
    from airflow_lineage_provider.events import write_events
    from airflow_lineage_provider.export import prov
    from airflow_lineage_provider.model import DatasetId, JobId, Lineage, Observation, Run
    from airflow_lineage_provider.store import Store

    def events(number: int) -> list[Any]:
        read, written = (frozenset([DatasetId("postgres://db:5432", f"t{n}")]) for n in (number, number + 1))
        run = Run(JobId("default", f"dag.task{number}"), f"00000000-0000-4000-8000-{number:012}")
        now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number)
        lineage = Lineage(inputs=read, outputs=written)
        return list(write_events(Observation(run=run, state="COMPLETE", time=now, lineage=lineage)))

    def export(runs: int) -> str:
        with tempfile.TemporaryDirectory() as folder:
            store = Store(f"sqlite:///{folder}/store.db")
            store.add([event for number in range(runs) for event in events(number)])
            return milliseconds(seconds(prov.write, store, None, io.StringIO()))

    sizes = (10, 2_000, 20_000)
    heading("Stored runs", sizes)
    row("export --format prov", map(export, sizes))


def main() -> None:
    sections = {section.__name__: section for section in (rows, columns, operations, stored)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    print(f"pandas {pd.__version__}")
    for name in parser.parse_args().sections or sections:
        sections[name]()


if __name__ == "__main__":
    main()
