"""Tracked against plain pandas, side by side in CPU time: python dev/bench/frames.py [--rows N]"""

import argparse
import gc
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd

from airflow_lineage_provider.frames import recipe_of, track

Work = Callable[[pd.DataFrame], object]
REGIONS = pd.DataFrame({"region": list("abcdefgh"), "tax": np.linspace(0.1, 0.2, 8)})


def orders(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "customer": random.integers(0, max(rows // 20, 1), rows),
            "region": random.choice(list("abcdefgh"), rows),
            "spend": random.random(rows) * 100,
            "units": random.integers(1, 9, rows),
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D"),
        }
    )


def arithmetic(df: pd.DataFrame) -> object:
    df["net"] = df["spend"] * 0.85
    df["share"] = df["net"] / df["spend"].sum()
    df["size"] = np.where(df["units"] > 4, df["net"], 0)
    df.loc[df["units"] == 1, "net"] = 0
    return df


def report(df: pd.DataFrame) -> object:
    return (
        df[df["spend"] > 5]
        .merge(REGIONS, on="region")
        .assign(gross=lambda d: d["spend"] * (1 + d["tax"]), month=lambda d: d["day"].dt.month)
        .groupby(["region", "month"], as_index=False)
        .agg(gross=("gross", "sum"), customers=("customer", "nunique"))
        .sort_values("gross")
    )


def windows(df: pd.DataFrame) -> object:
    df = df.sort_values("day")
    df["total"] = df.groupby("customer")["spend"].transform("sum")
    df["trend"] = df["spend"].rolling(7).mean()
    return pd.concat([df, df]).pivot_table(index="region", columns="units", values="total")


def loop(count: int) -> Work:
    def work(df: pd.DataFrame) -> object:
        for _ in range(count // 3):  # a read, a sum and a write each
            df["spend"] = df["spend"] + 1
        return df

    return work


def seconds(work: Work, data: pd.DataFrame, repeats: int) -> tuple[float, float]:
    """The best time of plain pandas and of tracked, taken in turns."""
    best = [float("inf")] * 2
    for _ in range(repeats):
        for tracked in (False, True):
            df = data.copy()
            gc.collect()
            start = time.process_time()
            result = work(track(df, "/data/orders.csv") if tracked else df)
            best[tracked] = min(best[tracked], time.process_time() - start)
            del result  # only now: ``df`` keeps a plain result alive, so freeing it would be timed on one side alone
    return best[0], best[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print(f"pandas {pd.__version__}")
    data = orders(rows)
    for work in (arithmetic, report, windows):
        plain, tracked = seconds(work, data, 7)
        print(f"{work.__name__}, {rows:,} rows: {plain * 1e3:.1f} ms plain, {tracked / plain - 1:+.1%} tracked")
    for count in (10_000, 100_000):
        plain, tracked = seconds(loop(count), orders(10), 1)
        print(
            f"{count:,} small operations: {plain / count * 1e6:.0f} us each plain, {tracked / count * 1e6:.0f} tracked"
        )
    tracemalloc.start()
    df = loop(10_000)(track(orders(10), "/data/orders.csv"))
    print(f"history: {tracemalloc.get_traced_memory()[0] / len(recipe_of(df).steps):.0f} bytes a step")


if __name__ == "__main__":
    main()
