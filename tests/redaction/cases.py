"""The statements in this folder's SQL files, and observations that carry them."""

import random
import re
import string
import uuid
from datetime import UTC, datetime
from pathlib import Path

from airflow_lineage_provider.model import JobId, Observation, Run

_ALPHABETS = {"": "bcdfghjklmqvwxz", "hex": "0123456789abcdef", "key": string.ascii_uppercase, "digits": string.digits}


def _read(name):
    parts = re.split(r"^-- (\w+)\n", Path(__file__).with_name(name).read_text(encoding="utf-8"), flags=re.MULTILINE)
    return [(dialect, text.strip()) for dialect, text in zip(parts[1::2], parts[2::2], strict=True)]


CREDENTIALS, ORDINARY = _read("credentials.sql"), _read("ordinary.sql")


def planted(template, seed=0):
    """The text and its secrets. Most are short and all letters, so that only their place can give them away."""
    draw, secrets = random.Random(seed), []

    def plant(slot):
        size = {"": 9, "hex": 40, "key": 16, "digits": 8}[slot[1]]
        secrets.append("AKIA" * (slot[1] == "key") + "".join(draw.choices(_ALPHABETS[slot[1]], k=size)))
        return secrets[-1]

    return re.sub(r"«(\w*)»", plant, template), secrets


def leaked(secrets, text):
    """The secrets of which six characters in a row are left."""
    return [s for s in secrets if any(s[i : i + 6] in text for i in range(max(len(s) - 5, 1)))]


def run(name="etl.load"):
    return Run(JobId("default", name), str(uuid.uuid4()))


def observation(error=None, **fields):
    if error:
        fields["run_facets"] = {"errorMessage": {"message": error, "programmingLanguage": "sql"}}
    return Observation(**{"run": run(), "state": "COMPLETE", "time": datetime.now(UTC), **fields})


def masker(*secrets):
    """What Airflow's masker does to a string. test_masker.py runs the real one."""
    pattern = "|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))
    return lambda text: re.sub(pattern, "***", text) if secrets else text
