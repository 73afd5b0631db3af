"""Decorators that turn Python functions into cached Numba kernels.

Kernels allocate nothing: callers pass every array in. That lets Numba drop reference counting,
which would otherwise cost more than the arithmetic.
"""

import contextlib
import functools
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from river_shorttext.core.unboxing import checking_arrays

F = TypeVar("F", bound=Callable[..., Any])

_ABOVE_KERNELS = "cli", "serve", "distributed", "evaluate", "report", "persistence", "files"
_HELPER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """Kernels are partly LLVM and cannot run as Python, so NUMBA_DISABLE_JIT leaves them alone."""
    with global_compiler_lock:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = disabled


@_jit_enabled()
def _njit(function: F, **options: Any) -> Any:
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    dispatcher.compile = _jit_enabled()(checking_arrays()(dispatcher.compile))
    return dispatcher


def inline(function: F) -> F:
    """Compile a helper that only kernels call."""
    return cast(F, _njit(function, forceinline=True, **_HELPER))


def anywhere(function: F) -> F:
    """For a helper that both kernels and Python call."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def subroutine(function: F) -> F:
    """Like `inline`, for a helper whose loops need the processor's registers to themselves."""
    return cast(F, _njit(function, forceinline=False, **_HELPER))


def kernel_by_dtype(function: F) -> F:
    """Compile a function that Python calls, once for each set of types. It releases the GIL."""
    # Numba's cache overlooks changes to helpers in other files, so the name covers them.
    function.__qualname__ += f"_{_source_digest():08x}"
    try:
        return cast(F, _njit(function, nogil=True, no_cfunc_wrapper=True, cache=True))
    except RuntimeError:  # no writable cache folder
        return cast(F, _njit(function, nogil=True, no_cfunc_wrapper=True))


def fixed_by_first_call(dispatcher: Any) -> Callable[..., Any]:
    """Later calls skip Numba's type dispatch, and are refused if their arrays are of other types.

    The types are fixed anew for each class of first argument.
    """
    entry_points: dict[type, Any] = {}

    def call(*args: Any) -> Any:
        if (entry_point := entry_points.get(type(args[0]))) is None:
            signature = tuple(map(numba.typeof, args))
            entry_point = entry_points[type(args[0])] = dispatcher.compile(signature)
        return entry_point(*args)

    return call


def kernel(function: F) -> F:
    """Like `kernel_by_dtype`, but the first call fixes the types."""
    return cast(F, functools.wraps(function)(fixed_by_first_call(kernel_by_dtype(function))))


@contextlib.contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once if a kernel has to be compiled, rather than read from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        called = False

        def on_start(self, _: Any) -> None:
            if not self.called:
                self.called = True
                callback()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@functools.cache
def _source_digest() -> int:
    """A checksum of all that kernels can import, as any constant may end up in compiled code."""
    found = sorted(Path(__file__).parents[1].rglob("*.py"))
    files = (file for file in found if file.parent.name not in _ABOVE_KERNELS)
    return zlib.crc32(b"".join(file.read_bytes() for file in files))
