"""Why a call was refused. It has then changed nothing."""


class Refusal(ValueError):
    """Bad input. `status` is what HTTP answers."""

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


class UnknownId(Refusal):
    """No record has the id, or it has expired."""

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(message, status)


class Conflict(Refusal):
    """The label is part of the starting model, and cannot be taken out of it."""

    def __init__(self, message: str, status: int = 409) -> None:
        super().__init__(message, status)


class DiskError(OSError):
    """The journal cannot be written, usually because the disk is full."""

    status = 507
