import unicodedata
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.errors import SettingsError
from pidetect.settings.detector import DetectorSettings, LfbbmSettings
from pidetect.settings.keys import keys_of
from pidetect.settings.load import Sources
from pidetect.settings.schema import Settings
from pidetect.settings.secrets import hide_in_url
from pidetect.settings.validate import changed

TRIANGLE = ((0, 0), (1, 0), (1, 1))


def loaded(*overrides):
    return Sources(overrides=overrides).load()


def refusal(*overrides):
    with pytest.raises(SettingsError) as caught:
        loaded(*overrides)
    return str(caught.value)


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("detector.mode", "PBAS", "pbas"),
        ("detector.mode", '"LFBBM+"', "lfbbm+"),
        ("camera.fps", "60", 60),
        ("camera.fps", ".5", 0.5),
        ("camera.loop", "True", True),
        ("camera.loop", "yes", True),
        ("camera.loop", "0", False),
        ("camera.width", "320.0", 320),
        ("mqtt.port", '"1884"', 1884),
        ("name", "123", "123"),
        ("name", "true", "true"),
        ("name", "2024-01-01", "2024-01-01"),
        ("name", "küche links", "küche links"),
        ("camera.source", "rtsp://cam/a?b=c#d", "rtsp://cam/a?b=c#d"),
        ("camera.source", "'a' # b", "'a' # b"),
        ("camera.source", "'a' # 'b'", "'a' # 'b'"),
        ("scene.zones", "{ a = [[0, 0], [1, 0], [1, 1]] }", {"a": TRIANGLE}),
        ("scene.zones", '{"a": [[0, 0], [1, 0], [1, 1]]}', {"a": TRIANGLE}),
        ("coordinator.cameras", "porch", ("porch",)),
        ("coordinator.cameras", "porch, 12", ("porch", "12")),
        ("coordinator.cameras", "[porch,yard]", ("porch", "yard")),
        ("coordinator.cameras", '["a,b"]', ("a,b",)),
    ],
)
def test_values_as_people_type_them(key, typed, meant):
    assert keys_of(Settings)[key].value_in(loaded(f"{key}={typed}")) == meant


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("detector.mdoe=pbas", ["detector.mdoe", "nearest is detector.mode"]),
        ("detecter.mode=pbas", ["nearest is detector.mode"]),
        ("fps=5", ["nearest is camera.fps"]),
        ("detector.fps=5", ["nearest is camera.fps"]),
        ("mqtt.user=me", ["nearest is mqtt.username"]),
        ("Clips.Enable=1", ["nearest is clips.enabled"]),
        ("zones.door=[]", ["nearest is scene.zones.NAME"]),
        ("clips.format=mp4", ["[clips] has enabled, "]),
        ("mqtt.broker=hub", ["[mqtt] has host, port"]),
        ("log_level=debug", ["top level", "name, state_dir, camera"]),
        ("camera=pi", ["section", "camera.source"]),
        ("detector.mode=best", ["detector.mode", "auto", "lfbbm+", "pbas", '"best"']),
        ("camera.fps=0", ["camera.fps", "from 0.5 to 1000"]),
        ("camera.fps=nan", ["camera.fps"]),
        ("camera.width=true", ["camera.width", "whole number"]),
        ("camera.loop=maybe", ["true or false"]),
        ("state_dir=", ["state_dir", "a path"]),
        ("scene.zones.path=[[0, 0], [640, 0], [1, 1]]", ["scene.zones.path", "from 0 to 1"]),
        ("scene.zones.path=[[0, 0], [0.5, 0.5], [1, 1]]", ["scene.zones.path", "one line"]),
        ("scene.zones.a/b=[[0, 0], [1, 0], [1, 1]]", ["a/b", "without /"]),
        ("detector.mode", ["KEY=VALUE"]),
    ],
)
def test_a_refusal_names_the_key_and_what_it_takes(override, words):
    message = refusal(override)
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    "name", ["", "a/b", "a+", "#", "a\n", "a\0", "\x1b[2J", "a\udc80", "\uffff", "x" * 65]
)
def test_names_that_would_break_a_topic_are_refused(name):
    with pytest.raises(SettingsError, match="name must be") as caught:
        changed(Settings(), {"name": name})
    assert str(caught.value).isprintable()


