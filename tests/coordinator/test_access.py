import base64
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from pidetect.coordinator.web.access import MAX_WRONG_PASSWORDS
from tests.support.broker import Listener, Mosquitto
from tests.support.coordinator import Coordinator, status

PATHS = ["/", "/main.js", "/api/cameras", "/api/events", "/api/events.csv", "/api/objects", "/api/stream"]
ZONES = {"zones": {"path": [[0, 0], [1, 0], [1, 1]]}, "ignore": []}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        Mosquitto(folder) as broker,
        Listener(broker, "+/+/request") as camera,
        Coordinator(broker, folder, 'coordinator.allowed_hosts=["Cams.example"]') as coordinator,
    ):
        camera.publish("pidetect/porch/status", status())
        coordinator.wait_for_camera()
        yield coordinator, camera


@pytest.mark.parametrize(
    "headers",
    [
        *({"Host": host} for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example")),
        *({"Host": host} for host in ("evil.example@localhost", "localhost/x", "192.0.2.1", "[", "")),
        *({"Origin": origin} for origin in ("http://evil.example", "null", "http://127.0.0.1:1", "")),
    ],
)
def test_a_foreign_host_or_origin_gets_nothing(site, headers):
    coordinator, _ = site
    assert {coordinator.fetch(path, **headers).status for path in PATHS} == {403}
    assert coordinator.fetch("/api/snapshot?camera=porch", "POST", **headers).status == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost:9000", "Origin": "http://localhost:9000"},
        {"Host": "[::1]:8080"},
        {"Host": "cams.example"},
        {"Origin": "https://cams.example"},
    ],
)
def test_tunnels_and_listed_proxies_are_let_in(site, headers):
    answer = site[0].fetch("/", **headers)
    assert answer.status == 200
    assert "default-src 'self'" in answer.headers["Content-Security-Policy"]


def test_only_a_sound_request_reaches_the_camera(site):
    coordinator, camera = site
    refused = [
        coordinator.fetch("/api/snapshot?camera=porch"),
        coordinator.fetch("/api/zones?camera=porch", "POST", ZONES),
        coordinator.fetch("/api/zones?camera=%2B", "PUT", ZONES),
        coordinator.fetch("/api/zones?camera=porch", "PUT", ZONES | {"mqtt.host": "x"}),
        coordinator.fetch("/api/zones?camera=porch", "PUT", "[" * 50_000),
        coordinator.fetch("/api/zones?camera=porch", "PUT", " " * 70_000),
        coordinator.fetch("/%2e%2e/server.py"),
        coordinator.fetch("/%00"),
    ]
    assert [answer.status for answer in refused] == [405, 405, 404, 400, 400, 413, 404, 404]

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(coordinator.fetch, "/api/zones?camera=porch", "PUT", ZONES)
        request = camera.wait_for("pidetect/porch/request")
        response = {"v": 1, "id": request["id"]}
        camera.publish("pidetect/shed/response", response | {"camera": "shed", "ok": True})
        camera.publish("pidetect/porch/response", response | {"camera": "porch", "ok": False, "error": "no"})
    assert request["settings"] == {"scene.zones": ZONES["zones"], "scene.ignore": []}
    assert len(camera.heard) == 1
    assert (asking.result().status, asking.result().json) == (409, {"error": "porch refused: no"})


def test_a_password_guards_everything_and_cannot_be_guessed_at_speed(broker, tmp_path):
    def status_with(login):
        return coordinator.fetch(
            "/", Authorization=f"Basic {base64.b64encode(login.encode()).decode()}"
        ).status

    (tmp_path / "password").write_bytes("sésame: 1\r\n".encode("utf-8-sig"))
    with Coordinator(broker, tmp_path, f"coordinator.password_file={tmp_path / 'password'}") as coordinator:
        assert {coordinator.fetch(path).status for path in PATHS} == {401}
        assert coordinator.fetch("/", Authorization="Basic ü").status == 401
        assert [status_with(login) for login in (":sésame: 1", "me:sésame: 1", "me:")] == [200, 200, 401]
        guesses = [status_with(f"me:{number}") for number in range(MAX_WRONG_PASSWORDS)]
        assert (guesses[0], guesses[-1]) == (401, 429)


@pytest.mark.parametrize(
    "password", [[], ['coordinator.password=""'], ["coordinator.password_file=/dev/null"]]
)
def test_any_address_but_loopback_needs_a_password(tmp_path, password):
    result = Coordinator(Mosquitto(tmp_path), tmp_path, "coordinator.host=0.0.0.0", *password).run()
    assert result.returncode == 78
    assert "coordinator.password_file" in result.stderr


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = Coordinator(
            Mosquitto(tmp_path), tmp_path, f"coordinator.port={taken.getsockname()[1]}"
        ).run()
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "in use" in line
