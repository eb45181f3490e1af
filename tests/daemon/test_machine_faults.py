import resource
import shutil
import signal
import time

import pytest

from tests.support.broker import Listener, Mosquitto, free_port, wait_until
from tests.support.daemon import assert_whole_history, first_copies

STATUS, EVENT, MOTION = (f"pidetect/porch/{kind}" for kind in ("status", "event", "motion"))
AVAILABILITY = "pidetect/porch/availability"
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]
YEARS = 3 * 365 * 86400


def has_problem(words):
    return lambda status: any(words in problem for problem in status["problems"])


def test_a_power_cut_during_an_event_is_made_good_by_the_next_run(broker, listener, start):
    daemon = start(broker, {"scene.zones.all": WHOLE}, scene="moving")
    began = listener.wait_for(EVENT)
    daemon.wait_for_status(lambda status: status["time"] > began["time"] + 2.5)
    daemon.kill()
    died = time.time()
    listener.wait_for(AVAILABILITY, "offline")

    daemon.order(scene="still")
    daemon.start()
    end = listener.wait_for(EVENT, lambda event: event.get("reason") == "restart" and event["zone"] is None)
    assert 0 < end["duration"] < died - began["time"]
    assert began["time"] < end["time"] < died
    assert_whole_history(listener.values(EVENT))
    assert [listener.latest(each) for each in (AVAILABILITY, MOTION, "+/+/zone/all/motion")] == [
        "online",
        "OFF",
        "OFF",
    ]


def test_events_from_an_outage_survive_kill_9_in_order(tmp_path, start):
    with Mosquitto(tmp_path, persistence=True) as broker:
        Listener(broker, session="history").close()
        broker.stop()
        daemon = start(broker, scene="busy", period=0.004)
        for queued in (3, 6):
            daemon.wait_for_status(lambda status, queued=queued: status["queued_events"] >= queued)
            daemon.kill()
            daemon.order(scene="busy" if queued == 3 else "still")
            daemon.start()
        broker.start()
        with Listener(broker, session="history") as listener:
            daemon.wait_for_status(lambda status: status["queued_events"] == 0)
            assert daemon.stop() == 0
            listener.wait_for(AVAILABILITY, "offline")
    assert len(listener.values(EVENT)) >= 6
    assert_whole_history(listener.values(EVENT))


def test_the_late_will_of_a_run_that_lost_power_is_put_right(broker, listener, start):
    start(broker)
    listener.wait_for(AVAILABILITY)
    listener.publish(AVAILABILITY, "offline", retain=True)
    wait_until(lambda: listener.values(AVAILABILITY) == ["online", "offline", "online"])


@pytest.mark.parametrize("state", ["copied", "shared"])
def test_two_clones_report_their_clash_and_do_not_evict_each_other(broker, listener, start, tmp_path, state):
    first = start(broker)
    listener.wait_for(AVAILABILITY)
    state_dir = first.state_dir if state == "shared" else shutil.copytree(first.state_dir, tmp_path / "clone")
    second = start(broker, {"state_dir": str(state_dir)}, scene="busy")
    for daemon in (first, second):
        daemon.wait_for_status(has_problem("name clash"))
        daemon.wait_for_log("name clash")
    listener.wait_for(STATUS, has_problem("name clash"))
    listener.wait_for(EVENT)
    assert "offline" not in listener.values(AVAILABILITY)
    assert [daemon.log.count("Connected") for daemon in (first, second)] == [1, 1]

    second.kill()
    listener.wait_for(AVAILABILITY, "offline")
    wait_until(
        lambda: listener.latest(AVAILABILITY) == "online" and listener.latest(STATUS)["health"] == "ok"
    )
    assert listener.latest(MOTION) == "OFF"


def test_cameras_of_one_user_share_the_default_state_folder_in_peace(broker, listener, start):
    names = ["porch", "front door", "küche"]
    daemons = [start(broker, {"name": name, "state_dir": None}, scene="busy") for name in names]
    for name, daemon in zip(names, daemons, strict=True):
        listener.wait_for(f"pidetect/{name}/event")
        assert daemon.stop() == 0
        last = listener.wait_for(f"pidetect/{name}/status", lambda status: status["health"] == "stopped")
        assert last["problems"] == []
        assert_whole_history(listener.values(f"pidetect/{name}/event"))


@pytest.mark.parametrize("step", [-10, YEARS])
def test_a_step_of_the_clock_upsets_no_timer_and_corrects_waiting_events(broker, start, step):
    broker.stop()
    began = time.time()
    daemon = start(broker, scene="busy", clock=-step)
    daemon.wait_for_status(lambda status: status["queued_events"] >= 3)
    daemon.order(clock=0)
    daemon.wait_for_status(lambda status: abs(status["time"] - time.time()) < 5)
    daemon.process.send_signal(signal.SIGSTOP)  # until the listener is back
    broker.start()
    with Listener(broker) as listener:
        daemon.process.send_signal(signal.SIGCONT)
        listener.wait_for(EVENT, lambda event: event["seq"] == 6)
    events = first_copies(listener.values(EVENT))
    assert all(began - 1 < event["time"] < time.time() for event in events)
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    assert all(4 < event["duration"] < 9 for event in events if event["type"] == "end")


