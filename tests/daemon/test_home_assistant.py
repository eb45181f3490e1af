import re

from pidetect.mqtt.visit_image import read_caption
from tests.support.broker import wait_until

CONFIG, AVAILABILITY = "homeassistant/device/porch/config", "pidetect/porch/availability"
IMAGE, COUNTS = "pidetect/porch/image", "pidetect/porch/counts"
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]
ON = {"publish.home_assistant": True}
GONE = {"platform": "binary_sensor"}


def test_the_device_points_at_topics_and_fields_that_exist(broker, listener, start):
    start(broker, ON | {'scene.zones."front door"': WHOLE, "scene.zones.front_door": WHOLE})
    config = listener.wait_for(CONFIG)
    components = config["components"]
    assert listener.latest(config["availability_topic"]) == "online"
    assert config["device"]["identifiers"]
    assert config["origin"]["name"]
    assert all(re.fullmatch(r"[\w-]+", key, re.ASCII) for key in components)
    assert len({each["unique_id"] for each in components.values()}) == len(components)

    motion = [each for each in components.values() if each.get("device_class") == "motion"]
    assert [listener.latest(each["state_topic"]) for each in motion] == ["OFF"] * 3
    for each in components.values():
        if "value_template" in each:
            assert re.search(r"value_json\.(\w+)", each["value_template"])[1] in listener.latest(
                each["state_topic"]
            )

    listener.publish("homeassistant/status", "online")
    wait_until(lambda: listener.values(CONFIG) == [config] * 2 and len(listener.values(AVAILABILITY)) == 2)


def test_a_removed_zone_disappears_whether_or_not_the_daemon_was_running(broker, listener, start):
    daemon = start(broker, ON | {"scene.zones.path": WHOLE, "scene.zones.lawn": WHOLE})
    listener.wait_for(CONFIG)
    daemon.reload({"scene.zones.path": None})
    listener.wait_for(CONFIG, lambda config: config["components"].get("zone_path") == GONE)
    listener.wait_for(CONFIG, lambda config: "zone_path" not in config["components"])

    daemon.kill()
    daemon.write_config({"scene.zones.lawn": None})
    daemon.start()
    listener.wait_for(CONFIG, lambda config: config["components"].get("zone_lawn") == GONE)
    wait_until(lambda: "zone_lawn" not in listener.latest(CONFIG)["components"])


def test_turning_it_off_removes_the_device(broker, listener, start):
    daemon = start(broker, ON)
    listener.wait_for(CONFIG)
    daemon.kill()
    daemon.write_config({"publish.home_assistant": None})
    daemon.start()
    listener.wait_for(CONFIG, "")


def test_a_visit_is_counted_and_pictured_and_a_photo_does_not_outlast_its_setting(broker, listener, start):
    areas = {"scene.zones.path": WHOLE, "scene.lines.gate": [[0.5, 1], [0.5, 0]]}
    daemon = start(broker, ON | areas | {"publish.photos": True}, scene="moving")
    counts = listener.wait_for(
        COUNTS, lambda counts: counts["lines"]["gate"]["left"] and counts["zones"]["path"]["objects"]
    )
    assert counts["zones"]["path"]["entries"] >= 1
    caption = read_caption(wait_until(lambda: listener.messages(IMAGE))[0].payload)
    assert (caption.kind, caption.episode) == ("photo", listener.wait_for("pidetect/porch/event")["episode"])

    daemon.kill()
    daemon.write_config({"publish.home_assistant": None, "publish.photos": None})
    daemon.start()
    wait_until(lambda: not (listener.messages(IMAGE)[-1].payload or listener.messages(COUNTS)[-1].payload))
