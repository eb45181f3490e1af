import re
import socket
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.support.broker import DEADLINE, HOST, Listener, Mosquitto, free_port
from tests.support.daemon import ROOT, assert_whole_history

STATUS, AVAILABILITY = "pidetect/porch/status", "pidetect/porch/availability"
SECRET = "hunter2 é#"
USERS = {"porch": SECRET, "reader": "open"}


def problem_of(daemon):
    return daemon.wait_for_status(lambda status: status["problems"])["problems"][0]


@pytest.mark.parametrize("way", ["setting", "file", "credential"])
def test_a_password_logs_in_and_is_never_shown(tmp_path, start, way):
    file = tmp_path / "mqtt-password"
    file.write_bytes(f"\ufeff{SECRET}\r\n".encode())
    settings = {"setting": {"mqtt.password": SECRET}, "file": {"mqtt.password_file": str(file)}}.get(way, {})
    env = {"CREDENTIALS_DIRECTORY": str(tmp_path)} if way == "credential" else {}
    with Mosquitto(tmp_path, users=USERS) as broker, Listener(broker, login=("reader", "open")) as listener:
        daemon = start(broker, {"mqtt.username": "porch", **settings}, env=env)
        listener.wait_for(AVAILABILITY, "online")
        assert daemon.stop() == 0
    assert "hunter2" not in daemon.log + repr(listener.heard)


def test_a_refused_password_is_logged_once_and_a_mended_file_is_picked_up(tmp_path, start):
    file = tmp_path / "password"
    file.write_text("hunter3")
    with Mosquitto(tmp_path, users=USERS) as broker, Listener(broker, login=("reader", "open")) as listener:
        daemon = start(broker, {"mqtt.username": "porch", "mqtt.password_file": str(file)}, scene="busy")
        status = daemon.wait_for_status(
            lambda status: status["queued_events"] and broker.log.count("not authorised") > 1
        )
        assert "refused the login" in status["problems"][0]
        file.write_text(SECRET)
        assert listener.wait_for("pidetect/porch/event")["seq"] == 1
    assert daemon.log.count("refused the login") == 1
    assert "hunter" not in daemon.log


def test_the_password_in_a_stream_address_is_never_shown(broker, listener, start):
    daemon = start(broker)
    listener.wait_for(AVAILABILITY)
    daemon.reload({"camera.source": f"rtsp://admin:hunter2@{HOST}:{free_port()}/live"})
    listener.wait_for(STATUS, lambda status: HOST in "".join(status["problems"]))
    assert "hunter2" not in daemon.log + repr(listener.heard)


