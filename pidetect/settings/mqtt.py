"""The `[mqtt]`, `[publish]` and `[remote]` sections."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from pidetect.settings.section import NOT_IN_MQTT_TEXT, NOT_IN_TOPIC_LEVEL, Secret, Section

PLAIN_PORT = 1883
TLS_PORT = 8883

_LEVEL = f"[^{NOT_IN_TOPIC_LEVEL}]+"

Prefix = Annotated[
    str,
    Meta(
        # Topics that start with `$` are the broker's own.
        pattern=rf"^(?![ $]){_LEVEL}(/{_LEVEL})*(?<! )$(?!\n)",
        max_length=128,
        extra={"allowed": "printable names joined by /, without + or #, and not starting with $"},
    ),
]

Username = Annotated[
    str,
    Meta(
        pattern=rf"^[^{NOT_IN_MQTT_TEXT}]+$(?!\n)",
        max_length=256,
        extra={"allowed": "text of 1 to 256 printable characters"},
    ),
]


class MqttSettings(Section):
    """The broker, and how to log in to it."""

    host: Annotated[
        str, Meta(min_length=1, max_length=253, description="The broker's host name or address.")
    ] = "localhost"
    port: (
        Annotated[int, Meta(ge=1, le=65535, description="The broker's port. Unset: 1883, or 8883 with TLS.")]
        | None
    ) = None
    prefix: Annotated[
        Prefix, Meta(description="What every topic starts with, such as pidetect or farm/barn.")
    ] = "pidetect"
    username: Annotated[Username, Meta(description="The name to log in with.")] | None = None
    password: (
        Annotated[Secret, Meta(max_length=4096, description="The password. Prefer password_file.")] | None
    ) = None
    password_file: (
        Annotated[
            Path,
            Meta(description="A file that holds the password. Unset: the systemd credential mqtt-password."),
        ]
        | None
    ) = None
    tls: Annotated[
        bool, Meta(description="Encrypt, and verify the broker. Setting ca_file or cert_file does so too.")
    ] = False
    ca_file: (
        Annotated[Path, Meta(description="The authority that signed the broker. Unset: the system's.")] | None
    ) = None
    cert_file: Annotated[Path, Meta(description="A client certificate to log in with.")] | None = None
    key_file: (
        Annotated[Path, Meta(description="The client certificate's key. Unset: it is in cert_file.")] | None
    ) = None

    def __post_init__(self) -> None:
        if not _is_host(self.host):
            raise ValueError("host takes a bare name or address; set port, username and tls on their own")
        if self.password is not None and self.password_file is not None:
            raise ValueError("password and password_file are both set: keep one")
        if self.username is None and (self.password is not None or self.password_file is not None):
            raise ValueError("username must be set along with a password")
        if self.key_file is not None and self.cert_file is None:
            raise ValueError("key_file needs cert_file")

    @property
    def encrypted(self) -> bool:
        # Whoever names a certificate means TLS, and would not want the password sent in the clear.
        return self.tls or self.ca_file is not None or self.cert_file is not None

    @property
    def broker_port(self) -> int:
        return self.port or (TLS_PORT if self.encrypted else PLAIN_PORT)

    @property
    def address(self) -> str:
        """The broker, for messages."""
        return f"{self.host}:{self.broker_port}"


class PublishSettings(Section):
    """What a camera publishes besides its status, motion, events and tracks."""

    foreground: Annotated[
        bool, Meta(description="Send keypoints, masks and outlines. Without them, objects are only boxes.")
    ] = True
    descriptors: Annotated[
        bool, Meta(description="Describe objects, so that the coordinator can recognise them across cameras.")
    ] = False
    home_assistant: Annotated[
        bool, Meta(description="Appear in Home Assistant, through its MQTT discovery.")
    ] = False
    photos: Annotated[
        bool, Meta(description="Send a picture of each visit at its clearest, with ignored areas black.")
    ] = False

    def __post_init__(self) -> None:
        for key in ("descriptors", "photos"):
            if getattr(self, key) and not self.foreground:
                raise ValueError(f"{key} would show objects' shapes, which foreground = false keeps private")


class RemoteSettings(Section):
    """What anyone who may write to this camera's request topic is allowed to do."""

    detector: Annotated[bool, Meta(description="Change the settings in [detector].")] = False
    zones: Annotated[bool, Meta(description="Change the settings in [scene], zones among them.")] = False
    pause: Annotated[bool, Meta(description="Pause and resume detection.")] = False
    relearn: Annotated[bool, Meta(description="Learn the background afresh.")] = False
    snapshot: Annotated[bool, Meta(description="Fetch a picture, which then passes through the broker.")] = (
        False
    )

    @property
    def allowed(self) -> tuple[str, ...]:
        return tuple(name for name in self.__struct_fields__ if getattr(self, name))


def _is_host(text: str) -> bool:
    try:
        text.encode("idna")  # as the socket library will
    except UnicodeError:
        return False
    return text.isprintable() and not any(mark in text for mark in "/@ ") and text.count(":") != 1