def test_every_character_that_mqtt_forbids_is_refused_wherever_it_could_reach_the_broker():
    def is_forbidden(code):
        is_non_character = code & 0xFFFE == 0xFFFE or 0xFDD0 <= code <= 0xFDEF
        return is_non_character or unicodedata.category(chr(code)) == "Cc" or code in (0xD800, 0xDFFF)

    for name in (f"a{chr(code)}b" for code in filter(is_forbidden, range(0x110000))):
        for key in ("name", "mqtt.prefix", "mqtt.username"):
            with pytest.raises(SettingsError, match="printable"):
                changed(Settings(), {key: name})
        with pytest.raises(SettingsError, match="printable"):
            changed(Settings(), {f"scene.zones.{name}": TRIANGLE})
    assert changed(Settings(), {"name": "\U0001f989\U0001fffd"}).name == "\U0001f989\U0001fffd"


def test_a_section_within_a_section():
    expected = DetectorSettings(lfbbm=LfbbmSettings(min_count=3))
    for changes in (
        {"lfbbm.min_count": "3"},
        {"lfbbm": {"min_count": np.int64(3)}},
        {"lfbbm": expected.lfbbm},
    ):
        assert changed(DetectorSettings(), changes) == expected
    with pytest.raises(SettingsError, match=r"lfbbm\.min_count must be a whole number"):
        changed(DetectorSettings(), {"lfbbm": LfbbmSettings(min_count="many")})


def test_rules_across_keys_see_only_the_outcome():
    assert loaded("mqtt.password=x", "mqtt.username=me").mqtt.password == "x"
    assert "mqtt.username" in refusal("mqtt.password=x")


def test_one_zone_can_be_changed_or_removed_without_the_others():
    both = changed(Settings(), {"scene": {"zones": {"a": TRIANGLE}}, "scene.zones.b.1": TRIANGLE})
    assert list(both.scene.zones) == ["a", "b.1"]
    assert list(changed(both, {"scene.zones.a": None}).scene.zones) == ["b.1"]
    assert list(changed(both, {"scene.zones": {"c": TRIANGLE}}).scene.zones) == ["c"]


def test_numpys_numbers_are_numbers():
    detector = changed(DetectorSettings(), {"threshold": np.uint8(30), "sensitivity": np.float32(1.5)})
    assert detector == DetectorSettings(threshold=30, sensitivity=1.5)


@pytest.mark.parametrize(
    "key", ["camera.fps", "camera.loop", "detector.mode", "scene.ignore", "scene.zones.a"]
)
def test_monstrous_values_are_refused_in_a_short_line(key):
    deep = reduce(lambda inner, _: [inner], range(100_000), [])
    for value in (1 << 100_000, deep, "[" * 60_000, "{" + "a." * 30_000 + "a = 1}", "x" * 1_000_000):
        with pytest.raises(SettingsError) as caught:
            changed(Settings(), {key: value})
        assert len(str(caught.value)) < 300


def test_a_section_is_checked_by_itself():
    assert changed(DetectorSettings(), {"mode": "Pbas"}).mode == "pbas"
    with pytest.raises(SettingsError, match="nearest is threshold"):
        changed(DetectorSettings(), {"treshold": 5})


@pytest.mark.parametrize(
    "override",
    [
        "mqtt.password=hunter2" + "x" * 5000,
        "mqtt.pasword=hunter2",
        "mqtt.password hunter2",
        "mqtt.password:hunter2",
        "mqtt.host=mqtt://me:hunter2@broker",
        "camera.source=rtsp://me:hunter2@cam/" + "x" * 5000,
        "camera.fps=rtsp://me:hunter2@cam/",
        "rtsp://me:hunter2@cam/?channel=1",
    ],
)
def test_a_refusal_holds_no_secret(override):
    assert "hunter2" not in refusal(override)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:hunter2@cam:554/live", "rtsp://***@cam:554/live"),
        ("rtsp://me:hun@ter/2#@cam/live", "rtsp://***@cam/live"),
        ("rtsp:/me:hunter2@cam", "rtsp:/***@cam"),
        ("me:hunter2@cam/live", "***@cam/live"),
        ("rtsp://cam/user=me&password=hunter2&channel=1", "rtsp://cam/user=me&password=***&channel=1"),
        ("rtsp://cam/live?password=hun@ter2", "rtsp://***"),
        ("https://cam/live?Token=hunter2", "https://cam/live?Token=***"),
        ("rtsp://cam:554/live", "rtsp://cam:554/live"),
        ("/videos/me@12:30.mp4", "/videos/me@12:30.mp4"),
    ],
)
def test_passwords_in_urls_are_hidden(url, shown):
    assert hide_in_url(url) == shown


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


@settings(max_examples=300)
@given(st.sampled_from([*keys_of(Settings), "scene.zones.a", "scene", "x.y"]), anything)
def test_any_value_is_taken_or_refused_in_one_line(key, value):
    try:
        assert isinstance(changed(Settings(), {key: value}), Settings)
    except SettingsError as error:
        assert str(error).isprintable()
