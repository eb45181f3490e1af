import re
import tomllib
from contextlib import nullcontext

import pytest

from pidetect.lab.examples import find_examples
from pidetect.lab.tune import tune
from pidetect.settings.load import Sources
from tests.support.recordings import save_clip, save_labelled, shots_of


@pytest.fixture(scope="module")
def clips(tmp_path_factory, walker):
    """Its owner wants to hear of people close by, and not of cars on a distant road."""
    root = tmp_path_factory.mktemp("clips")
    save_clip(root / "Motion" / "walker.avi", walker)
    save_clip(root / "quiet" / "road.avi", shots_of("distant_car"))
    save_clip(root / "quiet" / "empty.avi", shots_of("walker", visitor=False)[:40])
    return root


def test_its_output_is_a_config_that_mends_the_errors(pidetect, clips, tmp_path):
    output = pidetect("tune", clips)
    assert "before: 0 misses, 1 false alarm\n" in output
    assert "after:  0 misses, 0 false alarms\n" in output
    assert sum(map(len, tomllib.loads(output).values())) == 1
    (tmp_path / "tuned.toml").write_text(output)
    tuned = ("--config", tmp_path / "tuned.toml")
    assert pidetect("replay", clips / "quiet/road.avi", "--json", *tuned) == ""
    assert '"start"' in pidetect("replay", clips / "Motion/walker.avi", "--json", *tuned)
    assert tomllib.loads(pidetect("tune", clips, *tuned)) == {}


def test_it_mends_a_miss(pidetect, clips):
    output = pidetect("tune", clips, "--set", "scene.min_area=0.3")
    assert "before: 1 miss, 0 false alarms\n" in output
    assert "after:  0 misses, 0 false alarms\n" in output


def test_it_mends_a_miss_that_has_two_causes(pidetect, clips):
    output = pidetect("tune", clips, "--set", "scene.min_area=0.06", "--set", "scene.confirm_seconds=20")
    assert "after:  0 misses, 0 false alarms\n" in output


def test_it_chooses_the_middle_of_the_range_that_works_and_shows_it(pidetect, clips):
    output = pidetect("tune", clips)
    low, high = map(
        float, re.search(r"margin: scene.min_area does as well from (\S+) to (\S+)", output).groups()
    )
    assert high > 2 * low
    assert tomllib.loads(output)["scene"]["min_area"] == pytest.approx((low * high) ** 0.5, rel=0.3)


def test_it_will_not_buy_quiet_by_noticing_a_visit_much_later(pidetect, walker, tmp_path):
    """Only a wait of over two seconds tells these clips apart."""
    save_clip(tmp_path / "motion/walker.avi", walker)
    save_clip(tmp_path / "quiet/brief.avi", walker[:66])
    assert tomllib.loads(pidetect("tune", tmp_path)) == {}


def test_for_a_zone_it_sets_that_zones_heights_alone(pidetect, clips, tmp_path):
    zone = ("--set", "scene.zones.front door=[[0, 0], [1, 0], [1, 1], [0, 1]]")
    output = pidetect("tune", clips, "--zone", "front door", *zone)
    assert "after:  0 misses, 0 false alarms\n" in output
    assert "config set 'scene.zone_heights.front door' '[0." in output
    assert set(tomllib.loads(output)["scene"]) == {"zones", "zone_heights"}
    (tmp_path / "tuned.toml").write_text(output)
    events = pidetect("replay", clips / "quiet/road.avi", "--json", "--config", tmp_path / "tuned.toml")
    assert '"start"' in events and "front door" not in events
    assert 'no zone "back"' in pidetect("tune", clips, "--zone", "back", *zone, exit_code=78)


def test_clips_are_read_once_when_one_scene_setting_will_do(clips):
    ticks = []
    tune(
        find_examples(clips), Sources().load(), lambda label, total: nullcontext(lambda: ticks.append(label))
    )
    assert len(ticks) == 115 + 115 + 40


def test_it_names_the_clips_that_no_setting_gets_right(pidetect, walker, tmp_path):
    for kind in ("motion", "quiet"):
        save_clip(tmp_path / kind / "same.avi", walker[:70])
    output = pidetect("tune", tmp_path)
    assert "quiet/same.avi: 0 misses, 1 false alarm" in output
    assert tomllib.loads(output) == {}


def test_labelled_videos(pidetect, walker, tmp_path):
    save_labelled(tmp_path, walker)
    output = pidetect("tune", tmp_path, "--set", "camera.fps=10", "--set", "scene.min_area=0.3")
    assert "before: 1 miss, 0 false alarms, mask F1 0." in output
    assert "after:  0 misses, 0 false alarms, mask F1 0." in output


def test_it_needs_both_kinds_of_clip(pidetect, walker, tmp_path):
    assert "neither motion/" in pidetect("tune", tmp_path, exit_code=1)
    save_clip(tmp_path / "quiet" / "a.avi", walker[:5])
    assert "motion has no clips" in pidetect("tune", tmp_path, exit_code=1)