def test_a_full_card_stops_nothing_and_is_used_again_when_it_has_room(broker, listener, start):
    daemon = start(broker, scene="busy")
    listener.wait_for(EVENT)
    _, most = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, most))
    full = listener.wait_for(STATUS, has_problem("in memory only"))
    listener.wait_for(EVENT, lambda event: event["time"] > full["time"])

    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (most, most))
    listener.wait_for(STATUS, lambda status: status["time"] > full["time"] and status["health"] == "ok")
    daemon.kill()
    daemon.start()
    listener.wait_for(EVENT, lambda event: not event["id"].startswith(full["run"]))
    assert daemon.stop() == 0
    listener.wait_for(STATUS, lambda status: status["health"] == "stopped")
    assert_whole_history(listener.values(EVENT))


def test_a_state_folder_that_cannot_be_written_stops_nothing(broker, listener, start):
    daemon = start(broker, {"state_dir": "/proc/pidetect"}, scene="busy")
    listener.wait_for(EVENT, lambda event: event["seq"] == 3)
    assert has_problem("/proc/pidetect")(listener.latest(STATUS))
    assert daemon.stop() == 0
    assert daemon.log.count("in memory only") == 1


def test_restarts_on_a_card_that_cannot_be_written_repeat_no_seq(broker, listener, start):
    daemon = start(broker, {"state_dir": "/proc/pidetect"}, scene="moving")
    for seq, end_run in ((1, daemon.kill), (2, daemon.stop), (4, daemon.kill)):
        listener.wait_for(EVENT, lambda event, seq=seq: event["seq"] == seq)
        end_run()
        daemon.start()
    listener.wait_for(EVENT, lambda event: event["seq"] == 5)
    events = first_copies(listener.values(EVENT))
    assert [event["seq"] for event in events] == [1, 2, 3, 4, 5]
    assert len({event["series"] for event in events}) == 1


def test_events_held_in_memory_follow_to_a_state_folder_that_works(broker, listener, start, tmp_path):
    daemon = start(broker, {"state_dir": "/proc/pidetect", "mqtt.port": free_port()}, scene="moving")
    daemon.wait_for_status(lambda status: status["queued_events"])
    daemon.order(scene="still")
    daemon.reload({"state_dir": str(tmp_path / "works"), "mqtt.port": broker.port})
    listener.wait_for(EVENT, lambda event: event["type"] == "end")
    assert_whole_history(listener.values(EVENT))


def test_a_slow_card_holds_up_events_but_neither_motion_nor_the_link(broker, listener, start):
    daemon = start(broker, card="busy", scene="busy", constants={"node.uplink.delivery.STUCK_SECONDS": 0.5})
    wait_until(lambda: listener.values(MOTION)[:3] == ["OFF", "ON", "OFF"])
    status = listener.wait_for(STATUS, has_problem("does not finish"))
    assert (listener.values(EVENT), len(status["problems"])) == ([], 1)
    daemon.order(card="ok")
    listener.wait_for(EVENT, lambda event: event["seq"] == 2)


def test_a_name_of_64_emoji_keeps_its_events_across_a_restart(broker, listener, start):
    name = "🦊" * 64
    daemon = start(broker, {"name": name, "mqtt.port": free_port()}, scene="moving")
    daemon.wait_for_status(lambda status: status["queued_events"])
    assert daemon.stop() == 0
    daemon.write_config({"mqtt.port": broker.port})
    daemon.order(scene="still")
    daemon.start()
    listener.wait_for(f"pidetect/{name}/event", lambda event: event["type"] == "end")
    assert_whole_history(listener.values(f"pidetect/{name}/event"))
    assert daemon.status()["problems"] == []


def test_an_idle_daemon_writes_nothing(broker, listener, start, machine):
    def files():
        paths = [*daemon.folder.rglob("*"), *machine.rglob("*")]
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in paths}

    daemon = start(
        broker,
        scene="moving",
        constants={
            "node.uplink.delivery.SAVE_SECONDS": 0,
            "node.uplink.presence.STATUS_SECONDS": 0.5,
            "node.uplink.presence.FIRST_STATUS_SECONDS": 0,
        },
    )
    listener.wait_for(EVENT)
    daemon.order(scene="still")
    listener.wait_for(EVENT, lambda event: event["type"] == "end")
    daemon.wait_for_status(lambda status: status["queued_events"] == 0)
    statuses = len(listener.values(STATUS))
    wait_until(lambda: len(listener.values(STATUS)) > statuses)
    before = files()
    wait_until(lambda: len(listener.values(STATUS)) > statuses + 4)
    assert files() == before
