"""One topic's messages in the outbox, in order: those that were sent and are kept, then those that wait."""

import logging
from collections.abc import Callable, Collection, Iterator
from typing import Generic, NamedTuple

from msgspec import DecodeError, Struct
from msgspec.json import Decoder

from pidetect.mqtt.messages import encode
from pidetect.node.uplink.outbox_entry import Entry, Message
from pidetect.node.uplink.outbox_file import Changes, EncodedEntry, Span
from pidetect.node.uplink.wall_clock import ClockState

log = logging.getLogger(__name__)

MAX_MESSAGES = 20_000
"""For each topic. Events and tracks together then take about 30 MB."""


class QueueLedger(Struct):
    """A queue's part of the ledger. Positions run from `first` to `last`, and those after `sent` wait."""

    seq: int = 0
    dropped: int = 0
    first: int = 1
    sent: int = 0
    last: int = 0
    last_id: str = ""


class Contents(NamedTuple):
    sent: list[EncodedEntry]
    waiting: list[EncodedEntry]


class OutboxQueue(Generic[Message]):
    """Rows are in memory only until they are saved, so a card that refuses them stops nothing."""

    def __init__(self, kind: type[Message], read: Callable[[int], bytes | None]) -> None:
        """`read` gives the saved entry at a position."""
        self.counts = QueueLedger()
        self._read = read
        self._decoder: Decoder[Entry[Message]] = Decoder(Entry[kind])  # type: ignore[valid-type]
        self._unsaved: dict[int, EncodedEntry] = {}
        self._saved_sent = 0
        self._inherited_seq = 0
        """The last number that came from earlier runs."""

    @property
    def waiting(self) -> int:
        return self.counts.last - self.counts.sent

    @property
    def cursor(self) -> str | None:
        """Names the newest message, for `after`."""
        counts = self.counts
        return f"{counts.last}/{counts.last_id}" if counts.first <= counts.last else None

    def add(self, entry: Entry[Message], camera: str, series: str) -> None:
        self.counts.seq += 1
        self._append(_encoded(entry.changed(camera=camera, series=series, seq=self.counts.seq)))

    def oldest_waiting(self, count: int) -> list[Message]:
        present = ClockState.now()
        messages: list[Message] = []
        for position in range(self.counts.sent + 1, self.counts.last + 1):
            entry = self._entry(position)
            if len(messages) == count or (messages and not entry):
                break
            if entry:
                messages.append(entry.corrected(present).to_send())
            else:
                self._drop(position, "A message in the outbox was damaged, and is dropped")
        return messages

    def mark_sent(self, ids: Collection[str]) -> None:
        present = ClockState.now()
        while self.waiting and (entry := self._entry(self.counts.sent + 1)) and entry.message.id in ids:
            self.counts.sent += 1
            if (corrected := entry.corrected(present)) is not entry:
                self._unsaved[self.counts.sent] = _encoded(corrected)

    def after(self, cursor: str | None) -> Iterator[tuple[str, Message]]:
        """Each later message with its cursor, sent or not. An unknown cursor gives them all."""
        present = ClockState.now()
        for position in range(self._position_of(cursor) + 1, self.counts.last + 1):
            if entry := self._entry(position):
                if position > self.counts.sent or entry.clock.unset:
                    entry = entry.corrected(present)
                yield f"{position}/{entry.message.id}", entry.to_send()

    def continue_from(self, seq: int, series: str) -> None:
        """If `seq` is past what earlier runs left, numbers this run's messages to follow it."""
        added = self.counts.seq - self._inherited_seq
        if seq <= self._inherited_seq:
            return
        self._inherited_seq, self.counts.seq = seq, seq + added
        for back in range(min(added, self.waiting)):
            if entry := self._entry(position := self.counts.last - back):
                self._unsaved[position] = _encoded(entry.changed(series=series, seq=self.counts.seq - back))

    def expire(self, first_to_keep: int | None) -> None:
        """None means that every saved row is old."""
        first_unsent = self._saved_sent + 1
        self.counts.first = max(self.counts.first, min(first_to_keep or first_unsent, first_unsent))

    def changes(self) -> Changes:
        return Changes(self.counts.first, self._unsaved, range(self._saved_sent + 1, self.counts.sent + 1))

    def mark_saved(self) -> None:
        self._unsaved, self._saved_sent = {}, self.counts.sent

    def load(self, counts: QueueLedger, span: Span | None = None) -> None:
        """Becomes the queue that a file holds. `span` stands in for positions that `counts` lacks."""
        self.counts = counts
        self._unsaved = {}
        if span:
            counts.first, counts.sent, counts.last = span
            if newest := self._entry(counts.last):
                counts.seq, counts.last_id = max(counts.seq, newest.message.seq), newest.message.id
        self.mark_saved()

    def contents(self) -> Contents:
        """All that can be read, in memory."""
        counts = self.counts
        return Contents(
            self._encoded_range(counts.first, counts.sent), self._encoded_range(counts.sent + 1, counts.last)
        )

    def salvage(self) -> None:
        """Takes all that can be read into memory, since the file is about to go."""
        self._rewrite(self._readable_contents())

    def merge(self, other: Contents, camera: str, series: str, last_seq: int | None) -> None:
        """Adds those that it lacks. The ones that wait are numbered on from its own, or up to `last_seq`."""
        waiting = []
        if other.sent or other.waiting:
            own = self._readable_contents()
            known = {row.id for row in own.sent + own.waiting}
            sent, waiting = ([row for row in rows if row.id not in known] for rows in other)
            self._rewrite(Contents(own.sent + sent, own.waiting))
        if last_seq is not None:
            self.counts.seq = last_seq - len(waiting)
        for row in waiting:
            self.add(self._decoder.decode(row.entry), camera, series)
        self._inherited_seq = self.counts.seq

    def _readable_contents(self) -> Contents:
        """Counts the others as dropped."""
        contents = self.contents()
        self.counts.dropped += self.waiting - len(contents.waiting)
        return contents

    def _rewrite(self, contents: Contents) -> None:
        """Replaces the queue's rows. Their positions are new, so every cursor becomes unknown."""
        self.counts.first, self.counts.sent, self._unsaved = self.counts.last + 1, self.counts.last, {}
        for row in contents.sent:
            self.counts.sent += 1
            self._append(row)
        for row in contents.waiting:
            self._append(row)

    def _append(self, row: EncodedEntry) -> None:
        counts = self.counts
        counts.last, counts.last_id = counts.last + 1, row.id
        self._unsaved[counts.last] = row
        if counts.last - counts.first >= MAX_MESSAGES:
            if counts.first > counts.sent:
                self._drop(counts.first, "The outbox is full, and drops its oldest message")
            self._unsaved.pop(counts.first, None)
            counts.first += 1

    def _drop(self, position: int, why: str) -> None:
        self.counts.sent = position
        self.counts.dropped += 1
        log.warning(why, extra={"PIDETECT_PROBLEM": "outbox"})

    def _position_of(self, cursor: str | None) -> int:
        counts = self.counts
        digits, _, message_id = (cursor or "").partition("/")
        position = int(digits) if digits.isdecimal() else 0
        entry = self._entry(position) if counts.first <= position <= counts.last else None
        return position if entry and entry.message.id == message_id else counts.first - 1

    def _encoded_range(self, first: int, last: int) -> list[EncodedEntry]:
        return [_encoded(entry) for position in range(first, last + 1) if (entry := self._entry(position))]

    def _entry(self, position: int) -> Entry[Message] | None:
        stored = self._unsaved[position].entry if position in self._unsaved else self._read(position)
        try:
            return self._decoder.decode(stored) if stored else None
        except (DecodeError, UnicodeError):
            return None


def _encoded(entry: Entry[Message]) -> EncodedEntry:
    return EncodedEntry(entry.message.id, encode(entry))
