import random
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pidetect.database import StateError
from pidetect.node.uplink import outbox_queue, wall_clock
from pidetect.node.uplink.outbox import KEEP_SECONDS, Outbox, move_outbox
from pidetect.scene.observation import SceneEvent, TrackEvent
from pidetect.settings.schema import Settings
from tests.support.released import restore

FILE = "outbox-porch.sqlite3"
EVERYTHING = 1000


def add(outbox, count, when=1000.0):
    outbox.add_events(SceneEvent("scene_change", when, 0, None, episode) for episode in range(count))
    outbox.save()
    return outbox


def waiting(outbox):
    """Sends them all."""
    events = []
    while batch := outbox.events.oldest_waiting(20):
        outbox.events.mark_sent({event.id for event in batch})
        events += batch
    return events


def send(outbox, count):
    outbox.events.mark_sent({event.id for event in outbox.events.oldest_waiting(count)})
    outbox.save()


def kept(outbox, cursor=None):
    return [event.seq for _, event in outbox.events.after(cursor)]


def reopened(outbox, run="again", camera="porch"):
    outbox.close()
    return Outbox(outbox.path.parent, camera, run)


@pytest.fixture
def outbox(tmp_path):
    return Outbox(tmp_path, "porch", "a")


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["add", "send", "restart"]), st.integers(1, 6)), max_size=12))
def test_it_behaves_as_a_bounded_queue_that_outlasts_restarts(tmp_path_factory, steps):
    bound, queue, count, dropped = 8, [], 0, 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox_queue, "MAX_MESSAGES", bound)
        outbox = Outbox(tmp_path_factory.mktemp("outbox"), "porch", "first")
        for number, (step, size) in enumerate(steps):
            if step == "add":
                add(outbox, size)
                queue += range(count + 1, count + size + 1)
                count, dropped, queue = count + size, dropped + len(queue[:-bound]), queue[-bound:]
            elif step == "send":
                send(outbox, size)
                del queue[:size]
            else:
                before = list(outbox.events.after(None))
                outbox = reopened(outbox, f"run{number}")
                assert list(outbox.events.after(None)) == before
            assert [event.seq for event in outbox.events.oldest_waiting(EVERYTHING)] == queue
            assert kept(outbox) == list(range(1, count + 1))[-bound:]
            assert (outbox.events.counts.dropped, outbox.problem) == (dropped, None)
        outbox.close()


def test_a_cursor_leads_on_from_its_message_and_an_unknown_one_from_the_start(outbox):
    send(add(outbox, 5), 3)
    cursors = [cursor for cursor, _ in outbox.events.after(None)]
    assert cursors[-1] == outbox.events.cursor
    assert [kept(outbox, cursor) for cursor in cursors[1::3]] == [[3, 4, 5], []]
    for unknown in ("2/another", "9/a-9", "", "/", "-1/a-1", "9" * 400, "²/a-2"):
        assert kept(outbox, unknown) == [1, 2, 3, 4, 5]


def test_sent_messages_go_after_a_week_of_running_whatever_the_wall_clock_does(outbox, monkeypatch):
    send(add(outbox, 3), 2)
    wall, monotonic = time.time, time.monotonic
    monkeypatch.setattr(time, "time", lambda: wall() + 400 * 86400)
    outbox = reopened(outbox)
    for share, left in ((0, [1, 2, 3]), (0.6, [1, 2, 3]), (1.2, [3])):
        monkeypatch.setattr(time, "monotonic", lambda share=share: monotonic() + share * KEEP_SECONDS)
        outbox.expire()
        outbox = reopened(outbox)
        assert kept(outbox) == left
    send(outbox, 1)
    outbox.expire()
    assert kept(outbox) == [3]  # Its week counts from when it was sent.
    with closing(sqlite3.connect(outbox.path)) as database:
        assert database.execute("SELECT count(*) FROM events").fetchone() == (1,)


def test_a_file_of_the_first_release_opens_whole(tmp_path):
    restore("outbox", tmp_path / FILE)
    outbox = add(Outbox(tmp_path, "porch", "b"), 1)
    events = waiting(reopened(outbox))
    assert [event.seq for event in events] == list(range(9, 18))
    assert [event.id for event in events[:6]] == [f"5f1c0a9be2d4-{seq}" for seq in range(9, 15)]
    assert [(event.zone, event.reason) for event in events[6:8]] == [("path", "restart"), (None, "restart")]


