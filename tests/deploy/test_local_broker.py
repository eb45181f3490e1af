"""The Mosquitto config that `install.sh --local-broker` writes."""

from pathlib import Path

from tests.support.broker import Listener, Mosquitto

DEPLOY = Path(__file__).parents[2] / "deploy"
EVENT = "pidetect/porch/event"
MORE_THAN_THE_DEFAULT = 1200


def options_in(name):
    lines = (DEPLOY / name).read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def test_it_opens_no_port_and_agrees_with_the_config_for_a_site():
    local = options_in("mosquitto-local.conf")
    assert local < options_in("mosquitto.conf")
    assert not any(line.startswith(("listener", "allow_anonymous")) for line in local)


def test_it_holds_events_for_a_subscriber_that_is_away(tmp_path):
    sent = [str(number) for number in range(MORE_THAN_THE_DEFAULT)]
    with Mosquitto(tmp_path, config=(DEPLOY / "mosquitto-local.conf").read_text()) as broker:
        Listener(broker, session="history").close()
        with Listener(broker, "nothing") as camera:
            for payload in sent:
                camera.publish(EVENT, payload)
        with Listener(broker, session="history") as history:
            history.wait_for(EVENT, sent[-1])
    assert history.values(EVENT) == sent
