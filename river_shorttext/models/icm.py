import math
from collections.abc import Hashable

from river import compose

from river_shorttext.embedding.extender import Word2vecExtender
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.features.pipeline import Pipeline
from river_shorttext.models.drift import TimeFactor
from river_shorttext.models.ftrl import FTRLOneVsRest


def icm_word2vec(
    base: WordVectors | None = None, chunk_size: int = 100, on: Hashable | None = None
) -> compose.Pipeline:
    """Hu, Hu and Li's ICM-Word2vec pipeline, with the paper's constants.

    Parameters
    ----------
    base
        Vectors trained on an external corpus.
    chunk_size
        Rows between drift tests and vocabulary updates. The paper uses 100 for tens of thousands
        of texts and 1,000 for more.
    on
        The key or column that holds the text. With `None`, the input is the text itself.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> model = rst.icm_word2vec(rst.WordVectors(["refund", "parcel"], [[1, 0], [0, 1]]))
    >>> model.learn_many(["a refund", "my parcel"] * 5, ["billing", "delivery"] * 5)
    >>> model.predict_one("refund, please")
    'billing'
    """
    dim = Word2vecExtender(base).dim
    return Pipeline(
        # The paper's small learning rate suits vectors whose components are about 1.
        Word2vecExtender(base, on, chunk_size=chunk_size, scale=math.sqrt(dim)),
        FTRLOneVsRest(alpha=0.016, beta=0.01, l1=0.01, l2=0.01, drift=TimeFactor(chunk_size)),
    )
