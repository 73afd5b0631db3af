"""Decorators that turn Python functions into cached Numba kernels.

Kernels allocate nothing: callers pass every array in. That lets Numba drop reference counting,
which would otherwise cost more than the arithmetic.
"""

import contextlib
import functools
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

F = TypeVar("F", bound=Callable[..., Any])

_COMPILED = re.compile(rb"@(inline|kernel|intrinsic)|np\.dtype\(")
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
    dispatcher.compile = _jit_enabled()(dispatcher.compile)
    return dispatcher


def inline(function: F) -> F:
    """Compile a helper that only kernels call."""
    return cast(F, _njit(function, forceinline=True, no_cpython_wrapper=True))


def subroutine(function: F) -> F:
    """Like `inline`, for a helper whose loops need the processor's registers to themselves."""
    return cast(F, _njit(function, forceinline=False, no_cpython_wrapper=True))


def kernel_by_dtype(function: F) -> F:
    """Compile a function that Python calls, once for each set of types. It releases the GIL."""
    # Numba's cache overlooks changes to helpers in other files, so the name covers them.
    function.__qualname__ += f"_{_source_digest():08x}"
    try:
        return cast(F, _njit(function, nogil=True, cache=True))
    except RuntimeError:  # no writable cache folder
        return cast(F, _njit(function, nogil=True))


def kernel(function: F) -> F:
    """Like `kernel_by_dtype`, but the first call fixes the types.

    Later calls skip Numba's type dispatch, which takes longer than learning a short text, so only
    pass arrays that this package built.
    """
    dispatcher: Any = kernel_by_dtype(function)
    entry_point = None

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            entry_point = dispatcher.compile(tuple(map(numba.typeof, args)))
        return entry_point(*args)

    return cast(F, call)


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
    """A checksum of every file that holds compiled code, or the layout of its records."""
    files = sorted(Path(__file__).parents[1].glob("*/*.py"))
    sources = (file.read_bytes() for file in files)
    return zlib.crc32(b"".join(filter(_COMPILED.search, sources)))
