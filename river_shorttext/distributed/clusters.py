"""The one way to get a Ray cluster."""

import contextlib
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from river_shorttext.core.extras import require

_LOCAL = {"include_dashboard": False, "object_store_memory": 2**30}  # not 30% of the memory
_LOCAL_VARIABLES = {"RAY_DATA_PARQUET_FOOTER_NUM_ACTORS": "1"}  # or each read starts 8 processes


class _Shared:
    """What this package has started or joined, and how many are using it."""

    lock = threading.RLock()
    users = 0
    private = False  # whether this package started it
    cleanup = contextlib.ExitStack()


@contextlib.contextmanager
def cluster(address: str | None = None) -> Iterator[Any]:
    """Use a Ray cluster for a while, and yield the `ray` module.

    If `ray.init` has been called, or an `address` is given, that cluster is used and left running.
    Otherwise a local one is started, which keeps to loopback, and stopped after its last user.
    Wrap several calls in this to pay for starting it only once.

    Parameters
    ----------
    address
        The address of a running cluster, as `ray.init` takes it.
    """
    with _Shared.lock:
        if not _Shared.users:
            _Shared.private = address is None and not _is_connected()
            _Shared.cleanup = _connect(address)
        _Shared.users += 1
    try:
        yield require("ray", "ray")
    finally:
        with _Shared.lock:
            _Shared.users -= 1
            if not _Shared.users:
                _Shared.cleanup.close()


def is_private() -> bool:
    """Whether the cluster in use is a local one that this package started."""
    return _Shared.private


@contextlib.contextmanager
def loopback_settings() -> Iterator[dict[str, str]]:
    """The environment variables that keep a new local cluster from contacting anything."""
    with tempfile.TemporaryDirectory(prefix="ray-home") as home, socket.socket() as unanswered:
        # Without this file, Ray asks three clouds' metadata services where it is running.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        unanswered.bind(("127.0.0.1", 0))
        yield {
            "HOME": home,
            "USERPROFILE": home,
            "PYTHONUSERBASE": site.getuserbase(),  # this and the next must not move with HOME
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` would ship the current folder
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{unanswered.getsockname()[1]}",
        }


def _is_connected() -> bool:
    return bool(sys.modules.get("ray") and require("ray", "ray").is_initialized())


def _connect(address: str | None) -> contextlib.ExitStack:
    """Return what undoes the connection."""
    with contextlib.ExitStack() as undo:
        if _is_connected():
            return undo
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        if address is None:
            undo.callback(_reread_settings)
        defaults = {name: os.environ.get(name, value) for name, value in _LOCAL_VARIABLES.items()}
        with _environment({} if address else defaults | undo.enter_context(loopback_settings())):
            ray = require("ray", "ray")
            undo.callback(ray.shutdown)  # on someone else's cluster, this only disconnects
            if address is None:
                _reread_settings()
            ray.init(address or "local", logging_level="ERROR", **({} if address else _LOCAL))
        return undo.pop_all()


def _reread_settings() -> None:
    """Ray reads these variables once, which may have been before they were set or unset."""
    if not sys.modules.get("ray"):
        return
    from ray._private import ray_constants as read
    from ray._raylet import AuthenticationTokenLoader

    default = not read.IS_WINDOWS_OR_OSX
    read.ENABLE_RAY_CLUSTER = read.env_bool("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", default)
    read.RAY_ENABLE_UV_RUN_RUNTIME_ENV = read.env_bool("RAY_ENABLE_UV_RUN_RUNTIME_ENV", True)
    AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Set variables for the processes that Ray starts. Any that Ray sets are undone too."""
    before = dict(os.environ)
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
