import socket

import pytest

from pidetect.errors import SettingsError
from pidetect.settings.config_file import MAX_BYTES
from pidetect.settings.load import Sources
from pidetect.settings.scene import MAX_POLYGONS

TRIANGLE = [[0, 0], [1, 0], [1, 1]]
CLEAN = '# the porch\nname = "küche"\n\n[detector]\nmode = "pbas"\n\n[mqtt]\nport = 1884\n'


@pytest.fixture
def sources(tmp_path):
    def make(text, *overrides):
        path = tmp_path / "config.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Sources(path, overrides)

    return make


def test_the_contracts_defaults(machine):
    settings = Sources().load()
    assert (settings.name, settings.state_dir) == (socket.gethostname(), machine / "state/pidetect")
    assert (settings.camera.source, settings.camera.loop, settings.detector.mode) == ("pi", False, "auto")
    assert (settings.mqtt.address, settings.mqtt.prefix) == ("localhost:1883", "pidetect")
    assert (settings.coordinator.host, settings.coordinator.port) == ("127.0.0.1", 8080)
    assert not (settings.publish.descriptors or settings.clips.enabled or settings.remote.allowed)


def test_a_second_camera_has_its_own_name_file_and_state(machine, monkeypatch):
    (machine / "etc/pidetect").mkdir(parents=True)
    (machine / "etc/pidetect/config.toml").write_text("camera.fps = 1")
    (machine / "etc/pidetect/yard.toml").write_text("camera.fps = 2")
    yard = Sources(instance="yard").load()
    assert (Sources().load().camera.fps, yard.camera.fps) == (1, 2)
    assert (yard.name, yard.state_dir.name) == (f"{socket.gethostname()}-yard", "pidetect-yard")
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/one:/var/lib/two")
    assert str(Sources().load().state_dir) == "/var/lib/one"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("pbas", "PBAS"),
        CLEAN.replace("1884", '"1884"'),
        CLEAN.replace("\n", "  \n\t").rstrip(),
        CLEAN + "[camera]\n[scene.zones]\n",
        'name = "küche"\ndetector.mode = "pbas"\nmqtt = { port = 1884 }',
    ],
)
def test_files_as_people_save_them(sources, saved):
    assert sources(saved).load() == sources(CLEAN).load()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[camera]\nfps = 5\n\n[detector]\n# mode = 1\nmdoe = 1", ["line 6", "nearest is detector.mode"]),
        ("[mqtt]\r\nport = 1\r\n[coordinator]\r\nport = -1\r\n", ["line 4", "coordinator.port", "65535"]),
        ('name = "a"\n[detektor]\nmode = "pbas"', ["line 3", "nearest is detector.mode"]),
        ("\n[nonsense]\n", ["line 2", "nonsense"]),
        ("[scene.zones]\na = [\n[0, 0],\n[1, 0], [1, 1]]\n'b c' = [[2, 2]]", ["line 5", "scene.zones.b c"]),
        ("\nscene = { min_area = 7 }", ["line 2", "scene.min_area"]),
        ("[detector]\nmode = pbas", ["line 2", "detector.mode", "quotes"]),
        ("[camera]\nfps = 1\nfps = 2\n", ["line 3", "camera.fps", "twice"]),
        ("[camera]\nfps = 1\nfps = 2", ["line 3", "camera.fps", "twice"]),
        ('name =\xa0"a"', ["line 1", "no-break space"]),
        ("name = \u201ca\u201d", ["line 1", "quotation mark"]),
        ("[camera\n", ["line 1"]),
        ("```toml\n", ["line 1", "key = value"]),
        ("name = 5", ["line 1", "quotes"]),
        ('\nname = "k\xfcche"'.encode("latin-1"), ["line 2", "UTF-8"]),
        (CLEAN.encode("utf-16"), ["UTF-8"]),
        (b"#" * (MAX_BYTES + 1), ["too large"]),
        ("a = " + "[" * 100_000, ["nested"]),
        ("a." * 100_000 + "a = 1", ["parts"]),
        ("camera.fps = " + "9" * 10_000, ["config.toml"]),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_file_is_refused_with_its_line(sources, text, words):
    with pytest.raises(SettingsError) as caught:
        sources(text).load()
    assert [word for word in words if word not in str(caught.value)] == []


def test_a_named_file_must_exist_and_be_a_file(tmp_path):
    for path in (tmp_path / "missing.toml", tmp_path):
        with pytest.raises(SettingsError, match="cannot be read"):
            Sources(path).load()


def test_remote_changes_lie_between_the_file_and_the_command_line(sources):
    plain = sources("detector.threshold = 30\ndetector.mode = 'mog'\nscene.min_area = 0.1")
    plain.change_remotely(plain.load(), {"detector.threshold": 40, "detector": {"mode": "PBAS"}})
    pinned = Sources(plain.config, ("detector.threshold=50",))
    settings = pinned.load()
    assert (settings.scene.min_area, settings.detector.mode, settings.detector.threshold) == (0.1, "pbas", 50)
    with pytest.raises(SettingsError, match="fixed by --set"):
        pinned.change_remotely(settings, {"detector.threshold": 60})
    assert Sources(plain.config, ("name=another",)).load().detector.mode == "mog"


@pytest.mark.parametrize("key", ["camera.source", "state_dir", "mqtt.host", "name", "clips.enabled"])
def test_remote_changes_never_reach_paths_the_source_or_the_broker(key):
    before = Sources().load()
    with pytest.raises(SettingsError, match="cannot be changed remotely"):
        Sources().change_remotely(before, {"detector.mode": "pbas", key: "1"})
    Sources().remote_changes(before).add({key: "1"})
    assert Sources().load() == before


def test_a_full_set_of_zones_can_be_replaced_remotely_again_and_again(sources):
    camera = sources("[scene.zones]\n" + "".join(f"file{n} = {TRIANGLE}\n" for n in range(MAX_POLYGONS)))
    for turn in ("a", "b", "a"):
        zones = {f"{turn}{n}": TRIANGLE for n in range(MAX_POLYGONS)}
        applied = camera.change_remotely(camera.load(), {"scene.zones": zones})
        assert set(applied.scene.zones) == set(zones)
        assert camera.load() == applied
