#!/usr/bin/env python
"""Send many events to two backends while they, the writers and the relay fail at random, and account for each."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.host import Host
from tests.support.soak import soak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=200, help="events written each second")
    parser.add_argument("--fault-every", type=float, default=3, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as home, Host(home) as host:
        wrong, figures = soak(
            host, args.events, writers=32, rate=args.rate, fault_every=args.fault_every, seed=args.seed
        )
    figures |= {"seconds": round(time.monotonic() - began), "runs lost or out of order": len(wrong)}
    for label, value in [*figures.items(), *list(wrong.items())[:10]]:
        print(f"{label}: {value}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
