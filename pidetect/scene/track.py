"""One thing that is being followed."""

from pidetect.scene.blobs import Blob
from pidetect.scene.boxes import Box, centre, moved

SMOOTHING_SECONDS = 0.2


class Track:
    def __init__(self, number: int, blob: Blob, clock: float) -> None:
        self.id = number
        self.box, self.area = blob
        self.born = self.seen = clock
        self.velocity = 0j
        self.confirmed = False

    def expected(self, clock: float) -> Box:
        return moved(self.box, self.velocity * (clock - self.seen))

    def update(self, blob: Blob, clock: float) -> None:
        elapsed = clock - self.seen
        if elapsed > 0:
            measured = (centre(blob.box) - centre(self.box)) / elapsed
            self.velocity += (measured - self.velocity) * elapsed / (elapsed + SMOOTHING_SECONDS)
        self.box, self.area = blob
        self.seen = clock