def test_a_file_of_a_later_release_is_refused_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / FILE).execute("PRAGMA user_version = 99").connection.close()
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(StateError, match="newer"):
        Outbox(tmp_path, "porch", "a")
    assert (tmp_path / FILE).read_bytes() == before


def flip(path, offset, bit):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1 << bit
    path.write_bytes(data)


@pytest.mark.parametrize("seed", range(12))
def test_a_flipped_bit_costs_one_of_500_rows_at_most_and_that_is_counted(outbox, seed):
    sound = add(outbox, 500).events.oldest_waiting(EVERYTHING)
    outbox.close()
    chance = random.Random(seed)
    start = outbox.path.read_bytes().rindex(b'a-250{"event"')
    # From the row's header, through its id, to the end of its message.
    flip(outbox.path, start + (seed - 6 if seed < 9 else chance.randrange(200)), chance.randrange(8))

    outbox = reopened(outbox)
    sent = waiting(outbox)
    assert [event for event in sent if event.seq != 250] == sound[:249] + sound[250:]
    assert set(map(repr, sent)) <= set(map(repr, sound))
    assert len(sent) + outbox.events.counts.dropped == 500
    assert add(outbox, 1).problem is None
    assert [event.seq for event in waiting(reopened(outbox))] == [501]


@pytest.mark.parametrize("mark", [b'5f1c0a9be2d4-11{"event"', b'"seq":11,'], ids=["its id", "its message"])
def test_bad_utf8_in_a_file_of_the_first_release_costs_one_row_at_most(tmp_path, mark):
    path = restore("outbox", tmp_path / FILE)
    flip(path, path.read_bytes().index(mark) + 2, 7)
    outbox = Outbox(tmp_path, "porch", "b")
    sent = [event.seq for event in waiting(outbox)]
    assert [seq for seq in sent if seq != 11] == [9, 10, *range(12, 17)]
    assert len(sent) + outbox.events.counts.dropped == 8
    assert add(outbox, 1).problem is None


def test_a_damaged_ledger_neither_repeats_a_number_nor_sends_anything_again(outbox):
    send(add(outbox, 5), 3)
    outbox.close()
    outbox.path.write_bytes(outbox.path.read_bytes().replace(b'"dropped"', b'"dr\xffpped"'))
    assert [event.seq for event in waiting(add(reopened(outbox), 1))] == [4, 5, 6]


def test_a_wiped_page_costs_only_its_own_rows(outbox):
    add(outbox, 500).close()
    data = bytearray(outbox.path.read_bytes())
    page = data.rindex(b'a-250{"event"') // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    outbox.path.write_bytes(data)
    outbox = reopened(outbox)
    sent = waiting(outbox)
    assert 0 < outbox.events.counts.dropped == 500 - len(sent) < 25
    assert add(outbox, 1).problem is None
    assert kept(reopened(outbox)) == [*(event.seq for event in sent), 501]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk" * 2000, lambda data: data[:5000], lambda data: data.replace(b"entry", b"en\xf4ry")],
    ids=["overwritten", "cut short", "its tables' definitions"],
)
def test_a_file_that_is_past_reading_is_set_aside(outbox, damage):
    last_status = add(outbox, 3).status
    outbox.close()
    outbox.path.write_bytes(damage(outbox.path.read_bytes()))
    outbox = add(reopened(outbox), 1)
    outbox.continue_from(last_status)
    outbox.save()
    assert outbox.path.with_name(f"{FILE}.damaged").exists()
    assert [event.seq for event in waiting(reopened(outbox))] == [4]


def test_no_flipped_bit_anywhere_in_the_file_stops_new_events(outbox):
    send(add(outbox, 40), 10)
    outbox.close()
    sound, chance = outbox.path.read_bytes(), random.Random(0)
    used = [offset for offset in range(100, len(sound)) if sound[offset] or offset % 4096 < 16]
    for offset in chance.sample(used, 100):
        outbox.path.write_bytes(sound)
        flip(outbox.path, offset, chance.randrange(8))
        with closing(Outbox(outbox.path.parent, "porch", "b")) as damaged:
            damaged.save()
            waiting(damaged)
            assert ([event.id for event in waiting(add(damaged, 1))], damaged.problem) == (["b-1"], None), (
                offset
            )


