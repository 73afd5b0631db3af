"""Spreading an encoder's work, which is nearly all the work of a model that has one."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.state import State
from river_shorttext.distributed import clusters
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.distributed.replica import Replica, Update
from river_shorttext.distributed.sources import Share, Source, pieces
from river_shorttext.embedding.embedder import Embedder, Encoder
from river_shorttext.models.text_model import TextModel

PIECE = 384  # texts in one job


class CachingEncoder:
    """An encoder that works on each text once. Copies of a model share it."""

    def __init__(self, encoder: Encoder, known: Iterable[tuple[str, Array]] = ()) -> None:
        self._embedder, self.known = Embedder(encoder, 0), dict(known)

    def encode(self, texts: list[str]) -> Array:
        if new := [text for text in texts if text not in self.known]:
            self.known.update(zip(new, self._embedder.encoded(new), strict=True))
        return np.array([self.known[text] for text in texts])

    def encode_on_ray(self, texts: Iterable[str], workers: int, address: str | None) -> None:
        if new := [text for text in texts if text not in self.known]:
            with Pool(
                workers, lambda _: Job(Embedder, (self._embedder.encoder, 0)), address
            ) as pool:
                self.known |= encode_on(pool, Embedder.encoded, new)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> Any:
        return type(self), (self._embedder.encoder, list(self.known.items()))


@contextlib.contextmanager
def encoded_once(
    models: Sequence[Any], inputs: Callable[[], list[Any]], workers: int, address: str | None
) -> Iterator[list[Any]]:
    """Yield the models. Those with an encoder are copies that encode each text only once."""
    shared, copies, uses_ray = dict[int, CachingEncoder](), list(models), workers > 1 or address
    with clusters.cluster(address) if uses_ray else contextlib.nullcontext():
        for at, model in enumerate(models):
            if (
                isinstance(model, TextModel)
                and model.assembly.has_encoder
                and model.vectors is not None
            ):
                caching = shared.setdefault(id(model.vectors), CachingEncoder(model.vectors))
                copies[at] = model.clone({"vectors": caching}, include_attributes=True)
                if uses_ray:
                    caching.encode_on_ray(
                        model.reader.batch_of(inputs()).texts or (), workers, address
                    )
        yield copies


def encode_on(pool: Pool, encode: Any, texts: Iterable[str]) -> dict[str, Array]:
    distinct = list(dict.fromkeys(texts))
    jobs = [
        Job(encode, (distinct[rows.start : rows.stop],))
        for rows in pieces(range(len(distinct)), PIECE)
    ]
    return dict(zip(distinct, (row for matrix in pool.spread(jobs) for row in matrix), strict=True))


def learn(pool: Pool, source: Source, rows: range, update: Update) -> State:
    """The last worker learns in stream order, from the others' vectors. Return its state."""
    learner = len(pool.actors) - 1
    pool.submit(learner, Job(_begin, (), [pool.share(update)]))
    for turn, piece in enumerate(pieces(rows, PIECE, learner)):
        [vectors] = pool.submit(turn % learner, source.job(_encode, piece))
        pool.submit(learner, source.job(_learn, piece, vectors))
        pool.wait(pending=8 * learner)
    state: State = pool.fetch(*pool.submit(learner, Job(_finish)))
    return state


def encode_texts(replica: Any, texts: list[str]) -> Array:
    encoded: Array = replica.parts.classifier.embedder.encoded(texts)
    return encoded


def _begin(replica: Replica, update: Update) -> None:
    replica.task = replica.unpickle(update)


def _encode(replica: Replica, share: Share, *blocks: Any) -> Array:
    return encode_texts(replica, replica.parts.texts_in(share.read(replica.parts, *blocks)))


def _learn(replica: Replica, share: Share, vectors: Array, *blocks: Any) -> None:
    parts, texts = replica.task, share.read(replica.task, *blocks)
    with parts.classifier.embedder.knowing(zip(parts.texts_in(texts), vectors, strict=True)):
        inputs = parts.batch(texts, in_full=True)
    parts.classifier.teach(inputs.blocks(), share.plan(parts, *blocks), False)


def _finish(replica: Replica) -> State:
    state: State = replica.task.classifier.learnt_state()
    replica.task = None
    return state
