"""The errors and warnings that a user's input can cause."""


class BNError(ValueError):
    """A mistake in the input. The message names the cause."""


class DataError(BNError):
    """A table cannot be used as it is."""


class StructureError(BNError):
    """Arcs do not make a usable network."""


class FormatError(BNError):
    """A file cannot be read or written."""


class TooLargeError(BNError):
    """The input is past a stated limit, or would not fit in memory."""


class SettingError(BNError):
    """A setting is out of range, or does not suit the problem."""


class UnknownArgumentError(SettingError, TypeError):
    """No setting has this name. It is also the ``TypeError`` that Python raises for that."""


class SuiteError(BNError):
    """A suite's YAML is wrong. The message has the file and the line."""


class DataWarning(UserWarning):
    """Part of a table was left out or summed out."""
