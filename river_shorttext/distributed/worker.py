"""What runs in a Ray actor.

This module travels by value and imports nothing of the package, so that an actor always comes up,
and can then report why something cannot be imported.
"""

import os
import pickle
import socket
import sys
import time
from pathlib import Path
from typing import NamedTuple, Self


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

    def run(self, build: bytes | None, job: bytes) -> tuple[bytes, float]:
        """Do a job on what `build` has made. Return the result, and the processor time."""
        from ray import cloudpickle

        began = time.process_time()
        if build is not None:
            function, args = pickle.loads(build)
            self.resident = function(*args)
        function, args = pickle.loads(job)
        result = cloudpickle.dumps(function(self.resident, *args), protocol=5)
        return result, time.process_time() - began
