import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from pidetect.errors import SettingsError
from pidetect.mqtt.home_assistant import discovery_topic
from pidetect.mqtt.topics import EVERY, Topics, parse_topic
from pidetect.settings.schema import Settings
from pidetect.settings.validate import changed

TEXT = st.text("ab /+#$\0\né_", min_size=1, max_size=4)


@given(TEXT, TEXT)
def test_any_prefix_and_name_that_are_accepted_make_sound_topics(prefix, name):
    try:
        changed(Settings(), {"mqtt.prefix": prefix, "name": name})
    except SettingsError:
        assert not (prefix + name).isalpha()
        return
    topic = Topics(prefix, name).zone_motion(name)
    assert topic_matches_sub("#", topic)
    assert topic_matches_sub(Topics(prefix, EVERY).zone_motion(EVERY), topic)
    assert parse_topic(prefix, topic) == (name, "motion", name)
    assert discovery_topic(prefix, name).count("/") == 3


@pytest.mark.parametrize(
    ("settings", "port"),
    [({}, 1883), ({"tls": True}, 8883), ({"ca_file": "ca.pem"}, 8883), ({"tls": True, "port": 1883}, 1883)],
)
def test_the_port_follows_tls(settings, port):
    assert changed(Settings(), {"mqtt": settings}).mqtt.broker_port == port
