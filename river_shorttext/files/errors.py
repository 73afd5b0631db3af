"""The one error that reading data raises."""


class DataError(ValueError):
    """Data could not be read. The message is one line: the file, the place, the cause, the fix."""
