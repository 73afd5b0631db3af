import os
import signal
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# A shell's background jobs ignore Ctrl-C, so the tests that send it would wait forever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real streams, which are not part of the repository."""
    folder = os.environ.get("RIVER_SHORTTEXT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set RIVER_SHORTTEXT_DATA to the folder of real streams")
    return Path(folder)


@pytest.fixture(scope="session")
def gensim():
    return pytest.importorskip("gensim", reason="gensim needs Python 3.13 or older")
