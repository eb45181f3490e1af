import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.settings.config_file import ConfigFile
from pidetect.settings.edit import with_value
from pidetect.settings.keys import keys_of
from pidetect.settings.load import Sources
from pidetect.settings.reference import GENERATED, example_config
from pidetect.settings.schema import Settings
from pidetect.settings.spelling import spelt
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
    "[camera]\nsource = '''\n# fps = 1\n[mqtt]\n'''\n",
]
CHANGES = [
    (["name"], "porch"),
    (["camera", "fps"], 7.5),
    (["mqtt", "port"], 1),
    (["coordinator", "port"], 2),
    (["scene", "min_area"], 0.2),
    (["scene", "ignore"], [TRIANGLE]),
    (["scene", "zones", "a"], [[0, 0], [0, 1], [1, 1]]),
    (["scene", "zones", "b c"], TRIANGLE),
    (["scene", "zones", "b c"], None),
    (["scene", "zones"], {"v1.2": TRIANGLE}),
    (["scene", "zones"], {}),
]


def as_file(text):
    return ConfigFile(Path("config.toml"), text)


def settings_in(file):
    return Sources().without_remote_changes(file)


@settings(max_examples=60)
@given(st.sampled_from(STYLES), st.lists(st.sampled_from(CHANGES), min_size=1, max_size=4))
def test_an_edit_changes_just_its_key_in_any_style_of_file(text, changes):
    file = as_file(text)
    for parts, value in changes:
        expected = changed(settings_in(file), {".".join(parts): value})
        file = with_value(file, parts, value)
        assert settings_in(file) == expected
    assert file.text.count("#") == text.count("#")
    assert file.text.count("\r\n") == (file.text.count("\n") if "\r" in text else 0)


def test_a_new_key_goes_under_its_own_example():
    lines = with_value(as_file(example_config()), ["coordinator", "port"], 81).text.splitlines()
    assert lines[lines.index("port = 81") - 1] == "# port = 8080"


def test_a_changed_value_keeps_its_line():
    file = as_file("[camera]\n  fps   =  3   # slow\nloop = true\n")
    assert with_value(file, ["camera", "fps"], 5).text == file.text.replace("3", "5")


@given(st.text() | st.floats(allow_nan=False, allow_infinity=False) | st.lists(st.booleans()))
def test_spelt_values_read_back(value):
    assert spelt(value).isprintable()
    assert tomllib.loads(f"value = {spelt(value)}")["value"] == value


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
