import collections
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array
from river_shorttext.core.extras import require
from river_shorttext.core.parameters import guard_parameters, parameters_of
from river_shorttext.core.progress import progress_bar
from river_shorttext.core.threads import cores
from river_shorttext.embedding import encoder_files, hub
from river_shorttext.embedding.cutting import load_tokenizer
from river_shorttext.text.inputs import texts_of

# Each takes a text's vectors, one for each token. The names are those of sentence-transformers.
_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.sum(axis=0) / len(tokens),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=0) / len(tokens) ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(len(tokens)) + 1),
    "lasttoken": lambda tokens: tokens[-1],
}
_BATCH_TOKENS = 384  # larger batches outgrow the processor's cache
_CHUNK = 4096  # texts that are tokenised and grouped together
_MOST_THREADS = 4  # for one text
_LONG_WORK = 2000  # texts that are worth a progress bar


@guard_parameters()
class SentenceEncoder:
    """A transformer that gives each text a vector, on ONNX Runtime. Needs the `encoder` extra.

    It never changes, so all models that use it, and their clones, share one copy.
    `from_pretrained` is the usual way to get one.

    Parameters
    ----------
    files
        The bytes of the ONNX graph and then of any files of weights that it names, by name.
    tokenizer
        A Hugging Face tokenizer as JSON.
    pooling
        How the tokens' vectors become one, such as `["mean"]` or `["cls"]`. With none, the graph's
        own `sentence_embedding` is taken.
    normalize
        Whether vectors get the length 1.
    max_length
        Tokens beyond this many are left out.
    prompt
        What is put before each text.
    lowercase
        Whether texts are put in lower case.

    Attributes
    ----------
    dim
        The length of each vector.
    """

    def __init__(
        self,
        files: Mapping[str, Any],
        tokenizer: str,
        pooling: Sequence[str] = ("mean",),
        normalize: bool = True,
        max_length: int = 512,
        prompt: str = "",
        lowercase: bool = False,
    ) -> None:
        if unknown := set(pooling) - _POOLINGS.keys():
            raise ValueError(f"pooling must be among {list(_POOLINGS)}, not {sorted(unknown)}")
        contents = {name: bytes(data) for name, data in files.items()}
        self.files = {name: np.frombuffer(data, np.int8) for name, data in contents.items()}
        self.tokenizer, self.pooling, self.normalize = tokenizer, list(pooling), normalize
        self.max_length = checks.integer("max_length", max_length, 3)
        self.prompt, self.lowercase = prompt, lowercase
        self._session, self._threaded_sessions = _open(self.files, threads=1), dict[int, Any]()
        self._tokenizer = load_tokenizer(tokenizer, self.max_length)
        self._inputs = {
            each.name: np.int32 if "int32" in each.type else np.int64
            for each in self._session.get_inputs()
        }
        outputs = [each.name for each in self._session.get_outputs()]
        if not pooling and "sentence_embedding" not in outputs:
            raise ValueError(f"this model has layers that its ONNX file lacks; {hub.ONNX_ADVICE}")
        self._output = outputs[0] if pooling else "sentence_embedding"
        # Dynamic quantisation takes its ranges from the whole batch.
        self._batch_tokens = (
            1 if b"DynamicQuantize" in next(iter(contents.values())) else _BATCH_TOKENS
        )
        self.dim = len(self._run(self._tokens(["a"]))[0])

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *, revision: str | None = None) -> Self:
        """Load a model that has an ONNX file, with its own pooling, normalising and length limit.

        Once cached, a model loads without the network.

        Parameters
        ----------
        name
            A folder, or a name on the Hugging Face Hub such as `"Xenova/all-MiniLM-L6-v2"`.
        revision
            A branch, tag or commit on the Hub.
        """
        for module in "onnxruntime", "tokenizers":
            require(module, "encoder")
        return cls(**encoder_files.read(hub.Source(name, revision, hub.ONNX_ADVICE)))

    def encode(self, texts: Iterable[str], progress: bool | None = None) -> Array:
        """A float32 row for each text, the same in any batch.

        Parameters
        ----------
        texts
            A list or series of texts.
        progress
            Whether to show a progress bar. By default, for long work in a terminal or notebook.
        """
        checked = texts_of(texts, None).texts
        if len(checked) == 1:
            return self._run(self._tokens(checked), self._threaded_session())
        out = np.empty((len(checked), self.dim), np.float32)
        show = False if progress is None and len(checked) < _LONG_WORK else progress
        with (
            progress_bar("Encoding", len(checked), show) as bar,
            ThreadPoolExecutor(cores()) as pool,
        ):
            for start in range(0, len(checked), _CHUNK):
                tokens = self._tokens(checked[start : start + _CHUNK])
                batches = self._batches(tokens)
                jobs = ([tokens[row] for row in rows] for rows in batches)
                for rows, vectors in zip(batches, pool.map(self._run, jobs), strict=True):
                    out[start:][rows] = vectors
                    bar.advance(len(rows))
        return out

    def __repr__(self) -> str:
        return f"SentenceEncoder({self.dim} dimensions, up to {self.max_length} tokens)"

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> Any:
        return type(self), tuple(parameters_of(self).values())

    def _threaded_session(self) -> Any:
        """For a single text. Many texts go faster with a batch and a thread for each core."""
        if (threads := min(cores(), _MOST_THREADS)) == 1:
            return self._session
        if os.getpid() not in self._threaded_sessions:  # a fork has none of its parent's threads
            self._threaded_sessions[os.getpid()] = _open(self.files, threads)
        return self._threaded_sessions[os.getpid()]

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        # The tokenizer refuses half of a surrogate pair, as a text that was cut may end with.
        texts = [(self.prompt + text).strip().encode(errors="replace").decode() for text in texts]
        texts = [text.lower() for text in texts] if self.lowercase else texts
        return [self._tokenizer.encode(text).ids or [0] for text in texts]

    def _batches(self, tokens: list[list[int]]) -> list[list[int]]:
        """Rows of equal length. Padding would cost time, and change the last digits."""
        by_length = collections.defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        return [
            rows[start : start + size]
            for length, rows in sorted(by_length.items(), reverse=True)
            for size in [max(self._batch_tokens // length, 1)]
            for start in range(0, len(rows), size)
        ]

    def _run(self, tokens: list[list[int]], session: Any = None) -> Array:
        ids = np.array(tokens)
        values = {
            "input_ids": ids,
            "attention_mask": 1,
            "position_ids": np.arange(ids.shape[1]),
        }
        feed = {
            name: np.full(ids.shape, values.get(name, 0), kind)
            for name, kind in self._inputs.items()
        }
        [vectors] = (session or self._session).run([self._output], feed)
        if self.pooling:
            vectors = [
                np.concatenate([_POOLINGS[p](text) for p in self.pooling]) for text in vectors
            ]
        if self.normalize:
            vectors = [vector / max(np.square(vector).sum() ** 0.5, 1e-12) for vector in vectors]
        return np.array(vectors, np.float32)


def _open(files: dict[str, Array], threads: int) -> Any:
    graph, weights = next(iter(files.values())).tobytes(), dict(list(files.items())[1:])
    runtime = require("onnxruntime", "encoder")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # The graph may read the weights that came with it, but no file of this machine.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    if weights:
        sizes = [len(data) for data in weights.values()]
        options.add_external_initializers_from_files_in_memory(
            [*weights], [*weights.values()], sizes
        )
    try:
        return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise ValueError(f"the ONNX file is damaged or incomplete ({error})") from error
