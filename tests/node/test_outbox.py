import sqlite3
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidetect.node.uplink import outbox as outbox_module
from pidetect.node.uplink import wall_clock
from pidetect.node.uplink.outbox import Outbox
from pidetect.node.uplink.outbox_file import NewerOutboxError
from pidetect.scene.observation import SceneEvent

FILE = "outbox-porch.sqlite3"
EVERYTHING = 1000


def changes(count, when=1000.0):
    return [SceneEvent("scene_change", when, 0, None, episode) for episode in range(count)]


def seqs(outbox):
    return [event.seq for event in outbox.oldest(EVERYTHING)]


def reopened(outbox, folder, run="again"):
    outbox.close()
    return Outbox(folder, "porch", run)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["add", "deliver", "restart"]), st.integers(1, 6)), max_size=12))
def test_it_behaves_as_a_bounded_queue_that_outlasts_restarts(tmp_path_factory, steps):
    folder, bound = tmp_path_factory.mktemp("outbox"), 8
    queue, count, dropped = [], 0, 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox_module, "MOST_EVENTS", bound)
        outbox = Outbox(folder, "porch", "first")
        for number, (step, size) in enumerate(steps):
            if step == "add":
                outbox.add(changes(size))
                queue += range(count + 1, count + size + 1)
                count, dropped, queue = count + size, dropped + len(queue[:-bound]), queue[-bound:]
            elif step == "deliver":
                outbox.remove([event.id for event in outbox.oldest(size)])
                del queue[:size]
            else:
                ids = [event.id for event in outbox.oldest(EVERYTHING)]
                outbox = reopened(outbox, folder, f"run{number}")
                assert [event.id for event in outbox.oldest(EVERYTHING)] == ids
            assert (seqs(outbox), outbox.dropped, outbox.problem) == (queue, dropped, None)
        outbox.close()


def test_a_file_of_the_first_release_opens(tmp_path):
    event = '"v":1,"camera":"porch","id":"a-7","seq":7,"type":"start","time":5.0,"frame":3,"zone":null'
    entry = f'{{"event":{{{event},"episode":"a-e1"}},"clock":{{"boot":"b","boot_time":1.0,"unset":false}}}}'
    end = entry.replace('"start"', '"end"').replace("a-7", "a-e1-end")
    database = sqlite3.connect(tmp_path / FILE)
    database.executescript("""
        CREATE TABLE events (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entry BLOB NOT NULL);
        CREATE TABLE ledger (only INTEGER PRIMARY KEY CHECK (only = 1), entry BLOB NOT NULL);
        PRAGMA user_version = 1;
    """)
    with database:
        database.execute("INSERT INTO events VALUES (1, 'a-7', ?)", [entry.encode()])
        ledger = f'{{"seq":7,"dropped":2,"ends":{{"a-e1":{end}}}}}'
        database.execute("INSERT INTO ledger VALUES (1, ?)", [ledger.encode()])
    database.close()
    outbox = Outbox(tmp_path, "porch", "b")
    told = [(event.seq, event.type, event.time, event.reason) for event in outbox.oldest(EVERYTHING)]
    assert (told, outbox.dropped) == ([(7, "start", 5.0, None), (8, "end", 5.0, "restart")], 2)


def test_a_file_of_a_later_release_is_refused_and_left_alone(tmp_path):
    sqlite3.connect(tmp_path / FILE).execute("PRAGMA user_version = 2").connection.close()
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(NewerOutboxError, match="newer"):
        Outbox(tmp_path, "porch", "a")
    assert (tmp_path / FILE).read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"junk" * 2000, lambda data: data[:5000], lambda data: data.replace(b'"seq"', b'"se\0"')],
    ids=["overwritten", "cut short", "a bad entry"],
)
def test_a_damaged_file_is_set_aside(tmp_path, damage):
    outbox = Outbox(tmp_path, "porch", "a")
    outbox.add(changes(3))
    outbox.close()
    (tmp_path / FILE).write_bytes(damage((tmp_path / FILE).read_bytes()))
    outbox = Outbox(tmp_path, "porch", "b")
    outbox.add(changes(1))
    assert (tmp_path / f"{FILE}.damaged").exists()
    assert len(reopened(outbox, tmp_path)) == 1


