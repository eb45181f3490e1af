"""Events, from when they happen until the broker has them.

The queue is in memory and the file follows it, so a full or read-only card stops nothing.
"""

import logging
import sqlite3
import time
from collections import OrderedDict
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from pidetect.mqtt.messages import Event, encode
from pidetect.node.uplink.outbox_file import OutboxFile, is_damage, set_aside
from pidetect.node.uplink.wall_clock import ClockState
from pidetect.scene.observation import SceneEvent
from pidetect.settings.places import state_file

log = logging.getLogger(__name__)

MOST_EVENTS = 20_000
RETRY_SECONDS = 5
LONGEST_CHECKPOINT_SECONDS = 60


class _Entry(Struct):
    event: Event
    clock: ClockState


class _Ledger(Struct):
    seq: int = 0
    dropped: int = 0
    ends: dict[str, _Entry] = field(default_factory=dict)
    """For each open episode, the `end` to send if this run is cut short."""


def outbox_path(state_dir: Path, camera: str) -> Path:
    return state_file(state_dir, "outbox-{}.sqlite3", camera)


class Outbox:
    def __init__(self, state_dir: Path, camera: str, run: str) -> None:
        self.problem: str | None = None
        self._path = outbox_path(state_dir, camera)
        self._camera = camera
        self._run = run
        self._entries: OrderedDict[str, bytes] = OrderedDict()
        self._ledger = _Ledger()
        self._clock = ClockState.now()
        self._started: dict[str, float] = {}
        self._file: OutboxFile | None = None
        self._loaded = False
        self._added: dict[str, bytes] = {}
        self._removed: list[str] = []
        self._saved_at = 0.0
        self._save()

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def dropped(self) -> int:
        return self._ledger.dropped

    @property
    def moving(self) -> set[str | None]:
        """The zones that have an open episode, and None if the whole frame has."""
        return {end.event.zone for end in self._ledger.ends.values()}

    def add(self, happened: list[SceneEvent]) -> None:
        present = ClockState.now()
        for each in happened:
            self._clock = clock = present.or_earlier(self._clock, each.time)
            event = Event.of(each, camera=self._camera, run=self._run, seq=self._ledger.seq + 1)
            episode = str(event.episode)
            if event.type == "start":
                end = replace(event, id=f"{episode}-end", type="end", duration=0.0)
                self._ledger.ends[episode] = _Entry(end, clock)
                self._started[episode] = time.monotonic()
            elif event.type == "end" and not self._forget_episode(episode):
                continue  # `end_episodes` was first
            self._append(_Entry(event, clock))
        self._save()

    def end_episodes(self, reason: str) -> None:
        """End those that the frame loop has not, as of their last checkpoint."""
        if self._ledger.ends:
            self._append_ends(self._ledger, reason)
            self._started.clear()
            self._save()

    def take_over(self, former: "Outbox") -> bool:
        """Move here what waits under the camera's former name. False if either file is out of reach."""
        if self.problem or former.problem:
            return False
        for event_id, stored in former._entries.items():
            if event_id not in self._entries:  # as it is if the power failed halfway through an earlier move
                entry = msgspec.json.decode(stored, type=_Entry)
                event = replace(entry.event, camera=self._camera, seq=self._ledger.seq + 1)
                self._append(_Entry(event, entry.clock))
        self._save()
        if self.problem:
            return False
        former.remove(list(former._entries))
        return True

    def oldest(self, count: int) -> list[Event]:
        """With their times corrected, if the clock has been set since."""
        present = ClockState.now()
        events = []
        for stored in islice(self._entries.values(), count):
            entry = msgspec.json.decode(stored, type=_Entry)
            when, uncertain = entry.clock.correct(entry.event.time, present)
            events.append(replace(entry.event, time=max(when, 0), time_uncertain=uncertain))
        return events

    def remove(self, ids: list[str]) -> None:
        for each in ids:
            self._discard(each)
        if self._file:
            self._save()

    def tend(self, now: float, frame: int) -> None:
        """Retry a failed file, and note how long open episodes have lasted. Idle, it writes nothing."""
        unsaved_for = now - self._saved_at
        if self._started:
            # Ever more seldom, to spare the card: after a power cut a duration is a little short.
            youngest = now - max(self._started.values())
            if unsaved_for >= min(max(youngest / 4, 1), LONGEST_CHECKPOINT_SECONDS):
                self._checkpoint(now, frame)
        elif self.problem and unsaved_for >= RETRY_SECONDS:
            self._save()

    def close(self) -> None:
        if self.problem:
            self._save()
        self._close_file()

    def _checkpoint(self, now: float, frame: int) -> None:
        clock, when = ClockState.now(), round(time.time(), 3)
        for episode, started in self._started.items():
            end = self._ledger.ends[episode].event
            end = replace(end, time=when, frame=frame, duration=round(now - started, 3))
            self._ledger.ends[episode] = _Entry(end, clock)
        self._save()

    def _forget_episode(self, episode: str) -> bool:
        self._started.pop(episode, None)
        return self._ledger.ends.pop(episode, None) is not None

    def _append_ends(self, ledger: _Ledger, reason: str) -> None:
        while ledger.ends:
            _, entry = ledger.ends.popitem()  # the last first, so that zones nest within the frame
            self._append(replace(entry, event=replace(entry.event, seq=self._ledger.seq + 1, reason=reason)))

    def _append(self, entry: _Entry) -> None:
        self._ledger.seq = entry.event.seq
        self._entries[entry.event.id] = self._added[entry.event.id] = encode(entry)
        while len(self._entries) > MOST_EVENTS:
            self._discard(next(iter(self._entries)))
            self._ledger.dropped += 1
            log.warning(
                "The outbox is full, and drops its oldest event", extra={"PIDETECT_PROBLEM": "outbox"}
            )

    def _discard(self, event_id: str) -> None:
        if self._entries.pop(event_id, None) and not self._added.pop(event_id, None):
            self._removed.append(event_id)

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        try:
            try:
                self._write()
            except (sqlite3.Error, msgspec.DecodeError) as error:
                if isinstance(error, sqlite3.Error) and not is_damage(error):
                    raise
                self._close_file()
                set_aside(self._path)
                self._write()
            self.problem = None
        except (OSError, sqlite3.Error) as error:
            self._close_file()
            self.problem = f"events are held in memory only, since {_explain(error, self._path)}"
        self._added, self._removed = {}, []

    def _write(self) -> None:
        if self._file:
            self._file.write(encode(self._ledger), self._added.items(), self._removed)
            return
        self._file = OutboxFile(self._path)
        if not self._loaded:
            self._load(*self._file.read())
        # Whatever went wrong before, the file may have missed changes, or be another file.
        self._file.write(encode(self._ledger), self._entries.items(), removed=None)

    def _load(self, ledger: bytes | None, rows: list[tuple[str, bytes]]) -> None:
        """Take over what earlier runs left. If the file was out of reach at first, this run has some too."""
        earlier = msgspec.json.decode(ledger, type=_Ledger) if ledger else _Ledger()
        for _, stored in rows:
            msgspec.json.decode(stored, type=_Entry)
        self._entries = OrderedDict([*rows, *self._entries.items()])
        self._ledger.seq = max(self._ledger.seq, earlier.seq)
        self._ledger.dropped += earlier.dropped
        self._append_ends(earlier, "restart")
        self._loaded = True

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def _explain(error: Exception, path: Path) -> str:
    if isinstance(error, BlockingIOError):
        return f"another daemon with this name is using {path}"
    return f"{path} cannot be written ({getattr(error, 'strerror', error)}): check the card and state_dir"
