import os
import subprocess
import sys

import pytest


@pytest.mark.slow
def test_numba_disable_jit_applies_only_to_the_users_code(tmp_path):
    script = """if True:
        import numba, river_shorttext as rst
        model = rst.Ngrams() | rst.WeightedNB()
        model.learn_many([f"word{n}" for n in range(20)], list(range(20)))
        print(model.predict_one("word7"), type(numba.njit(lambda: 0)).__name__)
    """
    settings = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=settings, text=True)
    assert printed == "7 function\n"
