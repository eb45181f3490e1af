import os
import random
import socket
import stat
import threading
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest

from pidetect.admin.client import DaemonError, LocalDaemons, find_daemon
from pidetect.camera.sources import open_recording
from pidetect.errors import MessageError
from pidetect.frame import Frame
from pidetect.mqtt.messages import Status
from pidetect.node.control import server as server_module
from pidetect.node.control import sockets
from pidetect.node.control.packed import AnnotatedFrame, PackedFrame
from pidetect.node.control.protocol import Command, send
from pidetect.node.control.server import ControlServer
from pidetect.overlay import draw_overlay
from pidetect.pipeline import Pipeline
from pidetect.settings.load import Sources
from tests.support.broker import DEADLINE, wait_until

BLANK = Frame(0, 0, 0, (np.zeros((480, 640), np.uint8),))


def serve(*overrides, config=None, instance=None):
    sources = Sources(config, overrides, instance)
    settings = sources.load()
    status = Status(v=1, camera=settings.name, time=0, health="stalled", problems=("the cable is loose",))
    return closing(ControlServer(sources, settings, lambda: status, lambda: None, lambda *_: None))


@contextmanager
def offering(server, frame, observation=None):
    done = threading.Event()

    def offer():
        while not done.wait(0.005):
            server.offer(frame, observation)

    thread = threading.Thread(target=offer)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def found(*overrides, config=None, instance=None):
    return find_daemon(Sources(config, overrides, instance)).status().camera


def test_the_socket_is_for_its_owner_and_group_and_goes_at_the_end(machine):
    with serve() as server:
        assert server.path.parent == machine / "login/pidetect"
        assert stat.S_IMODE(server.path.stat().st_mode) == 0o660
        assert stat.S_IMODE(server.path.parent.stat().st_mode) == 0o700
    assert list(server.path.parent.iterdir()) == []
    with pytest.raises(DaemonError, match="not running: start it"):
        found()


def test_it_works_without_a_login_folder_and_in_a_very_long_path(machine, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(machine / "missing"))
    deep = machine / ("x" * 200)
    deep.mkdir()
    monkeypatch.setenv("TMPDIR", str(deep))
    with serve("name=a"):
        assert found() == "a"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make a folder for another user")
def test_a_folder_that_another_user_made_in_tmp_is_not_trusted(machine, monkeypatch):
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    (machine / "tmp").chmod(0o1777)
    with serve() as impostor:
        os.chown(impostor.path.parent, 12345, 12345)
        assert LocalDaemons.find().daemons == []
        with pytest.raises(Exception, match="belongs to another user"):
            serve()


def test_a_login_finds_a_daemon_in_tmp_but_a_private_runtime_folder_does_not(machine, monkeypatch):
    login = machine / f"run/user/{os.getuid()}"
    login.mkdir(parents=True)
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    with serve("name=cron"):
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(login))
        assert found() == "cron"
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(machine / "login"))
        assert LocalDaemons.find().daemons == []


def test_options_pick_one_of_several_daemons(tmp_path):
    config = tmp_path / "b.toml"
    config.write_text('name = "b"')
    with serve("name=a"), serve(config=config), serve("name=c", instance="yard"):
        assert [found("name=a"), found(config=config), found(instance="yard"), found("name=c")] == list(
            "abcc"
        )
        with pytest.raises(DaemonError, match=r"several daemons.*--set name="):
            found()
        with pytest.raises(DaemonError, match="that daemon is not running"):
            found(instance="shed")


def test_the_service_is_found_from_a_login_and_comes_first(machine, monkeypatch):
    (machine / "run").mkdir()
    with monkeypatch.context() as systemd:
        systemd.setenv("RUNTIME_DIRECTORY", str(machine / "run/pidetect"))
        service = serve("name=service")
    with service, serve("name=by-hand"):
        assert found() == "service"


def test_each_daemon_keeps_its_own_socket_and_a_stale_one_is_removed():
    with serve("name=a") as first:
        dead, dead_path = sockets.listen(None)
        dead.close()
        assert found() == "a"
        with serve("name=a"):
            assert len(LocalDaemons.find().daemons) == 2
        assert list(dead_path.parent.iterdir()) == [first.path]


def test_an_annotated_frame_draws_the_same_overlay_as_in_the_daemon():
    overrides = ("camera.source=mock", "camera.width=160", "scene.zones.a=[[0,0],[1,0],[1,1]]")
    settings = Sources(overrides=overrides).load()
    pipeline = Pipeline(settings)
    seen = ((frame, pipeline.process(frame)) for frame in open_recording(settings.camera))
    frame, observation = next(pair for pair in seen if pair[1].motion)
    with serve(*overrides) as server, offering(server, frame, observation):
        annotated = find_daemon(Sources()).ask(Command.ANNOTATED_FRAME, AnnotatedFrame)
    expected = draw_overlay(frame, observation, settings.scene)
    assert np.array_equal(draw_overlay(*annotated.unpack(), annotated.scene), expected)


def test_with_no_frames_a_client_hears_why(monkeypatch):
    monkeypatch.setattr(server_module, "FRAME_SECONDS", 0.05)
    with serve(), pytest.raises(MessageError, match="the cable is loose"):
        find_daemon(Sources()).ask(Command.ANNOTATED_FRAME, AnnotatedFrame)


def test_a_client_that_never_reads_holds_up_no_frame_and_little_memory():
    with serve("name=a") as server, sockets.connect(server.path, DEADLINE) as stuck:
        send(stuck, Command.FRAMES)
        (queue,) = wait_until(lambda: server.queues)
        for _ in range(1000):
            server.offer(BLANK, None)
        assert 0 < queue.frames.qsize() * 640 * 480 <= server_module.STREAM_BACKLOG_BYTES + 640 * 480
        assert found() == "a"
        stuck.close()
        wait_until(lambda: not server.queues)


def test_recordings_are_limited_in_number():
    with serve() as server, offering(server, BLANK):
        daemon = find_daemon(Sources())
        streams = [daemon.stream(Command.FRAMES, PackedFrame) for _ in range(server_module.MAX_STREAMS)]
        assert [next(stream).unpack().width for stream in streams] == [640] * server_module.MAX_STREAMS
        with pytest.raises(MessageError, match="limit"):
            daemon.ask(Command.FRAMES, PackedFrame)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_garbage_and_silent_clients_are_disconnected():
    generator = random.Random(1)
    bodies = [generator.randbytes(size) for size in range(60)] + [b"\x91" * 250, b"\x92\xc0\xa2\xff\xfe"]
    garbage = [b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 4, *(len(body).to_bytes(4) + body for body in bodies)]
    with serve("name=a") as server, ExitStack() as stack:
        for data in garbage:
            with sockets.connect(server.path, DEADLINE) as client:
                client.sendall(data)
                client.shutdown(socket.SHUT_WR)
        silent = [stack.enter_context(sockets.connect(server.path, DEADLINE)) for _ in range(40)]
        assert silent[0].recv(1) == b""
        assert found() == "a"
