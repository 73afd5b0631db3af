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
from llvmlite import binding
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from river_shorttext.core.intrinsics import OBJECT
from river_shorttext.core.unboxing import checking_arrays

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_ABOVE_KERNELS = "cli", "serve", "distributed", "evaluate", "report", "persistence", "files"
_HELPER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_COMPILING: list[None] = []  # an entry for each of the compilations that are nested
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


@contextlib.contextmanager
def _short_loops() -> Iterator[None]:
    """LLVM unrolls loops for long runs. Ours are short, and would pay for one more branch."""
    _COMPILING.append(None)
    binding.set_option("", "--unroll-runtime=false")
    try:
        yield
    finally:
        _COMPILING.pop()
        binding.set_option("", f"--unroll-runtime={int(not _COMPILING)}")


@_jit_enabled()
def _njit(function: F, **options: Any) -> Any:
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    dispatcher.compile = _jit_enabled()(_short_loops()(checking_arrays()(dispatcher.compile)))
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


def kernel_by_dtype(function: F, nogil: bool = True) -> F:
    """Compile a function that Python calls, once for each set of types. It releases the GIL."""
    # Numba's cache overlooks changes to helpers in other files, so the name covers them.
    function.__qualname__ += f"_{_source_digest():08x}"
    try:
        return cast(F, _njit(function, nogil=nogil, no_cfunc_wrapper=True, cache=True))
    except RuntimeError:  # no writable cache folder
        return cast(F, _njit(function, nogil=nogil, no_cfunc_wrapper=True))


class EntryPoints(dict[type, Callable[..., int]]):
    """A kernel's compiled code, by the class of its first argument.

    The first call fixes the types. Later ones skip Numba's type dispatch, and are refused if their
    arrays are of other types.
    """

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def __missing__(self, _: type) -> Callable[..., Any]:
        return lambda *args: self.for_arguments(args)(*args)

    def for_arguments(self, args: tuple[Any, ...]) -> Callable[..., Any]:
        if type(args[0]) not in self:
            self[type(args[0])] = self._dispatcher.compile(tuple(map(_type_of, args)))
        return self[type(args[0])]


def _type_of(value: Any) -> Any:
    return OBJECT if isinstance(value, list | dict) else numba.typeof(value)


def kernel(function: F, nogil: bool = True) -> F:
    """Like `kernel_by_dtype`, but the first call fixes the types."""
    entry_points = EntryPoints(kernel_by_dtype(function, nogil))

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return entry_points[type(args[0])](*args)

    call.entry_points = entry_points  # type: ignore[attr-defined]
    return cast(F, call)


def kernel_by_layout(function: Callable[..., int]) -> EntryPoints:
    """A model's main kernel. `run[type(table)](table, ...)` spares each text a call."""
    return EntryPoints(kernel_by_dtype(function))


def kernel_on_objects(function: F) -> F:
    """A `kernel` that keeps the GIL, and takes lists and dicts as they are."""
    return kernel(function, nogil=False)


def bound(function: Callable[..., T], *args: Any) -> Callable[[], T]:
    """A kernel with all of its arguments, which is the quickest way to call it."""
    return functools.partial(cast(Any, function).entry_points.for_arguments(args), *args)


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
