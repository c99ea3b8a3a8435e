"""Brings back a relay that was killed, so that a backlog need not wait for the next record.

A shell keeps the relay's latest briefing in memory. Its input ends when the relay does, however that happens, and
it then runs this module, unless the last line was empty.
"""

import contextlib
import os
import sys
from pathlib import Path

import msgspec

from airflow_lineage_provider.delivery import control
from airflow_lineage_provider.delivery.control import Briefing
from airflow_lineage_provider.delivery.outbox import Outbox
from airflow_lineage_provider.delivery.status import status_of

# printf is built in, so the briefing shows in no command line. The pause is for a relay that dies at every start.
_SCRIPT = 'while read -r line; do last=$line; done; [ "$last" ] && sleep 2 && printf %s "$last" | "$@"'


class Standby:
    def __init__(self, outbox: Outbox) -> None:
        theirs, self._ours = os.pipe()
        self._kept: Briefing | None = None
        control.detach(["/bin/sh", "-c", _SCRIPT, "standby", *control.python(__name__, outbox.path)], theirs)
        os.close(theirs)

    def keep(self, briefing: Briefing | None) -> None:
        """What to tell the next relay, or None if none is to follow."""
        if briefing != self._kept:
            self._kept = briefing
            with contextlib.suppress(BrokenPipeError), open(self._ours, "wb", closefd=False) as shell:
                shell.write(b"%b\n" % msgspec.json.encode(briefing) if briefing else b"\n")


def _revive(outbox: Outbox, briefing: Briefing) -> None:
    needed = status_of(outbox).waiting or (briefing.owner and briefing.owner.alive())
    if needed and outbox.path.exists() and not control.tell(outbox):
        control.start(outbox, briefing)


if __name__ == "__main__":
    _revive(Outbox(Path(sys.argv[1])), msgspec.json.decode(sys.stdin.buffer.read(), type=Briefing))
