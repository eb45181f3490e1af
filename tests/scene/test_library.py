import pytest

import pidetect
from pidetect.errors import FrameError, SettingsError
from tests.support.recordings import FPS, shots_of


@pytest.fixture(scope="module")
def shots():
    return shots_of("walker")


def test_a_users_frames_give_objects_events_and_tracks(shots):
    detector = pidetect.MotionDetector({"scene.lines.gate": [[0.5, 1], [0.5, 0]]}, fps=FPS)
    observations = [detector.process(shot.bgr) for shot in shots[:75]]
    (start,) = [event for each in observations for event in each.events]
    (cross,) = [event for each in observations for event in each.tracks]
    assert (start.type, start.time) == ("start", pytest.approx(start.frame / FPS))
    assert (cross.direction, cross.object) == ("right", start.objects[0].id)
    assert observations[-1].motion and observations[-1].objects[0].confirmed
    (end,), (done,) = detector.finish()
    assert (end.reason, done.type) == ("stopped", "done")


def test_events_carry_the_users_times_and_a_step_back_loses_nothing(shots):
    detector = pidetect.MotionDetector(fps=FPS)
    times = [shot.time + (5000 if shot.index < 60 else 1000) for shot in shots]
    observations = [detector.process(shot.bgr[..., 1], time) for shot, time in zip(shots, times, strict=True)]
    start, end = [event for each in observations for event in each.events]
    (done,) = [event for each in observations for event in each.tracks]
    assert (start.time, end.time) == (times[start.frame], times[end.frame])
    assert done.duration == pytest.approx(4, abs=0.5)


def test_bad_input_is_refused(shots):
    with pytest.raises(SettingsError, match="min_area"):
        pidetect.MotionDetector({"scene": {"min_area": 2}})
    with pytest.raises(SettingsError, match="fps"):
        pidetect.MotionDetector(fps=0)
    with pytest.raises(FrameError, match="uint8"):
        pidetect.MotionDetector().process(shots[0].bgr / 255)
