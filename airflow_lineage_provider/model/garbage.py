"""Keep Python's cycle collector from rescanning values that are still being built."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def uncollected() -> Iterator[None]:
    """Pause the collector, whose passes over a growing heap make building many objects slower than linear."""
    if not gc.isenabled():  # whoever paused it will resume it, perhaps in another thread
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
