"""Each event reaches the history exactly once, whatever happens on the way."""

import json
import resource
import shutil
import signal
import time

import pytest

from pidetect.mqtt.handshake import MAX_PACKET_BYTES
from tests.support.broker import Listener, Mosquitto, wait_until
from tests.support.coordinator import Coordinator, event, foreground, send_events, status, track


def numbered(first, last, camera="porch"):
    return [event(seq, camera) for seq in range(first, last + 1)]


def test_events_come_back_as_they_were_sent(coordinator, client):
    events = [
        event(1, episode=7),
        event(2, type="end", zone="path", duration=3, reason="quiet"),
        event(3, type="scene_change", unknown={"deep": [1, 2.5, None, "ü"]}),
    ]
    send_events(client, [*events, events[0], events[2]])
    coordinator.wait_for_health(stored_events=3, duplicate_events=2)
    assert coordinator.get("events") == events[::-1]

    first = coordinator.fetch("/api/events?limit=2&camera=porch")
    assert first.json == [events[2], events[1]]
    second = coordinator.fetch("/api/" + first.headers["Link"][1:].partition(">")[0])
    assert (second.json, second.headers["Link"]) == ([events[0]], None)
    assert len(coordinator.fetch("/api/events.csv?zone=path").body.splitlines()) == 2
    assert coordinator.fetch("/api/events?limit=1001").status == 400


def test_none_is_lost_to_downtime_however_much_else_is_published(coordinator, client):
    assert coordinator.stop() == 0
    for _ in range(1200):  # more than Mosquitto queues for a client
        client.publish("pidetect/porch/status", status())
    send_events(client, numbered(1, 50))
    coordinator.start()
    assert coordinator.wait_for_events(50) == numbered(1, 50)[::-1]


def test_none_is_lost_or_doubled_by_kills_in_mid_stream(coordinator, client):
    for first in (1, 301, 601):
        for each in numbered(first, first + 299):
            sent = client.client.publish("pidetect/porch/event", json.dumps(each), qos=1)
        wait_until(lambda first=first: coordinator.get(f"events?since={event(first)['time']}"))
        coordinator.kill()
        sent.wait_for_publish()
        coordinator.start()
    assert coordinator.wait_for_events(900) == numbered(1, 900)[::-1]


def test_a_burst_far_past_mosquittos_queue_is_stored_whole(coordinator, client):
    coordinator.process.send_signal(signal.SIGSTOP)
    for each in numbered(1, 4000):
        sent = client.client.publish("pidetect/porch/event", json.dumps(each), qos=1)
    sent.wait_for_publish()
    coordinator.process.send_signal(signal.SIGCONT)
    coordinator.wait_for_health(stored_events=4000)


def test_a_huge_message_costs_nothing_and_blocks_nothing(coordinator, client):
    client.publish("pidetect/porch/event", b" " * MAX_PACKET_BYTES)
    send_events(client, [event(1)])
    coordinator.wait_for_health(received=1, stored_events=1)


def test_the_session_outlasts_a_restart_of_both(tmp_path):
    with Mosquitto(tmp_path, persistence=True) as broker, Coordinator(broker, tmp_path) as coordinator:
        coordinator.wait_for_health(problems=[])
        coordinator.stop()
        for seq in (1, 2):
            with Listener(broker) as client:
                send_events(client, [event(seq)])
            broker.restart()
        coordinator.start()
        assert coordinator.wait_for_events(2) == [event(2), event(1)]


