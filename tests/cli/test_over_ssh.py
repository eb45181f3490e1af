"""The commands against a real daemon, which has no broker."""

import json
import re
import shlex
import shutil
import signal
import subprocess

import cv2
import numpy as np
import pytest

from pidetect.overlay import RED
from tests.support.broker import DEADLINE, Listener, Mosquitto, free_port, wait_until
from tests.support.console import PIDETECT, mock_config, pidetect, running

EVERYWHERE = "[[0, 0], [1, 0], [1, 1], [0, 1]]"


@pytest.fixture
def config(tmp_path):
    return mock_config(tmp_path / "config.toml")


@pytest.fixture
def terminal(tmp_path):
    """Runs tmux commands on a server of the test's own."""
    if shutil.which("tmux") is None:
        pytest.skip("tmux is not installed")

    def tmux(*words, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=check).stdout.decode()

    yield tmux
    tmux("kill-server", check=False)


def status():
    return json.loads(pidetect("status", "--json").stdout)


def frames_in(path):
    return cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT)


@pytest.mark.parametrize("words", [["status"], ["watch"], ["snapshot", "a.png"], ["record", "1", "a.mp4"]])
def test_without_a_daemon_each_says_how_to_start_one(words):
    assert "systemctl start pidetect@yard" in pidetect(*words, "--instance", "yard", exits=1).stderr