def test_a_server_that_is_no_broker_is_reported(start):
    def answer(server):
        with suppress(OSError):
            for reply in (b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x30\x01\x00", b"\x20\x02\x00\x63"):
                with server.accept()[0] as connection:
                    connection.recv(1000)
                    connection.sendall(reply)

    with socket.create_server((HOST, 0)) as server:
        answering = threading.Thread(target=answer, args=(server,), daemon=True)
        answering.start()
        daemon = start(type("Server", (), {"port": server.getsockname()[1]}))
        answering.join(DEADLINE)
        assert not answering.is_alive()
        assert "the broker at" in problem_of(daemon)
    assert daemon.stop() == 0


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, a broker and a camera that it signed, and a stranger's authority."""
    folder = tmp_path_factory.mktemp("keys")

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for authority in ("ca", "stranger"):
        issue(authority)
    issue("broker", *signed, "-addext", f"subjectAltName=IP:{HOST}")
    issue("porch", *signed)
    return folder


@pytest.fixture
def tls_broker(tmp_path, keys):
    files = f"cafile {keys}/ca.pem\ncertfile {keys}/broker.pem\nkeyfile {keys}/broker.key"
    with Mosquitto(tmp_path, config=f"{files}\nrequire_certificate true") as broker:
        yield broker


def tls_settings(keys):
    files = {"ca_file": "ca.pem", "cert_file": "porch.pem", "key_file": "porch.key"}
    return {f"mqtt.{key}": str(keys / name) for key, name in files.items()}


def test_tls_with_a_client_certificate(tls_broker, keys, start):
    tls = {"ca_certs": keys / "ca.pem", "certfile": keys / "porch.pem", "keyfile": keys / "porch.key"}
    with Listener(tls_broker, tls=tls) as listener:
        daemon = start(tls_broker, tls_settings(keys), scene="busy")
        listener.wait_for("pidetect/porch/event", lambda event: event["seq"] == 2)
        assert daemon.stop() == 0
        listener.wait_for(AVAILABILITY, "offline")
    assert_whole_history(listener.values("pidetect/porch/event"))
    assert listener.latest(STATUS)["problems"] == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"mqtt.ca_file": "stranger.pem"}, "not trusted"),
        ({"mqtt.ca_file": None}, "not trusted"),
        ({"mqtt.host": "localhost"}, "mismatch"),
        ({"mqtt.cert_file": None, "mqtt.key_file": None}, "mqtt.cert_file"),
        ({"mqtt.ca_file": None, "mqtt.cert_file": None, "mqtt.key_file": None}, "mqtt.tls"),
    ],
    ids=["another authority", "the system's authorities", "another name", "no certificate", "no TLS"],
)
def test_tls_that_does_not_verify_is_refused_with_the_cause(tls_broker, keys, start, change, words):
    change = {key: str(keys / name) if name == "stranger.pem" else name for key, name in change.items()}
    assert words in problem_of(start(tls_broker, tls_settings(keys) | change))
    assert "New client connected" not in tls_broker.log


@pytest.fixture
def site(tmp_path):
    """Mosquitto with the config and the ACL in deploy/, on a loopback port."""
    lines = (ROOT / "deploy/mosquitto.conf").read_text().splitlines()
    config = "\n".join(
        line for line in lines if not re.match(r"listener|\w+_file|allow_anonymous|set_tcp", line)
    )
    users = dict.fromkeys(["porch", "shed", "coordinator", "homeassistant", "admin"], "pass")
    with Mosquitto(
        tmp_path, config=config, users=users, acl=(ROOT / "deploy/mosquitto.acl").read_text()
    ) as broker:
        yield broker


def test_under_the_shipped_acl_everyone_can_do_their_job(site, start):
    settings = {"mqtt.username": "porch", "mqtt.password": "pass", "remote.relearn": True}
    with (
        Listener(site, login=("coordinator", "pass")) as coordinator,
        Listener(site, login=("homeassistant", "pass")) as home,
    ):
        daemon = start(site, settings | {"publish.home_assistant": True}, scene="busy")
        coordinator.wait_for("pidetect/porch/event", lambda event: event["seq"] == 2)
        coordinator.publish("pidetect/porch/request", {"id": 1, "action": "relearn"})
        assert coordinator.wait_for("pidetect/porch/response")["ok"]
        home.wait_for("homeassistant/device/porch/config")
        home.wait_for("pidetect/porch/motion", "ON")
        assert daemon.wait_for_status(lambda status: not status["queued_events"])["problems"] == []
    assert not home.messages("pidetect/porch/response")


def test_under_the_shipped_acl_a_camera_reaches_only_its_own_topics(site):
    others = ["pidetect/porch/event", "pidetect/porch/request", "homeassistant/device/porch/config"]
    own = ["pidetect/shed/event", "homeassistant/device/shed/config"]
    with Listener(site, login=("admin", "pass")) as admin, Listener(site, login=("shed", "pass")) as shed:
        for topic in [*others, "pidetect/shed/request", "homeassistant/status", *own]:
            shed.publish(topic, "from the shed")
        admin.wait_for(own[-1])
        assert [each.topic for each in admin.heard] == own
        for topic in [*others, "pidetect/shed/request"]:
            admin.publish(topic, "from the admin")
        shed.wait_for("pidetect/shed/request")
        assert [each.topic for each in shed.heard] == [*own, "pidetect/shed/request"]
