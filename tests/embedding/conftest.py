import pytest

import river_shorttext as rst
from tests.support import topic_texts


@pytest.fixture(scope="session")
def base(gensim):
    return rst.WordVectors.from_corpus(topic_texts(3000), dim=24, epochs=5)
