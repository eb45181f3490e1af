from pidetect.coordinator.roster import ESTABLISHED_SECONDS, MAX_NEWCOMERS, RETIRED_SECONDS, Roster
from pidetect.settings.coordinator import MAX_CAMERAS

PLACES = MAX_CAMERAS + MAX_NEWCOMERS


def flood(roster, now, label="junk", count=5000):
    for number in range(count):
        roster.hear(f"{label}{number}", now)


def test_a_flood_pushes_out_no_camera_that_came_before_it():
    roster = Roster()
    camera = roster.hear("real", 0, retained=True)
    flood(roster, 1e6)
    assert roster.cameras.get("real") is camera
    assert len(roster.cameras) == MAX_NEWCOMERS
    assert roster.dropped == 5001 - MAX_NEWCOMERS


def test_a_camera_that_comes_after_a_flood_is_listed_at_once_and_outlasts_the_next():
    roster = Roster()
    flood(roster, 0)
    camera = roster.hear("real", 1)
    assert roster.cameras.get("real") is camera
    roster.hear("real", 1 + ESTABLISHED_SECONDS)
    flood(roster, 10, "more")
    assert roster.cameras.get("real") is camera


def test_a_quiet_camera_gets_in_during_a_flood():
    roster = Roster()
    for now in (0, 30):
        flood(roster, now, f"at{now}-")
        roster.hear("real", now)
    flood(roster, 60)
    assert "real" in roster.established


def test_retained_messages_establish_nothing():
    roster = Roster()
    for now in (0, 100):
        roster.hear("ghost", now, retained=True)
    assert "ghost" not in roster.established


def test_names_that_keep_talking_fill_the_list_but_displace_only_the_long_silent():
    roster = Roster()
    for now in (0, ESTABLISHED_SECONDS):
        roster.hear("real", now)
    for now in (10, 20, 30):
        flood(roster, now)
    assert "real" in roster.established
    assert len(roster.cameras) == PLACES

    for now in (40, 40 + RETIRED_SECONDS):
        roster.hear("successor", now)
    assert "successor" in roster.established
    assert len(roster.cameras) <= PLACES
