"""Answers one request about the past, from the history, the pictures and the gallery together."""

from contextlib import ExitStack, closing
from functools import cached_property
from sqlite3 import Connection
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec.structs import asdict

from pidetect.coordinator.pictures import layout_at, photo_of, read_photo
from pidetect.coordinator.queries.activity import find_activity
from pidetect.coordinator.queries.episodes import Episode, EpisodeFinder, EpisodeSearch
from pidetect.coordinator.queries.search import Period, SearchError
from pidetect.coordinator.queries.tracks import LEAD_SECONDS, object_ids, tracked_object
from pidetect.database import open_for_reading
from pidetect.recognition.gallery import LearnedObject
from pidetect.recognition.store import Sighting

if TYPE_CHECKING:
    from pidetect.coordinator.hub import Hub

THUMBNAIL_OBJECTS = 6
"""Objects of each episode in a list: as many as a thumbnail can show."""
REPLAY_OBJECTS = 100
"""Objects of an episode that is asked for alone."""


class Reader:
    """Use it in `with`, which closes the files that it opened."""

    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._files = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    @cached_property
    def history(self) -> Connection:
        return self._files.enter_context(closing(open_for_reading(self._hub.history_path)))

    @cached_property
    def episodes(self) -> EpisodeFinder:
        return EpisodeFinder(self.history, self._hub.fleet.places_in_motion())

    def with_tracks(self, episode: Episode, limit: int = THUMBNAIL_OBJECTS) -> dict[str, object]:
        """The episode with all that it takes to draw it."""
        ids = object_ids(self.history, episode, limit + 1)
        photo = photo_of(self._pictures, episode.camera, str(episode.episode), episode.start, episode.last)
        return asdict(episode) | {
            "tracks": [tracked_object(self.history, episode, each) for each in ids[:limit]],
            "more_tracks": len(ids) > limit,
            "layout": self._layout(episode.camera, episode.start),
            "photo": photo,
            "recognised": [
                {"id": each.id, "name": each.name}
                for each, sighting in self._sightings.get(episode.camera, ())
                if episode.start - LEAD_SECONDS <= sighting.last and sighting.first <= episode.last
            ],
        }

    def with_episodes(self, learned: LearnedObject) -> dict[str, object]:
        """The object, with the episode in which each of its sightings began."""
        sightings = [asdict(each) | {"episode": self._episode_at(each)} for each in learned.sightings]
        return asdict(learned) | {"sightings": sightings}

    def activity(self, period: Period) -> dict[str, object]:
        if period.camera is None:
            raise SearchError("give a camera")
        report = find_activity(self.history, period.camera, period.since, period.until).report()
        return report | {"layout": self._layout(period.camera, period.until)}

    def photo(self, number: int) -> bytes | None:
        return read_photo(self._pictures, number)

    def _episode_at(self, sighting: Sighting) -> dict[str, object] | None:
        until = sighting.last + LEAD_SECONDS
        search = EpisodeSearch(camera=sighting.camera, whole_frame=True, since=sighting.first, until=until)
        found = self.episodes.find(search).items
        return self.with_tracks(found[-1]) if found else None

    def _layout(self, camera: str, time: float) -> msgspec.Raw:
        return msgspec.Raw(layout_at(self._pictures, camera, time) or b"null")

    @cached_property
    def _pictures(self) -> Connection:
        return self._files.enter_context(closing(open_for_reading(self._hub.pictures.path)))

    @cached_property
    def _sightings(self) -> dict[str, list[tuple[LearnedObject, Sighting]]]:
        by_camera: dict[str, list[tuple[LearnedObject, Sighting]]] = {}
        for each in self._hub.recogniser.objects():
            for sighting in each.sightings:
                by_camera.setdefault(sighting.camera, []).append((each, sighting))
        return by_camera