def test_a_full_disk_loses_none_and_leaves_the_live_view_running(coordinator, client):
    def limit_files(size):
        resource.prlimit(coordinator.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def fill_the_disk_and_send(events):
        limit_files(4096)
        send_events(client, events)
        wait_until(lambda: "cannot write the history" in str(coordinator.get("health")["problems"]))

    fill_the_disk_and_send(numbered(1, 50))
    client.publish("pidetect/shed/foreground", foreground(camera="shed"))
    coordinator.wait_for_camera("shed")
    limit_files(resource.RLIM_INFINITY)
    assert len(coordinator.wait_for_events(50)) == 50
    coordinator.wait_for_health(problems=[])

    fill_the_disk_and_send(numbered(51, 100))
    assert coordinator.stop() == 0
    coordinator.start()
    assert coordinator.wait_for_events(100) == numbered(1, 100)[::-1]


@pytest.mark.parametrize("has_history", [True, False])
def test_it_starts_on_a_full_disk_and_stores_once_there_is_room(broker, client, tmp_path, has_history):
    coordinator = Coordinator(broker, tmp_path)
    earlier = numbered(1, 3) if has_history else []
    if has_history:
        with coordinator:
            send_events(client, earlier)
            coordinator.wait_for_events(3)
            assert coordinator.stop() == 0
    coordinator.start(prefix=["prlimit", "--fsize=0:unlimited"])
    try:
        assert "cannot write the history" in coordinator.get("health")["problems"][0]
        client.publish("pidetect/shed/foreground", foreground(camera="shed"))
        coordinator.wait_for_camera("shed")
        if has_history:
            assert coordinator.get("events") == earlier[::-1]
        else:
            assert coordinator.fetch("/api/events").status == 503
        send_events(client, numbered(4, 6))
        resource.prlimit(coordinator.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        coordinator.wait_for_health(problems=[], stored_events=3)
        assert coordinator.get("events") == (earlier + numbered(4, 6))[::-1]
    finally:
        coordinator.kill()


def test_track_messages_wait_at_the_broker_and_are_stored_once(coordinator, client):
    assert coordinator.stop() == 0
    for payload in (track(), track(), "{}", track(camera="shed")):
        client.publish("pidetect/porch/track", payload)
    coordinator.start()
    coordinator.wait_for_health(stored_tracks=1, rejected=2, stored_events=0)


def test_it_waits_for_a_broker_and_survives_its_restart(tmp_path):
    broker = Mosquitto(tmp_path)
    with Coordinator(broker, tmp_path) as coordinator:
        assert "not listening" in coordinator.get("health")["problems"][0]
        for seq in (1, 2):
            with broker, Listener(broker) as client:
                coordinator.wait_for_health(problems=[])
                send_events(client, [event(seq)])
                coordinator.wait_for_events(seq)
            wait_until(lambda: coordinator.get("health")["problems"])


def test_sigterm_ends_it_while_the_broker_is_frozen(broker, coordinator):
    with broker.frozen():
        assert coordinator.stop() == 0


def test_a_refused_login_is_logged_once(tmp_path):
    with (
        Mosquitto(tmp_path, users={"someone": "else"}) as broker,
        Coordinator(broker, tmp_path) as coordinator,
    ):
        wait_until(lambda: "refused the login" in coordinator.log)
        refusals = broker.log.count("not authori")
        wait_until(lambda: broker.log.count("not authori") >= refusals + 4)
        assert coordinator.log.count("refused the login") == len(coordinator.log.splitlines()) == 1


def test_retention_counts_from_arrival(broker, client, tmp_path):
    with Coordinator(broker, tmp_path, f"coordinator.retention_days={1 / 86400}") as coordinator:
        send_events(client, [event(1, time=time.time() + 1e8)])
        coordinator.wait_for_health(stored_events=1)
        wait_until(lambda: coordinator.get("events") == [])


def test_two_coordinators_split_a_fleet_by_name_or_prefix(broker, client, tmp_path):
    with (
        Coordinator(broker, tmp_path / "a", 'coordinator.cameras=["porch", "shed"]') as by_name,
        Coordinator(broker, tmp_path / "b", "mqtt.prefix=pidetect/farm") as by_prefix,
    ):
        send_events(client, [event(1, "gate"), event(1, "porch"), event(1, "shed")])
        send_events(client, [event(1, "barn")], prefix="pidetect/farm")
        assert by_name.wait_for_events(2) == [event(1, "shed"), event(1, "porch")]
        assert by_prefix.wait_for_events(1) == [event(1, "barn")]

        by_name.stop()
        send_events(client, [event(2, "shed")])
        by_name.settings = ['coordinator.cameras=["porch"]']
        by_name.start()
        send_events(client, [event(3, "shed"), event(4, "porch")])
        assert by_name.wait_for_events(4)[:2] == [event(4, "porch"), event(2, "shed")]


def test_two_coordinators_never_share_a_session(broker, coordinator, client, tmp_path):
    twin = coordinator.run()
    assert twin.returncode == 1
    assert "own state_dir" in twin.stderr

    shutil.copytree(coordinator.state_dir, tmp_path / "copy/state")
    with Coordinator(broker, tmp_path / "copy") as copy:
        send_events(client, numbered(1, 20))
        assert copy.wait_for_events(20) == coordinator.wait_for_events(20)
    assert "already connected" not in broker.log
