import os
import pwd
import re
import tempfile

import pytest

from pidetect.admin.doctor import broker as broker_module
from pidetect.settings import places
from tests.support.broker import Listener, Mosquitto
from tests.support.console import mock_config, pidetect, running

LOGIN = ("--set", "mqtt.username=porch", "--set", "mqtt.password=hunter2")
HEALTHY_UNIT = {
    "LoadState": "loaded",
    "ActiveState": "active",
    "SubState": "running",
    "UnitFileState": "enabled",
    "ExecMainStatus": "0",
    "NRestarts": "0",
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("doctor")) as broker:
        yield broker


@pytest.fixture
def config(tmp_path, broker):
    return mock_config(tmp_path / "config.toml", broker.port)


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Puts a program on the path that gives a fixed answer."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def make(name, answer):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{answer}'\n")
        (tmp_path / name).chmod(0o755)

    return make


def doctor(*options, exits=0):
    return re.sub(" +", " ", pidetect("doctor", *options, exits=exits).stdout)


def test_a_good_set_up_passes_and_leaves_nothing_behind(config, broker, machine):
    report = doctor("--config", config, "--set", "name=fresh")
    assert "ok camera" in report
    assert "ok broker pidetect/fresh/status comes back" in report
    assert list((machine / "state").iterdir()) == []
    with Listener(broker, "pidetect/fresh/#") as listener:
        listener.publish("pidetect/fresh/mark", "end")
        listener.wait_for("pidetect/fresh/mark")
        assert listener.values("#") == ["end"]


def test_a_bad_config_exits_78(config):
    config.write_text("camera.fsp = 1")
    assert re.search("FAIL config .*line 1.*camera.fps.*config edit", doctor("--config", config, exits=78))


def test_each_failure_is_reported_with_its_remedy(tmp_path):
    config = mock_config(tmp_path / "config.toml")
    faults = ("--set", f"camera.source={tmp_path}/missing.mp4", "--set", f"state_dir={config}/state")
    report = doctor("--config", config, *faults, exits=1)
    assert re.search("FAIL state .*Not a directory.*set state_dir", report)
    assert re.search("FAIL camera .*missing.mp4 does not exist", report)
    assert re.search("FAIL broker .*connection refused.*start it", report)
    assert "3 failed" in report


def test_a_refused_login_and_an_acl_that_drops_publishes(tmp_path, monkeypatch):
    monkeypatch.setattr(broker_module, "ECHO_SECONDS", 0.3)
    with Mosquitto(tmp_path, users={"porch": "hunter2"}, acl="user porch\ntopic read #") as broker:
        config = mock_config(tmp_path / "config.toml", broker.port)
        assert re.search("FAIL broker .*refused the login", doctor("--config", config, exits=1))
        report = doctor("--config", config, *LOGIN, exits=1)
    assert re.search("FAIL broker .*does not come back.*ACL.*pidetect/porch/", report)
    assert "hunter2" not in report


def test_a_broker_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(broker_module, "ANSWER_SECONDS", 0.3)
    with Mosquitto(tmp_path) as broker, broker.frozen():
        report = doctor("--config", mock_config(tmp_path / "config.toml", broker.port), exits=1)
    assert re.search("FAIL broker .*does not answer", report)


def test_a_running_daemon_is_examined_and_not_disturbed(tmp_path):
    with Mosquitto(tmp_path, config="log_type all") as broker, Listener(broker) as listener:
        config = mock_config(tmp_path / "config.toml", broker.port)
        twin = mock_config(tmp_path / "twin.toml", broker.port)
        with running("--config", config):
            listener.wait_for("pidetect/porch/availability")
            report = doctor("--config", config)
            assert "ok camera the daemon gets 160x120 frames" in report
            assert "ok broker pidetect/porch/status comes back" in report
            assert "warn broker a camera named porch is online" in doctor("--config", twin)
            config.write_text(f"detector.threshold = 9\n{config.read_text()}")
            assert "warn config the daemon still has its old detector.threshold" in doctor("--config", config)
            assert listener.values("pidetect/porch/availability") == ["online"]
        assert "as pidetect-doctor" in broker.log
        assert "PUBLISH from pidetect-doctor" not in broker.log


