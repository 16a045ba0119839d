"""The errors that users see. Each message names the cause and reads as a sentence."""


class LoadlensError(Exception):
    """Base of every expected failure."""


class InputError(LoadlensError):
    """A value or file from the user is wrong. `field` is its scenario key, such as `load.rate`."""

    def __init__(self, reason: str, field: str = "") -> None:
        super().__init__(f"{field}: {reason}" if field else reason)
        self.reason = reason
        self.field = field


class LockedError(InputError):
    """Another program is using the file. Nothing was changed, and a later try may succeed."""


class RunError(LoadlensError):
    """The run could not be made or kept: target unreachable, engine failed, file not written."""
