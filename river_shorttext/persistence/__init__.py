"""Saving models as data, so that loading one runs no code from the file."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from river import base

from river_shorttext.core.checks import describe
from river_shorttext.embedding import SentenceEncoder, WordVectors
from river_shorttext.embedding.embedder import Encoder
from river_shorttext.features.identity import HASH_VERSION
from river_shorttext.persistence import container, encoding, migrations, own_encoders
from river_shorttext.persistence.container import ModelFileError
from river_shorttext.text.tokenizer import TOKENIZER_VERSION

__all__ = ["ModelFileError", "load", "save"]

_MODELS = base.Estimator, WordVectors, SentenceEncoder
_MALFORMED = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError
_VERSIONS = {"tokenizer": TOKENIZER_VERSION, "hash": HASH_VERSION}


def save(
    model: base.Estimator | WordVectors | SentenceEncoder, path: str | os.PathLike[str]
) -> None:
    """Write everything that a model holds to one file, vectors and buffers included.

    Of an encoder of your own, the file holds only enough to recognise it in `load`.

    The file is replaced only once the new one is complete. Meanwhile, learning threads wait.

    Parameters
    ----------
    model
        An estimator of this package, or a pipeline or union of them. For anything else, and for
        labels other than strings, integers, floats and booleans, use `pickle`.
    path
        Where to write.

    Examples
    --------
    >>> import tempfile
    >>> import river_shorttext as rst

    >>> model = rst.ShortTextClassifier()
    >>> model.learn_many(["card declined", "parcel lost"], ["billing", "delivery"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rst.save(model, f"{folder}/tickets.model")
    ...     rst.load(f"{folder}/tickets.model").predict_one("lost")
    'delivery'
    """
    if not isinstance(model, _MODELS):
        raise TypeError(f"expected a model and then a path, got {describe(model)}; or use pickle")
    with contextlib.ExitStack() as locks:
        encoder = encoding.Encoder(locks)
        container.write(path, _VERSIONS | {"model": encoder.encode(model)}, encoder.arrays)


def load(path: str | os.PathLike[str], vectors: Encoder | None = None) -> Any:
    """Read a model that `save` wrote. It goes on exactly as if it had never stopped.

    Parameters
    ----------
    path
        The file.
    vectors
        If the model was built with an encoder of your own, that encoder again.

    Returns
    -------
    model
        The estimator, pipeline, word vectors or sentence encoder that was saved.

    Raises
    ------
    ModelFileError
        If the file is not a model, is truncated or altered, or this release cannot read it.
    ValueError
        If `vectors` is missing, is not needed, or is not the same encoder.
    """
    with _blaming(path):
        format_version, header, arrays = container.read(path)
        for name, version in _VERSIONS.items():
            if header[name] != version:
                older = "train the model again, or use the release that saved it"
                advice = "upgrade river_shorttext" if header[name] > version else older
                raise ModelFileError(
                    f"{path} needs version {header[name]} of the {name}, and this release has "
                    f"version {version}; {advice}"
                )
        decoder = encoding.Decoder(arrays)
        saved = decoder.decode(header["model"])
        migrations.migrate(decoder.objects, format_version)
    missing = [each for each in decoder.objects if each.kind == own_encoders.KIND]
    if vectors is not None and not missing:
        raise ValueError(f"{path} holds all that its model needs; leave `vectors` out")
    for each in missing:
        own_encoders.check(vectors, *each.content)
        each.built = vectors
    with _blaming(path):
        model = encoding.build(saved)
        if not isinstance(model, _MODELS):
            raise TypeError(f"it holds {describe(model)}")
    return model


@contextlib.contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except ModelFileError:
        raise
    except _MALFORMED as error:
        raise ModelFileError(f"{path} does not hold a valid model: {error!r}") from error