def test_status_snapshot_and_record(config, tmp_path):
    with running("--config", config):
        assert (status()["camera"], status()["width"]) == ("porch", 160)
        wait_until(lambda: "is not listening" in pidetect("status").stdout)

        def overlay_has_foreground():
            pidetect("snapshot", tmp_path / "a.PNG")
            return (cv2.imread(str(tmp_path / "a.PNG"))[:100] == RED).all(axis=2).any()

        wait_until(overlay_has_foreground)
        jpeg = pidetect("snapshot", "--plain", "-").stdout_bytes
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (120, 160, 3)

        assert "at 15 fps" in pidetect("record", "1", tmp_path / "a.mp4").stdout
        assert 1 <= frames_in(tmp_path / "a.mp4") <= 16
        pidetect("replay", tmp_path / "a.mp4")

        for words in (["snapshot"], ["record", "1"]):
            assert "must end in" in pidetect(*words, tmp_path / "a.txt", exits=1).stderr
        assert "No such file" in pidetect("snapshot", tmp_path / "no/a.png", exits=1).stderr
        assert "No such file" in pidetect("record", "1", tmp_path / "no/a.mp4", exits=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.PNG", "a.mp4", "config.toml"]


def test_a_recording_that_is_cut_short_is_kept(config, tmp_path):
    def start(name):
        command = ["env", "--default-signal=HUP", *PIDETECT, "record", "600", tmp_path / name]
        recorder = subprocess.Popen(command, stderr=subprocess.PIPE)
        wait_until(lambda: list(tmp_path.glob(f".recording-*/{name}")), "the clip to start")
        return recorder

    with running("--config", config) as (process, _), start("a.mp4") as hung_up, start("b.mp4") as bereft:
        hung_up.send_signal(signal.SIGHUP)
        assert hung_up.wait(DEADLINE) == 0
        process.kill()
        assert (bereft.wait(DEADLINE), b"the daemon has stopped" in bereft.stderr.read()) == (1, True)
    assert min(frames_in(tmp_path / "a.mp4"), frames_in(tmp_path / "b.mp4")) >= 2


def test_config_set_is_live_and_wins_over_a_remote_change(tmp_path):
    with Mosquitto(tmp_path) as broker, Listener(broker) as listener:
        config = mock_config(tmp_path / "config.toml", broker.port, "remote.detector = true")
        options = ("--set", f"state_dir={tmp_path}/elsewhere", "--set", "detector.threshold=21")

        def change(*words):
            return pidetect("config", "set", "--config", config, *words).stdout

        with running("--config", config, *options) as (process, daemon):
            run = listener.wait_for("pidetect/porch/status")["run"]
            assert f"Applied to porch (process {process.pid})" in change("scene.zones.all", EVERYWHERE)
            assert list(status()["zones"]) == ["all"]
            assert "--set fixes" in change("detector.threshold", "30")

            listener.wait_for("pidetect/porch/availability")
            listener.publish(
                "pidetect/porch/request", {"action": "set", "settings": {"detector.mode": "mog"}}
            )
            assert listener.wait_for("pidetect/porch/response")["ok"]
            assert re.search(r'mode = "mog" +# remote', pidetect("config", "show", "--config", config).stdout)
            change("detector.mode", "framediff")
            wait_until(lambda: status()["mode"] == "framediff")

            good = config.read_text()
            config.write_text("[[[")
            assert "line 1" in daemon.reload().error
            assert (status()["mode"], status()["run"]) == ("framediff", run)

            config.write_text(good)
            assert "Applied" in change("name", "yard")
            listener.wait_for("pidetect/yard/availability")
            assert "--config" in pidetect("config", "set", "name", "x", exits=78).stderr


def test_commands_without_config_say_that_the_daemon_has_one(config):
    hint = f"reads {config}: name that file with --config"
    with running("--config", config):
        assert hint in pidetect("config", "get", "camera.source").stderr
        no_broker = ("--set", "camera.source=mock", "--set", f"mqtt.port={free_port()}")
        assert hint in pidetect("doctor", *no_broker, exits=1).stdout
        assert pidetect("config", "get", "camera.source", "--config", config).stderr == ""


def test_setting_a_source_that_does_not_exist_says_so(config, tmp_path):
    def change(source):
        return pidetect("config", "set", "--config", config, "camera.source", source).stdout

    assert "there is no file or folder mokc" in change("mokc")
    assert "there is no" not in change(tmp_path) + change("pi")


def test_the_daemon_keeps_clips_that_replay_to_the_same_event(config, machine):
    with running("--config", config, "--set", "clips.enabled=true") as (process, daemon):
        start = wait_until(lambda: daemon.status().queued_events and daemon.status().frames)
        wait_until(lambda: daemon.status().frames > start + 15 and list(machine.glob("state/*/clips/*")))
        process.terminate()
        assert process.wait(DEADLINE) == 0
    (clip,) = (machine / "state/pidetect/clips").iterdir()
    events = [json.loads(line)["type"] for line in pidetect("replay", clip, "--json").stdout.splitlines()]
    assert events[0] == "start"


def test_watch_in_a_terminal(config, terminal):
    def screen_shows(pattern):
        return wait_until(lambda: re.search(pattern, terminal("capture-pane", "-ep"), re.DOTALL), pattern)

    options = ("--config", config, "--set", f"scene.zones.lawn={EVERYWHERE}")
    script = f'before=$(stty -g); {shlex.join(PIDETECT)} watch; echo "exit $?"; '
    script += '[ "$before" = "$(stty -g)" ] && echo restored; read _'
    with running(*options):
        terminal("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script)
        screen_shows(r"porch.*fps.*MOTION.*in lawn.*\x1b\[38;[25];.*lawn.*▀.*[⠁-⣿].*quit")
    screen_shows("Waiting, as the daemon")
    with running(*options):
        terminal("resize-window", "-x", "3", "-y", "3")
        screen_shows(r"\A[^\n]*po[^r]")
        terminal("resize-window", "-x", "120", "-y", "40")
        screen_shows("▀")
        terminal("send-keys", "kmq")
        screen_shows("exit 0.*restored")


def test_watch_into_a_pipe_prints_lines(config):
    with running("--config", config), subprocess.Popen([*PIDETECT, "watch"], stdout=subprocess.PIPE) as watch:
        assert re.match(rb"porch \w+ .* fps .*keypoints", watch.stdout.readline())
        watch.stdout.close()
        watch.wait(DEADLINE)
