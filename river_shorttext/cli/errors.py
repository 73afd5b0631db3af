"""Ending with one clear line instead of a traceback."""

import contextlib
import io
import sys
from typing import Any

import click

from river_shorttext.cli import signals
from river_shorttext.core.display import printable

_EXPECTED = OSError, ValueError, TypeError, ImportError, RuntimeError, MemoryError


class OneLineErrors(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for locales other than UTF-8
        try:
            with signals.raised():
                return super().invoke(ctx)
        except click.exceptions.Exit:  # a RuntimeError, raised by --help
            raise
        except (*_EXPECTED, click.UsageError, KeyboardInterrupt) as error:
            problem, status = _describe(error)
            _abandon_unwritable_output()
            line = printable("; ".join([problem, *getattr(error, "__notes__", ())]))
            click.echo(f"Error: {line}", err=True)
            ctx.exit(status)


def _describe(error: BaseException) -> tuple[str, int]:
    """The message and the exit status. A signal's status is the one that a shell would give."""
    match error:
        case signals.Stopped(number=number):
            return "interrupted", 128 + number
        case KeyboardInterrupt():
            return "interrupted", 130
        case BrokenPipeError():
            return "the output was closed before everything was written", 141
        case click.UsageError():
            return f"{error.format_message().rstrip('.')}; see --help", 2
        case OSError(strerror=str(reason)):
            return f"{error.filename}: {reason}" if error.filename else reason, 1
    return str(error) or type(error).__name__, 1


def _abandon_unwritable_output() -> None:
    """Otherwise Python tries again as it exits, and prints a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        with contextlib.suppress(OSError):
            sys.stdout.close()
