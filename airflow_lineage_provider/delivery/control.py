"""How other processes find, start, wake and brief an outbox's relay.

The relay reads a named pipe. Opening it tells whether a relay runs, writing to it wakes the relay, and what is
written never reaches the disk, so it may hold credentials.
"""

import contextlib
import fcntl
import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from typing import IO, Any, Literal

import attrs
import msgspec

from airflow_lineage_provider import __version__
from airflow_lineage_provider.delivery.outbox import Outbox, private
from airflow_lineage_provider.settings import Settings

VARIABLES = ("AIRFLOW__LINEAGE_PROVIDER__", "AIRFLOW__OPENLINEAGE__", "OPENLINEAGE_", "AIRFLOW_CONFIG")

Connections = Mapping[str, Mapping[str, Any]]
"""Airflow connections by id, as plain values."""


@attrs.frozen(repr=False)
class Context:
    """What a process has that bears on the configuration, other than files, which the relay reads for itself."""

    variables: Mapping[str, str]
    folder: str
    secret_options: Mapping[str, str] = attrs.field(factory=dict)
    """Values from a secrets backend, by ``section.key``."""
    tentative: bool = False
    """It names no destination, but comes from a shell, which may just lack the variables that Airflow has."""


@attrs.frozen(repr=False)
class Owner:
    """The scheduler. Its relay stays while it lives, and collects what tasks park in its database."""

    pid: int
    born: float
    database: str
    fernet_keys: str
    fingerprint: str = ""
    """Of its configuration, for tasks to compare with theirs."""

    def alive(self) -> bool:
        import psutil

        try:
            process = psutil.Process(self.pid)
            return abs(process.create_time() - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


@attrs.frozen(kw_only=True, repr=False)
class Briefing:
    context: Context | None = None
    owner: Owner | None = None
    connections: Connections = attrs.field(factory=dict)
    order: Literal["flush", "stop"] | None = None
    closed_runs: tuple[str, ...] = ()
    """Runs whose closes a task has parked, so that nobody need guess how they ended."""
    version: str | None = __version__
    """A relay of another version makes way for a new one, so that an upgrade takes effect."""


def variables(settings: Settings) -> dict[str, str]:
    """This process's environment, as far as it bears on the configuration."""
    names = list(os.environ)
    found = {name: os.environ[name] for name in names if name.startswith(VARIABLES)}
    # Only the connections that are mentioned: all of them might not fit in the pipe.
    mentioned = f"{attrs.astuple(settings, recurse=False)} {list(found.values())}".upper()
    connections = (name for name in names if name.startswith("AIRFLOW_CONN_"))
    found |= {name: os.environ[name] for name in connections if name.removeprefix("AIRFLOW_CONN_") in mentioned}
    return {**found, "AIRFLOW_HOME": str(settings.home)}


def python(module: str, *arguments: object) -> list[str]:
    """The command that runs a module, without letting files in the working folder stand in for libraries."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def tell(outbox: Outbox, briefing: Briefing | None = None) -> bool:
    """Wake the relay without ever blocking. False if none runs."""
    try:
        pipe = os.open(f"{outbox.path}/pipe", os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        if briefing and os.fstat(pipe).st_uid != os.getuid():  # planted in a shared folder, to be told credentials
            return False
        # A briefing that a full pipe cuts short is dropped whole, and they are repeated.
        os.write(pipe, b"\n%b\n" % msgspec.json.encode(briefing) if briefing else b"\n")
    except BlockingIOError:
        pass
    except BrokenPipeError:
        return False
    finally:
        os.close(pipe)
    return True


def start(outbox: Outbox, briefing: Briefing, delay: float = 0) -> None:
    """Start a relay, without waiting for it. It counts as running at once, since it is born holding the pipe."""
    pause = ["/bin/sh", "-c", f'sleep {delay} <&-; exec "$@"', "sh"] if delay else []
    outbox.create()
    with Pipe(outbox) as pipe, open(os.open(outbox.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as log:
        tell(outbox, briefing)
        detach([*pause, *python(f"{__package__}.relay", outbox.path)], pipe.descriptor, log.fileno())


def detach(command: list[str], stdin: int, stderr: int = subprocess.DEVNULL) -> None:
    """The shell exits at once, so the command is no child for the caller to reap or to kill with its others."""
    subprocess.run(
        ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh", *command],
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,
        check=False,  # a host too busy to fork must still write its records, and each one tries again
    )


def stop(outbox: Outbox, seconds: float) -> None:
    """Ask the relay to end, and wait a while for it to. One that runs as a service does not."""
    deadline, order = time.monotonic() + seconds, Briefing(order="stop")
    running = tell(outbox, order)
    while running and time.monotonic() < deadline:
        time.sleep(0.02)
        running = tell(outbox)


@contextlib.contextmanager
def lock(outbox: Outbox, seconds: float) -> Iterator[bool]:
    """Keep every relay out, unless one still holds the lock after ``seconds``."""
    deadline = time.monotonic() + seconds
    with open(outbox.lock, "a", opener=private) as file:
        while not (held := _try_lock(file)) and time.monotonic() < deadline:
            time.sleep(0.05)
        yield held


def _try_lock(file: IO[str]) -> bool:
    with contextlib.suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def is_locked(outbox: Outbox) -> bool:
    """Whether a relay has loaded, and not just been started."""
    with lock(outbox, 0) as free:
        return not free


def relay_pid(outbox: Outbox) -> int | None:
    """None when no relay runs, or one is only just starting."""
    with contextlib.suppress(OSError, ValueError):
        if tell(outbox):
            return int(outbox.lock.read_text(encoding="ascii"))
    return None


def wants_connections(outbox: Outbox) -> bool:
    return os.path.exists(f"{outbox.path}/wants-connections")


def ask_for_connections(outbox: Outbox, wanted: bool) -> None:
    """Fetching a connection costs a task a request, so it does that only while the relay asks."""
    flag = outbox.path / "wants-connections"
    with contextlib.suppress(OSError):  # a full disk must not stop deliveries
        if wanted:
            flag.touch(0o600)
        else:
            flag.unlink()


class Pipe(contextlib.AbstractContextManager["Pipe"]):
    """The relay's end. It is open for writing too, so that it never reads as ended."""

    def __init__(self, outbox: Outbox) -> None:
        path = outbox.path / "pipe"
        if not path.is_fifo():
            if path.is_file():  # as a copy of the folder leaves it
                path.unlink()
            with contextlib.suppress(FileExistsError):
                os.mkfifo(path, 0o600)
        self.descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._path, self._unread = path, b""

    def __exit__(self, *_: object) -> None:
        os.close(self.descriptor)

    def exists(self) -> bool:
        """False once the outbox has been deleted."""
        try:
            return os.path.samestat(os.fstat(self.descriptor), self._path.stat())
        except OSError:
            return False

    def wait(self, seconds: float) -> bool:
        return bool(select.select([self.descriptor], [], [], seconds)[0])

    def briefings(self) -> Iterator[Briefing]:
        with contextlib.suppress(BlockingIOError):
            self._unread += os.read(self.descriptor, 1 << 20)
        *lines, self._unread = self._unread.split(b"\n")
        for line in filter(None, lines):
            with contextlib.suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line, type=Briefing)
