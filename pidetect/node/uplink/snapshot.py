"""The one picture that can leave a camera over MQTT."""

from pidetect.frame import Frame
from pidetect.node.privacy import blacked_out
from pidetect.settings.scene import Polygon

LONGEST_SIDE = 1024
QUALITY = 80
"""With the size above, this keeps even noise within a broker's packet limit."""


def jpeg_of(frame: Frame, ignore: tuple[Polygon, ...]) -> bytes:
    """Ignored areas are black, since nothing in them is published."""
    import cv2

    picture = blacked_out(frame, ignore).bgr()
    scale = min(LONGEST_SIDE / max(frame.width, frame.height), 1)
    size = (max(round(frame.width * scale), 1), max(round(frame.height * scale), 1))
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
