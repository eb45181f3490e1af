"""The routes about the cameras as they are now."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from pidetect.coordinator.areas import AreaEditor, Areas, areas_of
from pidetect.coordinator.camera_state import CameraState
from pidetect.coordinator.hub import Hub
from pidetect.coordinator.remote import CameraRefusedError
from pidetect.coordinator.web.responses import as_json, found, read_body
from pidetect.coordinator.web.stream import MAX_WATCHED, Streams
from pidetect.mqtt import messages


class FleetRoutes:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._streams = Streams(hub)
        self._editor = AreaEditor(hub.remote)
        self.routes = [
            Route("/cameras", lambda _: as_json(hub.cameras())),
            Route("/health", lambda _: as_json(hub.health())),
            Route("/stream", self.stream),
            Route("/snapshot", self.snapshot, methods=["POST"]),
            Route("/zones", lambda request: as_json(areas_of(self._camera(request)))),
            Route("/zones", self.set_zones, methods=["PUT"]),
        ]

    async def stream(self, request: Request) -> Response:
        names = set(request.query_params.getlist("camera"))
        if len(names) > MAX_WATCHED:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"one stream carries up to {MAX_WATCHED} cameras")
        headers = {"X-Accel-Buffering": "no"}  # or nginx would hold the events back
        return StreamingResponse(self._streams.follow(names), headers=headers, media_type="text/event-stream")

    async def snapshot(self, request: Request) -> Response:
        camera = self._camera(request).name
        response = await self._hub.remote.ask(camera, messages.Request(action="snapshot"))
        if not response.image:
            raise CameraRefusedError("the camera sent no picture")
        return Response(response.image, media_type="image/jpeg")

    async def set_zones(self, request: Request) -> Response:
        await self._editor.save(self._camera(request), await read_body(request, Areas))
        return Response(status_code=HTTPStatus.NO_CONTENT)

    def _camera(self, request: Request) -> CameraState:
        """Only a listed name goes into a topic."""
        return found(self._hub.fleet.get(request.query_params.get("camera", "")), "camera")
