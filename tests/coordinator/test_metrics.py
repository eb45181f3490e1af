from prometheus_client.parser import text_string_to_metric_families

from tests.support.broker import wait_until
from tests.support.coordinator import announce, event, send_events

AWKWARD = 'a "b" \\n{c}'


def samples(coordinator):
    families = text_string_to_metric_families(coordinator.fetch("/metrics").body.decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_say_what_is_known_and_nothing_else(broker, coordinator, client):
    announce(client, AWKWARD, temperature=61.5)
    announce(client, "shed", health="stalled")
    send_events(client, [event(1, "shed"), event(4, "shed")])
    coordinator.wait_for_camera("shed", availability="online", missing_events=2)
    coordinator.wait_for_health(stored_events=2)

    found = samples(coordinator)
    assert all(name.startswith("pidetect_") for name, *_ in found)
    assert (
        found.items()
        >= {
            ("pidetect_stored_events_total",): 2,
            ("pidetect_camera_healthy", AWKWARD): 1,
            ("pidetect_camera_temperature_celsius", AWKWARD): 61.5,
            ("pidetect_camera_frame_seconds", AWKWARD): 0.0025,
            ("pidetect_camera_healthy", "shed"): 0,
            ("pidetect_camera_missing_events", "shed"): 2,
        }.items()
    )
    assert ("pidetect_camera_frames_per_second", "shed") not in found

    broker.stop()
    wait_until(lambda: not samples(coordinator)["pidetect_broker_connected",])
    assert not any(name.startswith("pidetect_camera") for name, *_ in samples(coordinator))
    assert coordinator.cameras()["shed"]["availability"] == "unknown"
