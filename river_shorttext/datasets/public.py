"""Public data sets of short texts. Each keeps its publisher's terms of use."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from river_shorttext.datasets._download import DownloadedDataset, Pair
from river_shorttext.datasets.text_file import TextFile

STCKA = "AIRobotZhang/STCKA/f89df1ef44fe7f808ba077b3e9e90c6bd29d39f8/dataset"


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


class TagMyNews(DownloadedDataset):
    """English news headlines in 7 categories.

    Collected and labelled by Vitale, Ferragina and Scaiella (2012). This is the copy in the STCKA
    repository, in its order, without its two empty headlines.

    Examples
    --------
    >>> from river_shorttext import datasets
    >>> dataset = datasets.TagMyNews()
    >>> dataset.n_samples, dataset.n_classes
    (32602, 7)
    """

    folder = STCKA
    checksums: ClassVar = {
        "tagmynews.tsv": "99e7567fe8e3b27d7295b928b6905a9b572119aff9b9f7e3e7ee0d9d8c9b3a0d"
    }

    def __init__(self) -> None:
        super().__init__(n_samples=32_602, n_classes=7)

    def _read(self, paths: list[Path]) -> Iterator[Pair]:
        for line in _lines(paths[0]):
            text, _concepts, label = line.split("\t")
            if text:
                yield text.strip(), label


class SearchSnippets(DownloadedDataset):
    """Snippets of web search results in 8 domains.

    Collected and labelled by Phan, Nguyen and Horiguchi (2008). This is the copy in the STCKA
    repository. Shuffling mixes the published training and test sets, which makes it easier.

    Parameters
    ----------
    seed
        Sets the order of the rows, which are published grouped by class.
    """

    folder = STCKA
    checksums: ClassVar = {
        "snippets.txt": "39998438b25f501fb8361afbc4f01668f2efc2899ecae843edf5526fb816e093"
    }

    def __init__(self, seed: int = 0) -> None:
        super().__init__(n_samples=12_340, n_classes=8, seed=seed)

    def _read(self, paths: list[Path]) -> Iterator[Pair]:
        for line in _lines(paths[0]):
            text, label = line.rsplit(maxsplit=1)
            yield text, label


class Banking77(DownloadedDataset):
    """Questions to a bank's customer service, with 77 intents.

    Made and labelled by Casanueva et al. (2020) at PolyAI. The training and test sets are joined.

    Parameters
    ----------
    seed
        Sets the order of the rows, which are published grouped by class.
    """

    folder = (
        "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data"
    )
    checksums: ClassVar = {
        "train.csv": "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
        "test.csv": "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    }

    def __init__(self, seed: int = 0) -> None:
        super().__init__(n_samples=13_083, n_classes=77, seed=seed)

    def _read(self, paths: list[Path]) -> Iterator[Pair]:
        for path in paths:
            yield from TextFile(path, label="category")


class TweetEvalSentiment(DownloadedDataset):
    """English tweets that are negative, neutral or positive.

    Labelled for SemEval-2017 task 4 (Rosenthal, Farra and Nakov 2017). This is the test split as
    published in TweetEval (Barbieri et al. 2020), in its order.
    """

    folder = "cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment"
    checksums: ClassVar = {
        "test_text.txt": "09a93a55c63fd93f97485ef7302889d7edb4091cd49733aa37da094f0bfa0675",
        "test_labels.txt": "6afb4afe9374d1f983bcf9a7c79b108d0f37fdf020a83f30488309bed215db9d",
        "mapping.txt": "c0572796fbe261d8ea5fd16c5061076fbba49bc69fc865d6abccaf60daacee24",
    }

    def __init__(self) -> None:
        super().__init__(n_samples=12_284, n_classes=3)

    def _read(self, paths: list[Path]) -> Iterator[Pair]:
        texts, codes, mapping = map(_lines, paths)
        names = dict(line.split() for line in mapping)
        for text, code in zip(texts, codes, strict=True):
            yield text.strip(), names[code]


class SIB200(DownloadedDataset):
    """The same 701 sentences in English, French, Japanese, Korean and Chinese, on 7 topics.

    From the training split of SIB-200, labelled by Adelani et al. (2024) on the sentences of
    FLORES-200.

    Parameters
    ----------
    seed
        Sets the order of the rows, which are published grouped by language.
    """

    folder = "dadelani/sib-200/593cea88519930f776c1a4a1980b6a35b39dca57/data/annotated"
    checksums: ClassVar = {
        "eng_Latn/train.tsv": "056c2989673d0724cb27edb0d9ee5c6305b2548c17f9fd8f2092f40c98ac0156",
        "fra_Latn/train.tsv": "a958d94907b591b27f9be4d878efa01d597992cd707d761358424d16c7919350",
        "jpn_Jpan/train.tsv": "26ee8f4522cbc9ebed26e51818df33171646e54160c40c3388ddcf10d2145df6",
        "kor_Hang/train.tsv": "22daffa05f1f74ce0580fc6e62ab20c69f29f768832fc975a8211d1cc158d71d",
        "zho_Hans/train.tsv": "76e5b0b6a3e8f8249d0574b8574b00a7cf625f00d0ac681cfe2db43dffcc3000",
    }

    def __init__(self, seed: int = 0) -> None:
        super().__init__(n_samples=3_505, n_classes=7, seed=seed)

    def _read(self, paths: list[Path]) -> Iterator[Pair]:
        for path in paths:
            yield from TextFile(path, label="category", format="quoted-tsv")
