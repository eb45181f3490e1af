"""Errors whose message is one line, fit to show to a user as it stands."""


class PidetectError(Exception):
    """The root of all of pidetect's errors."""


class SettingsError(PidetectError, ValueError):
    """A setting, or the file that holds it, is wrong. Commands exit with 78."""


class FrameError(PidetectError, ValueError):
    """A frame has the wrong type, shape or size."""


class CameraError(PidetectError, OSError):
    """A camera or a recording cannot be opened or read."""


class MessageError(PidetectError, ValueError):
    """A message from the network is malformed or past a limit."""
