"""The `[clips]` section."""

from typing import Annotated

from msgspec import Meta

from pidetect.settings.section import Name, Section


class ClipSettings(Section):
    """Clips around events, kept on the camera in `clips/` in the state folder, to explain an alarm."""

    enabled: Annotated[bool, Meta(description="Keep a clip around each event.")] = False
    zones: Annotated[
        tuple[Name, ...],
        Meta(description="Keep clips only of motion in these zones. Empty: of every event."),
    ] = ()
    before_seconds: Annotated[
        float, Meta(ge=0, le=30, description="How long before its event a clip starts.")
    ] = 5.0
    after_seconds: Annotated[
        float, Meta(ge=0, le=60, description="How long a clip goes on after motion ends.")
    ] = 2.0
    max_megabytes: Annotated[
        int, Meta(ge=1, le=1_000_000, description="The most that all clips may take. The oldest go first.")
    ] = 500
