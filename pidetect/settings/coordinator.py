"""The `[coordinator]` section."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from pidetect.settings.section import Name, Secret, Section

MAX_CAMERAS = 1000
"""For one coordinator."""


class CoordinatorSettings(Section):
    """The fleet's history and web page, for `pidetect coordinator`."""

    host: Annotated[
        str, Meta(min_length=1, description="The address to listen on. Any but loopback needs a password.")
    ] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="The port to listen on; 0 takes a free one.")] = (
        8080
    )
    password: Annotated[
        Secret | None, Meta(description="The password for the page and the API, with any user name.")
    ] = None
    password_file: Annotated[Path | None, Meta(description="A file that holds that password.")] = None
    allowed_hosts: Annotated[
        tuple[str, ...],
        Meta(description="Names by which browsers reach the page, besides this machine's name and address."),
    ] = ()
    cameras: Annotated[
        tuple[Name, ...],
        Meta(max_length=MAX_CAMERAS, description="The cameras to follow. If empty, all under `mqtt.prefix`."),
    ] = ()
    retention_days: Annotated[
        float, Meta(gt=0, le=36500, description="How long events and objects are kept, from their arrival.")
    ] = 365
    photo_megabytes: Annotated[
        float,
        Meta(
            ge=1, le=1e6, description="Room for cameras' `publish.photos`. Past it, the oldest are deleted."
        ),
    ] = 200

    def __post_init__(self) -> None:
        if self.password and self.password_file:
            raise ValueError("password and password_file are both set: keep one")
