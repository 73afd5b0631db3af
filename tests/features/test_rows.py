import numpy as np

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
