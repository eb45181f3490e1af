"""What is asked of the frame loop while it waits for a frame applies to that very frame."""

import threading
from unittest.mock import Mock

import numpy as np
import pytest

from pidetect.frame import Frame
from pidetect.node.feed import RecordingEndedError
from pidetect.node.frame_loop import FrameLoop
from pidetect.settings.load import changed
from pidetect.settings.remote_changes import WHOLE_PICTURE
from pidetect.settings.schema import Settings

SETTINGS = changed(Settings(), {"detector.mode": "framediff"})
EMPTY = np.zeros((60, 80), np.uint8)
FURNISHED = np.pad(np.full((20, 20), 200, np.uint8), ((20, 20), (30, 30)))


def foreground_in_the_last(*steps):
    """Each step is a picture, or something to do during the wait for the next."""
    uplink, ended = Mock(), threading.Event()
    loop = FrameLoop(SETTINGS, uplink, Mock(), on_change=ended.set)

    def frames():
        for index, step in enumerate(steps):
            if callable(step):
                step(loop)
            else:
                yield Frame(index, index, index, (step,))
        raise RecordingEndedError

    loop.feed = Mock(read=frames().__next__)
    loop.start(wait_for_camera=False, on_ready=lambda: None)
    ended.wait()
    assert loop.error is None
    return uplink.foreground.offer.call_args.args[1].has_foreground


@pytest.mark.parametrize(
    "steps",
    [
        (lambda loop: loop.pause(True),),
        (lambda loop: loop.pause(True), FURNISHED, lambda loop: loop.pause(False)),
        (lambda loop: loop.configure(changed(SETTINGS, {"scene.ignore": WHOLE_PICTURE})),),
    ],
    ids=["pause", "resume", "ignore"],
)
def test_no_frame_is_published_under_the_old_state(steps):
    assert foreground_in_the_last(EMPTY, EMPTY, FURNISHED)
    assert not foreground_in_the_last(EMPTY, EMPTY, *steps, FURNISHED)
