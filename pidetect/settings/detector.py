"""The `[detector]` section."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, field

from pidetect.settings.section import Section

Mode: TypeAlias = Literal["auto", "lfbbm+", "pbas", "lfbbm", "mog", "framediff"]


class LfbbmSettings(Section):
    """The parameters of the lfbbm+ and lfbbm modes. The paper tunes them by video; the defaults are ours."""

    block: Annotated[int, Meta(ge=1, le=8, description="The side of a block, in pixels.")] = 6
    min_count: Annotated[
        int, Meta(ge=1, le=255, description="T: the occurrences that make an event background. Paper: 5.")
    ] = 20
    max_age: Annotated[
        int,
        Meta(ge=1, le=1_000_000, description="T_age: the frames that an unseen event is kept. Paper: 50."),
    ] = 200
    zone: Annotated[
        int, Meta(ge=1, le=15, description="r: the side of a keypoint's background zone. Paper: 3 to 5.")
    ] = 3
    min_neighbours: Annotated[
        int, Meta(ge=0, le=8, description="T_FG: the foreground neighbours that a block needs. Paper: 1.")
    ] = 2
    fill_neighbours: Annotated[
        int,
        Meta(ge=1, le=9, description="T_BG: so many make a whole block foreground; 9 is never. Paper: 4."),
    ] = 5
    disc_radius: Annotated[
        float, Meta(ge=0.001, le=0.1, description="Of the mask's discs, as a share of the frame's mean side.")
    ] = 0.025


class PbasSettings(Section):
    """The parameters of the pbas mode. The defaults are the paper's. Distances and R stop at 255."""

    samples: Annotated[int, Meta(ge=1, le=128, description="N: the samples that each pixel keeps.")] = 35
    min_matches: Annotated[
        int, Meta(ge=1, le=128, description="#min: the samples within R that make a pixel background.")
    ] = 2
    r_step: Annotated[float, Meta(ge=0, le=0.5, description="R_inc/dec: the share by which R moves.")] = 0.05
    r_lower: Annotated[int, Meta(ge=1, le=255, description="R_lower: the least threshold.")] = 18
    r_scale: Annotated[
        float, Meta(ge=0.1, le=100, description="R_scale: R settles at this times the mean least distance.")
    ] = 5.0
    t_dec: Annotated[float, Meta(ge=0, le=100, description="T_dec: how fast T falls in background.")] = 0.05
    t_inc: Annotated[float, Meta(ge=0, le=100, description="T_inc: how fast T rises in foreground.")] = 1.0
    t_lower: Annotated[
        int, Meta(ge=1, le=254, description="T_lower: the least T. A pixel is updated with a chance of 1/T.")
    ] = 2
    t_upper: Annotated[int, Meta(ge=1, le=254, description="T_upper: the greatest T.")] = 200
    alpha: Annotated[float, Meta(ge=0, le=100, description="alpha: the weight of the gradient.")] = 10.0
    median_radius: Annotated[
        int, Meta(ge=0, le=7, description="Of the mask's median filter: 4 is 9x9, and 0 is none.")
    ] = 4

    def __post_init__(self) -> None:
        if self.min_matches > self.samples:
            raise ValueError(f"min_matches must be at most samples, which is {self.samples}")
        if self.t_lower > self.t_upper:
            raise ValueError(f"t_lower must be at most t_upper, which is {self.t_upper}")


class DetectorSettings(Section):
    """How foreground is told from background. A new mode, or new parameters for it, forget the model."""

    mode: Annotated[Mode, Meta(description="The method. All but auto follow their papers.")] = "auto"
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
    lfbbm: LfbbmSettings = field(default_factory=LfbbmSettings)
    pbas: PbasSettings = field(default_factory=PbasSettings)

    @property
    def model(self) -> tuple[Mode, Section | None]:
        """What the model of the background depends on."""
        return self.mode, {"lfbbm+": self.lfbbm, "lfbbm": self.lfbbm, "pbas": self.pbas}.get(self.mode)
