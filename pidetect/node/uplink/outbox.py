"""Events and track messages, from when they happen until a week after they were sent."""

import logging
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, field

from pidetect.mqtt.messages import Event, OutboxStatus, QueueStatus, Track, encode
from pidetect.node.uplink.open_episodes import OpenEpisodes
from pidetect.node.uplink.outbox_entry import Entry, Message
from pidetect.node.uplink.outbox_file import DamagedFileError, OutboxFile, is_damage
from pidetect.node.uplink.outbox_queue import Contents, OutboxQueue, QueueLedger
from pidetect.node.uplink.wall_clock import ClockWatcher
from pidetect.scene.observation import SceneEvent, TrackEvent
from pidetect.settings.places import state_file
from pidetect.settings.schema import Settings

log = logging.getLogger(__name__)

KEEP_SECONDS = 7 * 86400
"""How long a sent message can still be fetched, on the running clock."""


class _Ledger(Struct):
    series: str = field(default_factory=lambda: os.urandom(4).hex())
    events: QueueLedger = field(default_factory=QueueLedger)
    tracks: QueueLedger = field(default_factory=QueueLedger)
    ends: dict[str, Entry[Event]] = field(default_factory=dict)


class Export(NamedTuple):
    """All of an outbox, in memory, for another to take over."""

    camera: str
    series: str
    events: tuple[QueueLedger, Contents]
    tracks: tuple[QueueLedger, Contents]


class Outbox:
    """Changes reach the card at `save`. For one thread at a time, but any may read its counts."""

    def __init__(self, state_dir: Path, camera: str, run: str) -> None:
        self.problem: str | None = None
        self.path = outbox_path(state_dir, camera)
        self.events = OutboxQueue(Event, lambda position: self._read("events", position))
        self.tracks = OutboxQueue(Track, lambda position: self._read("tracks", position))
        self.episodes = OpenEpisodes()
        self._queues: dict[str, OutboxQueue[Any]] = {"events": self.events, "tracks": self.tracks}
        self._camera = camera
        self._run = run
        self._numbers = count(1)
        self._series = _Ledger().series
        self._clock = ClockWatcher()
        self._file: OutboxFile | None = None
        self._saved_ledger: bytes | None = None
        self._has_saved_count = False
        self._found_damage = False
        self._was_damaged = False
        with suppress(OSError, sqlite3.Error):  # `save` tries again, and reports it
            self._open()

    @property
    def is_open(self) -> bool:
        return self._file is not None

    @property
    def status(self) -> OutboxStatus:
        event, track = (QueueStatus(queue.counts.seq, queue.cursor) for queue in self._queues.values())
        return OutboxStatus(self._series, event, track)

    def add_events(self, events: Iterable[SceneEvent], clip: str | None = None) -> None:
        for each in events:
            event = Event.of(each, camera=self._camera, run=self._run, seq=next(self._numbers), clip=clip)
            if self.episodes.follow(entry := self._stamped(event)):
                self.events.add(entry, self._camera, self._series)

    def add_tracks(self, tracks: Iterable[TrackEvent], shape: tuple[int, int]) -> None:
        for each in tracks:
            track = Track.of(each, camera=self._camera, run=self._run, seq=next(self._numbers), shape=shape)
            self.tracks.add(self._stamped(track), self._camera, self._series)

    def end_episodes(self, reason: str) -> None:
        """Ends those that the frame loop has not, as of their last checkpoint."""
        self._add_ends(self.episodes.take_ends(), reason)

    def continue_from(self, earlier: OutboxStatus) -> None:
        """Counts on from an earlier run's last status, in case the card has not kept its count."""
        has_lost_count = not self._has_saved_count and (self.problem or self._was_damaged)
        if earlier.series == self._series or has_lost_count:
            self._series = earlier.series
            self.events.continue_from(earlier.event.seq, self._series)
            self.tracks.continue_from(earlier.track.seq, self._series)

    def export(self) -> Export:
        events, tracks = ((queue.counts, queue.contents()) for queue in self._queues.values())
        return Export(self._camera, self._series, events, tracks)

    def take_over(self, other: Export) -> None:
        """Adds another outbox's messages. Under the same name, the count that is further on continues."""
        is_further = other.camera == self._camera and other.events[0].seq > self.events.counts.seq
        if is_further:
            self._series = other.series
        for queue, (counts, contents) in ((self.events, other.events), (self.tracks, other.tracks)):
            queue.counts.dropped = max(queue.counts.dropped, counts.dropped)
            queue.merge(contents, self._camera, self._series, last_seq=counts.seq if is_further else None)

    def expire(self) -> None:
        """Forgets what was sent too long ago, and saves the clock that tells."""
        if self._file and any(queue.cursor for queue in self._queues.values()):
            with suppress(sqlite3.Error):
                for table, queue in self._queues.items():
                    queue.expire(self._file.first_to_keep(table, KEEP_SECONDS))
            self._saved_ledger = None
            self.save()

    def save(self) -> None:
        """Writes nothing if nothing has changed. A failure becomes `problem`, and loses nothing."""
        try:
            try:
                self._write()
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
                self._salvage()
                self._was_damaged = True
                kept = self.path.replace(self.path.with_name(f"{self.path.name}.damaged"))
                log.error("The outbox was damaged, and is kept as %s", kept)
                self._write()
            self.problem = None
        except (OSError, sqlite3.Error) as error:
            self.problem = f"events are held in memory only, since {_explain(error, self.path)}"

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _stamped(self, message: Message) -> Entry[Message]:
        return Entry(message, self._clock.state_that_gave(message.time))

    def _add_ends(self, ends: dict[str, Entry[Event]], reason: str) -> None:
        for end in reversed(ends.values()):  # so that zones' episodes nest within the frame's
            self.events.add(end.changed(reason=reason), self._camera, self._series)

    def _read(self, table: str, position: int) -> bytes | None:
        entry = self._file.entry(table, position) if self._file else None
        self._found_damage |= entry is None
        return entry

    def _write(self) -> None:
        if self._file and self._file.is_deleted:
            self._salvage()
        elif self._found_damage and not self.problem:  # It may hide rows that are written beside it.
            raise DamagedFileError
        file = self._file or self._open()
        ledger = encode(_Ledger(self._series, self.events.counts, self.tracks.counts, self.episodes.ends))
        if ledger != self._saved_ledger:
            file.write(ledger, {table: queue.changes() for table, queue in self._queues.items()})
            self._saved_ledger = ledger
            for queue in self._queues.values():
                queue.mark_saved()

    def _open(self) -> OutboxFile:
        """Loads what earlier runs left. If the file was out of reach at first, this run's messages follow."""
        file = OutboxFile(self.path)
        try:
            stored = _decode_ledger(file.ledger())
            ledger = stored or _Ledger()
            counts = {"events": ledger.events, "tracks": ledger.tracks}
            spans = {table: None if counts[table].last else file.span(table) for table in counts}
        except BaseException:
            file.close()
            raise
        in_memory = self.export()
        self._file, self._saved_ledger = file, None
        if stored or any(spans.values()):
            self._series, self._has_saved_count = ledger.series, stored is not None
            for table, queue in self._queues.items():
                queue.load(counts[table], spans[table])
            self._add_ends(ledger.ends, "restart")
            self.take_over(in_memory)
        return file

    def _salvage(self) -> None:
        for queue in self._queues.values():
            queue.salvage()
        self._found_damage = False
        self.close()


