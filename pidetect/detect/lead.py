"""Says which method leads in `auto`. Both always run, so a change of lead has no gap."""

from typing import NamedTuple

from pidetect.detect.frame_stats import FrameStats


class Leader(NamedTuple):
    mode: str
    reason: str


LEARNING = Leader("pbas", "learning the background")
TRUSTED = Leader("lfbbm+", "keypoints stay in place")
RESTLESS = Leader("pbas", "keypoints do not stay in place")
BARE = Leader("pbas", "too few keypoints")

# It takes more to trust keypoints again than to go on trusting them, so that the lead does not flap.
MOST_RESTLESS = 50
RESTLESS_TO_RETURN = 35
FEWEST_KEYPOINTS = 20
KEYPOINTS_TO_RETURN = 40
PATIENCE_SECONDS = 3.0


class Lead:
    def __init__(self) -> None:
        self._leader = LEARNING
        self._challenged = 0.0

    def follow(self, stats: FrameStats, elapsed: float) -> Leader:
        strict = self._leader in (RESTLESS, BARE)
        if stats.dynamic > (RESTLESS_TO_RETURN if strict else MOST_RESTLESS):
            due = RESTLESS
        elif stats.background_keypoints < (KEYPOINTS_TO_RETURN if strict else FEWEST_KEYPOINTS):
            due = BARE
        else:
            due = TRUSTED
        self._challenged = 0 if due is self._leader else self._challenged + elapsed
        if self._leader is LEARNING or self._challenged > PATIENCE_SECONDS:
            self._leader, self._challenged = due, 0
        return self._leader