def test_events_outlive_the_deletion_of_their_file(tmp_path):
    outbox = Outbox(tmp_path, "porch", "a")
    outbox.add(changes(2))
    (tmp_path / FILE).unlink()
    outbox.add(changes(1))
    assert seqs(reopened(outbox, tmp_path)) == [1, 2, 3]


def test_a_second_daemon_takes_over_the_file_once_the_first_lets_go(tmp_path):
    first = Outbox(tmp_path, "porch", "a")
    first.add(changes(2))
    second = Outbox(tmp_path, "porch", "b")
    second.add(changes(1))
    assert "another daemon" in second.problem
    first.close()
    second.tend(time.monotonic() + outbox_module.RETRY_SECONDS, frame=0)
    assert [event.id for event in reopened(second, tmp_path).oldest(EVERYTHING)] == ["a-1", "a-2", "b-1"]


@pytest.mark.parametrize("step", [-10, 1e8])
def test_a_step_between_a_capture_and_its_event_is_corrected_too(tmp_path, monkeypatch, step):
    outbox, wall_clock_time = Outbox(tmp_path, "porch", "a"), time.time
    captured = time.time()
    monkeypatch.setattr(time, "time", lambda: wall_clock_time() + step)
    outbox.add(changes(1, when=captured))
    outbox.add([SceneEvent("scene_change", captured + step, 1, None, 1)])
    assert [event.time for event in outbox.oldest(2)] == pytest.approx([captured + step] * 2, abs=0.5)


@pytest.mark.parametrize("unset", [True, False])
def test_after_a_reboot_a_time_is_kept_and_marked_if_the_clock_was_not_set(tmp_path, monkeypatch, unset):
    monkeypatch.setattr(wall_clock, "_is_unset", lambda: unset)
    outbox = Outbox(tmp_path, "porch", "a")
    outbox.add(changes(1, when=1000.0))
    monkeypatch.setattr(wall_clock, "_is_unset", lambda: False)
    monkeypatch.setattr(wall_clock, "_boot_id", lambda: "the next")
    monkeypatch.setattr(time, "clock_gettime", lambda clock: 0.0)
    (event,) = reopened(outbox, tmp_path).oldest(1)
    assert (event.time, event.time_uncertain) == (1000.0, unset)


def test_a_run_that_cannot_keep_its_count_repeats_no_id(tmp_path):
    (tmp_path / "file").touch()
    runs = [Outbox(tmp_path / "file/state", "porch", run) for run in ("a", "b")]
    for outbox in runs:
        outbox.add(changes(2))
    assert len({event.id for outbox in runs for event in outbox.oldest(EVERYTHING)}) == 4


@pytest.mark.parametrize(
    ("synchronised", "hardware_clock", "is_board", "uncertain"),
    [
        pytest.param(False, None, True, True, id="a Pi 4, offline"),
        pytest.param(True, None, True, False, id="a Pi 4, online"),
        pytest.param(False, lambda: 40, True, True, id="a Pi 5 without a battery"),
        pytest.param(False, time.time, True, False, id="a Pi 5 with one"),
        pytest.param(False, lambda: time.time() + 7200, False, False, id="a PC on local time"),
        pytest.param(False, None, False, False, id="a virtual machine"),
    ],
)
def test_a_time_is_marked_only_if_nothing_keeps_the_clock(
    tmp_path, monkeypatch, synchronised, hardware_clock, is_board, uncertain
):
    monkeypatch.setattr(wall_clock, "_is_synchronised", lambda: synchronised)
    monkeypatch.setattr(wall_clock, "HARDWARE_CLOCK", tmp_path / "since_epoch")
    monkeypatch.setattr(wall_clock, "DEVICE_TREE", tmp_path if is_board else tmp_path / "absent")
    if hardware_clock:
        (tmp_path / "since_epoch").write_text(f"{hardware_clock():.0f}\n")
    outbox = Outbox(tmp_path, "porch", "a")
    outbox.add(changes(1))
    assert outbox.oldest(1)[0].time_uncertain == uncertain
