"""What runs in a Ray actor.

This module travels by value and imports nothing of the package, so that an actor always comes up,
and can then report why something cannot be imported.
"""

import os
import pickle
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import Any, NamedTuple, Self


class Surroundings(NamedTuple):
    """What decides which files a process finds."""

    host: str
    folder: str
    import_path: list[str]
    variables: dict[str, str]

    @classmethod
    def here(cls, with_variables: bool) -> Self:
        variables = {k: v for k, v in os.environ.items() if with_variables and k[:4] != "RAY_"}
        return cls(socket.gethostname(), str(Path.cwd()), sys.path, variables)


class Worker:
    def settle(self, driver: Surroundings) -> None:
        """On the driver's machine, see what the driver sees now, not what it saw as Ray started."""
        if socket.gethostname() == driver.host and Path(driver.folder).is_dir():
            os.chdir(driver.folder)
            os.environ.update(driver.variables)
            sys.path += [folder for folder in driver.import_path if folder not in sys.path]

    def run(self, build: bytes | None, job: bytes, split: int, *inputs: Any) -> tuple[Any, ...]:
        """Do a job on what `build` has made. Inputs are other jobs' outputs, or blocks of data.

        Return its result, or that result's `split` items, and then a receipt. An error goes into
        the receipt, or else Ray would log it for each output that nobody fetches.
        """
        from ray import cloudpickle

        began, failure, made = time.process_time(), None, [None] * max(split, 1)
        try:
            if build is not None:
                function, args = pickle.loads(build)
                self.held = function(*args)
            function, args = pickle.loads(job)
            given = [pickle.loads(each) if isinstance(each, bytes) else each for each in inputs]
            result = function(self.held, *args, *given)
            made = [
                each if hasattr(each, "schema") else cloudpickle.dumps(each, 5)  # Arrow needs none
                for each in (result if split else [result])
            ]
        except Exception as error:
            failure = error, traceback.format_exc()
        relayed = sum(len(each) for each in inputs if isinstance(each, bytes))
        return *made, (time.process_time() - began, relayed, failure)
