"""The coordinator's parts, put together. The web server reads them through this."""

import sqlite3
from contextlib import ExitStack, closing, suppress

from pidetect.coordinator.fleet import Fleet
from pidetect.coordinator.live import Live
from pidetect.coordinator.message_counter import MessageCounter
from pidetect.coordinator.pictures import Pictures
from pidetect.coordinator.recorder import Recorder
from pidetect.coordinator.seq_gaps import gaps_of
from pidetect.coordinator.session import sole_use_of
from pidetect.database import open_for_reading
from pidetect.mqtt.messages import Event, Track
from pidetect.recognition.recogniser import Recogniser
from pidetect.settings.schema import Settings
from pidetect.version import VERSION

HISTORY_FILE = "history.sqlite3"
PICTURES_FILE = "pictures.sqlite3"
GALLERY_FILE = "gallery.sqlite3"
FIRST_ATTEMPT_SECONDS = 5.0
"""How long the start waits for the broker."""


class Hub:
    """Subscribed on return if the broker is there, so whatever is published from then on is seen."""

    def __init__(self, settings: Settings) -> None:
        self.history_path = settings.state_dir / HISTORY_FILE
        self.fleet = Fleet()
        self._counter = MessageCounter()
        self._retention_days = days = settings.coordinator.retention_days
        with ExitStack() as parts:
            parts.enter_context(sole_use_of(settings.state_dir))
            self.recogniser = parts.enter_context(
                closing(Recogniser(settings.state_dir / GALLERY_FILE, days))
            )
            self.pictures = Pictures(
                settings.state_dir / PICTURES_FILE, days, settings.coordinator.photo_megabytes
            )
            parts.callback(self.pictures.close)
            self._recorder = parts.enter_context(
                closing(Recorder(settings, self.history_path, self.fleet, self._counter))
            )
            self._live = Live(
                settings, self.fleet, self._recorder, self.recogniser, self.pictures, self._counter
            )
            parts.callback(self._live.connection.close)
            self._live.connection.start(FIRST_ATTEMPT_SECONDS)
            self._recorder.connection.start(0 if self._live.connection.problem else FIRST_ATTEMPT_SECONDS)
            self._parts = parts.pop_all()
        self.remote = self._live.remote

    def close(self) -> None:
        self._parts.close()

    def cameras(self) -> list[dict[str, object]]:
        gaps = {}
        # The live view needs no history, which a full disk may have kept from being made.
        with suppress(sqlite3.Error), closing(open_for_reading(self.history_path)) as database:
            gaps = gaps_of(database, self.fleet.names())
        return self.fleet.summaries(gaps)

    def problems(self) -> list[str]:
        # The live connection comes first, since the other may still be on its first attempt.
        broker = self._live.connection.problem or self._recorder.connection.problem
        return [problem for problem in (broker, self._recorder.problem) if problem]

    def health(self) -> dict[str, object]:
        return {
            "version": VERSION,
            "connected": not self._live.connection.problem,
            "problems": self.problems(),
            "retention_days": self._retention_days,
            "received": self._counter.received,
            "rejected": self._counter.rejected,
            "last_rejection": self._counter.last_rejection,
            "stored_events": self._recorder.stored[Event],
            "stored_tracks": self._recorder.stored[Track],
            "duplicate_events": self._recorder.duplicates,
            "unanswered_fetches": self._recorder.catch_up.unanswered,
            "dropped_names": self.fleet.dropped_names,
            "gallery_changes": self.recogniser.changes,
            "photo_changes": self.pictures.photo_changes,
            "dropped_views": self.recogniser.dropped,
        }