def test_events_outlive_the_deletion_of_their_file(outbox):
    send(add(outbox, 2), 1)
    outbox.path.unlink()
    outbox = reopened(add(outbox, 1))
    assert (kept(outbox), outbox.events.waiting) == ([1, 2, 3], 2)


def test_a_second_daemon_takes_over_the_file_once_the_first_lets_go(outbox, tmp_path):
    add(outbox, 2)
    second = add(Outbox(tmp_path, "porch", "b"), 1)
    assert "another daemon" in second.problem
    outbox.close()
    second.save()
    assert [(event.id, event.seq) for event in waiting(reopened(second))] == [
        ("a-1", 1),
        ("a-2", 2),
        ("b-1", 3),
    ]


def test_a_name_of_64_emoji_has_a_file(tmp_path):
    name = "🦊" * 64
    outbox = add(Outbox(tmp_path, name, "a"), 2)
    assert outbox.problem is None
    assert len(waiting(reopened(outbox, camera=name))) == 2


def test_another_state_folder_takes_over_all_and_counts_on(outbox, tmp_path):
    send(add(outbox, 3), 2)
    outbox.add_tracks([TrackEvent("done", 1000.0, 0, 1, 1, (0, 0, 5, 5))], (48, 64))
    outbox.save()
    outbox.close()
    old = Settings(name="porch", state_dir=tmp_path)
    assert move_outbox(old, replace(old, state_dir=tmp_path / "new"))
    moved = add(Outbox(tmp_path / "new", "porch", "b"), 1)
    assert (kept(moved), moved.events.waiting, moved.tracks.waiting) == ([1, 2, 3, 4], 2, 1)
    assert {event.series for _, event in moved.events.after(None)} == {outbox.status.series}
    assert not outbox.path.exists()


def test_a_run_that_cannot_save_its_count_goes_on_from_the_last_status(tmp_path):
    (tmp_path / "file").touch()
    first, second = (add(Outbox(tmp_path / "file/state", "porch", run), 2) for run in "ab")
    second.continue_from(first.status)
    events = waiting(first) + waiting(add(second, 1))
    assert [event.seq for event in events] == [1, 2, 3, 4, 5]
    assert (len({event.id for event in events}), len({event.series for event in events})) == (5, 1)


@pytest.mark.parametrize("folder", ["", "elsewhere"])
def test_the_next_run_takes_over_what_the_card_refused_with_no_gap_or_repeat(outbox, tmp_path, folder):
    send(add(outbox, 5), 2)
    outbox.add_events([SceneEvent("scene_change", 1000.0, 0, None, 9)] * 2)
    unsaved, last_status = outbox.export(), outbox.status
    outbox.close()
    following = Outbox(tmp_path / folder, "porch", "b")
    following.take_over(unsaved)
    add(following, 1).continue_from(last_status)
    assert [event.seq for event in waiting(following)] == [3, 4, 5, 6, 7, 8]


def test_the_status_of_another_camera_with_this_name_moves_no_count(outbox, tmp_path):
    outbox.continue_from(add(Outbox(tmp_path / "other", "porch", "b"), 300).status)
    assert kept(add(outbox, 1)) == [1]


@pytest.mark.parametrize("step", [-10, 1e8])
def test_a_step_of_the_clock_moves_what_waits_and_not_what_was_sent(outbox, monkeypatch, step):
    wall, captured = time.time, time.time()
    send(add(outbox, 1, captured), 1)
    monkeypatch.setattr(time, "time", lambda: wall() + step)
    add(outbox, 1, captured)  # The step came between its capture and now.
    add(outbox, 1, captured + step)
    outbox.add_tracks(
        [TrackEvent("done", captured, 0, 1, 1, (0, 0, 5, 5), path=((captured - 1, 2, 5),))], (48, 64)
    )
    (track,) = outbox.tracks.oldest_waiting(1)
    assert [track.path[0][0] + 1, track.time] == pytest.approx([captured + step] * 2, abs=0.5)
    send(outbox, 2)
    monkeypatch.setattr(wall_clock, "_boot_id", lambda: "the next")
    times = [event.time for _, event in reopened(outbox).events.after(None)]
    assert times == pytest.approx([captured, captured + step, captured + step], abs=0.5)


