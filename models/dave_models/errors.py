"""The root of the errors that users can act on."""


class DaveError(Exception):
    """A failure whose message names its cause, and which is shown without a traceback."""
