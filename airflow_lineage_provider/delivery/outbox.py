"""The folder where a host's processes leave records for its relay.

A record is one file, renamed into place, so writers need no lock and a killed one leaves nothing half-written.
"""

import contextlib
import itertools
import os
import socket
import tempfile
import time
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any

import attrs
import msgspec

from airflow_lineage_provider.model import Observation
from airflow_lineage_provider.settings import Settings

COPY = "copy"
"""The tag of a record that another host delivers. The relay only takes note of it."""

_FORMAT = b"ALP1"
_TEMPORARY = "airflow-lineage-"
_serial = itertools.count()
_latest = 0


@attrs.frozen
class Record:
    observation: Observation
    awaited: bool = False
    """Its writer may take it back to park it, so it is kept as written until it is delivered."""
    delivered: tuple[str, ...] = ()
    """Destinations that had it before it was parked."""
    run_began: datetime | None = None
    """The time of its run's START, if its writer sent that."""

    def encode(self) -> bytes:
        try:
            body = _encoder.encode(self)
        except UnicodeError, OverflowError:
            body = _encoder.encode(_encodable(self))
        return _header(body) + body

    @staticmethod
    def decode(data: bytes) -> Record:
        """Raises ValueError for a damaged record, or one in a later format."""
        if data[:8] != _header(data[8:]):
            raise ValueError("its format or checksum is wrong")
        return _decoder.decode(data[8:])


def _header(body: bytes) -> bytes:
    return _FORMAT + zlib.crc32(body).to_bytes(4, "big")


def _odd(value: object) -> object:
    """Stands in for what msgpack lacks. An unknown object's text was never redacted, so only its type is named."""
    if isinstance(value, str):
        return str.__str__(value)
    return f"<{type(value).__name__}>"


_encoder = msgspec.msgpack.Encoder(enc_hook=_odd)
_decoder = msgspec.msgpack.Decoder(Record)


def _encodable(value: Any) -> Any:
    """Spell out lone surrogates, which undecodable file names hold, and integers past 64 bits."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, int) and value.bit_length() > 63:
        return str(value)
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(map(_encodable, value))
    if attrs.has(type(value)):
        return attrs.evolve(value, **_encodable(attrs.asdict(value, recurse=False)))
    return value


def new_name(tag: str) -> str:
    """A record's name. Names sort in the order of writing, within a process even if the clock steps back."""
    global _latest
    _latest = max(_latest, time.time_ns())
    return f"{_latest:020}-{next(_serial):09}-{os.getpid()}-{tag}"


def tag_of(name: str) -> str:
    return name.rpartition("-")[2]


@attrs.frozen
class Outbox:
    path: Path

    @classmethod
    def of(cls, settings: Settings) -> Outbox:
        """This host's and user's outbox, which may not exist yet."""
        proper, temporary = cls._places(settings)
        return temporary if temporary._usable() and not proper._usable() else proper

    @classmethod
    def for_writing(cls, settings: Settings, *, guest: bool = False) -> Outbox:
        """It is under the temporary folder for a user who cannot write to the proper place, and for a ``guest``
        (``run_as_user``), who must not be the one to create the private folder in another user's Airflow home."""
        proper, temporary = cls._places(settings)
        if settings.outbox_dir or not guest:
            with contextlib.suppress(OSError):
                if not proper._usable():
                    proper.create()
        return proper if proper._usable() else temporary

    @classmethod
    def _places(cls, settings: Settings) -> tuple[Outbox, Outbox]:
        root = Path(settings.outbox_dir or settings.home / "lineage" / "outbox").expanduser().absolute()
        name = f"{socket.gethostname()}-{os.getuid()}"
        return cls(root / name), cls(Path(tempfile.gettempdir(), f"{_TEMPORARY}{zlib.crc32(bytes(root)):08x}-{name}"))

    def _usable(self) -> bool:
        return os.access(self.inbox, os.W_OK) and self.path.lstat().st_uid == os.getuid()

    @property
    def inbox(self) -> Path:
        return self.path / "inbox"

    @property
    def damaged(self) -> Path:
        return self.path / "damaged"

    @property
    def database(self) -> Path:
        return self.path / "queue.db"

    @property
    def lock(self) -> Path:
        return self.path / "lock"

    @property
    def log(self) -> Path:
        return self.path / "relay.log"

    def siblings(self) -> list[Outbox]:
        """This user's outboxes beside this one, from hosts of other names."""
        if self.path.name.startswith(_TEMPORARY):
            return []
        return [
            Outbox(inbox.parent) for inbox in self.path.parent.glob(f"*-{os.getuid()}/inbox") if inbox != self.inbox
        ]

    def create(self) -> None:
        """Make the folder, and any missing one above it, for this user alone."""
        for folder in (*reversed(self.inbox.parents), self.inbox):
            if not folder.is_dir():
                folder.mkdir(0o700, exist_ok=True)
            if folder == self.path:
                status = folder.lstat()
                if status.st_uid != os.getuid():
                    raise PermissionError(f"{folder} belongs to another user")
                if status.st_mode & 0o077:
                    folder.chmod(0o700)

    def append(self, name: str, data: bytes, *, durable: bool = False) -> None:
        unfinished = f"{self.path}/inbox/.{name}"
        try:
            with open(unfinished, "wb", opener=private) as file:
                file.write(data)
            if durable:
                sync(unfinished)
            os.rename(unfinished, f"{self.path}/inbox/{name}")
            if durable:
                sync(self.inbox)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(unfinished)
            raise

    def names(self) -> list[str]:
        """The records that the relay has yet to take in, oldest first."""
        try:
            return sorted(name for name in os.listdir(self.inbox) if not name.startswith("."))
        except FileNotFoundError:
            return []

    def ready(self) -> list[str]:
        """Names that are safe to take in order: a listing can miss one record made meanwhile, yet show a later one."""
        first = self.names()
        return [name for name in self.names() if name <= first[-1]] if first else []

    def set_aside(self, path: Path) -> Path:
        self.damaged.mkdir(0o700, exist_ok=True)
        return path.rename(self.damaged / f"{path.name}.{time.time_ns()}")

    def sweep(self) -> None:
        """Remove what writers were killed in the middle of."""
        for path in self.inbox.glob(".*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - 3600:
                    path.unlink()


def sync(path: str | Path) -> None:
    """Wait until a file, or a folder's entries, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def private(path: str, flags: int) -> int:
    """An ``opener`` of files that only this user can read."""
    return os.open(path, flags, 0o600)