def test_a_step_that_leaves_the_clock_unset_moves_nothing(outbox, monkeypatch):
    wall = time.time
    add(outbox, 1, 1000.0)
    monkeypatch.setattr(time, "time", lambda: wall() + 400 * 86400)
    monkeypatch.setattr(wall_clock, "_keeps_time_while_off", lambda: False)
    monkeypatch.setattr(wall_clock, "_is_synchronised", lambda: False)
    assert [(event.time, event.time_uncertain) for event in waiting(outbox)] == [(1000.0, False)]


@pytest.mark.parametrize("unset", [True, False])
def test_after_a_reboot_a_time_is_kept_and_marked_if_the_clock_was_not_set(tmp_path, monkeypatch, unset):
    monkeypatch.setattr(wall_clock, "_keeps_time_while_off", lambda: False)
    monkeypatch.setattr(wall_clock, "_is_synchronised", lambda: not unset)
    outbox = add(Outbox(tmp_path, "porch", "a"), 1, 1000.0)
    monkeypatch.setattr(wall_clock, "_is_synchronised", lambda: True)
    monkeypatch.setattr(wall_clock, "_boot_id", lambda: "the next")
    monkeypatch.setattr(time, "clock_gettime", lambda clock: 0.0)
    assert [(event.time, event.time_uncertain) for event in waiting(reopened(outbox))] == [(1000.0, unset)]


class Kernel:
    """Answers adjtimex(2) with this greatest error, or refuses as under ProtectClock=yes."""

    def __init__(self, max_error):
        self._max_error = max_error

    def adjtimex(self, timex):
        timex[3] = self._max_error or 0
        return -1 if self._max_error is None else 0


@pytest.mark.parametrize(
    ("max_error", "hardware_clock", "is_board", "unset"),
    [
        pytest.param(16_000_000, None, True, True, id="a Pi 4, offline"),
        pytest.param(40_000, None, True, False, id="a Pi 4, online"),
        pytest.param(None, None, True, True, id="a Pi 4 that may not ask"),
        pytest.param(16_000_000, lambda: 40, True, True, id="a Pi 5 without a battery"),
        pytest.param(
            16_000_000, lambda: time.time() + 7200, True, False, id="a Pi 5 with one, on local time"
        ),
        pytest.param(16_000_000, None, False, False, id="a virtual machine"),
    ],
)
def test_a_clock_is_unset_only_if_nothing_keeps_it(
    tmp_path, monkeypatch, max_error, hardware_clock, is_board, unset
):
    monkeypatch.setattr(wall_clock, "_libc", Kernel(max_error))
    monkeypatch.setattr(wall_clock, "TIMESYNCD_FLAG", tmp_path / "absent")
    monkeypatch.setattr(wall_clock, "HARDWARE_CLOCK", tmp_path / "since_epoch")
    monkeypatch.setattr(wall_clock, "DEVICE_TREE", tmp_path if is_board else tmp_path / "absent")
    if hardware_clock:
        (tmp_path / "since_epoch").write_text(f"{hardware_clock():.0f}\n")
    assert wall_clock.ClockState.now().unset == unset


@pytest.mark.parametrize(
    ("script", "unset"), [("echo yes", False), ("echo no", True), ("exit 1", True), (None, True)]
)
def test_in_the_sandbox_systemd_is_asked_about_chrony_and_ntpd(tmp_path, monkeypatch, script, unset):
    monkeypatch.setattr(wall_clock, "_libc", Kernel(None))
    monkeypatch.setattr(wall_clock, "TIMESYNCD_FLAG", tmp_path / "timesync" / "synchronized")
    monkeypatch.setattr(wall_clock, "HARDWARE_CLOCK", tmp_path / "absent")
    monkeypatch.setattr(wall_clock, "DEVICE_TREE", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "timedatectl").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "timedatectl").chmod(0o755)
    wall_clock._ask_timedatectl.cache_clear()
    assert wall_clock.ClockState.now().unset == unset
