from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats

BANDS, QUARTILES = 5, 4


class GroupWeights:
    """Weights for `WeightedNB` that go by an attribute's counts, so that new words get one too.

    `tuning.fit_weights` finds them. An attribute's band is set by its total count: below 2, 4, 16
    or 64, or more. Its place in the band is set by how far its spread over the classes is from
    that of all attributes, as a Kullback-Leibler divergence.

    Parameters
    ----------
    weights
        For each of the 5 bands, 4 weights: from the least telling attributes to the most.
    cuts
        For each band, the 3 divergences that separate those.
    """

    def __init__(self, weights: Any, cuts: Any) -> None:
        self._weights: Floats = np.array(weights, np.float64)
        self._cuts: Floats = np.array(cuts, np.float64)
        if (self.weights.shape, self.cuts.shape) != ((BANDS, QUARTILES), (BANDS, QUARTILES - 1)):
            raise ValueError("expected 5 × 4 weights and 5 × 3 cuts")
        if not ((self.weights >= 0) & (self.weights <= 1e12)).all():
            raise ValueError("weights must be from 0 to 1e+12")

    @property
    def weights(self) -> Floats:
        return self._weights

    @property
    def cuts(self) -> Floats:
        return self._cuts

    def __repr__(self) -> str:
        return f"GroupWeights({self.weights.round(2).tolist()})"
