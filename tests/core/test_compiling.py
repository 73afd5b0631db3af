import os
import subprocess
import sys

import numpy as np
import pytest

from river_shorttext.core.compiling import kernel


@kernel
def _sum(numbers):
    return numbers.sum()


@pytest.mark.parametrize(
    "other", [np.arange(8.0)[::2], np.arange(4), np.ones(4, np.float32), np.ones((2, 2))]
)
def test_a_kernel_refuses_an_array_that_it_would_misread(other):
    assert _sum(np.arange(4.0)) == 6
    with pytest.raises(TypeError):
        _sum(other)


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
