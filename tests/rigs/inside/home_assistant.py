"""Home Assistant, a phone and a mock camera, through Mosquitto with the shipped ACL.

It runs on Home Assistant's Python. Its argument is the Python that has pidetect.
"""

import asyncio
import io
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from aiohttp import ClientSession, ThreadedResolver, web
from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.const import __version__
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import aiohttp_client, device_registry
from homeassistant.setup import async_setup_component
from PIL import Image

from tests.support.broker import DEADLINE, HOST, Mosquitto, free_port

ROOT = Path(__file__).parents[3]
BLUEPRINT = ROOT / "deploy/home-assistant/visit-to-phone.yaml"
ODD_NAME = 'it\'s {{ 1 }} "🦉" \\'
"""Would end a template's string, or run as a template, if it were not escaped."""
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]


async def until(condition, what):
    async with asyncio.timeout(DEADLINE):
        print(what, end=": ", flush=True)
        while not condition():
            await asyncio.sleep(0.05)
    print("ok")


class PlainResolver(ThreadedResolver):
    """Home Assistant's own joins a multicast group, which loopback does not have."""

    real_close = ThreadedResolver.close


async def start_home_assistant(folder, broker, port):
    aiohttp_client._async_make_resolver = lambda _: PlainResolver()
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    config = {"http": {"server_host": [HOST], "server_port": port}}
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await bootstrap.async_load_base_functionality(hass)
    await async_process_ha_core_config(hass, {})
    for name in ("homeassistant", "http", "mobile_app"):
        assert await async_setup_component(hass, name, config), name
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    login = {"broker": HOST, "port": broker.port, "username": "homeassistant", "password": "secret"}
    plain = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    await hass.config_entries.flow.async_configure(flow["flow_id"], login | {"other_settings": plain})
    return hass


class Phone:
    """Registers as the companion app does, and fetches each notification's image."""

    def __init__(self):
        self.notifications = []

    async def register(self, hass, port):
        user = await hass.auth.async_create_user("owner", group_ids=["system-admin"])
        token = hass.auth.async_create_access_token(await hass.auth.async_create_refresh_token(user, "app"))
        self.session = ClientSession(f"http://{HOST}:{port}", headers={"Authorization": f"Bearer {token}"})
        push, push_port = web.Application(), free_port()
        push.router.add_post("/", self._on_push)
        await (runner := web.AppRunner(push)).setup()
        await web.TCPSite(runner, HOST, push_port).start()
        names = ("app_id", "app_name", "app_version", "device_id", "device_name", "manufacturer", "model")
        registration = dict.fromkeys((*names, "os_name", "os_version"), "phone")
        registration["app_data"] = {"push_token": "token", "push_url": f"http://{HOST}:{push_port}/"}
        await self.session.post("/api/mobile_app/registrations", json=registration, raise_for_status=True)
        await hass.async_block_till_done()
        (entry,) = hass.config_entries.async_entries("mobile_app")
        return device_registry.async_entries_for_config_entry(
            device_registry.async_get(hass), entry.entry_id
        )[0].id

    async def _on_push(self, request):
        data = (await request.json())["data"]
        jpeg = await (await self.session.get(data["image"], raise_for_status=True)).read()
        Image.open(io.BytesIO(jpeg)).load()
        self.notifications.append((data["tag"], jpeg))
        return web.json_response({})


async def add_automation(hass, folder, phone_id):
    (folder / "blueprints/automation").mkdir(parents=True)
    shutil.copy(BLUEPRINT, folder / "blueprints/automation")
    inputs = {"motion": "binary_sensor.porch_motion", "image": "image.porch_last_visit", "phone": phone_id}
    config = {"automation": [{"alias": "visit", "use_blueprint": {"path": BLUEPRINT.name, "input": inputs}}]}
    assert await async_setup_component(hass, "automation", config)


async def check(hass, phone, pidetect):
    def state(entity):
        return getattr(hass.states.get(entity), "state", None)

    def counts(word):
        return [each.state for each in hass.states.async_all("sensor") if word in each.entity_id]

    await until(lambda: state("switch.porch_armed") == "on", "the switch is discovered, and armed")
    await until(lambda: counts("objects_in") == ["1", "1"], "each zone counts the object in it")
    await until(lambda: len(phone.notifications) == 2, "the phone has a visit's first and last image")
    (tag, first), (same_tag, last) = phone.notifications
    print(tag, same_tag, [(s.entity_id, s.state) for s in hass.states.async_all()])
    assert tag == same_tag and first != last and b'"outline"' in last
    assert counts("objects_in") == ["0", "0"] and counts("entries_to") == ["1", "1"]
    assert sorted(counts("crossings_of_gate")) == ["0", "1"]

    await pidetect("config", "set", "publish.photos", "true")
    await until(lambda: b'"photo"' in phone.notifications[-1][1], "the phone has a photo")

    for service, word, health in (("turn_off", "off", "paused"), ("turn_on", "on", "ok")):
        await hass.services.async_call("switch", service, {"entity_id": "switch.porch_armed"})
        expected = (word, health)
        await until(
            lambda e=expected: (state("switch.porch_armed"), state("sensor.porch_health")) == e, service
        )
    await pidetect("pause")
    await until(lambda: state("switch.porch_armed") == "off", "the switch follows `pidetect pause`")

    await pidetect("config", "unset", "scene.lines.gate", "scene.zones.path", "remote.pause")
    await until(lambda: not (counts("gate") or counts("path") or state("switch.porch_armed")), "entities go")
    await pidetect("config", "unset", "publish.home_assistant")
    await until(lambda: not state("binary_sensor.porch_motion"), "the device goes")


async def main(folder, broker):
    complaints = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: complaints.append(handler.format(record))
    port, phone = free_port(), Phone()
    hass = await start_home_assistant(folder, broker, port)
    phone_id = await phone.register(hass, port)
    logging.getLogger().addHandler(handler)
    await add_automation(hass, folder, phone_id)

    settings = {
        "name": "porch",
        "camera.source": "mock",
        "mqtt.host": HOST,
        "mqtt.port": broker.port,
        "mqtt.username": "porch",
        "mqtt.password": "secret",
        "publish.home_assistant": True,
        "remote.pause": True,
        "scene.end_seconds": 0.5,  # for the blueprint to finish before the mock's next visit
        "scene.zones.path": WHOLE,
        f"scene.zones.{json.dumps(ODD_NAME, ensure_ascii=False)}": WHOLE,
        "scene.lines.gate": [[0.5, 1], [0.5, 0]],
    }
    config = folder / "porch.toml"
    config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    own = os.environ | dict.fromkeys(("PIDETECT_ROOT", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"), str(folder))

    def command(*words):
        return [sys.argv[1], "-m", "pidetect", *words, "--config", config]

    async def pidetect(*words):
        await asyncio.to_thread(subprocess.run, command(*words), env=own, check=True)

    with subprocess.Popen(command("run"), env=own) as daemon:
        try:
            await check(hass, phone, pidetect)
        finally:
            daemon.terminate()
            print(*complaints, sep="\n")
            await phone.session.close()
            await hass.async_stop()
    assert not complaints, "Home Assistant logged warnings"
    print(f"Home Assistant {__version__} is content.")


if __name__ == "__main__":
    users, acl = (
        dict.fromkeys(("porch", "homeassistant"), "secret"),
        (ROOT / "deploy/mosquitto.acl").read_text(),
    )
    with tempfile.TemporaryDirectory() as name, Mosquitto(name, users=users, acl=acl) as running:
        asyncio.run(main(Path(name), running))
