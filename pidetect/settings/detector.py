"""The `[detector]` section."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from pidetect.settings.section import Section

Mode: TypeAlias = Literal["auto", "lfbbm+", "pbas", "lfbbm", "mog", "framediff"]


class DetectorSettings(Section):
    """How foreground is told from background. Only a change of mode forgets what has been learned."""

    mode: Annotated[Mode, Meta(description="The method. All but auto are as published.")] = "auto"
    threshold: Annotated[
        int,
        Meta(ge=1, le=254, description="The contrast of a FAST keypoint, in grey levels. Lower finds more."),
    ] = 20
    sensitivity: Annotated[
        float, Meta(ge=0.25, le=4, description="In auto mode, higher finds fainter things.")
    ] = 1.0
    still_seconds: Annotated[
        float, Meta(ge=1, le=86400, description="In auto mode, how long a still object stays foreground.")
    ] = 60.0
    threads: Annotated[
        int, Meta(ge=1, le=16, description="In pbas mode, the cores to use. The output is the same.")
    ] = 1
