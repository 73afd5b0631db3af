"""A progress bar on standard error."""

import contextlib
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any


class Bar:
    def __init__(self, display: Any, title: str, total: float | None) -> None:
        self._display, self._task = display, display.add_task(title, total=total, note="")

    def advance(self, amount: float) -> None:
        self._display.advance(self._task, amount)

    def update(self, done: float | None, note: str = "") -> None:
        self._display.update(self._task, completed=done, note=note)


@contextlib.contextmanager
def progress_bar(title: str, total: float | None, show: bool | None = None) -> Iterator[Bar]:
    """A bar that vanishes afterwards. By default it shows in terminals, and with ipywidgets."""
    from rich import console, progress

    stderr = console.Console(stderr=True)
    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeRemainingColumn(),
        console=stderr,
        transient=show is None,
        redirect_stdout=False,
    )
    can_draw = bool(find_spec("ipywidgets")) if stderr.is_jupyter else stderr.is_terminal
    shown = can_draw if show is None else show
    with display if shown else contextlib.nullcontext():  # a disabled one prints a line in rich 14
        yield Bar(display, title, total)
