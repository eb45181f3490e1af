"""A message in the outbox, with the state of the clock that timed it."""

from typing import Any, Generic, Self, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from pidetect.mqtt.messages import Event, Track
from pidetect.node.uplink.wall_clock import ClockState

Message = TypeVar("Message", Event, Track)


class Entry(Struct, Generic[Message]):
    message: Message = field(name="event")
    clock: ClockState

    def changed(self, **fields: Any) -> Self:
        return replace(self, message=replace(self.message, **fields))

    def corrected(self, present: ClockState) -> Self:
        """With its times moved by any step of the clock since, unless that step left the clock unset."""
        if present.boot != self.clock.boot or (present.unset and not self.clock.unset):
            return self
        step = self.clock.step_until(present)
        if not step and present.unset == self.clock.unset:
            return self
        times: dict[str, Any] = {"time": _moved(self.message.time, step)}
        if isinstance(self.message, Track):
            times["path"] = tuple((_moved(when, step), x, y) for when, x, y in self.message.path)
        return replace(self.changed(**times), clock=present)

    def to_send(self) -> Message:
        return replace(self.message, time_uncertain=self.clock.unset)


def _moved(time: float, step: float) -> float:
    return max(round(time + step, 3), 0)
