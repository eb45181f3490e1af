import json
import os
import resource
import stat
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from pidetect.cli.main import COMMANDS
from pidetect.settings.load import Sources
from tests.support.console import PIDETECT, pidetect

TEXT = '# the porch\nname = "porch"\n\n[detector]\nmode = "mog"  # for now\n'
TRIANGLE = [[0, 0], [1, 0], [1, 1]]


@pytest.fixture
def config(machine):
    """The service's, which needs no --config."""
    path = machine / "etc/pidetect/config.toml"
    path.parent.mkdir(parents=True)
    path.write_text(TEXT)
    return path


def get(key, *options):
    return pidetect("config", "get", key, *options).stdout.strip()


def origins():
    return {
        key: shown["origin"] for key, shown in json.loads(pidetect("config", "show", "--json").stdout).items()
    }


def use_editor(monkeypatch, command):
    monkeypatch.setenv("VISUAL", command)


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_every_listed_command_has_help(name):
    assert f" {name} " in pidetect(name, "--help").stdout


def test_commands_that_need_no_picture_load_no_large_library():
    code = "import sys, pidetect.cli.status, pidetect.cli.config; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "cv2", "paho", "rich", "tomlkit"}.isdisjoint(loaded.split())


def test_a_config_error_is_one_line_and_exit_status_78(config):
    config.write_text("\n[camera]\nfsp = 1")
    done = subprocess.run([*PIDETECT, "config", "show"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (78, "")
    assert (
        done.stderr == f'Error: {config}, line 3: "camera.fsp" is not a setting; the nearest is camera.fps\n'
    )


def test_get_prints_the_value_in_force(config):
    keys = ("name", "detector.mode", "mqtt.port", "camera.fps", "camera.width", "camera.loop", "camera.gain")
    assert [get(key) for key in keys] == ["porch", "mog", "1883", "15", "640", "false", ""]
    assert get("mqtt.port", "--set", "mqtt.tls=true") == "8883"
    assert get("camera.fps", "--set", "camera.source=clip.mp4") == ""
    assert tomllib.loads(get("detector"))["detector"]["mode"] == "mog"
    assert "camera.fps" in pidetect("config", "get", "camera.fsp", exits=78).stderr


def test_a_name_beyond_ascii_in_a_locale_without_it(config):
    config.write_text('name = "küche"')
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([*PIDETECT, "config", "get", "name"], env=ascii_only) == "küche\n".encode()


def test_show_is_toml_with_origins_and_no_secrets(config):
    secrets = ["mqtt.password", "hunter2", "coordinator.password", "hunter2"]
    said = pidetect(
        "config", "set", "mqtt.username", "me", "camera.source", "rtsp://me:hunter2@cam/", *secrets
    )
    shown = pidetect("config", "show", "--set", "camera.fps=5").stdout
    assert tomllib.loads(shown)["camera"]["source"] == "rtsp://***@cam/"
    assert [line.split()[-1] for line in shown.splitlines() if line.startswith(("name", "camera.fps"))] == [
        "file",
        "--set",
    ]
    everything = (
        said.output + shown + pidetect("config", "show", "--json").stdout + get("mqtt") + get("mqtt.password")
    )
    assert "hunter2" not in everything
    assert config.read_text().count("hunter2") == 3


def test_set_keeps_comments_mode_owner_and_link(config, tmp_path):
    link = tmp_path / "link.toml"
    link.symlink_to(config)
    config.chmod(0o640)
    if os.getuid() == 0:
        os.chown(config, 12345, 23456)
    before = config.stat()
    pidetect("config", "set", "--config", link, "detector.mode", "PBAS")
    after = config.stat()
    assert config.read_text() == TEXT.replace("mog", "pbas")
    assert (after.st_uid, after.st_gid, stat.S_IMODE(after.st_mode)) == (before.st_uid, before.st_gid, 0o640)
    assert link.is_symlink()
    assert after.st_ino != before.st_ino


@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
def test_set_by_a_member_of_the_group_leaves_the_owner():
    member, group = 12345, 23456
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # unlike pytest's, /tmp lets every user in
        config = Path(folder, "config.toml")
        config.write_text(TEXT)
        for path, mode in ((config.parent, 0o2775), (config, 0o660)):
            os.chown(path, 0, group)
            path.chmod(mode)
        options = ("--config", config, "--set", f"state_dir={folder}/state")
        pidetect("config", "set", *options, "detector.mode", "framediff")  # root loads what it imports
        os.setegid(group)
        os.seteuid(member)
        try:
            pidetect("config", "set", *options, "detector.mode", "pbas")
        finally:
            os.seteuid(0)
            os.setegid(0)
        assert config.read_text() == TEXT.replace("mog", "pbas")
        assert (config.stat().st_uid, config.stat().st_gid, config.stat().st_mode & 0o777) == (
            0,
            group,
            0o660,
        )
        assert list(config.parent.iterdir()) == [config]


def test_set_takes_negative_numbers_joined_pairs_and_stdin(config):
    pidetect(
        "config", "set", "camera.brightness", "-1.5", "mqtt.username=me", "mqtt.password", "-", stdin=' a"b\n'
    )
    settings = Sources().load()
    assert (settings.camera.brightness, settings.mqtt.username, settings.mqtt.password) == (
        -1.5,
        "me",
        ' a"b',
    )


@pytest.mark.parametrize(
    "words",
    [
        ["detector.mode", "best"],
        ["name", "a", "camera.fps", "0"],
        ["mqtt.password", "x"],
        ["nmae", "a"],
        ["mqtt.ca_file", "/no/ca.pem"],
    ],
)
def test_a_refused_change_writes_nothing(config, words):
    pidetect("config", "set", *words, exits=78)
    assert config.read_text() == TEXT


def test_a_failed_write_leaves_the_old_file(config):
    def allow_only_tiny_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    command = [*PIDETECT, "config", "set", "name", "yard"]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        command, preexec_fn=allow_only_tiny_files, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, "is unchanged" in done.stderr) == (1, True)
    assert [path.read_text() for path in config.parent.iterdir()] == [TEXT]


def test_changes_made_at_once_are_all_kept(config):
    zones = [f"zone{number}" for number in range(4)]
    writers = [
        subprocess.Popen([*PIDETECT, "config", "set", f"scene.zones.{zone}", str(TRIANGLE)]) for zone in zones
    ]
    assert [writer.wait() for writer in writers] == [0] * len(zones)
    assert sorted(Sources().load().scene.zones) == zones


def test_set_and_unset_can_mend_a_broken_file(config):
    config.write_text(TEXT.replace("mog", "best"))
    pidetect("config", "set", "detector.mode", "mog")
    config.write_text(config.read_text() + "treshold = 3\n")
    pidetect("config", "unset", "detector.treshold")
    assert config.read_text() == TEXT


def test_slips_are_pointed_out(config):
    assert "Did you mean status?" in pidetect("stauts", exits=2).stderr
    assert "Did you mean" not in pidetect("launch", exits=2).stderr
    for words in (["--config", config, "status"], ["config", "--instance=yard", "show"]):
        assert "goes after the command" in pidetect(*words, exits=2).stderr
    assert "There was no scene.zones.pth." in pidetect("config", "unset", "scene.zones.pth").stdout
    assert pidetect("config", "set", "mqtt.host", "hub:1883", exits=78).stderr.startswith("Error: mqtt.host")


def test_a_section_within_a_section(config):
    pidetect("config", "set", "detector.lfbbm.min_count", "3", "detector.pbas.samples", "20")
    assert tomllib.loads(config.read_text())["detector"]["lfbbm"] == {"min_count": 3}
    assert get("detector.lfbbm.min_count") == "3"
    assert get("detector.pbas.samples", "--set", "detector.pbas.samples=9") == "9"
    pidetect("config", "unset", "detector.lfbbm", "clips")
    assert [origins()[f"detector.{key}"] for key in ("lfbbm.min_count", "pbas.samples")] == [
        "default",
        "file",
    ]


def test_a_new_file_is_closed_to_other_users(tmp_path):
    path = tmp_path / "new" / "config.toml"
    pidetect("config", "set", "--config", path, "name", "yard")
    assert (path.read_text(), path.stat().st_mode & stat.S_IRWXO) == ('name = "yard"\n', 0)


def test_set_wins_over_the_services_remote_changes(config, machine):
    service = Sources(state_dir=machine / "var/lib/pidetect")
    changes = {
        "detector.mode": "pbas",
        "detector.threshold": 9,
        "scene.zones": {"a": TRIANGLE, "b": TRIANGLE},
    }
    service.change_remotely(service.load(), changes)
    assert (get("detector.mode"), origins()["detector.mode"]) == ("pbas", "remote")

    pidetect(
        "config", "set", "detector.mode", "mog", "scene.zones.a", "[[0, 0], [0, 1], [1, 1]]", "name", "yard"
    )
    settings = service.load()
    assert (settings.detector.mode, settings.detector.threshold) == ("mog", 9)
    assert [origins()[f"scene.zones.{zone}"] for zone in "ab"] == ["file", "remote"]

    pidetect("config", "unset", "scene.zones.b", "detector.threshold")
    assert "remote" not in origins().values()


@pytest.mark.parametrize(
    "words", [("scene.zone_heights.a", "[0.2, 1]"), ("scene.zone_heights", "{a = [0.2, 1]}")]
)
def test_a_zone_that_was_added_remotely_takes_heights_and_moves_to_the_file(config, words):
    Sources().change_remotely(Sources().load(), {"scene.zones": {"a": TRIANGLE, "b": TRIANGLE}})
    zones = Sources().load().scene.zones
    pidetect("config", "set", *words)
    scene = Sources().load().scene
    assert (scene.zones, scene.zone_heights) == (zones, {"a": (0.2, 1)})
    assert [origins()[f"scene.zones.{zone}"] for zone in "ab"] == ["file", "remote"]


def test_a_zone_that_is_unset_takes_its_heights_with_it(config):
    pidetect("config", "set", "scene.zones.a", str(TRIANGLE), "scene.zone_heights.a", "[0.2, 1]")
    Sources().change_remotely(Sources().load(), {"scene.zones.b": TRIANGLE, "scene.zone_heights.b": [0.2, 1]})
    pidetect("config", "unset", "scene.zones.a", "scene.zones.b")
    settings = Sources().load()
    assert (settings.scene.zones, Sources().remote_problem(settings)) == ({}, None)


def test_edit_saves_a_valid_text_which_wins_over_remote_changes(config, monkeypatch):
    Sources().change_remotely(Sources().load(), {"detector.mode": "lfbbm", "detector.threshold": 9})
    use_editor(monkeypatch, "sed -i s/mog/pbas/")
    pidetect("config", "edit")
    assert config.read_text() == TEXT.replace("mog", "pbas")
    assert (get("detector.mode"), get("detector.threshold")) == ("pbas", "9")


def test_edit_keeps_a_bad_text_aside(config, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    use_editor(monkeypatch, "sed -i s/mog/best/")
    complaint = pidetect("config", "edit", exits=78).stderr
    assert config.read_text() == TEXT
    assert "line 5: detector.mode" in complaint
    assert "best" in Path(complaint.split()[5].removesuffix(".")).read_text()


def test_edit_does_not_overwrite_a_change_made_meanwhile(config, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    use_editor(monkeypatch, f"sed -i s/porch/yard/ {config}")
    assert "in the meantime" in pidetect("config", "edit", exits=1).stderr
