"""The window against a model of a link: a queue that drains at a fixed rate, some distance away."""

from collections import deque

import pytest

from pidetect.node.uplink.window import Window

SIZE, SECONDS = 3000, 60


def delays(fps, capacity, round_trip):
    """Seconds in the queue for each message sent, when the link carries `capacity` times the stream."""
    answers, waits = deque(), []
    now = free_at = 0.0

    def probe():
        answers.append(max(free_at, now) + round_trip)

    window = Window(probe)
    for frame in range(fps * SECONDS):
        now = frame / fps
        while answers and answers[0] <= now:
            window.answered(answers.popleft())
        if window.has_room(now):
            free_at = max(free_at, now) + 1 / (fps * (capacity if now > 2 else 100))
            waits.append(free_at - now)
            window.sent(SIZE, now)
    return waits


@pytest.mark.parametrize("fps", [15, 60])
@pytest.mark.parametrize("round_trip", [0.001, 0.1, 0.5])
@pytest.mark.parametrize("capacity", [1.2, 100])
def test_a_link_that_keeps_up_loses_nothing(fps, capacity, round_trip):
    assert len(delays(fps, capacity, round_trip)) == fps * SECONDS


@pytest.mark.parametrize("fps", [15, 60])
@pytest.mark.parametrize("round_trip", [0.001, 0.1, 0.5])
@pytest.mark.parametrize("capacity", [0.1, 0.25, 0.5])
def test_a_slow_link_is_kept_busy_with_fresh_messages(fps, capacity, round_trip):
    waits = delays(fps, capacity, round_trip)
    assert len(waits) > 0.7 * capacity * fps * SECONDS
    assert max(waits) < (0.9 + round_trip) / capacity
    assert max(waits[len(waits) // 2 :]) < 1.2 + 1 / (fps * capacity) + round_trip