def outbox_path(state_dir: Path, camera: str) -> Path:
    return state_file(state_dir, "outbox-{}.sqlite3", camera)


def move_outbox(old: Settings, new: Settings) -> bool:
    """Moves it to another name, folder or both. False if either file is out of reach."""
    source, target = outbox_path(old.state_dir, old.name), outbox_path(new.state_dir, new.name)
    if not source.exists() or source.resolve() == target.resolve():
        return True
    with (
        closing(Outbox(old.state_dir, old.name, run="move")) as former,
        closing(Outbox(new.state_dir, new.name, run="move")) as present,
    ):
        if not former.is_open:
            former.save()  # sets a damaged file aside
        if not (former.is_open and present.is_open):
            return False
        present.take_over(former.export())
        present.save()
        if present.problem:
            return False
        with suppress(OSError):  # on a read-only card it stays, and ids keep it from being taken twice
            source.unlink()
            source.with_name(f"{source.name}-journal").unlink()
    return True


def _decode_ledger(stored: bytes | None) -> _Ledger | None:
    try:
        return msgspec.json.decode(stored, type=_Ledger) if stored else None
    except (msgspec.DecodeError, UnicodeError):
        return None


def _explain(error: Exception, path: Path) -> str:
    if isinstance(error, BlockingIOError):
        return f"another daemon with this name is using {path}"
    return f"{path} cannot be written ({getattr(error, 'strerror', error)}): check the card and state_dir"