@pytest.mark.parametrize(
    ("state", "line"),
    [
        ({}, "ok unit"),
        ({"LoadState": "not-found"}, "warn unit .*install.sh"),
        ({"ActiveState": "inactive"}, "FAIL unit .*enable --now pidetect@yard"),
        ({"ActiveState": "failed", "ExecMainStatus": "78"}, "FAIL unit .*bad config"),
        ({"ActiveState": "activating", "SubState": "auto-restart"}, "FAIL unit .*journalctl"),
        ({"UnitFileState": "disabled"}, "warn unit .*not start at boot"),
    ],
)
def test_the_unit(state, line, tool, broker):
    mock_config(places.service_config("yard"), broker.port)
    tool("systemctl", "\n".join(f"{key}={value}" for key, value in (HEALTHY_UNIT | state).items()))
    assert re.search(line, doctor("--instance", "yard", exits=int("FAIL" in line)))


def test_a_machine_with_only_a_coordinator_is_examined_as_one(tool, broker):
    config = places.service_config("coordinator")
    config.parent.mkdir(parents=True)
    config.write_text(f'mqtt.host = "{broker.host}"\nmqtt.port = {broker.port}\n')
    tool("systemctl", "\n".join(f"{key}={value}" for key, value in HEALTHY_UNIT.items()))
    report = doctor()
    assert f"ok config {config} is valid" in report
    assert "ok broker connected" in report
    assert "ok unit pidetect-coordinator.service is active" in report
    assert not re.search(r"^\w+ (camera|daemon) ", report, re.MULTILINE)

    mock_config(places.service_config(None), broker.port)
    assert "ok camera" in doctor()
    assert doctor("--instance", "coordinator") == report


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("0x0", "ok board"),
        ("0x50005", "FAIL board .*power supply"),
        ("0x50000", "warn board .*since boot.*power supply"),
        ("0x80008", "warn board .*heat sink"),
    ],
)
def test_throttling(flags, line, tool, config):
    tool("vcgencmd", f"throttled={flags}")
    assert re.search(line, doctor("--config", config, exits=int("FAIL" in line)))


@pytest.mark.parametrize(
    ("kilobytes", "line"), [(262144, "ok memory .*256 MB"), (8192, "warn memory .*cma-128")]
)
def test_a_pi_cameras_contiguous_memory(kilobytes, line, machine, config):
    (machine / "proc").mkdir()
    (machine / "proc/meminfo").write_text(
        f"MemTotal: 427072 kB\nCmaTotal:   {kilobytes} kB\nCmaFree: 900 kB\n"
    )
    assert "CMA" not in doctor("--config", config)
    assert re.search(line, doctor("--config", config, "--set", "camera.source=pi:99", exits=1))


def test_files_that_the_service_cannot_reach(machine, broker, monkeypatch):
    monkeypatch.setattr(places, "SERVICE_USER", pwd.getpwnam("nobody").pw_name)
    config = mock_config(places.service_config(None), broker.port)
    config.chmod(0o600)
    places.service_state_dir(None).mkdir(0o700, parents=True)
    report = doctor("--set", f"camera.source={machine}/home/pi/clip.mp4", exits=1)
    assert re.search("FAIL permissions the service cannot see .*clip.mp4", report)
    assert f"FAIL permissions the service may not read {config}: sudo chgrp" in report
    assert re.search("FAIL state the service may not write .*sudo chown", report)


def test_a_secret_that_anyone_can_read(config):
    # Unlike pytest's folders, /tmp lets every user in.
    with tempfile.NamedTemporaryFile(dir="/tmp") as secret:
        os.fchmod(secret.fileno(), 0o644)
        report = doctor(
            "--config", config, "--set", "mqtt.username=me", "--set", f"mqtt.password_file={secret.name}"
        )
    assert f"warn permissions {secret.name} holds a secret, and every user can read it" in report
