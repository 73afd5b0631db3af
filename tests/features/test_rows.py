import numpy as np
import pytest

from river_shorttext.features import rows

VECTORS = np.arange(6.0).reshape(3, 2)
ROWS = rows.Rows(np.arange(4, dtype=np.uint64), np.ones(4), np.array([0, 1, 1, 4]), VECTORS)


def test_vectors_stay_with_their_rows():
    assert ROWS.between(1, 3).vectors.tolist() == [[2, 3], [4, 5]]
    assert ROWS.take(np.array([2, 0])).vectors.tolist() == [[4, 5], [0, 1]]
    assert ROWS.where(np.array([False, True, False])).vectors.tolist() == [[2, 3]]
    assert ROWS.copy().vectors.tolist() == VECTORS.tolist()
    stacked = rows.stack([ROWS.between(2, 3), ROWS.between(0, 1)])
    assert stacked.vectors.tolist() == [[4, 5], [0, 1]]


@pytest.mark.parametrize("chosen", [slice(1, 4), slice(1, None, 2), slice(5, 2, 3)], ids=str)
def test_a_slice_takes_the_rows_that_it_takes_from_a_list(chosen):
    ids = np.arange(6, dtype=np.uint64)
    taken = rows.Rows(ids, np.ones(6), np.arange(7)).take(chosen)
    assert taken.ids.tolist() == ids.tolist()[chosen]
