import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.settings.config_file import ConfigFile
from pidetect.settings.keys import keys_of
from pidetect.settings.load import Sources
from pidetect.settings.reference import GENERATED, example_config
from pidetect.settings.schema import Settings
from pidetect.settings.toml_text import toml_value
from pidetect.settings.validate import changed

ROOT = Path(__file__).parents[2]
TRIANGLE = [[0, 0], [1, 0], [1, 1]]
STYLES = [
    "",
    "# only a comment",
    example_config(),
    '# one\r\nname = "a" # two\r\n[camera] # three\r\nfps = 3\r\n',
    f'camera.fps = 3\n# one\nscene.min_area = 0.1\nname = "x"\nscene.zones.a = {TRIANGLE}',
    f"# one\ncamera = {{ fps = 3 }} # two\nscene = {{ zones = {{ a = {TRIANGLE} }} }}\n",
    "[scene]\nignore = [\n  [[0, 0], [1, 0], [1, 1]],\n]\n# one\n[mqtt]\n"
    "[scene.zones]\n'b c' = [[0,0],[1,0],[1,1]]\n",
    "[detector]\npbas.samples = 9\n# one\n[mqtt]\n[detector.lfbbm]\nblock = 8\n",
    f"scene.zones.a = {TRIANGLE}\ncamera.fps = 3\ndetector.mode = 'mog' # no newline follows",
    "[camera]\nsource = '''\n# fps = 1\n[mqtt]\n'''\n",
]
CHANGES = [
    (["name"], "porch"),
    (["camera", "fps"], 7.5),
    (["mqtt", "port"], 1),
    (["coordinator", "port"], 2),
    (["detector", "lfbbm", "min_count"], 3),
    (["detector", "mode"], "pbas"),
    (["scene", "min_area"], 0.2),
    (["scene", "ignore"], [TRIANGLE]),
    (["scene", "zones", "a"], [[0, 0], [0, 1], [1, 1]]),
    (["scene", "zones", "b c"], TRIANGLE),
    (["scene", "zones", "b c"], None),
    (["scene", "zones"], {"v1.2": TRIANGLE}),
    (["scene", "zones"], {}),
    (["scene", "lines", "gate"], [[0, 0], [1, 1]]),
    (["camera", "fps"], None),
]


def as_file(text):
    return ConfigFile(Path("config.toml"), text)


def settings_in(file):
    return Sources().without_remote_changes(file)


@pytest.mark.parametrize("text", STYLES, ids=range(len(STYLES)))
def test_each_edit_changes_just_its_key_in_any_style_of_file(text):
    for change in CHANGES:
        check_edits(text, [change])


@settings(max_examples=100)
@given(st.sampled_from(STYLES), st.lists(st.sampled_from(CHANGES), min_size=2, max_size=4))
def test_so_does_a_series_of_edits(text, changes):
    check_edits(text, changes)


def check_edits(text, changes):
    file = as_file(text)
    for parts, value in changes:
        name = ".".join(parts)
        default = keys_of(Settings)[name].value_in(Settings()) if name in keys_of(Settings) else None
        expected = changed(settings_in(file), {name: default if value is None else value})
        file = file.with_value(parts, value)
        assert settings_in(file) == expected
    assert file.text.count("#") == text.count("#")
    assert file.text.count("\r\n") == (file.text.count("\n") if "\r" in text else 0)


def test_a_new_key_leaves_the_next_tables_comment_with_its_table():
    file = as_file("[camera]\nloop = true # again\n\n# the broker\n[mqtt]\n")
    assert file.with_value(["camera", "fps"], 5).text == file.text.replace("again\n", "again\nfps = 5\n")


def test_a_first_zone_gets_the_header_that_the_manual_shows():
    assert "\n[scene.zones]\na = " in as_file("[scene]\n").with_value(["scene", "zones", "a"], TRIANGLE).text


def test_a_changed_value_keeps_its_line():
    file = as_file("[camera]\n  fps   =  3   # slow\nloop = true\n")
    assert file.with_value(["camera", "fps"], 5).text == file.text.replace("3", "5")


@given(st.text() | st.floats(allow_nan=False, allow_infinity=False) | st.lists(st.booleans()))
def test_written_values_read_back(value):
    assert toml_value(value).isprintable()
    assert tomllib.loads(f"value = {toml_value(value)}")["value"] == value


@pytest.mark.parametrize("name", GENERATED)
def test_generated_files_are_current(name):
    assert (ROOT / name).read_text() == GENERATED[name](), "run `make docs`"


def test_the_examples_values_are_the_defaults():
    leaves = {name.rpartition(".")[2] for name in keys_of(Settings)}
    lines = example_config().splitlines()
    live = [line[2:] if line[2:].partition(" = ")[0] in leaves else line for line in lines]
    assert live != lines
    assert settings_in(as_file("\n".join(live))) == Settings()


def test_every_setting_has_help():
    assert [key.name for key in keys_of(Settings).values() if not key.description] == []
