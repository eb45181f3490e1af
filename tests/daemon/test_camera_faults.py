from tests.support.broker import wait_until
from tests.support.daemon import assert_whole_history

STATUS, EVENT, MOTION = (f"pidetect/porch/{kind}" for kind in ("status", "event", "motion"))
FOREGROUND, AVAILABILITY = "pidetect/porch/foreground", "pidetect/porch/availability"


def test_a_silent_camera_is_reported_and_reopened(broker, listener, start):
    daemon = start(broker, scene="moving")
    listener.wait_for(MOTION, "ON")
    daemon.order(camera="stalled")
    stalled = listener.wait_for(STATUS, lambda status: status["health"] == "stalled")
    end = listener.wait_for(EVENT, lambda event: event.get("reason") == "camera_lost")
    assert "delivers no frames" in stalled["problems"][0]
    assert listener.latest(MOTION) == "OFF"
    wait_until(lambda: listener.latest(FOREGROUND)["keypoints"] == [])

    daemon.order(camera="ok")
    listener.wait_for(STATUS, lambda status: status["health"] == "ok" and status["time"] > stalled["time"])
    listener.wait_for(EVENT, lambda event: event["type"] == "start" and event["frame"] > end["frame"])
    assert daemon.stop() == 0
    listener.wait_for(AVAILABILITY, "offline")
    assert_whole_history(listener.values(EVENT))
    frames = [message["frame"] for message in listener.values(FOREGROUND)]
    assert frames == sorted(frames)


def test_a_hung_camera_is_reported_and_does_not_hold_up_a_stop(broker, listener, start):
    daemon = start(broker, scene="moving", constants={"node.feed.STALL_SECONDS": 1})
    listener.wait_for(MOTION, "ON")
    daemon.order(camera="hung")
    listener.wait_for(STATUS, lambda status: status["health"] == "stalled")
    assert daemon.stop() == 0
    listener.wait_for(AVAILABILITY, "offline")
    assert_whole_history(listener.values(EVENT))
    assert listener.latest(MOTION) == "OFF"
    assert listener.latest(FOREGROUND)["keypoints"] == []


def test_a_camera_that_stays_hung_ends_the_process_for_a_restart(broker, listener, start):
    daemon = start(broker, constants={"node.daemon.STUCK_SECONDS": 1})
    listener.wait_for(AVAILABILITY)
    daemon.order(camera="hung")
    assert daemon.wait() == 1
    assert "has not answered" in daemon.log.splitlines()[-1]
    listener.wait_for(AVAILABILITY, "offline")


def test_reopening_200_times_leaks_nothing_and_logs_little(broker, listener, start):
    daemon = start(broker, camera="lost", period=0.002)
    warm = daemon.wait_for_status(lambda status: status["frames"] > 50)
    listener.wait_for(AVAILABILITY)
    memory, threads, descriptors = daemon.usage()
    daemon.wait_for_status(lambda status: status["frames"] > warm["frames"] + 200)  # one frame a time
    wait_until(lambda: daemon.usage()[1] <= threads and daemon.usage()[2] <= descriptors)
    assert daemon.usage()[0] - memory < 1000
    assert daemon.log.count("was lost") <= 5


def test_an_unplugged_camera_is_named_with_its_remedy_until_it_returns(broker, listener, start):
    daemon = start(broker)
    listener.wait_for(AVAILABILITY)
    daemon.order(camera="missing")
    missing = listener.wait_for(STATUS, lambda status: status["health"] == "stalled")
    assert missing["problems"] == ["the rigged camera is missing: plug it in"]
    daemon.order(camera="ok")
    listener.wait_for(STATUS, lambda status: status["health"] == "ok" and status["time"] > missing["time"])
    assert daemon.log.count("plug it in") == 1


def test_frames_that_come_three_times_too_fast_are_skipped_and_counted(broker, listener, start):
    settings = {"camera.source": "mock", "camera.fps": 60}
    daemon = start(broker, settings, delay=3 / 60, constants={"node.health.RATE_SECONDS": 1})
    status = listener.wait_for(STATUS, lambda status: status["health"] == "degraded")
    assert "lower camera.fps" in status["problems"][0]
    later = daemon.wait_for_status(lambda later: later["frames"] > status["frames"] + 20)
    frames, dropped = (later[key] - status[key] for key in ("frames", "dropped"))
    assert dropped > 1.5 * frames
    assert daemon.stop() == 0
