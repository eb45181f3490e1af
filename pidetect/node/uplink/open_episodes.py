"""For each episode that has started, the `end` to send if this run cannot send the real one."""

import time

from pidetect.mqtt.messages import Event
from pidetect.node.uplink.outbox_entry import Entry
from pidetect.node.uplink.wall_clock import ClockState

CHECKPOINT_SHARE = 0.25
"""Checkpoints come this share of an episode's age apart, so a power cut shortens it by a fifth at most."""
CHECKPOINT_SECONDS = (1, 60)
"""The least and the greatest time between them. They spare the card."""


class OpenEpisodes:
    def __init__(self) -> None:
        self.ends: dict[str, Entry[Event]] = {}
        self._started: dict[str, float] = {}

    def follow(self, entry: Entry[Event]) -> bool:
        """False for the end of an episode that `take_ends` has already ended."""
        episode = str(entry.message.episode)
        if entry.message.type == "start":
            self.ends[episode] = entry.changed(id=f"{episode}-end", type="end", duration=0.0, objects=())
            self._started[episode] = time.monotonic()
        elif entry.message.type == "end":
            self._started.pop(episode, None)
            return self.ends.pop(episode, None) is not None
        return True

    def seconds_to_checkpoint(self) -> float:
        """Only while `ends` has some."""
        least, greatest = CHECKPOINT_SECONDS
        return min(max((time.monotonic() - max(self._started.values())) * CHECKPOINT_SHARE, least), greatest)

    def checkpoint(self, frame: int) -> None:
        clock, now = ClockState.now(), round(time.time(), 3)
        for episode, started in self._started.items():
            duration = round(time.monotonic() - started, 3)
            end = self.ends[episode].changed(time=now, frame=frame, duration=duration)
            self.ends[episode] = Entry(end.message, clock)

    def take_ends(self) -> dict[str, Entry[Event]]:
        ends, self.ends, self._started = self.ends, {}, {}
        return ends
