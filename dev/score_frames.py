"""Score DataFrame lineage on files of idioms: python -m dev.score_frames tests/frames/idioms/*.txt"""

import argparse
import collections
import logging
from pathlib import Path

import pandas as pd

from tests.support.idioms import PLACES, judge, read_idioms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--debug", action="store_true", help="show why a rule gave up")
    parser.add_argument("--place", choices=PLACES, default="function", help="where the code of each idiom is")
    options = parser.parse_args()
    logging.basicConfig(level=logging.DEBUG if options.debug else logging.WARNING)
    counts: collections.Counter[str] = collections.Counter()
    for idiom in (idiom for path in options.files for idiom in read_idioms(path)):
        try:
            verdict = judge(idiom, place=options.place)
            kind = "wrong" if verdict.wrong else "vague" if verdict.vague else "right"
            details = verdict.wrong or verdict.vague
        except Exception as error:
            kind, details = "failed", [repr(error)]
        counts["noted as expected" if kind == "right" and "?" in idiom.expected else kind] += 1
        if details:
            print(f"{kind.upper()}  {idiom}\n    {' | '.join(details)[:300]}")
    print(f"pandas {pd.__version__}, {counts.total()} idioms: {dict(counts)}")


if __name__ == "__main__":
    main()
