"""Routes everything but events and tracks: to the fleet, the stores and whoever waits for a response."""

from paho.mqtt.client import MQTTMessage

from pidetect.coordinator.fleet import Fleet
from pidetect.coordinator.message_counter import MessageCounter
from pidetect.coordinator.pictures import Pictures
from pidetect.coordinator.recorder import Recorder
from pidetect.coordinator.remote import Remote
from pidetect.errors import MessageError
from pidetect.mqtt.client import ClientOptions
from pidetect.mqtt.connection import Connection
from pidetect.mqtt.messages import Foreground, Response, Status
from pidetect.mqtt.reader import read_json, read_switch
from pidetect.mqtt.topics import EVERY, OFF, OFFLINE, ON, ONLINE, Address, Topics, parse_topic
from pidetect.mqtt.views import View
from pidetect.mqtt.visit_image import read_caption
from pidetect.recognition.recogniser import Recogniser
from pidetect.settings.schema import Settings

KEEPALIVE_SECONDS = 3
"""A frozen broker is noticed within two of these, and the page then marks its cameras stale."""


class Live:
    def __init__(
        self,
        settings: Settings,
        fleet: Fleet,
        recorder: Recorder,
        recogniser: Recogniser,
        pictures: Pictures,
        counter: MessageCounter,
    ) -> None:
        self._prefix = settings.mqtt.prefix
        self._fleet = fleet
        self._recorder = recorder
        self._recogniser = recogniser
        self._pictures = pictures
        self._counter = counter
        cameras = settings.coordinator.cameras or (EVERY,)
        filters = [topic for camera in cameras for topic in _filters(Topics(self._prefix, camera))]
        options = ClientOptions(keepalive=KEEPALIVE_SECONDS)
        self.connection = Connection(
            settings.mqtt, self._receive, filters, options=options, on_disconnect=fleet.lose_contact
        )
        self.remote = Remote(self.connection, self._prefix)

    def _receive(self, message: MQTTMessage) -> None:
        self._counter.count()
        address = parse_topic(self._prefix, message.topic)
        try:
            if address is None:
                raise MessageError("not a camera's topic")
            self._route(address, bytes(message.payload), message.retain)
        except MessageError as error:
            self._counter.reject(message.topic, error)

    def _route(self, address: Address, payload: bytes, retained: bool) -> None:
        # Nothing is entered before the payload has passed, so a bad message makes no camera.
        hearing = self._fleet.hearing(address.camera, len(payload), retained)
        match address.kind:
            case "foreground":
                foreground = read_json(address, payload, Foreground)
                with hearing as camera:
                    camera.set_foreground(foreground, self._fleet.is_watched(camera.name))
            case "availability" | "status" | "motion" | "image" if not payload:
                self._clear(address)
            case "status":
                status = read_json(address, payload, Status)
                with hearing as camera:
                    camera.set_status(status, retained)
                    self._pictures.offer_layout(camera.name, status.time, camera.layout)
                    if not (retained and camera.is_offline):
                        self._recorder.on_status(status, retained)
            case "availability":
                online = read_switch(address, payload, ONLINE, OFFLINE)
                with hearing as camera:
                    camera.set_online(online)
            case "motion":
                moving = read_switch(address, payload, ON, OFF)
                with hearing as camera:
                    camera.set_motion(address.zone, moving)
            case "view":
                self._recogniser.offer(read_json(address, payload, View))
                self._fleet.note(address.camera, len(payload))
            case "image":
                caption = read_caption(payload)
                if caption.camera != address.camera:
                    raise MessageError("its caption names another camera")
                self._pictures.offer_photo(caption, payload)
            case "response":
                response = read_json(address, payload, Response)
                self.remote.answer(response)
                self._recorder.on_response(response)

    def _clear(self, address: Address) -> None:
        """An empty payload deletes a retained message: a zone is gone, or the camera is forgotten."""
        if address.kind == "motion":
            self._fleet.clear_motion(address.camera, address.zone)
        elif address.kind == "availability":
            self._fleet.forget(address.camera)
            self._recogniser.forget(address.camera)
            self._pictures.forget(address.camera)


def _filters(topics: Topics) -> list[str]:
    state = [topics.availability, topics.status, topics.motion, topics.zone_motion(EVERY)]
    return [*state, topics.foreground, topics.view, topics.image, topics.response]
