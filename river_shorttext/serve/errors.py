"""Why a call was refused. It has then changed nothing."""


class Refusal(ValueError):
    """Bad input. The call has changed nothing.

    Parameters
    ----------
    message
        What was wrong, starting with the field.
    status
        What HTTP answers. It is an attribute too.
    """

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


class UnknownId(Refusal):
    """No record has the id, or it has expired.

    Parameters
    ----------
    message, status
        As for `Refusal`.
    """

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(message, status)


class Conflict(Refusal):
    """The label is part of the starting model, and cannot be taken out of it.

    Parameters
    ----------
    message, status
        As for `Refusal`.
    """

    def __init__(self, message: str, status: int = 409) -> None:
        super().__init__(message, status)


class DiskError(OSError):
    """The journal cannot be written, usually because the disk is full. HTTP answers 507."""

    status = 507
