"""Virtualenvs for software that cannot share ours. ``dev/setup`` makes them."""

import os
from pathlib import Path

import pytest


def programs(name):
    """The ``bin`` folder of one of them. Without it, the test is skipped."""
    folder = Path(os.environ.get("LINEAGE_VENVS", ""), name, "bin").absolute()
    if not folder.is_dir():
        pytest.skip(f"needs a virtualenv at $LINEAGE_VENVS/{name}")
    return folder
